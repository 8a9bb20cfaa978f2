import numpy as np
import pytest

from desktop_app import core


@pytest.fixture(params=core.instruction_sets())
def every_instruction_set(request):
    with core.using(request.param):
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(0)
