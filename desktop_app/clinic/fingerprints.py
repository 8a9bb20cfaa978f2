"""Knowing a file's rows again without keeping them. A model stores one sum over all the rows that it learned from,
which says nothing of any one of them, and finds them as a block, in any order, in a file that has grown since."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from desktop_app.clinic.provenance import Version
from desktop_app.sheets import Column, Sheet

FEWEST_DISTINCT = 10
ID_WIDTH = 16


def row_marks(columns: Iterable[Column], rows: np.ndarray) -> np.ndarray:
    """A hash of each row's cells, the same whether numbers were read as measurements or as codes."""
    marks = np.zeros(len(rows), np.uint64)
    for column in columns:
        if column.levels:
            numbers = pd.to_numeric(pd.Series([*column.levels, None]), errors="coerce").to_numpy(float)
            words = pd.util.hash_array(np.array([level.casefold() for level in column.levels], object))
            cells = _hashed(numbers)
            cells[:-1] = np.where(np.isnan(numbers[:-1]), words, cells[:-1])
            marks = pd.util.hash_array(marks + cells[column.values[rows]])
        elif column.kind == "numeric":
            marks = pd.util.hash_array(marks + _hashed(column.values[rows]))
    return marks


def fingerprint(marks: np.ndarray) -> str:
    """Empty for rows so few or so alike that it could give one away, or fit others by chance."""
    return f"{int(marks.sum()):016x}" if len(pd.unique(marks)) >= FEWEST_DISTINCT else ""


def learned_before(marks: np.ndarray, versions: Sequence[Version], sort_keys: Iterable[np.ndarray]) -> np.ndarray:
    """Which rows a version has learned from: a block in the file's order, or in the order of any of the keys."""
    learned = np.zeros(len(marks), bool)
    sought = [version for version in versions if version.fingerprint and version.rows <= len(marks)]
    for order in (np.arange(len(marks)), *(key.argsort(kind="stable") for key in sort_keys if sought)):
        sums = np.concatenate([np.zeros(1, np.uint64), marks[order].cumsum()])
        for version in sought:
            blocks = sums[version.rows :] - sums[: len(sums) - version.rows]
            for start in np.flatnonzero(blocks == np.uint64(int(version.fingerprint, 16))):
                learned[order[start : start + version.rows]] = True
    return learned


def arrival_keys(sheet: Sheet, ids: Sequence[str] | None) -> Iterator[np.ndarray]:
    """What may tell old rows from new ones in an export that is sorted by something else: dates, and serial IDs."""
    yield from (column.values for column in sheet.columns if column.kind == "date")
    if ids is not None:
        yield np.array([patient.zfill(ID_WIDTH)[-ID_WIDTH:] for patient in ids])


def _hashed(numbers: np.ndarray) -> np.ndarray:
    return pd.util.hash_array(np.nan_to_num(numbers.round(6) + 0.0, nan=np.inf))
