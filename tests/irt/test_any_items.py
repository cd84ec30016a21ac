"""Polytomous, mixed and incomplete tests, against definitions, differences and the fast paths."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import simstudy as ss
from simstudy.common.status import Status
from simstudy.generation.streams import NumpyStream
from simstudy.irt.generate import ResponseGenerator
from simstudy.irt.grids import normal_grid
from simstudy.irt.item_set import ItemSet, ScaleLink
from simstudy.irt.items import Items
from simstudy.irt.joint import ShiftedLikelihood
from simstudy.irt.layout import ItemLayout
from simstudy.irt.likelihood import AnyItemsLikelihood
from simstudy.irt.models import Guessing, Logistic, model_of
from simstudy.irt.observed import Observed
from simstudy.irt.patterns import Patterns
from simstudy.irt.responses import Responses
from simstudy.irt.summed_scores import score_probabilities
from simstudy.numerics.estimate import Estimate

from item_support import (
    SOURCE,
    answers,
    fitted,
    plain_items,
    plain_log_likelihoods,
    plain_probabilities,
    random_items,
    uncertain,
)
from support import numerical_jacobian, responses

MODELS = ["grm", "3pl", "gpcm", "2pl", "gpcm", "3pl", "grm", "2pl"]
CATEGORIES = [5, 2, 3, 2, 6, 2, 3, 2]
ONE_ROW = np.zeros(1, dtype=int)


def as_items(plain):
    names, a, b, c = zip(*plain, strict=True)
    models = tuple(
        model_of(len(each) + 1, name, name == "3pl") for name, each in zip(names, b, strict=True)
    )
    return Items(np.array(a), np.concatenate(b), np.array(c), models)


def packed(x, categories):
    sample = ss.from_responses(x, categories=categories, missing="not-given")
    return sample.responses


@pytest.mark.filterwarnings("ignore::simstudy.EquatingWarning")
@pytest.mark.parametrize("not_given", [0, 0.3])
@pytest.mark.parametrize("shifted", [False, True])
@pytest.mark.parametrize("examinees", [200, 9000])  # in one block of patterns, and in several
def test_the_likelihood_its_derivatives_and_the_scores(examinees, shifted, not_given):
    rng = np.random.default_rng(1)
    plain = random_items(rng, MODELS, CATEGORIES)
    x = rng.integers(CATEGORIES, size=(examinees, 8)).astype(float)
    x[rng.random(x.shape) < not_given] = np.nan
    items, (nodes, weights) = as_items(plain), normal_grid(17)
    layout, point = items.layout, items.exact().values[0]
    likelihood = Observed(packed(x, CATEGORIES), layout).likelihood
    if shifted:
        likelihood, point = ShiftedLikelihood(likelihood, layout), np.r_[point, 1.3, -0.7]

    def each(points):
        lines = points[:, layout.size :] if shifted else np.tile([1, 0], (len(points), 1))
        return np.array(
            [
                plain_log_likelihoods(plain_items(layout, at), x, a * nodes + b, weights)
                for at, (a, b) in zip(points, lines, strict=True)
            ]
        )

    def gradients(points):
        return likelihood(points, np.zeros(len(points), dtype=int), False).gradient

    scores = numerical_jacobian(each, point)
    assert_allclose(
        likelihood.score_covariances(point[None], ONE_ROW)[0],
        np.cov(scores.T, bias=True),
        atol=1e-7,
    )
    value, gradient, hessian = likelihood(point[None], ONE_ROW, True)
    assert_allclose(value, -each(point[None]).mean(), rtol=1e-12)
    assert_allclose(gradient[0], -scores.mean(axis=0), atol=1e-8)
    assert_allclose(hessian[0], numerical_jacobian(gradients, point), atol=1e-7)


@pytest.mark.parametrize("model", [Logistic(), Guessing(), Guessing(squared=True)], ids=str)
@pytest.mark.parametrize("items", [5, 130])
def test_the_fast_likelihoods_are_the_plain_one(model, items):
    rng = np.random.default_rng(items)
    data = Responses.from_matrices(responses(rng, (1, 300), items, guessing=0.1))
    layout = ItemLayout.of((model,) * items)
    point = np.r_[rng.uniform(0.5, 2.5, items), rng.normal(size=layout.size - items)][None]
    fast = Observed(data, layout).likelihood
    plain = AnyItemsLikelihood(Patterns.of(data), layout, normal_grid(items))
    assert not isinstance(fast, AnyItemsLikelihood)
    for found, expected in zip(
        fast(point, ONE_ROW, True), plain(point, ONE_ROW, True), strict=True
    ):
        assert_allclose(found, expected, atol=2e-5)
    assert_allclose(*(one.score_covariances(point, ONE_ROW) for one in (fast, plain)), atol=2e-5)


@pytest.mark.parametrize(
    ("model", "categories", "examinees"),
    [("gpcm", [3, 4, 9], 500), ("grm", [21] * 25, 3000), ("gpcm", [2] * 60 + [5] * 45, 1500)],
    ids=["short", "500-points", "long"],
)
def test_a_fit_is_the_maximum_and_its_covariance_inverts_the_curvature(
    model, categories, examinees
):
    rng = np.random.default_rng(2)
    plain = random_items(rng, [model] * len(categories), categories)
    x = answers(rng, plain, rng.normal(size=examinees))
    fit = fitted(packed(x, categories), polytomous=model)
    layout = fit.items.layout

    def total(point):
        items = plain_items(layout, point)
        return plain_log_likelihoods(items, 1.0 * x, *normal_grid(layout.top_score)).sum()

    assert fit.status[0] == Status.OK
    for direction in (fit.root[0] @ np.linalg.qr(rng.normal(size=(layout.size, 2)))[0]).T:
        ahead, here, behind = (total(fit.parameters[0] + t * direction) for t in (0.02, 0, -0.02))
        assert (ahead - behind) / 0.04 == pytest.approx(0, abs=1e-4)  # in standard errors
        assert (ahead - 2 * here + behind) / 4e-4 == pytest.approx(-1, abs=1e-4)


@pytest.mark.parametrize("model", ["gpcm", "grm"])
def test_reversing_an_items_scores_mirrors_its_parameters(model):
    rng = np.random.default_rng(3)
    categories = [4, 3, 5, 2, 3]
    x = answers(rng, random_items(rng, [model] * 5, categories), rng.normal(size=800))
    mirrored = x.copy()
    mirrored[:, 0] = 3 - x[:, 0]
    with pytest.warns(ss.EquatingWarning, match="negatively with item 1"):
        other = fitted(packed(mirrored, categories), polytomous=model)
    one = fitted(packed(x, categories), polytomous=model)
    assert other.status[0] == Status.NEGATIVE_SLOPE
    assert_allclose(other.parameters[0, [0, 7, 6, 5]], -one.parameters[0, [0, 5, 6, 7]], atol=1e-6)


@pytest.mark.parametrize("emptied", [0, 2, 3])
def test_an_empty_category_fails_only_its_own_replication(emptied):
    rng = np.random.default_rng(4)
    categories = (3, 4, 2, 3)
    x = answers(rng, random_items(rng, ["grm"] * 4, categories), rng.normal(size=900))
    x = x.reshape(3, 300, 4)
    x[1, x[1, :, 1] == emptied, 1] = 1
    with np.errstate(all="ignore"):
        fit = fitted(Responses.from_matrices(x, (), categories), polytomous="grm", sandwich=True)
    assert fit.status.tolist() == [Status.OK, Status.EMPTY_CATEGORY, Status.OK]
    assert np.isnan(fit.parameters).any(axis=1).tolist() == [False, True, False]


@pytest.mark.parametrize("polytomous", [0, 2], ids=["3pl", "mixed"])
def test_fixed_guessing_is_the_limit_of_a_narrow_prior(polytomous):
    rng = np.random.default_rng(5)
    categories = [2] * 7 + [4] * polytomous
    plain = random_items(rng, ["3pl"] * 7 + ["gpcm"] * polytomous, categories)
    data = packed(answers(rng, plain, rng.normal(size=1500)), categories)
    fixed = fitted(data, "3pl", guessing=0.15, sandwich=True)
    narrow = fitted(data, "3pl", guessing_prior=(np.log(0.15 / 0.85), 1e-4), sandwich=True)
    assert_allclose(expit(fixed.items.guessing.value), 0.15)
    assert_array_equal(fixed.items.guessing.se, 0)
    assert_allclose(fixed.parameters, narrow.parameters, atol=1e-5)
    assert_allclose(*(np.linalg.norm(fit.root, axis=2) for fit in (fixed, narrow)), atol=1e-5)


def test_score_probabilities_sum_the_patterns_and_have_their_derivatives():
    plain = random_items(np.random.default_rng(6), MODELS[:5], CATEGORIES[:5])
    items, (nodes, weights) = as_items(plain).exact(), normal_grid(1)
    patterns = np.array(list(product(*map(range, CATEGORIES[:5]))))
    logs = plain_log_likelihoods(plain, 1.0 * patterns, 0.8 * nodes + 0.5, weights)

    def probabilities(parameters):
        link = ScaleLink(parameters[-2], parameters[-1])
        return score_probabilities(ItemSet.of(items.layout, parameters), normal_grid(1), link)

    point = np.r_[items.values[0], 0.8, 0.5]
    found = probabilities(uncertain(point[None]))
    assert_allclose(found.value[0], np.bincount(patterns.sum(axis=1), np.exp(logs)), rtol=1e-12)
    differences = numerical_jacobian(lambda at: probabilities(Estimate.exact(at)).value, point)
    assert_allclose(found.loadings[SOURCE][0], differences, atol=1e-9)


@pytest.mark.parametrize("examinees", [7, 40_001])
def test_a_response_passes_the_thresholds_that_are_above_its_uniform(examinees):
    rng = np.random.default_rng(7)
    plain = random_items(rng, MODELS[:7], CATEGORIES[:7])
    abilities = rng.normal(0, 3, examinees)
    drawn = Responses.blank(1, examinees, tuple(CATEGORIES[:7]))
    ResponseGenerator.of(as_items(plain)).fill(drawn, 0, abilities, NumpyStream(1).words)
    uniforms = NumpyStream(1).uniform(7 * examinees).reshape(7, -1)
    for item, u, scores in zip(plain, uniforms, drawn.matrix(0).T, strict=True):
        passing = 1 - plain_probabilities(*item, abilities).cumsum(axis=0)[:-1]
        assert_array_equal(scores, np.sum(u < passing, axis=0))
