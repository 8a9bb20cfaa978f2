"""Making a new version from confirmed outcomes, and setting it against the old one before it is adopted."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from desktop_app.charts.catalogue import update_charts
from desktop_app.clinic.cases import Confirmed, confirmed_outcomes
from desktop_app.clinic.labelled import labelled
from desktop_app.clinic.library import Library
from desktop_app.clinic.updating import Update, update
from desktop_app.gui.daily.library_page import LibraryPage
from desktop_app.gui.daily.mapping import ColumnMap, read_matched
from desktop_app.gui.page import Shell
from desktop_app.gui.tasks import Task
from desktop_app.gui.training.details import LazyTabs, Views
from desktop_app.gui.training.outcome_picker import ask_outcome
from desktop_app.gui.training.verdict_card import VerdictCard
from desktop_app.gui.widgets import dialogs
from desktop_app.gui.widgets.basics import Label, boxed, button, column, fill, row, scrolled
from desktop_app.gui.widgets.panels import Banner, EmptyState
from desktop_app.progress import Progress, part
from desktop_app.reports.tables import update_table
from desktop_app.sheets import Sheet


class UpdatePage(LibraryPage):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell, self.tr("Update"), "update")
        self.proposal: Update | None = None
        self._learned: tuple[int, ...] = ()
        self._task: Task | None = None
        self._learn_button = button(self.tr("Learn from the history"), self._from_history, "primary")
        self._start = EmptyState(
            self.tr("Teach the model what has been confirmed since"),
            "",
            self._learn_button,
            button(self.tr("Learn from a file…"), self._choose),
            picture="update",
        )
        self.advice, self.about = Banner(), Label(wrap=True)
        self.views = Views(shell, self.tr("Old against new"))
        self.old, self.new = VerdictCard(shell), VerdictCard(shell)
        versions = row(
            column(Label(self.tr("Old version"), "strong"), scrolled(column(self.old)), spacing=4),
            column(Label(self.tr("New version"), "strong"), scrolled(column(self.new)), spacing=4),
            spacing=12,
            even=True,
        )
        self._comparison = LazyTabs(self.tr("Old against new"))
        self._comparison.add(self.tr("In short"), boxed(versions), self._show_verdicts)
        self._comparison.add(self.tr("Details"), self.views, self._show_details)
        self._content = boxed(layout := column(self.advice, self.about, spacing=10))
        layout.addWidget(self._comparison, 100)
        layout.addStretch(1)
        fill(
            self.tools,
            button(self.tr("Keep the old version"), self._drop),
            button(self.tr("Adopt the new version"), self._adopt, "primary"),
        )

    def take_file(self, path: Path) -> bool:
        if self.chosen is not None:
            self._read(path)
        return self.chosen is not None

    def unsaved(self) -> str:
        if self.proposal is None:
            return ""
        return self.tr("The new version of “{0}” has not been adopted.").format(self.proposal.model.name)

    def is_in_use(self) -> bool:
        return self.proposal is not None

    def model_changed(self, continued: bool) -> None:
        self.shell.tasks.cancel(self._task)
        self.shell.tasks.forget(self)
        self.proposal = None

    def show_content(self) -> None:
        if self.proposal is not None:
            self.show_view(self._content, {})
            return
        self.show_blank()
        work = partial(confirmed_outcomes, Library(), self.current.id, self.current.model)
        self.shell.tasks.refresh(self, work, self._offer)

    def _offer(self, confirmed: Confirmed) -> None:
        count = len(confirmed.records)
        some = self.tr("New confirmed outcomes in the history: {0:,}.").format(count)
        none = self.tr("The history has no new confirmed outcomes. Confirm some there, or use a file of patients.")
        promise = self.tr("You will see old against new before anything changes.")
        self._start.text.setText(f"{some if count else none}\n{promise}")
        self._learn_button.setEnabled(count > 0)
        self.show_view(self._start)

    def _from_history(self) -> None:
        chosen = self.current

        def work(progress: Progress) -> tuple[Update, tuple[int, ...]]:
            confirmed = confirmed_outcomes(Library(), chosen.id, chosen.model, part(progress, 0, 0.1))
            return update(chosen.model, confirmed.labelled, part(progress, 0.1, 1)), confirmed.records

        self._learn(work)

    def _choose(self) -> None:
        if path := dialogs.open_sheet(self, self.tr("Open patients with known outcomes")):
            self._read(path)

    def _read(self, path: Path) -> None:
        self.shell.tasks.cancel(self._task)
        self._task = read_matched(self, path, self.current.id, self.current.model.profiles, self._from_sheet)

    def _from_sheet(self, sheet: Sheet, mapping: ColumnMap) -> None:
        chosen, model, outcome = self.current, self.current.model, None
        if not sheet.find(model.outcome.column) and (outcome := ask_outcome(self, sheet, model.outcome)) is None:
            return

        def work(progress: Progress) -> tuple[Update, tuple[int, ...]]:
            Library().remember_mapping(chosen.id, mapping)
            table = labelled(model, sheet, mapping, outcome, progress=part(progress, 0, 0.1))
            return update(model, table, part(progress, 0.1, 1)), ()

        self._learn(work)

    def _learn(self, work: Callable[[Progress], tuple[Update, tuple[int, ...]]]) -> None:
        self.shell.tasks.cancel(self._task)
        self._task = self.shell.tasks.start(self, self.tr("Updating"), work, lambda made: self._show(*made))

    def _show(self, proposal: Update, learned: tuple[int, ...]) -> None:
        self.shell.tasks.forget(self)
        self.proposal, self._learned = proposal, learned
        self.advice.say(proposal.advice)
        source = self.tr("New patients learned from: {0:,}.").format(proposal.patients)
        fair = self.tr("Both versions are judged on patients that they had not learned from.") if proposal.old else ""
        self.about.setText(" ".join(filter(None, [source, fair, *proposal.notes])))
        self._comparison.setVisible(proposal.old is not None)
        self._comparison.reset()
        if proposal.old is not None:
            self._comparison.renew()
        self.show_content()

    def _show_verdicts(self) -> None:
        if self.proposal and self.proposal.old and self.proposal.new:
            self.old.show_verdict(self.proposal.old)
            self.new.show_verdict(self.proposal.new)

    def _show_details(self) -> None:
        if self.proposal is not None:
            figures = update_table(self.proposal)
            figures = replace(figures, title=self.tr("Figures"), note=f"{self.proposal.method} {figures.note}")
            self.views.show_views([*update_charts(self.proposal), figures])

    def _drop(self) -> None:
        self.proposal = None
        self.show_content()

    def _adopt(self) -> None:
        assert self.proposal is not None
        model, self.proposal = self.proposal.model, None
        self.adopt(model, model.versions[-1].note, self._learned)
