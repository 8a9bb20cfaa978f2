"""Waiting for another thread, while the calling one reports progress and can be cancelled."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Thread
from typing import TypeVar

from desktop_app.progress import Progress, Step

T = TypeVar("T")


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
