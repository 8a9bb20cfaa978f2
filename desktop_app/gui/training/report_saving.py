"""Saving a model's report."""

from PySide6.QtCore import QCoreApplication

from desktop_app.clinic.model import Model
from desktop_app.clinic.validation import Validation
from desktop_app.gui.page import Page
from desktop_app.gui.widgets import dialogs
from desktop_app.reports.model_report import model_report
from desktop_app.reports.saving import save_document

translate = QCoreApplication.translate


def save_report(page: Page, model: Model, validation: Validation | None = None) -> None:
    name = translate("report_saving", "{0} report").format(model.name)
    kinds = [translate("report_saving", "PDF document (*.pdf)"), translate("report_saving", "Web page (*.html)")]
    if path := dialogs.save_file(page, translate("report_saving", "Save the report"), name, kinds):
        page.shell.tasks.start(
            page,
            translate("report_saving", "Writing the report"),
            lambda progress: save_document(model_report(model, validation), path, progress),
            lambda _: page.shell.notify(translate("report_saving", "Saved {0}").format(path)),
        )
