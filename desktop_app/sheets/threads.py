"""Work on other threads, while the calling one reports progress and can be cancelled."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from threading import Thread
from typing import TypeVar

from desktop_app.progress import Progress, Step

T = TypeVar("T")
R = TypeVar("R")
THREADS = min(os.cpu_count() or 1, 3)
_LONG_COLUMN = 30_000  # rows from which NumPy, which runs without the GIL, takes most of the time


def awaited(future: Future[T], progress: Progress, fraction: float) -> T:
    progress(Step(fraction))
    while not wait([future], timeout=0.1).done:
        progress(Step(fraction))
    return future.result()


def in_background(call: Callable[[], T], progress: Progress) -> T:
    """For a library call that reports no progress. On Cancel it is left to finish alone, and its result is dropped."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return awaited(future, progress, 0)


def for_each(work: Callable[[T], R], columns: Sequence[T], rows: int, progress: Progress) -> list[R]:
    if rows < _LONG_COLUMN:
        results = []
        for index, column in enumerate(columns):
            progress(Step(index / len(columns)))
            results.append(work(column))
        return results
    pool = ThreadPoolExecutor(THREADS)
    try:
        futures = [pool.submit(work, column) for column in columns]
        return [awaited(future, progress, index / len(columns)) for index, future in enumerate(futures)]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
