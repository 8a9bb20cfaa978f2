"""Work on long columns side by side."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from desktop_app.background import awaited
from desktop_app.progress import Progress, Step

T = TypeVar("T")
R = TypeVar("R")
_THREADS = min(os.cpu_count() or 1, 3)
_LONG_COLUMN = 30_000  # rows from which NumPy, which runs without the GIL, takes most of the time


def for_each(work: Callable[[T], R], columns: Sequence[T], rows: int, progress: Progress) -> list[R]:
    if rows < _LONG_COLUMN:
        results = []
        for index, column in enumerate(columns):
            progress(Step(index / len(columns)))
            results.append(work(column))
        return results
    pool = ThreadPoolExecutor(_THREADS)
    try:
        futures = [pool.submit(work, column) for column in columns]
        return [awaited(future, progress, index / len(columns)) for index, future in enumerate(futures)]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
