"""How the default model's cost grows with rows, columns, levels and threads, on synthetic patients."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.accuracy import hybrid
from benchmarks.peers import lightgbm
from benchmarks.timing import Row, Work, compare, peak_mb, seconds


def synthetic(rows: int, columns: int, levels: int = 4) -> tuple[pd.DataFrame, np.ndarray, pd.DataFrame]:
    rng = np.random.default_rng(0)
    numbers, code = rng.normal(size=(rows, columns - 1)), rng.integers(levels, size=rows)
    odds = numbers[:, 0] + np.abs(numbers[:, 1]) + numbers[:, 2] * numbers[:, 3] + rng.normal(size=levels)[code] - 2
    numbers[rng.random(numbers.shape) < 0.03] = np.nan
    X = pd.DataFrame(numbers.round(2)).add_prefix("lab").assign(code=pd.Categorical(code))
    return X, (rng.logistic(size=rows) < odds).astype(int), X[: rows // 4]


def on_one_thread(work: Work) -> None:
    with threadpool_limits(1):
        work()


def run(folder: Path | None) -> Iterator[Row]:
    before = None
    for rows in (1_000, 10_000, 100_000, 1_000_000):
        work = partial(hybrid, *synthetic(rows, 20))
        peak, took = peak_mb(work), seconds(work, 1 if rows > 10_000 else 3)
        note = f"{took / before:.1f} times as long as a tenth of the rows" if before else ""
        yield Row(f"Fit and predict, {rows:,} × 20", took, peak_mb=peak, note=note)
        before = took
    shapes = {
        "10,000 × 200": (10_000, 200),
        "200 × 2,000": (200, 2_000),
        "50,000 × 20, 5,000 levels": (50_000, 20, 5_000),
    }
    for name, shape in shapes.items():
        table = synthetic(*shape)
        ours = partial(on_one_thread, partial(hybrid, *table))
        yield compare(f"Fit and predict, {name}", ours, "LightGBM", partial(lightgbm, *table), note="one thread")
    for rows in (150, 50_000):
        work = partial(hybrid, *synthetic(rows, 20))
        with threadpool_limits(1):
            alone = seconds(work)
        yield Row(f"Fit and predict, {rows:,} × 20, all threads", seconds(work), "One thread", alone)
