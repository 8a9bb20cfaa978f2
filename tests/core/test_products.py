import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from desktop_app import core

pytestmark = pytest.mark.usefixtures("every_instruction_set")


def plain_selection(left, right, target, count, earlier, weights, ridge=0.0):
    """Greedy least squares on the whole candidate matrix."""
    pairs = [(i, j) for i in range(left.shape[1]) for j in range(i if left is right else 0, right.shape[1])]
    root = np.sqrt(weights)
    candidates = np.column_stack([root * left[:, i] * right[:, j] for i, j in pairs])
    nodes, picks, gains = earlier * root[:, None], [], []
    for _ in range(count):
        basis = np.linalg.qr(nodes)[0]
        outside = candidates - basis @ (basis.T @ candidates)
        norms = (outside**2).sum(0)
        free = norms > 1e-9 * (candidates**2).sum(0)
        if not free.any():
            break
        gain = np.where(free, (target * root @ outside) ** 2 / (norms + ridge + ~free), 0)
        best = np.argmax(gain > gain.max() * (1 - 1e-9))
        picks.append(pairs[best])
        gains.append(gain[best])
        nodes = np.column_stack([nodes, candidates[:, best]])
    return np.reshape(picks, (-1, 2)), gains


@pytest.mark.parametrize("rows", [0, 1, 7, 8, 9, 17, 300])
def test_expansion_multiplies_the_named_columns(rng, rows):
    left, right = rng.normal(size=(rows, 3)), rng.normal(size=(rows, 5))
    for count in (0, 1, 6):
        pairs, scales = rng.integers((3, 5), size=(count, 2)), rng.normal(size=count)
        expected = left[:, pairs[:, 0]] * right[:, pairs[:, 1]] * scales
        assert_array_equal(core.expand(left, right, pairs, scales), expected)


@pytest.mark.parametrize("rows", [12, 15, 16, 17, 239, 240, 241, 1921, 10_100])
def test_selection_picks_what_plain_least_squares_picks(rng, rows):
    for a, b, known in [(1, 1, 0), (2, 5, 1), (3, 4, 2), (4, 3, 0), (7, 9, 3)]:
        left, right, earlier = (rng.normal(size=(rows, width)) for width in (a, b, known))
        target, weights = rng.normal(size=rows), rng.exponential(size=rows)
        for other, ridge in ((right, 0.0), (left, 0.0), (right, 30.0)):
            picks = core.select_products(left, other, target, 5, earlier=earlier, weights=weights, ridge=ridge)
            pairs, gains = plain_selection(left, other, target, 5, earlier, weights, ridge)
            assert_array_equal(picks.pairs, pairs)
            assert_allclose(picks.gains, gains, rtol=1e-8)


@pytest.mark.parametrize(("rows", "a", "b", "count"), [(0, 2, 2, 3), (5, 0, 2, 3), (5, 2, 0, 3), (5, 2, 2, 0)])
def test_selection_among_nothing_picks_nothing(rows, a, b, count):
    assert core.select_products(np.ones((rows, a)), np.ones((rows, b)), np.ones(rows), count).pairs.shape == (0, 2)


@pytest.mark.parametrize("rows", [1, 2, 3])
def test_selection_ends_when_the_rows_are_spanned(rng, rows):
    factors, target = rng.normal(size=(rows, 4)), rng.normal(size=rows)
    picks = core.select_products(factors, factors, target, 9)
    assert len(picks.pairs) == rows
    assert picks.gains.sum() == pytest.approx(target @ target)


def test_selection_skips_products_that_depend_on_earlier_nodes(rng):
    flags = np.column_stack([np.ones(200), rng.random((200, 3)) < 0.5])
    earlier = np.column_stack([flags, flags[:, 1] - flags[:, 2], np.zeros(200)])
    picks = core.select_products(flags, flags, rng.normal(size=200), 10, earlier=earlier)
    assert sorted(picks.pairs.tolist()) == [[1, 2], [1, 3], [2, 3]]


def test_a_weight_is_a_repeated_patient(rng):
    factors, target, repeats = rng.normal(size=(90, 6)), rng.normal(size=90), rng.integers(0, 4, 90)
    copies = factors.repeat(repeats, axis=0)
    weighted = core.select_products(factors, factors, target, 8, earlier=factors, weights=repeats)
    repeated = core.select_products(copies, copies, target.repeat(repeats), 8, earlier=copies)
    assert_array_equal(weighted.pairs, repeated.pairs)
    assert_allclose(weighted.gains, repeated.gains)


def test_selection_stops_at_the_least_gain(rng):
    left, right = rng.normal(size=(500, 5)), rng.normal(size=(500, 6))
    target = left[:, 3] * right[:, 1] + rng.normal(size=500)
    assert core.select_products(left, right, target, 9, min_gain=30).pairs.tolist() == [[3, 1]]
