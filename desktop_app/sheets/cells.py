"""A file's cells before anything is known of their meaning.

A column holds each distinct text once, so a rule runs once for each spelling and not once for each row.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from desktop_app.sheets.limits import check_cell_length

NUMBER = -1  # the code of a cell that the file stores as a number
UNSAVED_FORMULA = "#UNSAVED"  # stands in for a formula that has no saved result, like one of Excel's own errors
_PADDING = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\u200b\u200e\u200f\ufeff\x1a"


def number_text(number: float, decimal: str = ".") -> str:
    """A number as a spreadsheet shows it: every digit that was typed, and no binary noise."""
    whole = abs(number) < 1e18 and number == int(number)
    return str(int(number)) if whole else f"{number:.15g}".replace(".", decimal)


def column_letters(index: int) -> str:
    return (column_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


@dataclass(frozen=True, eq=False)
class Cells:
    codes: np.ndarray  # for each row, its place in `texts`, or NUMBER
    texts: list[str]  # the first is always the blank
    numbers: np.ndarray | None = None  # for each row, NaN unless its code is NUMBER
    decimal: str | None = None  # the mark that `numbers` were written with, in a text file

    @staticmethod
    def of(texts: Sequence[str]) -> "Cells":
        builder = CellsBuilder()
        builder.add_texts(np.arange(len(texts)), texts)
        return builder.finish()

    def __len__(self) -> int:
        return len(self.codes)

    @cached_property
    def counts(self) -> np.ndarray:
        """How many rows hold each text."""
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    def shown(self, row: int) -> str:
        code = self.codes[row]
        if code == NUMBER and self.numbers is not None:
            return number_text(self.numbers[row], self.decimal or ".")
        return self.texts[code]

    def by_row(self, of_texts: Sequence | np.ndarray, of_numbers: object) -> np.ndarray:
        """Spreads one value for each text over the rows."""
        return np.append(of_texts, np.array([of_numbers])).take(self.codes)

    def where(self, test: Callable[[str], object]) -> np.ndarray:
        return self.by_row([bool(test(text)) for text in self.texts], False)

    def take(self, rows: np.ndarray | slice) -> "Cells":
        """These rows, without the texts that only other rows held."""
        taken = replace(self, codes=self.codes[rows], numbers=None if self.numbers is None else self.numbers[rows])
        used = taken.counts > 0
        used[0] = True
        if used.all():
            return taken
        codes = taken.by_row(np.cumsum(used) - 1, NUMBER).astype(np.int32)
        return replace(taken, codes=codes, texts=np.array(self.texts, dtype=object)[used].tolist())

    def overwritten(self, rows: Sequence[int] | np.ndarray, texts: Iterable[str]) -> "Cells":
        places = {text: code for code, text in enumerate(self.texts)}
        codes = self.codes.copy()
        codes[rows] = [places.setdefault(_bare(text), len(places)) for text in texts]
        numbers = None if self.numbers is None else np.where(codes == NUMBER, self.numbers, np.nan)
        return Cells(codes, list(places), numbers, self.decimal).take(slice(None))

    def answered(self, answer: str | None) -> "Cells":
        """With this answer in the blank cells."""
        rows = np.flatnonzero(self.codes == 0)
        return self.overwritten(rows, [answer] * len(rows)) if answer else self

    def as_text(self) -> "Cells":
        if self.numbers is None:
            return self
        codes, distinct = pd.factorize(self.numbers)
        places = {text: code for code, text in enumerate(self.texts)}
        added = [places.setdefault(number_text(number), len(places)) for number in distinct.tolist()]
        codes = np.where(codes < 0, self.codes, np.array([*added, 0], dtype=np.int32)[codes])
        return Cells(codes, list(places))


def _bare(text: str) -> str:
    """Without padding, and without the ="0417" or '0417 by which exports make Excel keep a text."""
    text = text.strip(_PADDING)
    if text[:1] in "='":
        if text.startswith('="') and text.endswith('"') and text.count('"') == 2:
            return text[2:-1].strip(_PADDING)
        if text[:1] == "'" and text[1:2] in tuple("0123456789=+-@") and text.count("'") == 1:
            return text[1:]
    return text


class CellsBuilder:
    """Gathers one column from successive blocks of rows."""

    def __init__(self, blank_rows: int = 0) -> None:
        self._places = {"": 0}
        self._codes = [np.zeros(blank_rows, dtype=np.int32)]
        self._numbers: list[np.ndarray | None] = [None]

    def add_texts(self, codes: np.ndarray, texts: Sequence[str], numbers: np.ndarray | None = None) -> None:
        """A row whose code is negative is blank, unless `numbers` has a value for it."""
        check_cell_length(max(map(len, texts), default=0))
        places = self._places
        placed = np.array([*(places.setdefault(_bare(text), len(places)) for text in texts), 0], dtype=np.int32)
        codes = placed.take(codes)
        if numbers is not None:
            codes[np.isfinite(numbers)] = NUMBER
        self._codes.append(codes)
        self._numbers.append(numbers)

    def add_numbers(self, numbers: np.ndarray) -> None:
        finite = np.isfinite(numbers)
        self._codes.append(np.negative(finite, dtype=np.int32))
        self._numbers.append(numbers if finite.all() else np.where(finite, numbers, np.nan))

    def finish(self, decimal: str | None = None) -> Cells:
        codes, blocks = self._codes, self._numbers
        self._codes, self._numbers = [], []
        if all(block is None for block in blocks):
            return Cells(np.concatenate(codes), list(self._places))
        numbers = [np.full(len(c), np.nan) if block is None else block for c, block in zip(codes, blocks, strict=True)]
        return Cells(np.concatenate(codes), list(self._places), np.concatenate(numbers), decimal)
