import numpy as np
import pytest

from desktop_app import core

pytestmark = pytest.mark.usefixtures("every_instruction_set")


@pytest.mark.parametrize("rows", [0, 1, 63, 64, 65])
@pytest.mark.parametrize(("columns", "factors"), [(0, 0), (1, 1), (5, 0), (9, 7), (30, core.GAP_FACTORS)])
def test_gaps_take_the_conditional_mean_and_variance(rng, rows, columns, factors):
    loadings, noise = rng.normal(size=(columns, factors)), rng.uniform(0.2, 1, columns)
    given = np.asfortranarray(rng.normal(size=(rows, columns)))
    given[rng.random(given.shape) < rng.random((rows, 1))] = np.nan
    cells = given.copy("F")

    variances = core.fill_gaps(cells, loadings, noise)

    precision = np.linalg.inv(loadings @ loadings.T + np.diag(noise))
    means, expected = given.copy(), np.zeros(given.shape)
    for i, gaps in enumerate(np.isnan(given)):
        covariance = np.linalg.inv(precision[np.ix_(gaps, gaps)])
        means[i, gaps] = -covariance @ precision[np.ix_(gaps, ~gaps)] @ given[i, ~gaps]
        expected[i, gaps] = covariance.diagonal()
    np.testing.assert_allclose(cells, means, atol=1e-8)
    np.testing.assert_allclose(variances, expected, atol=1e-8)


def test_cells_that_cannot_be_filled_in_place_are_refused():
    with pytest.raises(ValueError, match="in place"):
        core.fill_gaps(np.zeros((3, 2)), np.zeros((2, 1)), np.ones(2))
