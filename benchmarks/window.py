"""The window: how soon it is usable, how long a click on Train takes, and the longest stall of its event loop."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import Row, seconds

COHORT = "framingham"
LONGEST_STALL, LONGEST_CANCEL = 0.1, 0.5

# Both programs end as soon as their event loop has painted the window.
_UNTIL_PAINTED = """
import os
from PySide6.QtWidgets import QApplication, QMainWindow
QApplication.exec = lambda self: (self.processEvents(), os._exit(0))
"""
_BARE = "application = QApplication([]); window = QMainWindow(); window.show(); application.exec()"
_OURS = "from desktop_app.cli import main; main([])"


def run(cohorts: Path | None) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["POLYCLINIC_HOME"] = folder
        if sys.platform == "linux" and not os.environ.get("DISPLAY"):
            os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
        ours, bare = (seconds(lambda code=code: _python(_UNTIL_PAINTED + code), 7) for code in (_OURS, _BARE))
        yield Row("Start → usable window", ours, "a bare PySide6 window", bare, 1 / 3)

        # The window gets a process of its own, so that it has to load everything as it does for a user.
        files = [_synthetic(Path(folder), rows, columns) for rows, columns in ((100_000, 20), (200, 2_000))]
        if cohorts:
            files.insert(0, cohorts / "data" / f"{COHORT}.csv")
        lines = _python(f"from benchmarks.window_tour import tour; tour({list(map(str, files))!r})").splitlines()
        for kind, work, measured in (line.split("\t") for line in lines):
            if kind == "stall":
                yield Row(f"Longest stall: {work}", float(measured), "the limit", LONGEST_STALL, 1)
            elif kind == "cancel":
                yield Row(f"Cancel → training has stopped, {work}", float(measured), "the limit", LONGEST_CANCEL, 1)
            elif cohorts and work == files[0].stem:
                peer = seconds(_tuned_logistic(cohorts), 1)
                yield Row(f"Click on Train → results, {work}", float(measured), "tuned logistic, 5 folds", peer, 2)


def _python(code: str) -> str:
    return subprocess.run([sys.executable, "-c", code], check=True, stdout=subprocess.PIPE, text=True).stdout


def _synthetic(folder: Path, rows: int, columns: int) -> Path:
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(50, 10, (rows, columns)).round(1)).add_prefix("test ")
    sick = table.iloc[:, :3].sum(axis=1) + random.normal(0, 15, rows) > 165
    path = folder / f"{rows:,} by {columns:,}.csv"
    table.assign(outcome=np.where(sick, "yes", "no")).to_csv(path, index=False)
    return path


def _tuned_logistic(folder: Path) -> Callable[[], object]:
    from benchmarks.cohorts import load
    from benchmarks.peers import logistic

    cohort = load(folder, COHORT)
    return lambda: [logistic(cohort.X[train], cohort.y[train], cohort.X[test]) for train, test in cohort.splits()]
