"""The threads of the BLAS libraries. They cost small products more than they save, and far more on a busy machine."""

from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController


@cache
def libraries() -> ThreadpoolController:
    return ThreadpoolController()


def one_thread() -> AbstractContextManager[object]:
    """The limit is the whole process's. threadpoolctl lets the first thread that asks keep it until it leaves."""
    return libraries().select(user_api="blas").limit(limits=1)
