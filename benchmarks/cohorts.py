"""Load any folder of cohorts.

The folder holds `cohorts.json`, the CSV files in `data/`, and optionally `folds.json`: see docs/benchmarks.md.
"""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold

FOLDS = 5
LONG_ROWS = 20_000


@dataclass(frozen=True)
class Cohort:
    name: str
    X: pd.DataFrame
    y: np.ndarray
    patients: np.ndarray | None
    fold: np.ndarray

    @property
    def is_long(self) -> bool:
        return len(self.y) > LONG_ROWS

    def splits(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Masks of the training and test rows. A long cohort is measured on one fold."""
        return [(self.fold != k, self.fold == k) for k in range(1 if self.is_long else FOLDS)]


def names(folder: Path) -> list[str]:
    return list(_json(folder / "cohorts.json"))


def load(folder: Path, name: str) -> Cohort:
    spec = _json(folder / "cohorts.json")[name]
    X = pd.read_csv(
        folder / "data" / spec["file"],
        sep=spec.get("sep", ","),
        encoding=spec.get("encoding", "utf-8"),
        na_values=spec.get("na", [""]),
        keep_default_na=False,
        dtype=dict.fromkeys([spec["outcome"], *spec.get("nominal", [])], "str"),
        low_memory=False,
    )
    y = _outcome(X[spec["outcome"]], spec)
    patients = X[spec["patient"]].factorize()[0] if spec.get("patient") else None
    X = X.drop(columns=[spec["outcome"], *spec.get("drop", [])])
    numbers = set(X.select_dtypes("number"))
    X = X.astype({column: float if column in numbers else "category" for column in X})
    return Cohort(name, X, y, patients, _folds(folder, name, y, patients))


def _outcome(labels: pd.Series, spec: dict) -> np.ndarray:
    if "threshold" in spec:
        return labels.astype(float).ge(spec["threshold"]).to_numpy(int)
    if spec.get("positive"):
        return labels.isin(spec["positive"]).to_numpy(int)
    return labels.factorize(sort=True)[0]


def _folds(folder: Path, name: str, y: np.ndarray, patients: np.ndarray | None) -> np.ndarray:
    frozen = folder / "folds.json"
    if frozen.exists() and (digits := _json(frozen).get(name)):
        return np.fromiter(map(int, digits), int)
    fold = np.empty(len(y), int)
    splitter = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=0)
    for k, (_, test) in enumerate(splitter.split(y, y, np.arange(len(y)) if patients is None else patients)):
        fold[test] = k
    return fold


def _json(path: Path) -> dict:
    return json.loads(path.read_text("utf-8"))
