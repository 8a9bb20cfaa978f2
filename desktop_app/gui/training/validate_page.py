"""The page that tries a model on another clinic's file, and recalibrates it to those patients."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from PySide6.QtWidgets import QStackedWidget

from desktop_app.clinic.labelled import labelled
from desktop_app.clinic.library import Entry, Library
from desktop_app.clinic.model import Model
from desktop_app.clinic.validation import Validation, recalibrate, validate
from desktop_app.gui.daily.mapping import ask_mapping
from desktop_app.gui.model_files import choose_model_file, read_locked
from desktop_app.gui.page import Page, Shell
from desktop_app.gui.tasks import Task
from desktop_app.gui.training.open_model import OpenModel
from desktop_app.gui.training.outcome_picker import ask_outcome
from desktop_app.gui.training.report_saving import save_report
from desktop_app.gui.training.validation_tabs import ValidationTabs
from desktop_app.gui.widgets import dialogs
from desktop_app.gui.widgets.basics import Choice, boxed, button, fill, row
from desktop_app.gui.widgets.panels import Banner, EmptyState
from desktop_app.progress import Progress, part
from desktop_app.sheets import Outcome, Sheet, read_sheet

T = TypeVar("T")
_FROM_A_FILE = "file"
Mapping = dict[str, str | None]


class ValidatePage(Page):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self.opened: OpenModel | None = None
        self._source: tuple[Sheet, Mapping] | None = None
        self._task: Task | None = None
        self._entries: list[Entry] = []
        self.models = Choice(self.tr("Model to validate"))
        self.models.setMinimumContentsLength(20)
        self.models.setPlaceholderText(self.tr("Choose a model…"))
        self.models.activated.connect(self._pick_model)
        self._actions = boxed(
            row(button(self.tr("Another file…"), self._choose), button(self.tr("Report…"), self._report))
        )
        fill(self.buttons, self.models, self._actions)
        self.problem = Banner("", "danger", button(self.tr("Choose the outcome…"), self._change_outcome, "link"))
        self.tabs = ValidationTabs(shell, self._recalibrate)
        self._empty = EmptyState(
            self.tr("Does the model work on other patients?"),
            self.tr(
                "Choose a model above, then open or drop a spreadsheet of patients whose outcomes are known. "
                "Do this before you rely on a model from another clinic."
            ),
            button(self.tr("Open a spreadsheet…"), self._choose, "primary"),
            picture="validate",
        )
        self._stack = QStackedWidget()
        self._stack.addWidget(self._empty)
        self._stack.addWidget(self.tabs)
        fill(self.body, self.problem, self._stack)
        self._use(None)

    def enter(self, model_id: int | None = None, opened: OpenModel | None = None, choose: bool = False) -> None:
        if opened is not None:
            self._use(opened)
        self.shell.tasks.refresh(self.models, lambda: Library().entries(), partial(self._list_models, model_id))
        if choose:
            self._choose()

    def take_file(self, path: Path) -> bool:
        if self._has_model():
            self._read(path)
        return True

    def _list_models(self, wanted: int | None, entries: list[Entry]) -> None:
        self._entries = entries
        versions = {entry.id: entry.version for entry in entries}
        if wanted is None and self.opened is None and len(entries) == 1:
            wanted = entries[0].id
        if wanted is None and self.opened is not None and self.opened.is_in_library:
            if self.opened.model_id not in versions:
                self._use(None)
            elif versions[self.opened.model_id] != self.opened.model.version:
                wanted = self.opened.model_id
        self._offer_models()
        if wanted is not None:
            self._load(wanted)

    def _offer_models(self) -> None:
        options: list[tuple[str, object]] = [(entry.name, entry.id) for entry in self._entries]
        chosen: object = self.opened.model_id if self.opened else None
        if self.opened is not None and not self.opened.is_in_library:
            options.insert(
                0, (self.tr("{0} (not in the library)").format(self.opened.model.name), chosen := self.opened)
            )
        self.models.offer([*options, (self.tr("From a model file…"), _FROM_A_FILE)])
        self.models.select(chosen)

    def _pick_model(self) -> None:
        chosen = self.models.value
        if isinstance(chosen, int):
            self._load(chosen)
        elif chosen == _FROM_A_FILE:
            self._offer_models()
            if path := choose_model_file(self):
                read_locked(self, path, OpenModel.from_file, self._use)

    def _load(self, model_id: int) -> None:
        self._use(None)
        self._start(self.tr("Opening the model"), lambda _: OpenModel.from_library(model_id), self._use)

    def _use(self, opened: OpenModel | None) -> None:
        self.opened, self._source = opened, None
        self._offer_models()
        self._clear()

    def _clear(self) -> None:
        self.shell.tasks.cancel(self._task)
        self.problem.say("")
        self.set_title(self.tr("Validate"), self.tr("Try a model on patients that it has never seen."))
        self.set_commands({})
        self._actions.hide()
        self._stack.setCurrentWidget(self._empty)

    def _start(self, title: str, work: Callable[[Progress], T], done: Callable[[T], None], **options: Any) -> None:
        self.shell.tasks.cancel(self._task)
        self._task = self.shell.tasks.start(self, title, work, done, **options)

    def _has_model(self) -> bool:
        if self.opened is None:
            dialogs.tell(self, self.tr("First choose the model to validate, at the top of the page."))
        return self.opened is not None

    def _choose(self) -> None:
        if self._has_model() and (path := dialogs.open_sheet(self, self.tr("Open patients with known outcomes"))):
            self._read(path)

    def _read(self, path: Path) -> None:
        assert self.opened is not None
        model_id = self.opened.model_id

        def read(progress: Progress) -> tuple[Sheet, Mapping]:
            sheet = read_sheet(path, progress=progress)
            return sheet, {} if model_id is None else Library().mapping(model_id, sheet.names)

        self._start(self.tr("Reading {0}").format(path.name), read, lambda read: self._match(*read))

    def _match(self, sheet: Sheet, remembered: Mapping) -> None:
        assert self.opened is not None
        model = self.opened.model
        if (mapping := ask_mapping(self, sheet, model.profiles, remembered)) is None:
            return
        self._source = sheet, mapping
        if sheet.find(model.outcome.column):
            self._validate(None)
        else:
            self._change_outcome()

    def _change_outcome(self) -> None:
        assert self.opened is not None and self._source is not None
        if outcome := ask_outcome(self, self._source[0], self.opened.model.outcome):
            self._validate(outcome)

    def _validate(self, outcome: Outcome | None) -> None:
        assert self.opened is not None and self._source is not None
        model, model_id, (sheet, mapping) = self.opened.model, self.opened.model_id, self._source

        def work(progress: Progress) -> Validation:
            if model_id is not None and mapping:
                Library().remember_mapping(model_id, mapping)
            table = labelled(model, sheet, mapping, outcome, progress=part(progress, 0, 0.3))
            return validate(model, table, part(progress, 0.3, 1))

        self._clear()
        refused = partial(self.problem.say, tone="danger")
        self._start(self.tr("Validating"), work, partial(self._show, sheet), failed=refused)

    def _show(self, sheet: Sheet, validation: Validation) -> None:
        about = self.tr("Version {0}, tried on {1:,} patients of {2}")
        about = about.format(validation.model.version, validation.assessment.patients, sheet.path.name)
        self.set_title(self.tr("Validation of {0}").format(validation.model.name), about)
        self.tabs.show_validation(validation)
        self.set_commands({"export": self._report})
        self._actions.show()
        self._stack.setCurrentWidget(self.tabs)

    def _report(self) -> None:
        save_report(self, self.tabs.validation.model, self.tabs.validation)

    def _recalibrate(self) -> None:
        self._start(self.tr("Recalibrating"), partial(recalibrate, self.tabs.validation), self._adopt)

    def _adopt(self, model: Model) -> None:
        assert self.opened is not None and self._source is not None
        opened, mapping, note = self.opened, self._source[1], self.tr("Imported")

        def save(_: Progress) -> OpenModel:
            kept = opened if opened.model_id else opened.put_in_library(model.name, note)
            saved = replace(kept, model=model).put_in_library(model.name, model.versions[-1].note)
            assert saved.model_id is not None
            Library().remember_mapping(saved.model_id, mapping)
            return saved

        self.tabs.recalibrate_button.setEnabled(False)
        self._start(self.tr("Saving {0}").format(model.name), save, self._adopted, cancellable=False)

    def _adopted(self, saved: OpenModel) -> None:
        text = self.tr("Version {0} of “{1}” is now in use. You can roll back on the home page.")
        self.shell.notify(text.format(saved.model.version, saved.model.name))
        self.shell.go("results", model_id=saved.model_id)
