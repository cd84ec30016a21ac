"""Likelihoods, their derivatives and score probabilities against their plain definitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, log_expit, logsumexp

from simstudy.common.status import Status
from simstudy.irt.grids import normal_grid
from simstudy.irt.likelihood_2pl import Likelihood2pl
from simstudy.irt.likelihood_3pl import Likelihood3pl
from simstudy.irt.patterns import Patterns
from simstudy.irt.responses import Responses
from simstudy.irt.summed_scores import score_probabilities
from simstudy.numerics.estimate import Estimate

from item_support import binary_items, fitted


def log_likelihood(x, counts, parameters, squared=False):
    """The odds of guessing are exp(g) or, if `squared`, g^2."""
    a, d, *g = parameters.reshape(-1, x.shape[1], 1)
    nodes, weights = normal_grid(x.shape[1])
    right, wrong = log_expit(a * nodes + d), log_expit(-a * nodes - d)
    if g:
        log_odds = np.log(g[0] ** 2) if squared else g[0]
        right = np.logaddexp(right, log_expit(log_odds) + wrong)
        wrong = wrong + log_expit(-log_odds)
    return counts @ logsumexp(x @ right + (1 - x) @ wrong, b=weights, axis=1)


def slope_and_curvature(function, point, direction, step):
    """Five-point differences."""
    values = np.array([function(point + k * step * direction) for k in range(-2, 3)])
    first, second = np.array([[1, -8, 0, 8, -1], [-1, 16, -30, 16, -1]]) @ (values - values[2])
    return first / (12 * step), second / (12 * step**2)


@pytest.mark.parametrize("model", ["2pl", "3pl", "3pl-without-a-prior"])
@pytest.mark.parametrize(
    ("items", "typical_slope", "mean"), [(500, 1.7, 0.0), (500, 3.4, 2.0), (45, 9.0, -1.5)]
)
def test_gradient_and_information_by_finite_differences(model, items, typical_slope, mean):
    rng, squared = np.random.default_rng(items), model == "3pl-without-a-prior"
    a = np.minimum(typical_slope * rng.lognormal(0, 0.3, items), 20)
    d, c = -a * rng.normal(0.3, 1.2, items), rng.uniform(0.02, 0.35, items) * (model != "2pl")
    x = rng.random((80, items)) < c + (1 - c) * expit(a * rng.normal(mean, 1.2, (80, 1)) + d)
    x[0], x[1], x[2] = True, False, x[3]
    patterns, grid = Patterns.of(Responses.from_matrices(x[None])), normal_grid(items)
    if model == "2pl":
        point, likelihood = np.r_[a, d], Likelihood2pl(patterns, x.mean(axis=0)[None], grid)
    else:
        odds = c / (1 - c)
        g = rng.choice([-1, 1], items) * np.sqrt(odds) if squared else np.log(odds)
        point, likelihood = np.r_[a, d, g], Likelihood3pl(patterns, grid, squared)

    def plain(at):
        return -log_likelihood(1.0 * x, np.full(80, 1 / 80), at, squared)

    with np.errstate(all="ignore"):
        value, gradient, information = likelihood(point[None], np.zeros(1, dtype=int), True)
    assert value[0] == pytest.approx(plain(point), abs=1e-8)
    for direction in rng.normal(size=(3, len(point))):
        slope, curvature = slope_and_curvature(plain, point, direction, 1e-3)
        assert gradient[0] @ direction == pytest.approx(slope, abs=1e-7 * np.linalg.norm(gradient))
        assert direction @ information[0] @ direction == pytest.approx(curvature, rel=1e-7)


def test_with_no_prior_the_3pl_covariance_inverts_the_curvature_in_the_logit_of_guessing():
    rng = np.random.default_rng(1)
    a, b = np.linspace(1.6, 2.6, 7), np.array([0.9, -0.3, 0.4, 1.3, 0.0, 0.7, -0.5])
    c = np.linspace(0.15, 0.3, 7)
    x = rng.random((60_000, 7)) < c + (1 - c) * expit(a * (rng.normal(size=(60_000, 1)) - b))
    with np.errstate(all="ignore"):
        fit = fitted(Responses.from_matrices(x[None]), "3pl")
    assert fit.status[0] == Status.OK
    assert_allclose(expit(fit.parameters[0, 14:]), c, atol=0.06)

    codes, counts = np.unique(x @ 2 ** np.arange(7), return_counts=True)
    patterns = 1.0 * (codes[:, None] >> np.arange(7) & 1)
    for direction in (fit.root[0] @ np.linalg.qr(rng.normal(size=(21, 6)))[0]).T:
        found = slope_and_curvature(
            lambda at: log_likelihood(patterns, counts, at), fit.parameters[0], direction, 0.02
        )
        assert_allclose(found, [0, -1], atol=1e-4)  # each direction is one standard error long


def test_the_score_probabilities_of_500_items_against_a_finer_and_wider_grid():
    rng = np.random.default_rng(2)
    a, b = 1.7 * rng.lognormal(0, 0.3, 500), rng.normal(0.4, 1, 500)
    nodes = np.linspace(-7.5, 7.5, 501)
    given_ability = np.zeros((501, len(nodes)))
    given_ability[0] = np.exp(-(nodes**2) / 2)
    for j, right in enumerate(expit(a[:, None] * (nodes - b[:, None]))):
        gaining = given_ability[: j + 1] * right
        given_ability[: j + 1] -= gaining
        given_ability[1 : j + 2] += gaining
    expected = given_ability.sum(axis=1) / given_ability.sum()
    items = binary_items(Estimate.exact(np.r_[a, -a * b][None]), 500)
    found = score_probabilities(items, normal_grid(500))
    assert_allclose(
        found.value[0], expected, rtol=1e-6, atol=1e-9
    )  # the mass beyond either end of the grid
