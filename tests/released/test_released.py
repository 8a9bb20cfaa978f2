"""Each folder here holds what one release stored. None of them is ever changed."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from desktop_app.clinic.backup import restore
from desktop_app.clinic.diagnosis import diagnose_list
from desktop_app.clinic.history import search
from desktop_app.clinic.library import Library
from desktop_app.clinic.model_file import load_model
from desktop_app.clinic.monitor import monitor
from desktop_app.sheets import read_sheet
from tests.released.make import PASSPHRASE

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/known.json"))
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def known(release):
    return json.loads((release / "known.json").read_text())


def assert_same_results(model, release, expected):
    diagnoses = diagnose_list(model, read_sheet(release / "patients.csv"))
    np.testing.assert_allclose(diagnoses.risks, expected["risks"], atol=1e-5)
    assert diagnoses.results == expected["results"]


def test_its_model_files_give_the_same_risks(release):
    for name, expected in known(release)["files"].items():
        assert_same_results(load_model(release / f"{name}.polyclinic", PASSPHRASE), release, expected)


@pytest.mark.parametrize("source", ["library", "backup"])
def test_its_library_opens_with_its_versions_and_history(release, source):
    library = Library()
    if source == "library":
        shutil.copyfile(release / "library.sqlite", library.path)
    else:
        restore(library, release / "library.polyclinic-backup", PASSPHRASE)
    (entry,) = library.entries()
    assert_same_results(library.load(entry.id), release, known(release)["library"])
    assert_same_results(library.load(entry.id, 1), release, known(release)["files"]["pnfs"])
    assert len(search(library, confirmed=True)) == 30 and monitor(library, entry.id).unlearned == 0
    assert library.mapping(entry.id, ["Alter"]) == {"Age": "Alter"}
