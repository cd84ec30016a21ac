from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, log_expit, logsumexp

from simstudy.common.status import Status
from simstudy.equating.presmooth import Irt
from simstudy.equating.sample import Group, Sample
from simstudy.generation.streams import NumpyStream
from simstudy.irt.generate import ResponseGenerator
from simstudy.irt.grids import normal_grid
from simstudy.irt.items import Items
from simstudy.irt.likelihood_2pl import Likelihood2pl
from simstudy.irt.likelihood_3pl import Likelihood3pl
from simstudy.irt.mode import INTERCEPT_BOUND, SLOPE_BOUND
from simstudy.irt.patterns import Patterns
from simstudy.irt.responses import Responses
from simstudy.irt.summed_scores import score_probabilities
from simstudy.numerics.estimate import Estimate

from item_support import SOURCE, binary_items, fitted, uncertain
from support import numerical_jacobian, responses

pytestmark = pytest.mark.usefixtures("ignore_floating_point")


@pytest.fixture
def ignore_floating_point():
    with np.errstate(all="ignore"):
        yield


def plain_log_likelihoods(x, parameters):
    """Each pattern's, from the definition."""
    a, d, *g = parameters.reshape(-1, x.shape[1], 1)
    nodes, weights = normal_grid(x.shape[1])
    log_wrong = log_expit(-a * nodes - d) + (log_expit(-g[0]) if g else 0)
    log_right = np.log1p(-np.exp(log_wrong)) if g else log_expit(a * nodes + d)
    return logsumexp(x @ log_right + (1 - x) @ log_wrong, b=weights, axis=1)


@pytest.mark.parametrize(("kinds", "items"), [(2, 3), (2, 9), (2, 33), (3, 10)])
def test_likelihood_gradient_and_information_against_the_definition(kinds, items):
    rng = np.random.default_rng(items)
    x = responses(rng, (300,), items)
    point = np.r_[rng.uniform(-0.5, 2.5, items), rng.normal(size=items * (kinds - 1))]
    patterns, grid = Patterns.of(Responses.from_matrices(x[None])), normal_grid(items)
    fast = (
        Likelihood2pl(patterns, x.mean(0)[None], grid)
        if kinds == 2
        else Likelihood3pl(patterns, grid)
    )

    def plain(points):
        return -np.array([[plain_log_likelihoods(1.0 * x, p).mean()] for p in points])

    def gradients(points):
        return fast(points, np.zeros(len(points), dtype=int), False).gradient

    value, gradient, hessian = fast(point[None], np.zeros(1, dtype=int), True)
    assert_allclose(value, plain(point[None])[0], atol=2e-6)
    assert_allclose(gradient, numerical_jacobian(plain, point), atol=1e-6)
    assert_allclose(hessian[0], numerical_jacobian(gradients, point), atol=1e-5)


@pytest.mark.parametrize(
    ("model", "items", "n"),
    [("2pl", 5, 3000), ("2pl", 20, 250), ("2pl", 240, 400), ("rasch", 12, 500)],
)
def test_the_fit_is_a_stationary_point_of_the_exact_likelihood(model, items, n):
    rng = np.random.default_rng(n)
    x = responses(rng, (n,), items)
    fit = fitted(Responses.from_matrices(x[None]), model)
    directions = fit.root[0] @ np.linalg.qr(rng.normal(size=(fit.root.shape[2], 6)))[0]
    ahead, here, behind = (
        np.array(
            [plain_log_likelihoods(1.0 * x, fit.parameters[0] + t * d).sum() for d in directions.T]
        )
        for t in (0.01, 0, -0.01)
    )
    assert fit.status[0] == Status.OK
    assert_allclose((ahead - behind) / 0.02, 0, atol=1e-4)  # in standard errors
    assert_allclose((ahead - 2 * here + behind) / 1e-4, -1, atol=1e-4)


@pytest.mark.parametrize("model", ["rasch", "2pl"])
def test_under_a_strong_prior_the_sandwich_matches_monte_carlo(model):
    rng = np.random.default_rng(4)
    x = rng.logistic(size=(1500, 300, 8)) < 1.2 * rng.normal(size=(1500, 300, 1)) + np.linspace(
        -1, 1, 8
    )
    fit = fitted(Responses.from_matrices(x), model, slope_prior=(1.2, 0.1))
    sandwich = fitted(Responses.from_matrices(x), model, slope_prior=(1.2, 0.1), sandwich=True)
    spread = fit.parameters.std(axis=0)
    assert_allclose(np.linalg.norm(sandwich.root, axis=2).mean(axis=0), spread, rtol=0.08)
    assert np.linalg.norm(fit.root[:, 0], axis=1).mean() > 1.2 * spread[0]


@pytest.mark.parametrize(
    ("model", "priors", "items", "n"),
    [
        ("rasch", {}, 7, 200),
        ("2pl", {"slope_prior": (0.8, 0.3)}, 9, 300),
        ("2pl", {}, 70, 90),  # more parameters than examinees
        ("3pl", {"slope_prior": (1.2, 1), "guessing_prior": (-1.4, 0.5)}, 10, 400),
        ("3pl", {"slope_prior": (1.2, 0.3), "intercept_prior": (0, 1)}, 6, 3000),
    ],
)
def test_the_sandwich_is_made_of_the_examinees_numerical_scores(model, priors, items, n):
    x = responses(np.random.default_rng(n), (n,), items, guessing=0.2)
    data = Responses.from_matrices(x[None])
    plain, sandwich = (fitted(data, model, **priors, sandwich=s) for s in (False, True))
    scores = numerical_jacobian(
        lambda points: np.array([plain_log_likelihoods(1.0 * x, p) for p in points]),
        plain.parameters[0],
    )
    influence = (scores - scores.mean(axis=0)) @ plain.root[0] @ plain.root[0].T
    expected = influence.T @ influence
    scale = np.sqrt(np.outer(np.diag(expected), np.diag(expected)))
    assert_array_equal(sandwich.parameters, plain.parameters)
    assert np.abs((sandwich.root[0] @ sandwich.root[0].T - expected) / scale).max() < 1e-4


