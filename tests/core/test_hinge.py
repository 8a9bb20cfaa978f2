import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from desktop_app import core
from desktop_app.core import hinge

pytestmark = pytest.mark.usefixtures("every_instruction_set")


def plain_descent(signed, order, penalty):
    batches = order[: len(order) // 8 * 8].reshape(-1, 8)
    v, path = np.zeros(signed.shape[1]), []
    for t, batch in enumerate(batches):
        rows = signed[batch]
        v = v - (penalty * v - rows[rows @ v < 1].sum(0) / 8) / (penalty + np.sqrt(len(v)) + penalty * t)
        path.append(v)
    return np.mean(path[len(path) // 2 :], axis=0)


@pytest.mark.parametrize(("rows", "width"), [(1, 1), (7, 3), (63, 8), (64, 9), (65, 15), (30, 16), (40, 17), (50, 33)])
def test_descent_follows_the_plain_steps(rng, monkeypatch, rows, width):
    monkeypatch.setattr(hinge, "FEWEST_VISITS", 203)
    nodes, signs, weights = rng.normal(size=(rows, width)), rng.choice([-1.0, 1.0], rows), rng.random(rows)
    widths, penalties = [width, (width + 1) // 2], [0.01, 1.0]
    found = core.train_hinge(nodes, signs, weights, widths, penalties)
    for v, used, penalty in zip(found, widths, penalties, strict=True):
        expected = plain_descent(nodes[:, :used] * signs[:, None], hinge.visiting_order(weights), penalty)
        assert_allclose(v, np.pad(expected, (0, width - used)), atol=1e-5)


@pytest.mark.parametrize("penalty", [0.001, 0.1, 10])
def test_descent_reaches_the_weighted_minimum(rng, penalty):
    nodes = np.column_stack([np.ones(1000), rng.normal(size=(1000, 3))])
    signs, weights = np.sign(nodes @ [-0.5, 1, -1, 0] + rng.normal(size=1000)), rng.exponential(size=1000) ** 2

    def objective(v):
        return np.average(np.maximum(0, 1 - signs * (nodes @ v)), weights=weights) + penalty / 2 * v @ v

    least = minimize(objective, np.zeros(4), method="Powell").fun
    assert objective(core.train_hinge(nodes, signs, weights, [4], [penalty])[0]) < 1.01 * least
