"""Saving a model's report, or one patient's result."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QCoreApplication

from desktop_app.clinic.diagnosis import Diagnosis
from desktop_app.clinic.model import Model
from desktop_app.clinic.validation import Validation
from desktop_app.gui.page import Page
from desktop_app.gui.widgets import dialogs
from desktop_app.reports.document import Document
from desktop_app.reports.model_report import model_report
from desktop_app.reports.printout import printout
from desktop_app.reports.saving import save_document

translate = QCoreApplication.translate


def save_report(page: Page, model: Model, validation: Validation | None = None) -> None:
    name = translate("documents", "{0} report").format(model.name)
    _save(page, translate("documents", "Save the report"), name, partial(model_report, model, validation))


def save_result(page: Page, model: Model, diagnosis: Diagnosis, done: Callable[[], None]) -> None:
    name = f"{model.name} {diagnosis.patient_id}"
    _save(page, translate("documents", "Save the result"), name, partial(printout, model, diagnosis), done)


def _save(
    page: Page, title: str, name: str, compose: Callable[[], Document], done: Callable[[], None] = lambda: None
) -> None:
    kinds = [translate("documents", "PDF document (*.pdf)"), translate("documents", "Web page (*.html)")]
    if (path := dialogs.save_file(page, title, name, kinds)) is None:
        return

    def saved(_: None) -> None:
        page.shell.notify(translate("documents", "Saved {0}").format(path))
        done()

    saving = translate("documents", "Saving {0}").format(path.name)
    page.shell.tasks.start(page, saving, lambda progress: save_document(compose(), path, progress), saved)
