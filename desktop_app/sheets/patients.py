"""New patients, from a file or a form, matched to a model's inputs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from types import MappingProxyType

import numpy as np
import pandas as pd

from desktop_app.errors import PolyclinicError
from desktop_app.progress import Progress, Step, silent
from desktop_app.sheets.cells import Cells, number_text
from desktop_app.sheets.checking import read_input
from desktop_app.sheets.columns import Marks
from desktop_app.sheets.findings import quoted
from desktop_app.sheets.headers import name_key, unit_in
from desktop_app.sheets.profile import InputProfile
from desktop_app.sheets.sheet import Sheet

_NONE: Mapping = MappingProxyType({})
_DECLARED_MISSING = "?"  # a blank could be an answer


@dataclass(frozen=True)
class Concern:
    column: str | None
    message: str
    refuses: bool


@dataclass(frozen=True, eq=False)
class Patients:
    X: pd.DataFrame  # every row, with gaps for doubtful values
    ids: tuple[str, ...]
    id_column: str | None  # None where the IDs are row numbers
    refused: np.ndarray  # the rows that must get no result
    concerns: dict[int, tuple[Concern, ...]]
    cells: dict[str, Cells]

    def warnings(self, row: int) -> tuple[str, ...]:
        return tuple(concern.message for concern in self.concerns.get(row, ()))

    def typed(self, row: int, decimal: str = ".") -> dict[str, str]:
        """The row as it would be typed in the form. A value that needs correcting stays as it was written."""
        faulty = {concern.column for concern in self.concerns.get(row, ())}
        texts = {}
        for name, value in zip(self.cells, self.X.iloc[row].tolist(), strict=True):
            if pd.isna(value):
                texts[name] = self.cells[name].shown(row) if name in faulty else ""
            else:
                texts[name] = value if isinstance(value, str) else number_text(value, decimal)
        return texts


def absent_inputs(
    sheet: Sheet, profiles: Sequence[InputProfile], mapping: Mapping[str, str | None] = _NONE
) -> tuple[str, ...]:
    return tuple(
        p.name for p in profiles if _source(sheet, p.name, mapping) is None and mapping.get(p.name, "") is not None
    )


def _source(sheet: Sheet, name: str, mapping: Mapping[str, str | None]) -> str | None:
    """The file's column for an input. A remembered mapping gives way when its column is not in this file."""
    mapped = mapping.get(name)
    column = (sheet.find(mapped) if mapped else None) or sheet.find(name)
    return column.name if column else None


def suggest_mapping(sheet: Sheet, profiles: Sequence[InputProfile]) -> dict[str, str]:
    """For absent inputs, the unused columns whose names are most like theirs."""
    used = {_source(sheet, profile.name, {}) for profile in profiles}
    free = [column.name for column in sheet.columns if column.name not in used and column.kind not in ("id", "date")]

    def likeness(first: str, second: str) -> float:
        shorter, longer = sorted((name_key(first), name_key(second)), key=len)
        return max(SequenceMatcher(None, shorter, longer).ratio(), 0.8 if len(shorter) > 2 and shorter in longer else 0)

    pairs = [
        (likeness(name, other), name, other) for name in absent_inputs(sheet, profiles)[:100] for other in free[:200]
    ]
    suggested: dict[str, str] = {}
    for score, name, other in sorted(pairs, reverse=True):
        if score >= 0.7 and name not in suggested and other not in suggested.values():
            suggested[name] = other
    return suggested


