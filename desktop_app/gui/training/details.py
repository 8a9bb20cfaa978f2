"""The tabs of figures behind a verdict, for a model just trained, a saved one, or one tried on another file."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QListWidget, QStackedWidget, QTabBar, QTabWidget, QVBoxLayout, QWidget

from desktop_app.charts.chart import Chart
from desktop_app.evaluation import Assessment
from desktop_app.gui.page import Shell
from desktop_app.gui.widgets.basics import Choice, Label, boxed, column, field, literal, named, row, scrolled
from desktop_app.gui.widgets.chart import ChartCard
from desktop_app.gui.widgets.panels import Card
from desktop_app.gui.widgets.table import Table as TableView
from desktop_app.reports import tables
from desktop_app.reports.document import Table

_HEADING_HEIGHT, _SQUEEZABLE_HEIGHT = 55, 440


class LazyTabs(QTabWidget):
    """Styles and fills a tab only when it is seen, so that opening the page or moving a slider pays for one."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self._tabs: list[tuple[QVBoxLayout, QWidget, Callable[[], None]]] = []
        self._stale: set[int] = set()
        self.currentChanged.connect(self._fill)

    def add(self, title: str, content: QWidget, fill: Callable[[], None]) -> int:
        layout = column()
        layout.setContentsMargins(0, 12, 0, 0)
        self._tabs.append((layout, content, fill))
        return self.addTab(boxed(layout), title)

    def reset(self) -> None:
        self._stale.clear()
        self.setCurrentIndex(0)

    def renew(self) -> None:
        self._stale = set(range(self.count()))
        self._fill(self.currentIndex())

    def _fill(self, index: int) -> None:
        if index in self._stale:
            self._stale.remove(index)
            layout, content, fill = self._tabs[index]
            fill()
            if not layout.count():
                layout.addWidget(content)
                content.show()


class TableCard(Card):
    def __init__(self, name: str) -> None:
        self.table = TableView(name)
        self.note = Label("", "small", wrap=True)
        super().__init__("", self.table, self.note)
        self.body.setStretchFactor(self.table, 1)

    def show_table(self, table: Table) -> None:
        self.table.setAccessibleName(table.title)
        self.table.show_rows(table.header or [""] * len(table.rows[0]), table.rows)
        self.table.horizontalHeader().setVisible(bool(table.header))
        self.note.setText(table.note)
        self.note.setVisible(bool(table.note))


class ScrolledChart(ChartCard):
    """Gives a chart of many rows or panels the height that it needs."""

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self.body.removeWidget(self.view)
        self.body.insertWidget(1, scrolled(column(self.view)), stretch=1)

    def show_chart(self, chart: Chart | None) -> None:
        super().show_chart(chart)
        wanted = chart.size[1] - _HEADING_HEIGHT if chart else 0
        self.view.setMinimumHeight(wanted if wanted > _SQUEEZABLE_HEIGHT else 0)


class ClassChoice(Choice):
    """Which of more than two classes to judge against the rest."""

    def __init__(self) -> None:
        super().__init__("")
        self._classes: Sequence[str] = ()
        self.field = field(self.tr("Class"), self)

    def show_classes(self, classes: Sequence[str], *, together: bool = True) -> None:
        if classes != self._classes:
            self._classes = classes
            each = [(name, code) for code, name in enumerate(classes)] if len(classes) > 2 else []
            self.offer([(self.tr("All classes"), None), *each] if together or not each else each)
            self.field.setVisible(bool(each))


class ChartBrowser(QWidget):
    """A list of charts beside the chosen one."""

    def __init__(self, shell: Shell, name: str, charts: Callable[[int | None], Sequence[Chart]]) -> None:
        super().__init__()
        self._catalogue = charts
        self.charts: Sequence[Chart] = ()
        self.of_class = ClassChoice()
        self.of_class.activated.connect(self._list)
        self.titles = named(QListWidget(), name)
        self.titles.setWordWrap(True)
        self.titles.setLayoutMode(QListWidget.LayoutMode.Batched)
        self.titles.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.titles.currentRowChanged.connect(self._pick)
        self.card = ScrolledChart(shell)
        for side in (self.titles, self.of_class.field):
            side.setFixedWidth(self.fontMetrics().averageCharWidth() * 38)
        self.setLayout(row(column(self.of_class.field, self.titles), self.card, spacing=12))

    def show_charts(self, classes: Sequence[str], *, together: bool = True) -> None:
        self.of_class.show_classes(classes, together=together)
        self._list()

    def _list(self) -> None:
        chosen = self.card.view.chart.name if self.card.view.chart else None
        self.titles.clear()
        self.charts = self._catalogue(self.of_class.value)
        self.titles.addItems([chart.title for chart in self.charts])
        self.titles.setCurrentRow(next((row for row, chart in enumerate(self.charts) if chart.name == chosen), 0))

    def _pick(self, row: int) -> None:
        self.card.show_chart(self.charts[row] if row >= 0 else None)


class Views(QWidget):
    """A few tables and charts of one subject, one at a time and at full width. `controls` has room for more."""

    def __init__(self, shell: Shell, name: str) -> None:
        super().__init__()
        self.views: Sequence[Table | Chart] = ()
        self.switch = named(QTabBar(expanding=False), name)
        self.switch.setObjectName("switch")
        self.switch.setElideMode(Qt.TextElideMode.ElideRight)
        self.switch.currentChanged.connect(self._pick)
        self.table, self.chart = TableCard(name), ScrolledChart(shell)
        self._stack = QStackedWidget()
        self._stack.addWidget(self.table)
        self._stack.addWidget(self.chart)
        self.controls = row(self.switch, None)
        self.body = column(self.controls, self._stack)
        self.setLayout(self.body)

    def show_views(self, views: Sequence[Table | Chart]) -> None:
        self.views = views
        chosen = self.switch.currentIndex()
        with QSignalBlocker(self.switch):
            while self.switch.count():
                self.switch.removeTab(0)
            for view in views:
                self.switch.addTab(literal(view.title))
            self.switch.setCurrentIndex(chosen if 0 <= chosen < len(views) else 0)
        self.switch.updateGeometry()  # a hidden tab bar does not tell its layout that it grew
        self._pick(self.switch.currentIndex())

    def _pick(self, index: int) -> None:
        if isinstance(view := self.views[index], Table):
            self.table.show_table(view)
            self._stack.setCurrentWidget(self.table)
        else:
            self.chart.show_chart(view)
            self._stack.setCurrentWidget(self.chart)


def measure_tables(assessment: Assessment) -> list[Table]:
    found = [tables.measures_table(assessment), tables.counts_table(assessment)]
    if len(assessment.classes) > 2:
        classes = tables.classes_table(assessment)
        for more in tables.measures_by_class_tables(assessment):  # the screen scrolls sideways, unlike a page
            rows = tuple(first + rest[1:] for first, rest in zip(classes.rows, more.rows, strict=True))
            classes = replace(classes, header=classes.header + more.header[1:], rows=rows)
        found.insert(1, classes)
    return [table for table in found if table.rows]
