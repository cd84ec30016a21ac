"""On a long test, some scores are all but impossible at some abilities."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from simstudy.irt.items import normal_grid
from simstudy.irt.summed_scores import score_probabilities
from simstudy.numerics.estimate import Estimate, Source


@pytest.mark.parametrize("kinds", [2, 3], ids=["2pl", "3pl"])
@pytest.mark.parametrize(("items", "typical_slope"), [(60, 6.0), (100, 1.7), (240, 1.0)])
def test_score_probabilities_have_the_derivatives_of_finite_differences(
    items, typical_slope, kinds
):
    rng = np.random.default_rng(items)
    slopes = typical_slope * rng.lognormal(0, 0.3, items)
    point = np.array([slopes, slopes * rng.normal(size=items), np.full(items, -1.4)])[:kinds, None]
    direction = rng.normal(size=point.shape)
    source, ok = Source(0, 0), np.zeros(1, dtype=np.uint8)

    def moved(step):
        parameters = [
            Estimate(values + step * change, {source: change[..., None]}, ok)
            for values, change in zip(point, direction, strict=True)
        ]
        return score_probabilities(normal_grid(items), *parameters)

    found = moved(0)
    differences = (moved(1e-5).value - moved(-1e-5).value) / 2e-5
    derivatives = found.loadings[source][..., 0]
    assert_allclose(derivatives / found.value, differences / found.value, rtol=1e-6, atol=1e-7)
