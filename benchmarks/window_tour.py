"""Use the real window as a user would, and print what `benchmarks.window` reports: kind, name and seconds a line."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication

from benchmarks.timing import seconds
from desktop_app.gui import app, registry
from desktop_app.gui.theme import theme
from desktop_app.gui.widgets.chart import ChartView
from desktop_app.gui.window import MainWindow


class Driver:
    """A timer beats every millisecond. The longest wait between two beats is the longest stall."""

    clock = staticmethod(time.perf_counter)

    def __init__(self, window: MainWindow) -> None:
        self.window = window
        self.longest = self._last = 0.0
        self._heart = QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
        self._heart.timeout.connect(self._beat)
        self._heart.start()

    @contextmanager
    def watching(self, name: str) -> Iterator[None]:
        self.longest, self._last = 0.0, self.clock()
        yield
        print("stall", name, self.longest, sep="\t")

    def do(self, action: Callable[[], object]) -> float:
        """Act, and run the event loop until the window has settled. Returns how long that took."""
        start, loop, poll = time.perf_counter(), QEventLoop(), QTimer(interval=10)
        poll.timeout.connect(lambda: self._settled() and loop.quit())
        action()
        poll.start()
        loop.exec()
        poll.stop()
        return time.perf_counter() - start

    def _settled(self) -> bool:
        return self.window.tasks.idle and all(view.up_to_date for view in self.window.findChildren(ChartView))

    def _beat(self) -> None:
        now = self.clock()
        self.longest, self._last = max(self.longest, now - self._last), now


def tour(files: list[str]) -> None:
    application = QApplication([])
    app.prepare(application)
    window = MainWindow()
    window.resize(1366, 700)
    window.show()
    application.processEvents()
    driver = Driver(window)
    with driver.watching("loading the libraries"):
        driver.do(partial(app.warm_up, window))
    with driver.watching("the first visit to each page"):
        for name in registry.PAGES:
            driver.do(partial(window.go, name))
    for path in map(Path, files):
        with driver.watching(f"opening and scrolling {path.stem}"):
            _open(driver, path)
        with driver.watching(f"training on {path.stem}"):
            print("train", path.stem, _train(driver), sep="\t")
        with driver.watching(f"the results of {path.stem}"):
            _browse(driver)
        print("cancel", path.stem, _cancel(driver), sep="\t")
    with driver.watching("a change of theme"):
        driver.do(partial(theme().choose, "dark"))
    window.tasks.shut_down()


def _open(driver: Driver, path: Path) -> None:
    driver.do(partial(driver.window.go, "data", path=path))
    page = driver.window.page
    picker, table = page.bar.picker, page.view.table
    picker.column.setCurrentIndex(picker.column.count() - 1)
    driver.do(partial(picker.column.activated.emit, 0))
    for step in range(1, 21):
        for bar in (table.verticalScrollBar(), table.horizontalScrollBar()):
            driver.do(partial(bar.setValue, bar.maximum() * step // 20))


def _train(driver: Driver) -> float:
    """From the click until the verdict and its picture are on the screen."""
    window, times = driver.window, list[float]()
    results = window.pages["trained"]
    while len(times) < 3 and sum(times) < 5:
        results.opened = None  # or it asks whether to discard the last model
        driver.do(partial(window.go, "data"))
        times.append(driver.do(window.page.bar.train_button.click))
    return min(times)


def _cancel(driver: Driver) -> float:
    """From Cancel, pressed once the model has begun to learn, until its thread has stopped."""
    window = driver.window
    driver.do(partial(window.go, "data"))
    window.page.bar.train_button.click()
    (task,) = window.tasks.shown
    while task.step.loss is None and not task.future.done():
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    return seconds(lambda: (window.activity.cancel(), task.future.exception()), repeats=1)


def _browse(driver: Driver) -> None:
    tabs = driver.window.page.tabs
    for stop in range(20, 60, 4):
        driver.do(partial(tabs.cutoff.slider.setValue, stop))
    for index in range(tabs.count() - 1):  # the last tab would start a comparison
        if tabs.isTabVisible(index):
            driver.do(partial(tabs.setCurrentIndex, index))