def match_patients(
    sheet: Sheet,
    profiles: Sequence[InputProfile],
    id_column: str | None = None,
    mapping: Mapping[str, str | None] = _NONE,
    corrections: Mapping[tuple[int, str], str] = _NONE,
    doubtful_as_missing: bool = False,
    progress: Progress = silent,
) -> Patients:
    """`mapping` gives an input's column in this file, or None if it has none. A correction of "" makes a gap."""
    if absent := absent_inputs(sheet, profiles, mapping):
        raise PolyclinicError(
            f"The file has no column for {quoted(absent, 30)}, which the model needs. Add or rename the column, "
            "or say which of the file's columns holds it."
        )
    corrected: dict[str, dict[int, str]] = defaultdict(dict)
    for (row, name), text in corrections.items():
        corrected[name][row] = text
    cells, units = {}, {}
    for profile in profiles:
        name = profile.name
        if source := _source(sheet, name, mapping):
            column = sheet.column(source)
            twin = sheet.find(f"{source} (2)")
            unclaimed = twin and not mapping.get(name) and all(other.name != twin.name for other in profiles)
            if twin and unclaimed and (sheet.texts(source) != sheet.texts(twin.name)).any():
                raise PolyclinicError(f"The file has two columns named “{source}”. Remove or rename one of them.")
            cells[name], units[name] = column.cells.answered(column.blank_answer), unit_in(source)
        else:
            cells[name] = Cells(np.ones(sheet.rows, dtype=np.int32), ["", _DECLARED_MISSING])
        if changes := corrected.get(name):
            cells[name] = cells[name].overwritten(
                list(changes), [text.strip() or _DECLARED_MISSING for text in changes.values()]
            )
    id_name = (id_column and _source(sheet, id_column, mapping)) or sheet.id_column
    ids = sheet.texts(id_name).tolist() if id_name else map(str, sheet.row_numbers.tolist())
    return _checked(profiles, cells, units, sheet.marks, tuple(ids), id_name, doubtful_as_missing, progress)


def read_form(profiles: Sequence[InputProfile], typed: Mapping[str, str], decimal: str = ".") -> Patients:
    """One patient. `decimal` is the locale's mark, which decides only where a number could be read both ways."""
    cells = {profile.name: Cells.of([typed.get(profile.name, "")]) for profile in profiles}
    return _checked(profiles, cells, {}, Marks(decimal, decimal), ("",), None, False, silent)


def _checked(
    profiles: Sequence[InputProfile],
    cells: dict[str, Cells],
    units: dict[str, str],
    marks: Marks,
    ids: tuple[str, ...],
    id_column: str | None,
    doubtful_as_missing: bool,
    progress: Progress,
) -> Patients:
    table = {}
    concerns: dict[int, list[Concern]] = defaultdict(list)
    refused, gaps = np.zeros(len(ids), dtype=bool), np.zeros(len(ids), dtype=int)
    for index, profile in enumerate(profiles):
        progress(Step(index / len(profiles)))
        name = profile.name
        values, doubts = read_input(profile, cells[name], marks, units.get(name, ""))
        table[name] = profile.series(values)
        gaps += np.isnan(values) if profile.kind == "numeric" else values < 0
        for doubt in doubts:
            refuses = doubt.refuses and not doubtful_as_missing
            ending = (
                ""
                if not doubt.refuses
                else " Correct it or declare it missing."
                if refuses
                else " It counts as missing."
            )
            refused |= doubt.rows & refuses
            for row in np.flatnonzero(doubt.rows).tolist():
                message = f"{name}: {quoted([cells[name].shown(row)])} {doubt.message}{ending}"
                concerns[row].append(Concern(name, message, refuses))

    inputs = len(profiles)
    usual_gaps = sum(profile.missing_share for profile in profiles)
    for row in np.flatnonzero((gaps == inputs) & ~refused).tolist():
        concerns[row].append(
            Concern(None, "Every input is missing, so there is nothing to estimate a risk from.", True)
        )
    refused |= gaps == inputs
    for row in np.flatnonzero((gaps > usual_gaps + (inputs - usual_gaps) / 3) & (gaps > 1) & ~refused).tolist():
        message = f"{gaps[row]} of the {inputs} inputs are missing, so the risk rests on too little to be sure of."
        concerns[row].append(Concern(None, message, False))
    by_row = {row: tuple(found) for row, found in sorted(concerns.items())}
    return Patients(pd.DataFrame(table, copy=False), ids, id_column, refused, by_row, cells)
