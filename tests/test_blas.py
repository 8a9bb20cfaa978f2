import scipy.linalg  # noqa: F401 (loads the libraries)
from threadpoolctl import threadpool_limits

from desktop_app import blas


def threads():
    return {library["num_threads"] for library in blas.libraries().select(user_api="blas").info()}


def test_the_limit_lasts_until_its_last_holder_leaves():
    with threadpool_limits(2, "blas"):
        first, second = blas.one_thread(), blas.one_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert threads() == {1}
        second.__exit__(None, None, None)
        assert threads() == {2}
