"""On a long test, some scores are all but impossible at some abilities."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from simstudy.irt.grids import normal_grid
from simstudy.irt.summed_scores import score_probabilities

from item_support import SOURCE, binary_items, uncertain


@pytest.mark.parametrize("kinds", [2, 3], ids=["2pl", "3pl"])
@pytest.mark.parametrize(("items", "typical_slope"), [(60, 6.0), (100, 1.7), (240, 1.0)])
def test_score_probabilities_have_the_derivatives_of_finite_differences(
    items, typical_slope, kinds
):
    rng = np.random.default_rng(items)
    slopes = typical_slope * rng.lognormal(0, 0.3, items)
    point = np.array([slopes, slopes * rng.normal(size=items), np.full(items, -1.4)])[
        :kinds
    ].reshape(1, -1)
    direction = rng.normal(size=point.shape)

    def moved(step):
        parameters = uncertain(point + step * direction, direction[..., None])
        return score_probabilities(binary_items(parameters, items), normal_grid(items))

    found = moved(0)
    differences = (moved(1e-5).value - moved(-1e-5).value) / 2e-5
    derivatives = found.loadings[SOURCE][..., 0]
    assert_allclose(derivatives / found.value, differences / found.value, rtol=1e-6, atol=1e-7)
