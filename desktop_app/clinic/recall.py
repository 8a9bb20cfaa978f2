"""The recall list: a list's own columns with each patient's result beside them, most urgent first."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from desktop_app.clinic.diagnosis import Diagnoses
from desktop_app.errors import PolyclinicError
from desktop_app.files import check_output, write_whole
from desktop_app.progress import Progress, silent
from desktop_app.sheets import table_bytes

RISK_DECIMALS = 6


def check_recall_path(path: Path) -> None:
    check_output(path)
    if path.suffix.lower() not in (".xlsx", ".csv"):
        raise PolyclinicError(f"A recall list is saved as .xlsx or .csv, and {path.name} is neither.")


def export_recall_list(
    diagnoses: Diagnoses, path: Path, rows: Sequence[int] | np.ndarray | None = None, progress: Progress = silent
) -> None:
    """`rows` limits the list to a selection, but never drops a patient who got no result."""
    check_recall_path(path)
    order = diagnoses.recall_order()
    if rows is not None:
        order = order[np.isin(order, rows) | diagnoses.patients.refused[order]]
    write_whole(path, table_bytes(_table(diagnoses, order), path.suffix.lower(), progress), private=True)


def _table(diagnoses: Diagnoses, order: np.ndarray) -> dict[str, np.ndarray]:
    model = diagnoses.model
    added = {"Estimated risk": diagnoses.risk.round(RISK_DECIMALS), "Result": np.array(diagnoses.results, object)}
    if len(model.classes) > 2:
        for label, risks in zip(model.classes, diagnoses.risks.T, strict=True):
            added[f"Risk of {label}"] = risks.round(RISK_DECIMALS)
    added["Main reasons"] = np.array(diagnoses.reasons, object)
    added["Warnings"] = np.array([" ".join(warnings) for warnings in diagnoses.warnings], object)
    added["Model version"] = np.array([f"{model.name}, version {model.version}"] * len(diagnoses), object)
    table = dict(diagnoses.sheet.table(order)) if diagnoses.sheet else {}
    for name, column in added.items():
        table[_unused(name, table)] = column[order]
    return table


def _unused(name: str, taken: Collection[str]) -> str:
    """The sheet may have its own "Result", or be last month's recall list."""
    while name.casefold() in {heading.casefold() for heading in taken}:
        name += " (new)"
    return name
