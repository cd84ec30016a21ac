"""True-score equating against a plain root search, on forms that defeat an unguarded one."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq
from scipy.special import expit

from simstudy.common.status import Status
from simstudy.irt.items import Items
from simstudy.irt.true_scores import equated_true_scores
from simstudy.numerics.estimate import Estimate

from item_support import SOURCE, binary_items, uncertain
from support import numerical_jacobian


def form(rng, items, slope):
    return (
        slope * rng.lognormal(0, 0.6, items),
        rng.normal(0, 1.5, items),
        rng.uniform(0.05, 0.35, items),
    )


def true_score(items, ability):
    a, b, c = items
    return np.sum(c + (1 - c) * expit(a * (ability - b)))


def equated(x, y, scores):
    return equated_true_scores(
        [(1, Items.binary(*x).exact())], [(1, Items.binary(*y).exact())], scores
    )


@pytest.mark.parametrize(
    ("items", "slope", "forms"), [(30, 1.7, 100), (4, 0.2, 20), (5, 9, 20), (500, 1, 1)]
)
def test_against_bisection_and_the_line_below_chance(items, slope, forms):
    rng = np.random.default_rng(items)
    for _ in range(forms):
        x, y = form(rng, items, slope), form(rng, items + 3, slope)
        chance = x[2].sum()
        scores = np.r_[np.linspace(0, items, 11), chance + 1e-3, chance - 1e-3]
        expected = [
            score * y[2].sum() / chance
            if score <= chance
            else true_score(y, brentq(lambda t, x=x, s=score: true_score(x, t) - s, -1e4, 1e4))
            for score in scores
        ]
        expected[10] = items + 3
        assert_allclose(equated(x, y, scores).value[0], expected, atol=1e-7)


def test_scores_that_a_negative_slope_leaves_out_of_reach_lie_on_lines():
    rng = np.random.default_rng(1)
    (a, b, c), y = form(rng, 12, 1.5), form(rng, 14, 1.5)
    a[:2] = -0.8
    scores = np.arange(13.0)
    found = equated((a, b, c), y, scores)
    assert found.status[0] == Status.OK
    assert found.value[0, [0, -1]].tolist() == [0, 14]
    assert np.all(np.diff(found.value) >= 0)
    assert_allclose(np.diff(found.value[0, :4], 2), 0, atol=1e-12)
    root = brentq(lambda t: true_score((a, b, c), t) - 7, -2, 3)
    assert found.value[0, 7] == pytest.approx(true_score(y, root))

    def at(parameters):
        x_items = binary_items(parameters[:36], 12)
        return equated_true_scores([(1, x_items)], [(1, binary_items(parameters[36:], 14))], scores)

    point = np.hstack([Items.binary(*one).exact().values[0] for one in ((a, b, c), y)])
    differences = numerical_jacobian(lambda points: at(Estimate.exact(points)).value, point)
    assert_allclose(at(uncertain(point[None])).loadings[SOURCE][0], differences, atol=1e-7)


def test_a_true_score_that_falls_with_ability_is_a_failure():
    rng = np.random.default_rng(2)
    (a, b, c), y = form(rng, 6, 1), form(rng, 6, 1)
    assert equated((-a, b, c), y, np.arange(7.0)).status[0] == Status.NO_TRUE_SCORE
