"""The synthetic example that is installed with the program. resources/make_example.py makes its two sheets."""

from pathlib import Path

from desktop_app.files import bundled

EXAMPLE_OUTCOME = "Diabetes"
EXAMPLE_ID = "Patient ID"


def example_sheet() -> Path:
    return bundled("example-synthetic-clinic.csv")


def example_new_patients() -> Path:
    return bundled("example-synthetic-new-patients.csv")
