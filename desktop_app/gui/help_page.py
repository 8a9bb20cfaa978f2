"""The guide that is installed with the program."""

from PySide6.QtWidgets import QTextBrowser

from desktop_app.files import bundled
from desktop_app.gui.page import Page, Shell


class HelpPage(Page):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self.set_title(self.tr("Guide"))
        self.browser = QTextBrowser(openLinks=False)
        self.browser.setMarkdown(bundled("guide.md").read_text(encoding="utf-8"))
        self.body.addWidget(self.browser)