def with_an_item_that_is_only_guessed(seed):
    rng = np.random.default_rng(seed)
    x = responses(rng, (600,), 14, guessing=0.2)
    x[:, 3] = rng.random(600) < 0.15
    return x


def test_an_intercept_does_not_run_away():
    x = np.array([with_an_item_that_is_only_guessed(seed) for seed in range(8)])
    data = Responses.from_matrices(x)
    free = fitted(data, "3pl", (1.2, 1), (-1.4, 0.5))
    held = free.parameters[:, 14 + 3] < -15
    assert held.any()
    assert_allclose(free.parameters[held, 14 + 3], -INTERCEPT_BOUND)
    assert_array_equal(free.status == Status.INTERCEPT_AT_BOUND, held)
    assert np.isfinite(free.root).all()

    group = Group("x", Sample.of_responses(data, (np.arange(14),)), ("x",))
    intercepts = Irt(model="3pl").fit(group).parameters[1]
    assert intercepts.value.min() > -7
    assert Status.INTERCEPT_AT_BOUND not in intercepts.status


def test_of_two_modes_the_better_is_kept(monkeypatch):
    x = np.array([with_an_item_that_is_only_guessed(seed) for seed in range(150, 170)])
    data, priors = Responses.from_matrices(x), ((1.2, 1), (-1.4, 0.5))

    def log_posterior(fit):
        centre, sd = np.repeat([priors[0], (0, np.inf), priors[1]], 14, axis=0).T
        likelihoods = [
            plain_log_likelihoods(1.0 * one, point).sum()
            for one, point in zip(x, fit.parameters, strict=True)
        ]
        return likelihoods - np.sum(((fit.parameters - centre) / sd) ** 2, axis=1) / 2

    guarded = log_posterior(fitted(data, "3pl", *priors))
    monkeypatch.setattr(
        "simstudy.irt.mode._Posterior.with_hard_items_tried", lambda _, found: found
    )
    gain = guarded - log_posterior(fitted(data, "3pl", *priors))
    assert gain.min() > -1e-9
    assert gain.max() > 0.1


def test_an_item_that_is_really_reversed_keeps_its_negative_slope():
    x = responses(np.random.default_rng(2), (1500,), 12, guessing=0.2)
    x[:, 4] = ~x[:, 4]
    fit = fitted(Responses.from_matrices(x[None]), "3pl", (1.2, 1), (-1.4, 0.5), (0, 3))
    assert fit.status[0] == Status.NEGATIVE_SLOPE
    assert fit.parameters[0, 4] < -0.5


def test_a_runaway_slope_is_held_at_its_bound():
    rng = np.random.default_rng(0)
    x = responses(rng, (300,), 8)
    x[:, 0] = x[:, 1:].sum(axis=1) > 3
    fit = fitted(Responses.from_matrices(x[None]), "2pl")
    assert fit.status[0] == Status.SLOPE_AT_BOUND
    assert fit.parameters[0, 0] == pytest.approx(SLOPE_BOUND)
    assert not fit.root[0, 0].any()
    assert np.isfinite(fit.root).all()


@pytest.mark.parametrize("kinds", [2, 3])
def test_score_probabilities_sum_the_patterns(kinds):
    point, patterns = (
        np.random.default_rng(1).normal(size=7 * kinds),
        np.array(list(product((0, 1), repeat=7))),
    )
    expected = np.bincount(patterns.sum(axis=1), np.exp(plain_log_likelihoods(patterns, point)))
    assert_allclose(
        score_probabilities(binary_items(uncertain(point[None]), 7), normal_grid(7)).value[0],
        expected,
    )


@pytest.mark.parametrize(("kinds", "items"), [(2, 6), (3, 80)])
def test_even_tiny_score_probabilities_have_accurate_derivatives(kinds, items):
    rng = np.random.default_rng(2)
    point = np.r_[19, rng.uniform(0.3, 2, items - 1), rng.normal(size=items * (kinds - 1))]

    def logs(points):
        at = binary_items(Estimate.exact(points), items)
        return np.log(score_probabilities(at, normal_grid(items)).value)

    found = score_probabilities(binary_items(uncertain(point[None]), items), normal_grid(items))
    relative = found.loadings[SOURCE][0] / found.value.T
    assert_allclose(relative, numerical_jacobian(logs, point), atol=1e-7)


@pytest.mark.parametrize("examinees", [7, 40_001])
def test_responses_are_exactly_a_uniform_below_the_curve(examinees):
    rng = np.random.default_rng(3)
    a, b, c = rng.normal(1, 4, (19, 1)), rng.normal(0, 3, (19, 1)), rng.uniform(0, 0.3, (19, 1))
    abilities, drawn = rng.normal(0, 4, examinees), Responses.blank(1, examinees, (2,) * 19)
    generator = ResponseGenerator.of(Items.binary(a[:, 0], b[:, 0], c[:, 0]))
    generator.fill(drawn, 0, abilities, NumpyStream(1).words)
    uniforms = NumpyStream(1).uniform(19 * examinees).reshape(19, -1)
    assert_array_equal(drawn.matrix(0).T, uniforms < c + (1 - c) * expit(a * (abilities - b)))
