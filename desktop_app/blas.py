"""The threads of the BLAS libraries. They cost small products more than they save, and far more on a busy machine."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController

_lock, _limit, _holders = Lock(), ExitStack(), 0


@cache
def libraries() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """The limit is the whole process's, so it is lifted only when the last thread that wants it leaves."""
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(libraries().select(user_api="blas").limit(limits=1))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()
