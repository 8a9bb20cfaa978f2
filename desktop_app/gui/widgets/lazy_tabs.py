"""Tabs that are filled on demand."""

from collections.abc import Callable

from PySide6.QtWidgets import QTabWidget, QVBoxLayout, QWidget

from desktop_app.gui.widgets.basics import boxed, column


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
