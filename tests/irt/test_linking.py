"""Scale linking against the link that generated the items, and against its own definition."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit

import simstudy as ss
from simstudy.irt.grids import even_grid, gauss_hermite, normal_grid
from simstudy.irt.item_set import ItemSet
from simstudy.irt.layout import ItemLayout
from simstudy.irt.linking import LINKINGS, Abilities
from simstudy.irt.models import Graded, Guessing, Logistic, PartialCredit
from simstudy.numerics.estimate import Estimate

from item_support import SOURCE, binary_items, plain_items, plain_probabilities, uncertain
from support import cases, numerical_jacobian

NORMAL = gauss_hermite(30)
MIXED = ItemLayout.of((Graded(4), Guessing(), PartialCredit(3), Logistic(), Guessing(), Graded(3)))


@pytest.mark.parametrize("second", [None, NORMAL], ids=["one-directional", "symmetric"])
@pytest.mark.parametrize(
    ("linking", "items"),
    [(name, n) for name in LINKINGS for n in (1, 3, 400) if (name, n) != ("mean-sigma", 1)],
)
def test_true_items_give_the_true_link_however_far_apart_the_groups(linking, items, second):
    rng, rows = np.random.default_rng(items), 40 if items < 10 else 4
    stretch, shift = rng.uniform(0.4, 2.5, (rows, 1)), rng.uniform(-3, 3, (rows, 1))
    slopes = 1.7 * rng.lognormal(0, 0.4, (rows, items))
    intercepts, guessing = rng.normal(-1, 1.5, (2, rows, items))
    both = [slopes * stretch, intercepts + slopes * shift, guessing], [slopes, intercepts, guessing]
    sets = (binary_items(Estimate.exact(np.hstack(one)), items) for one in both)
    with np.errstate(all="ignore"):
        link = LINKINGS[linking](*sets, Abilities(NORMAL, second)).inverse()
    assert_allclose(link.stretch.value, stretch, atol=1e-6)
    assert_allclose(link.shift.value, shift, atol=1e-6)


def mixed_pair():
    """The parameters of two estimates of a mixed anchor, side by side."""
    rng = np.random.default_rng(5)
    intercepts = [1.5, 0.2, -1.1, 0.4, -0.3, 0.6, -0.8, 1.0, 0.9, -0.7]
    first = np.r_[rng.uniform(0.7, 1.8, 6), intercepts, -1.2, -1.7]
    second = MIXED.rescaled(first[None], np.array([[1.3, -0.6]]))[0]
    return np.r_[first, second + rng.normal(0, 0.1, MIXED.size)]


def linked(linking, parameters, abilities):
    first, second = (parameters[part] for part in np.split(np.arange(2 * MIXED.size), 2))
    return LINKINGS[linking](ItemSet.of(MIXED, first), ItemSet.of(MIXED, second), abilities)


@pytest.mark.parametrize("linking", ["haebara", "stocking-lord"])
def test_a_symmetric_link_of_mixed_items_minimises_its_criterion(linking):
    point, abilities = mixed_pair(), Abilities(NORMAL, even_grid(-2, 3, 9))
    first, second = (plain_items(MIXED, half) for half in np.split(point, 2))

    def compared(items, at):
        curves = [plain_probabilities(*item, at) for item in items]
        if linking == "haebara":
            return np.vstack(curves)
        return sum(np.arange(len(curve)) @ curve for curve in curves)[None]

    def criterion(link):
        (t, w), (u, v) = abilities
        forward = compared(first, t) - compared(second, (t - link[1]) / link[0])
        backward = compared(second, u) - compared(first, link[0] * u + link[1])
        return np.sum(forward**2 @ w) + np.sum(backward**2 @ v)

    expected = minimize(criterion, [1, 0], method="Nelder-Mead", tol=1e-10).x
    found = linked(linking, Estimate.exact(point[None]), abilities)
    assert_allclose([each.value.item() for each in found], expected, atol=1e-6)


@pytest.mark.parametrize(
    "second", [None, even_grid(-2, 3, 9)], ids=["one-directional", "symmetric"]
)
@pytest.mark.parametrize("linking", LINKINGS)
def test_the_constants_have_the_derivatives_of_finite_differences(linking, second):
    point, abilities = mixed_pair(), Abilities(NORMAL, second)

    def constants(points):
        return np.hstack(
            [each.value for each in linked(linking, Estimate.exact(points), abilities)]
        )

    found = [
        each.loadings[SOURCE][0, 0] for each in linked(linking, uncertain(point[None]), abilities)
    ]
    assert_allclose(found, numerical_jacobian(constants, point, 1e-4), atol=1e-7)


@pytest.mark.parametrize("reverse", [False, True])
def test_post_stratification_links_on_the_first_groups_scale(reverse):
    """With all the weight on Q, X's mean is its expected score at abilities N(B, A^2)."""
    (case,) = (one for one in cases("irt_link") if str(one) == "synthetic/link_2pl")
    data, method = case.data(), ss.Mean(presmooth="2pl", link="poststratified", weight=0)
    link = case.table("expected").query("method == 'stocking-lord' and grid != 'equal'").iloc[0]
    nodes, weights = normal_grid(10)
    means = []
    for group, abilities in zip(
        data.groups.values(), (link.A * nodes + link.B, nodes), strict=True
    ):
        own = group.sample.item_sets[0]
        slopes, intercepts = (kind.value[0, own] for kind in method.presmooth.fit(group).parameters)
        means.append(weights @ expit(np.outer(abilities, slopes) + intercepts).sum(axis=1))
    shift = ss.equate(data.reversed() if reverse else data, method, [0]).equated[0]
    assert shift == pytest.approx((means[1] - means[0]) * (-1 if reverse else 1), abs=1e-5)
