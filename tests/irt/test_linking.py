"""Scale linking against equateIRT, and against the link that generated the items."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import simstudy as ss
from simstudy.irt.items import normal_grid
from simstudy.irt.linking import LINKINGS
from simstudy.numerics.estimate import Estimate

from support import cases


@pytest.mark.parametrize("linking", LINKINGS)
@pytest.mark.parametrize("case", cases("irt_link"), ids=str)
def test_the_constants_and_their_errors_against_equateirt(case, linking):
    model = ss.Irt(
        model=case["presmoothing"]["model"].lower(), slope_prior="none", covariance="model"
    )
    anchors = [
        [kind[group.sample.item_sets[1]] for kind in model.fit(group).parameters]
        for group in case.data().groups.values()
    ]
    a, b = LINKINGS[linking](*anchors).inverse()
    expected = case.table("expected").query("method == @linking and grid != 'equal'").iloc[0]
    limits = case["tolerance"]["peer_conventions"]
    found = [a.value.item(), b.value.item()]
    assert_allclose(found, [expected.A, expected.B], atol=limits["constants"], rtol=0)
    sum_se = np.sqrt(expected.se_A**2 + expected.se_B**2 + 2 * expected.cov_AB)
    errors = [one.se.item() for one in (a, b, a + b)]
    assert_allclose(errors, [expected.se_A, expected.se_B, sum_se], rtol=limits["se_relative"])


@pytest.mark.parametrize("linking", LINKINGS)
@pytest.mark.parametrize("items", [1, 3, 400])
def test_true_items_give_the_true_link_however_far_apart_the_groups(linking, items):
    rng = np.random.default_rng(items)
    stretch, shift = rng.uniform(0.4, 2.5, (40, 1)), rng.uniform(-3, 3, (40, 1))
    slopes = 1.7 * rng.lognormal(0, 0.4, (40, items))
    intercepts, guessing = rng.normal(-1, 1.5, (2, 40, items))
    first = [slopes * stretch, intercepts + slopes * shift, guessing]
    second = [slopes, intercepts, guessing]
    link = LINKINGS[linking](*([Estimate.exact(kind) for kind in one] for one in (first, second)))
    assert_allclose(link.stretch.value, stretch, atol=1e-6)
    assert_allclose(link.shift.value, shift, atol=1e-6)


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
