"""The clinic's models, and the ways to start. It shows before pandas is loaded, so it imports the library late."""

from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt

from desktop_app.gui.page import Page, Shell
from desktop_app.gui.settings import settings
from desktop_app.gui.widgets.basics import ElidedLabel, Label, button, clear, column, fill, menu_button, row, scrolled
from desktop_app.gui.widgets.panels import Banner, Card, EmptyState

if TYPE_CHECKING:
    from desktop_app.gui.daily.library_actions import Listed

_load_actions = partial(import_module, "desktop_app.gui.daily.library_actions")


class HomePage(Page):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self.set_title(self.tr("Home"), self.tr("The clinic’s models"))
        self.listed: list[Listed] = []
        upkeep = [
            (self.tr("Import a model…"), partial(self._do, "import_model")),
            (self.tr("Back up the library…"), partial(self._do, "back_up_library")),
            (self.tr("Restore from a backup…"), partial(self._do, "restore_library")),
        ]
        train = partial(shell.go, "data", choose=True)
        self._train = button(self.tr("Train a new model…"), train)
        fill(self.buttons, menu_button(self.tr("Library"), upkeep), self._train)
        self.problem = Banner()
        self._welcome = EmptyState(
            self.tr("Welcome to Polyclinic"),
            self.tr(
                "Start with a spreadsheet of the clinic’s past patients that says who turned out to be sick. "
                "Polyclinic learns from it, tells you how good the model is, and then estimates new patients’ risk."
            ),
            button(self.tr("Train a new model…"), train, "primary"),
            button(self.tr("Try the synthetic example"), partial(shell.go, "data", example=True)),
            button(self.tr("Import a model file…"), partial(self._do, "import_model")),
            picture="home",
        )
        self._cards = column(spacing=12)
        self._shelf = scrolled(column(self._cards, None))
        fill(self.body, self.problem, self._welcome, self._shelf)
        self._show_shelf(bool(settings().value("has_models", False, bool)))

    def enter(self) -> None:
        refused = partial(self.problem.say, tone="danger")
        self.shell.tasks.refresh(self, lambda: _load_actions().list_models(), self._show, failed=refused)

    def _do(self, action: str, *arguments: object) -> None:
        """Call that function of library_actions, once it is loaded."""
        self.shell.tasks.refresh(self._shelf, _load_actions, lambda module: getattr(module, action)(self, *arguments))

    def _show_shelf(self, has_models: bool) -> None:
        self._welcome.setVisible(not has_models)
        self._shelf.setVisible(has_models)
        self._train.setVisible(has_models)

    def _show(self, listed: list["Listed"]) -> None:
        self.problem.say("")
        settings().setValue("has_models", bool(listed))
        self._show_shelf(bool(listed))
        if listed != self.listed:
            self.listed = listed
            clear(self._cards)
            fill(self._cards, *map(self._card, listed))

    def _card(self, listed: "Listed") -> Card:
        entry = listed.entry

        def go(page: str) -> partial[None]:
            return partial(self.shell.go, page, model_id=entry.id)

        more = [
            (self.tr("History"), go("history")),
            (self.tr("Monitor"), go("monitor")),
            (self.tr("Validate on another file"), go("validate")),
            (self.tr("Versions and roll back…"), partial(self._do, "choose_version", entry)),
            (self.tr("Rename…"), partial(self._do, "rename_model", entry)),
            (self.tr("Export…"), partial(self._do, "export_model", entry)),
            (self.tr("Delete…"), partial(self._do, "delete_model", entry)),
        ]
        buttons = (
            button(self.tr("Diagnose a patient"), go("patient"), "primary"),
            button(self.tr("Diagnose a list"), go("list")),
            menu_button(self.tr("More"), more),
        )
        details = button(self.tr("Details and cut-off"), go("results"), "link")
        for each in (*buttons, details):
            each.setAccessibleName(f"{each.text()}: {entry.name}")
        top = row(column(ElidedLabel(entry.name, "heading"), ElidedLabel(listed.facts, "muted"), spacing=2), *buttons)
        top.setStretch(0, 1)
        headline = Label(listed.headline, "strong", wrap=True, tone="warning" if listed.doubtful else "")
        bottom = row(column(headline, Label(listed.counts, wrap=True), spacing=2))
        bottom.setStretch(0, 1)
        bottom.addWidget(details, alignment=Qt.AlignmentFlag.AlignBottom)
        card = Card("", top, bottom)
        card.setAccessibleName(entry.name)
        return card
