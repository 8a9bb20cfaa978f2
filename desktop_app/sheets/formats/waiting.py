"""Staying cancellable during a library call that reports no progress."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Thread
from typing import TypeVar

from desktop_app.progress import Progress, Step

T = TypeVar("T")


def in_background(call: Callable[[], T], progress: Progress) -> T:
    """On Cancel the call is left to finish alone, and its result is dropped."""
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
