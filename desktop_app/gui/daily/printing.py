"""One patient's result on paper: the same page that is saved as a PDF."""

from collections.abc import Callable

from PySide6.QtCore import QCoreApplication, QPoint, QRect, Qt
from PySide6.QtGui import QImage, QPagedPaintDevice, QPainter
from PySide6.QtPrintSupport import QPrintDialog, QPrinter
from PySide6.QtWidgets import QWidget

from desktop_app.clinic.diagnosis import Diagnosis
from desktop_app.clinic.model import Model
from desktop_app.errors import PolyclinicError
from desktop_app.gui.page import Page
from desktop_app.gui.widgets import dialogs
from desktop_app.progress import Progress
from desktop_app.reports.printout import printout

translate = QCoreApplication.translate


def choose_printer(parent: QWidget) -> QPagedPaintDevice | None:
    printer = QPrinter(QPrinter.PrinterMode.HighResolution)
    printer.setDocName("Polyclinic")  # a print queue is no place for a patient's ID
    return printer if dialogs.run(QPrintDialog(printer, parent)) else None


def print_result(page: Page, model: Model, diagnosis: Diagnosis, done: Callable[[], None]) -> None:
    if (printer := choose_printer(page)) is None:
        return
    refusal = translate("printing", "The printer did not take the page. Check it, or save the page as a PDF.")

    def send(progress: Progress) -> None:
        from desktop_app.reports.pdf import page_images, to_pdf  # slow to load, and most visits print nothing

        picture = QImage.fromData(page_images(to_pdf(printout(model, diagnosis), progress))[0])
        painter = QPainter()  # Qt allows any one thread to paint on a printer
        if not painter.begin(printer):
            raise PolyclinicError(refusal)
        size = picture.size().scaled(painter.viewport().size(), Qt.AspectRatioMode.KeepAspectRatio)
        painter.drawImage(QRect(QPoint(), size), picture)
        if not painter.end():
            raise PolyclinicError(refusal)

    def sent(_: None) -> None:
        page.shell.notify(translate("printing", "Sent to the printer."))
        done()

    page.shell.tasks.start(page, translate("printing", "Printing"), send, sent)
