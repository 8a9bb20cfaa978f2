"""Asking where a file of confirmed outcomes has its patient IDs and its outcomes."""

from PySide6.QtCore import QCoreApplication
from PySide6.QtWidgets import QWidget

from desktop_app.clinic.model import Model
from desktop_app.gui.widgets import dialogs
from desktop_app.gui.widgets.basics import Choice, Label, field, fill
from desktop_app.sheets import Sheet

translate = QCoreApplication.translate


class OutcomeColumnsDialog(dialogs.Form):
    def __init__(self, parent: QWidget, model: Model, sheet: Sheet) -> None:
        title = translate("OutcomeColumnsDialog", "Import confirmed outcomes")
        super().__init__(parent, title, translate("OutcomeColumnsDialog", "Import"))
        self.patient = self._choice(sheet, model.id_column, sheet.id_column)
        # The outcome is never guessed: in a recall list, the likeliest column is the model's own result.
        self.outcome = self._choice(sheet, model.outcome.column, None)
        text = self.tr("Each outcome goes to that patient’s latest diagnosis by “{0}”.").format(model.name)
        fill(
            self.body,
            Label(text, wrap=True),
            field(self.tr("Column of patient IDs"), self.patient),
            field(self.tr("Column of confirmed outcomes"), self.outcome),
        )
        self._check()

    def _choice(self, sheet: Sheet, known: str | None, otherwise: str | None) -> Choice:
        choice = Choice("", [(name, name) for name in sheet.names])
        same = sheet.find(known) if known else None
        choice.setPlaceholderText(self.tr("Choose a column…"))
        choice.select(same.name if same else otherwise)
        choice.currentIndexChanged.connect(self._check)
        return choice

    def _check(self) -> None:
        self.accept_button.setEnabled(len({self.patient.value, self.outcome.value, None}) == 3)
