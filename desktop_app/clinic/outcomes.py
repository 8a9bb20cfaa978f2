"""Confirmed outcomes of saved diagnoses: typed in, or imported by patient ID."""

from collections import defaultdict
from dataclasses import dataclass

from desktop_app.clinic.library import Library, stored_model
from desktop_app.clinic.model import patient_key
from desktop_app.errors import PolyclinicError
from desktop_app.sheets import Sheet, read_outcome, read_typed_outcome
from desktop_app.sheets.findings import counted, quoted


@dataclass(frozen=True)
class Imported:
    confirmed: int
    repeated: int  # patients who had this outcome on record already
    unknown_ids: tuple[str, ...]
    conflicting_ids: tuple[str, ...]
    unreadable_rows: tuple[int, ...]  # as the file numbers them

    @property
    def summary(self) -> str:
        lines = [f"{counted(self.confirmed, 'outcome')} confirmed."]
        if self.repeated:
            lines.append(
                f"{counted(self.repeated, 'patient')} had the same outcome on record already. "
                "If it also holds for a later visit, confirm that visit in the history."
            )
        if ids := self.unknown_ids:
            lines.append(f"{counted(len(ids), 'ID')} with no saved diagnosis: {quoted(ids)}.")
        if ids := self.conflicting_ids:
            lines.append(f"{counted(len(ids), 'patient')} with conflicting outcomes, left unchanged: {quoted(ids)}.")
        if rows := self.unreadable_rows:
            lines.append(f"{counted(len(rows), 'row')} without an ID or a clear outcome, from row {rows[0]}.")
        return " ".join(lines)


def confirm(library: Library, record_id: int, outcome: str | None, decimal: str = ".") -> None:
    """`outcome` is a class, an answer as the training sheet wrote it, or a measured value. None takes it back."""
    with library.writing() as db:
        found = db.execute("SELECT model FROM diagnoses WHERE id = ?", (record_id,)).fetchone()
        if found is None:
            raise PolyclinicError("This diagnosis is no longer in the history.")
        if outcome is not None:
            model = stored_model(db, found[0])
            code = read_typed_outcome(model.outcome, outcome, decimal)
            if code < 0:
                raise PolyclinicError(f"“{outcome}” is not one of this model's outcomes: {quoted(model.classes, 20)}.")
            outcome = model.classes[code]
        db.execute("UPDATE diagnoses SET outcome = ? WHERE id = ?", (outcome, record_id))


def import_outcomes(
    library: Library, model_id: int, sheet: Sheet, id_column: str | None = None, outcome_column: str | None = None
) -> Imported:
    """Each outcome goes to its patient's latest diagnosis. The columns default to those that the model knows."""
    model = library.load(model_id)
    if not id_column:
        id_column = model.id_column if model.id_column and sheet.find(model.id_column) else sheet.id_column
    if not id_column:
        raise PolyclinicError("Outcomes are matched by patient ID. Say which column of the file holds it.")
    given: dict[str, set[str]] = defaultdict(set)
    shown, unreadable = {}, []
    codes = read_outcome(sheet, model.outcome, outcome_column).tolist()
    for patient, code, number in zip(sheet.texts(id_column), codes, sheet.row_numbers.tolist(), strict=True):
        if code < 0 or not patient:
            unreadable.append(number)
        else:
            given[patient_key(patient)].add(model.classes[code])
            shown[patient_key(patient)] = patient

    confirmed, repeated, unknown, conflicting = [], 0, [], []
    with library.writing() as db:
        for key, outcomes in given.items():
            visits = db.execute(
                "SELECT id, outcome FROM diagnoses WHERE patient_key = ? AND model = ? ORDER BY id DESC",
                (key, model_id),
            ).fetchall()
            on_record = next((outcome for _, outcome in visits if outcome is not None), None)
            if not visits:
                unknown.append(shown[key])
            elif outcomes == {on_record}:
                repeated += 1  # a file that grows is imported again and again: its old rows are not about new visits
            elif len(outcomes) > 1 or visits[0][1] is not None:
                conflicting.append(shown[key])
            else:
                confirmed.append((*outcomes, visits[0][0]))
        db.executemany("UPDATE diagnoses SET outcome = ? WHERE id = ?", confirmed)
    return Imported(len(confirmed), repeated, tuple(unknown), tuple(conflicting), tuple(unreadable))
