"""Freezes what this release stores, from synthetic data, for every later release to open. Run it once a release.

python -m tests.released.make
"""

import json
import os
from pathlib import Path

from desktop_app import __version__
from desktop_app.clinic.backup import back_up
from desktop_app.clinic.cases import confirmed_outcomes
from desktop_app.clinic.diagnosis import diagnose_list
from desktop_app.clinic.history import record_list
from desktop_app.clinic.library import Library
from desktop_app.clinic.model import KIND_NAMES
from desktop_app.clinic.model_file import save_model
from desktop_app.clinic.outcomes import import_outcomes
from desktop_app.clinic.training import Choices, train
from desktop_app.clinic.updating import update
from desktop_app.sheets import choose_outcome, read_sheet
from resources.make_example import synthetic_patients

PASSPHRASE = "synthetic"


def freeze(folder):
    folder.mkdir()  # what was released is never made again
    os.environ["LOGNAME"] = "clinic"
    training, patients = folder / "training.csv", folder / "patients.csv"
    synthetic_patients(300, 1, "2025-01-06", 300, seed=3).to_csv(training, index=False)
    synthetic_patients(30, 1001, "2026-01-05", 20, seed=4).to_csv(patients, index=False)
    sheet, new = read_sheet(training), read_sheet(patients)
    training.unlink()

    choices = {kind: Choices(choose_outcome(sheet, "Diabetes"), kind) for kind in KIND_NAMES}
    choices["three-classes"] = Choices(choose_outcome(sheet, "Activity"))
    models = {name: train(sheet, each).model for name, each in choices.items()}
    for name, model in models.items():
        save_model(model, folder / f"{name}.polyclinic", PASSPHRASE if model.holds_patients else None)

    library, first = Library(folder / "library.sqlite"), models["pnfs"]
    key = library.add(first, "Screening").id
    library.remember_mapping(key, {"Age": "Alter"})
    record_list(library, key, diagnose_list(first, new))
    import_outcomes(library, key, new)
    confirmed = confirmed_outcomes(library, key, first)
    second = library.add_version(key, update(first, confirmed.labelled).model, "", confirmed.records, base=first)
    back_up(library, folder / "library.polyclinic-backup", PASSPHRASE)
    with library.writing() as db:
        db.execute("DELETE FROM copies")  # it names this machine's folders

    def results(model):
        diagnoses = diagnose_list(model, new)
        return {"risks": diagnoses.risks.round(8).tolist(), "results": diagnoses.results}

    known = {"files": {name: results(model) for name, model in models.items()}, "library": results(second)}
    (folder / "known.json").write_text(json.dumps(known) + "\n")


if __name__ == "__main__":
    freeze(Path(__file__).with_name(__version__))
