"""Makes the two example sheets beside this script. Every patient is synthetic, drawn from the seeded model below."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit


def synthetic_patients(count: int, first_id: int, first_day: str, days: int, seed: int) -> pd.DataFrame:
    """Adults at a screening visit, and whether diabetes was later confirmed."""
    rng = np.random.default_rng(seed)

    def noise(sd: float) -> np.ndarray:
        return rng.normal(0, sd, count)

    def sometimes_missing(values: np.ndarray, share: float) -> np.ndarray:
        return np.where(rng.random(count) < share, np.nan, values)

    age = (25 + 60 * rng.beta(2.4, 2.4, count)).round()
    male = rng.random(count) < 0.48
    activity = rng.choice(3, count, p=[0.35, 0.42, 0.23])
    family = rng.random(count) < 0.3
    smoking = rng.choice(["never", "former", "current"], count, p=[0.55, 0.27, 0.18])
    bmi = np.exp(3.35 - 0.04 * activity + noise(0.16))
    waist = 22 + 2.4 * bmi + 8 * male + noise(5)
    pressure = 88 + 0.45 * age + 0.6 * bmi + noise(13)
    glucose = np.exp(1.42 + 0.002 * age + 0.006 * bmi + 0.03 * family + noise(0.11))
    hdl = np.exp(0.75 - 0.013 * bmi - 0.17 * male + noise(0.2))
    triglycerides = np.exp(-0.45 + 0.028 * bmi + noise(0.42))
    log_odds = (
        -2.7
        + 0.035 * (age - 55)
        + 0.07 * (bmi - 27)
        + 0.5 * (glucose - 5.5)
        + 1.6 * np.maximum(glucose - 5.9, 0)
        + 0.6 * family
        + 1.1 * (family & (bmi > 30))
        - 0.35 * (activity - 1)
        + 0.5 * (smoking == "current")
        - 0.8 * (hdl - 1.4)
        + 0.5 * np.log(triglycerides)
    )
    return pd.DataFrame(
        {
            "Patient ID": [f"SYN-{number:04}" for number in range(first_id, first_id + count)],
            "Visit date": np.datetime64(first_day) + np.sort(rng.integers(0, days, count)),
            "Age": age,
            "Sex": np.where(male, "male", "female"),
            "BMI": bmi.round(1),
            "Waist (cm)": sometimes_missing(waist.round(), 0.1),
            "Systolic BP (mmHg)": pressure.round(),
            "Fasting glucose (mmol/L)": sometimes_missing(glucose.round(1), 0.06),
            "HDL (mmol/L)": sometimes_missing(hdl.round(2), 0.12),
            "Triglycerides (mmol/L)": sometimes_missing(triglycerides.round(1), 0.12),
            "Family history": np.where(family, "yes", "no"),
            "Smoking": smoking,
            "Activity": np.array(["low", "medium", "high"])[activity],
            "Diabetes": np.where(rng.random(count) < expit(log_odds), "yes", "no"),
        }
    )


def sheets() -> dict[str, pd.DataFrame]:
    new = synthetic_patients(40, 2001, "2026-01-05", 21, seed=2).drop(columns="Diabetes")
    new.loc[16, "Fasting glucose (mmol/L)"] = 104  # typed in mg/dL, to show a row that gets no result
    return {
        "example-synthetic-clinic.csv": synthetic_patients(900, 1, "2024-01-08", 700, seed=1),
        "example-synthetic-new-patients.csv": new,
    }


if __name__ == "__main__":
    for name, sheet in sheets().items():
        sheet.to_csv(Path(__file__).with_name(name), index=False, float_format="%g", lineterminator="\n")
