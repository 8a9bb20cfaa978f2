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


def in_background(call: Callable[[], T], progress: Progress) -> T:
    """For a library call that reports no progress. On Cancel it is left to finish alone, and its result is dropped."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    while not wait([future], timeout=0.1).done:
        progress(Step(0))
    return future.result()


def for_each(work: Callable[[T], R], columns: Sequence[T], rows: int, progress: Progress) -> list[R]:
    pool = ThreadPoolExecutor(THREADS)
    results: list[R] = []
    try:
        for result in pool.map(work, columns) if rows >= _LONG_COLUMN else map(work, columns):
            results.append(result)
            progress(Step(len(results) / len(columns)))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return results
