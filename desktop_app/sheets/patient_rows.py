"""Telling patients from the other rows under a header: repeated headers, totals, and notes."""

import re
from functools import cached_property

import numpy as np

from desktop_app.errors import PolyclinicError
from desktop_app.sheets.cells import NUMBER, Cells
from desktop_app.sheets.layout import Header, is_value
from desktop_app.sheets.numbers import NumberScan, parse_number
from desktop_app.sheets.words import SUMMARY, fold, is_missing

_TAIL = 12  # the last rows, where totals stand


def _shape(text: str) -> str:
    return "9" if is_value(text) else re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", text))


class _Habits:
    """What a column holds in the rows that are surely patients."""

    def __init__(self, cells: Cells, full_rows: np.ndarray) -> None:
        self._cells, self._rows = cells, full_rows[:: max(len(full_rows) // 300, 1)]

    @cached_property
    def texts(self) -> list[str]:
        return [text for row in self._rows if (text := self._cells.shown(row))]

    @cached_property
    def _shapes(self) -> set[str]:
        varied = len(set(self.texts)) > len(self.texts) / 10
        return {shape for shape in map(_shape, set(self.texts)) if varied or shape == "9"}

    @cached_property
    def numbered(self) -> bool:
        return sum(any(map(str.isdigit, text)) for text in self.texts) >= 0.7 * len(self.texts)

    def fits(self, text: str) -> bool:
        return is_missing(text) or _shape(text) in self._shapes or text in self.texts


def _repeated_headers(columns: list[Cells], header: Header, rows: np.ndarray) -> np.ndarray:
    found = np.zeros(len(columns[0]), dtype=bool)
    for header_row in header.rows:
        names = [cells.shown(header_row) for cells in columns]
        known = {name for name in names if not is_missing(name) and not is_value(name)}
        spellings = {spell(name) for name in known for spell in (str, str.lower, str.upper, str.title)}
        anywhere, in_place = np.zeros((2, len(found)), dtype=np.int16)
        for cells, name in zip(columns, names, strict=True):
            hits = [cells.texts.index(text) for text in spellings.intersection(cells.texts)]
            if cells.counts[hits].sum() > 1:  # more than the header itself
                anywhere += np.isin(cells.codes, hits)
                in_place += np.isin(cells.codes, [code for code in hits if fold(cells.texts[code]) == fold(name)])
        repeated = anywhere >= max(0.7 * len(known), min(2, len(columns)))
        moved = rows[(repeated & (in_place < anywhere))[rows]]
        if len(moved) and header_row == header.row:
            raise PolyclinicError(
                f"Row {moved[0] + 1} repeats the header with its columns in another order, so the rows under it "
                "would be misread. Put all the columns in one order."
            )
        found |= repeated
    return found


def _sums_up(columns: list[Cells], row: int, above: np.ndarray) -> bool:
    """Whether most of the row's numbers are sums, means or counts of the rows above."""
    agree = []
    for cells in columns:
        if typed := parse_number(text := cells.shown(row)):
            values = NumberScan(cells.take(above)).read(None).values
            values = values[~np.isnan(values)]
            rounding = 0.51 * 10.0 ** -len(re.sub(r"^[^.,]*[.,]?", "", text)) + 1e-9 * abs(typed.value)
            results = [values.sum(), values.mean(), len(values)] if len(values) else [len(above)]
            agree.append(any(abs(typed.value - result) <= rounding for result in results))
    return sum(agree) > len(agree) / 2


def _unlabelled_totals(columns: list[Cells], habits: list[_Habits], rows: np.ndarray) -> list[int]:
    """Last rows with nothing but numbers, and perhaps a label in an unknown language, that sum up the rest."""
    suspects = []
    for row in rows[:-4:-1] if len(rows) > 8 else ():
        first, *others = (cells.shown(row) for cells in columns)
        unlike = not first or not habits[0].fits(first) or (habits[0].numbered and not any(map(str.isdigit, first)))
        if not unlike or not all(is_missing(text) or parse_number(text) for text in others):
            break
        suspects.append(row)
    return [row for row in suspects if _sums_up(columns, row, rows[: -len(suspects)])]


def find_patients(columns: list[Cells], header: Header, filled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows under the header that are patients, and those that are filled with something else."""
    body = header.body_start + np.flatnonzero(filled[header.body_start :])
    if not len(body):
        return body, body
    other = _repeated_headers(columns, header, body)
    usual = np.quantile(filled[body], 0.75, method="higher")
    sparse = filled <= max(usual / 2, 1) if usual > 1 else np.zeros(len(filled), dtype=bool)
    full_rows = body[~sparse[body] & ~other[body]]
    habits = [_Habits(cells, full_rows) for cells in columns]
    tail = np.zeros(len(filled), dtype=bool)
    tail[body[-_TAIL:]] = True

    # A row's first filled cell says what it is.
    waiting = body[~other[body]]
    for cells, habit in zip(columns, habits, strict=True):
        codes = cells.codes[waiting]
        rows, waiting = waiting[(codes != 0) & (codes != NUMBER)], waiting[codes == 0]
        wordy = cells.where(bool)
        for row in rows[sparse[rows] | (wordy[rows] & (tail[rows] | (len(rows) > 0 and habit.numbered)))].tolist():
            text = cells.shown(row)
            if SUMMARY.match(fold(text)):
                rare = cells.counts[cells.codes[row]] <= 2
                other[row] = habit.numbered or (rare and tail[row] and filled[row] < usual and text[1:] != "")
            if is_missing(text):
                other[row] = all(is_missing(each.shown(row)) for each in columns)
            elif sparse[row] and not habit.fits(text):
                fitting = sum(h.fits(c.shown(row)) for c, h in zip(columns, habits, strict=True) if c.codes[row])
                other[row] |= fitting <= max(filled[row] / 2, 1)
        if not len(waiting):
            break
    other[_unlabelled_totals(columns, habits, body[~other[body]])] = True
    return body[~other[body]], body[other[body]]
