"""What was noticed in the file. Choosing a finding shows its rows."""

from collections.abc import Sequence

from PySide6.QtCore import QSignalBlocker, QSize, Qt, Signal
from PySide6.QtWidgets import QListView, QListWidget, QListWidgetItem

from desktop_app.gui.theme import icon
from desktop_app.sheets import Finding


class FindingsList(QListWidget):
    chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.findings: list[Finding] = []
        self.setObjectName("findings")
        self.setAccessibleName(self.tr("Findings"))
        self.setWordWrap(True)
        self.setIconSize(QSize(18, 18))
        self.setTextElideMode(Qt.TextElideMode.ElideNone)
        self.setLayoutMode(QListView.LayoutMode.Batched)
        self.setBatchSize(20)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        self.itemSelectionChanged.connect(self._choose)

    def show_findings(self, findings: Sequence[Finding]) -> None:
        with QSignalBlocker(self):
            self.clear()
        self.findings = sorted(findings, key=lambda finding: not finding.serious)
        marks = {True: icon("warning"), False: icon("note")}
        for finding in self.findings:
            text = finding.message if finding.column is None else f"{finding.column}: {finding.message}"
            self.addItem(QListWidgetItem(marks[finding.serious], text))
        if not findings:
            self.addItem(self.tr("Nothing in this file needs your attention."))
            self.item(0).setFlags(Qt.ItemFlag.NoItemFlags)

    def _choose(self) -> None:
        for index in self.selectedIndexes():
            self.chosen.emit(self.findings[index.row()])
