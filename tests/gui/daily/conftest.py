import pytest
from PySide6.QtCore import QLocale

from desktop_app.clinic.diagnosis import diagnose_list
from desktop_app.clinic.history import record_list
from desktop_app.clinic.library import Library
from desktop_app.clinic.training import Choices, train
from desktop_app.sheets import choose_outcome, read_sheet


@pytest.fixture(scope="session")
def trained():
    return {}


@pytest.fixture
def add_model(make_sheet, trained):
    """Puts a model of the usual small cohort in the library, and gives its ID."""

    def add(name="Sugar", kind="hybrid", outcome="Diabetes"):
        if (kind, outcome) not in trained:
            sheet = read_sheet(make_sheet("training.csv"))
            trained[kind, outcome] = train(sheet, Choices(choose_outcome(sheet, outcome), kind)).model
        return Library().add(trained[kind, outcome], name).id

    return add


@pytest.fixture
def model_id(add_model):
    return add_model()


@pytest.fixture
def save_diagnoses(make_sheet):
    """Saves a list to the history, and gives its file, which also has the outcomes."""

    def save(model_id, **options):
        path = make_sheet("seen.csv", seed=1, **options)
        record_list(Library(), model_id, diagnose_list(Library().load(model_id), read_sheet(path)))
        return path

    return save


@pytest.fixture
def german():
    before = QLocale()
    QLocale.setDefault(QLocale("de_DE"))
    yield
    QLocale.setDefault(before)


@pytest.fixture
def shown():
    """The text of a table's column, from the top."""
    return lambda table, column=0: [table.model().index(row, column).data() for row in range(table.model().rowCount())]
