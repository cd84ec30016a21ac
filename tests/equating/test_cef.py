"""CEF against theory and an independent integrator."""

import numpy as np
import pytest
from numpy.polynomial.legendre import leggauss, legval, legval2d
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.special import expit

import simstudy as ss
from simstudy.equating.sample import Sample

from support import numerical_jacobian, responses, simulated


def with_wide_ranges(data):
    return ss.Neat(
        *(ss.from_scores(*data[g].scores().T, ranges=[(-40, 55), (-20, 25)]) for g in "pq")
    )


@pytest.mark.parametrize(
    ("settings", "linear"),
    [({}, ss.Linear()), ({"link": "poststratified", "weight": 1}, ss.Tucker(weight=1))],
)
def test_degree_two_on_a_wide_support_is_linear_equating(settings, linear):
    data, scores = with_wide_ranges(simulated("external")), np.arange(13)
    cef, line = (
        ss.equate(data, ss.Cef(degree=2, covariance="sandwich", **settings), scores),
        ss.equate(data, linear, scores),
    )
    assert_allclose(cef.equated, line.equated, atol=1e-7)
    assert_allclose(cef.asee, line.asee, rtol=1e-6)


@pytest.mark.parametrize("degree", [4, 6, 8])
def test_a_long_hard_form_under_adaptive_quadrature(degree):
    scores = responses(np.random.default_rng(3), (1500,), 120, mean=-1, guessing=0.2).sum(axis=1)
    data = ss.EquivalentGroups(*(ss.from_scores(scores, ranges=(0, 120)) for _ in "xy"))
    method = ss.Cef(degree=degree)
    theta = np.r_[0, method.fit(data.groups["x"]).theta.value[0]]
    peak = legval((np.median(scores) - 60) / 60.5, theta)

    def integral(low, high, power=0):
        def integrand(x):
            return (x / 120) ** power * np.exp(legval((x - 60) / 60.5, theta) - peak)

        return quad(integrand, low, high, epsabs=0, epsrel=1e-11, limit=500)[0]

    total = integral(-0.5, 120.5)
    for power in range(1, degree + 1):
        assert integral(-0.5, 120.5, power) / total == pytest.approx(
            np.mean((scores / 120) ** power)
        )
    at = np.array([8.0, 20, 50, 90, 119])
    expected = [np.log(integral(-0.5, x)) - np.log(integral(x, 120.5)) for x in at]
    found = ss.equate(data, method).distribution("x").continuous.tangent(at[None]).rank[0]
    assert_allclose(found, expected, rtol=1e-7, atol=1e-7)


def test_a_long_form_with_an_internal_anchor_on_a_much_finer_rule():
    data = simulated("internal", lengths=(120, 120, 60))
    fit = ss.Cef().fit(data.groups["p"])
    nodes, weights = leggauss(700)
    coefficients = np.zeros((5, 5))
    coefficients[*np.transpose(fit.model.terms)] = fit.theta.value[0]

    def mass(low, high):
        x, a = np.meshgrid(low + (high - low) * (nodes + 1) / 2, 30 + 30.5 * nodes, indexing="ij")
        density = np.exp(legval2d((x - 60) / 60.5, (a - 30) / 30.5, coefficients)) * expit(
            2 * (x - a)
        )
        return (high - low) * weights @ density @ weights

    at = np.array([2.0, 15, 60, 100, 118])
    expected = [mass(-0.5, x) / mass(-0.5, 120.5) for x in at]
    assert_allclose(ss.equate(data, ss.Cef()).distribution("x").cdf(at).value, expected, rtol=1e-7)


def test_errors_of_the_cdf_and_quantiles_by_finite_differences():
    data, at, levels = simulated("eg"), np.array([1.0, 6.3, 11]), np.array([0.01, 0.5, 0.9])
    sample, method = data["x"], ss.Cef(covariance="sandwich")
    p = sample.counts[0] / sample.size

    def values(points):
        counts = sample.size * points / points.sum(axis=1, keepdims=True)
        batch = ss.EquivalentGroups(*[Sample(sample.scales, sample.size, counts)] * 2)
        with np.errstate(all="ignore"):
            f = method.continuize(batch.legs()[0][0])[0]
            both = (np.tile(x, (len(points), 1)) for x in (at, levels))
            return np.hstack([f.cdf(next(both)).value, f.quantile(next(both)).value])

    jacobian, f = numerical_jacobian(values, p), ss.equate(data, method).distribution("x")
    expected = np.sqrt(np.vecdot(jacobian @ (np.diag(p) - np.outer(p, p)), jacobian) / sample.size)
    assert_allclose(np.r_[f.cdf(at).se, f.quantile(levels).se], expected, rtol=1e-6)
    assert_allclose(f.cdf(f.quantile(levels).value).value, levels)
    assert_allclose(f.pdf(at), (f.cdf(at + 1e-5).value - f.cdf(at - 1e-5).value) / 2e-5, rtol=1e-6)
    assert f.pdf([-1, 13]).tolist() == [0, 0]


@pytest.mark.parametrize(
    "method", [ss.Cef(), ss.Cef(link="poststratified"), ss.Linear(), ss.Levine()]
)
def test_real_scores_that_lie_on_the_steps_give_the_same_result(method):
    data = simulated("internal")
    real = ss.Neat(
        *(
            ss.from_scores(*data[g].scores().T, ranges=data[g].scales, internal=True, real=True)
            for g in "pq"
        )
    )
    assert_allclose(ss.equate(real, method).equated, ss.equate(data, method).equated, atol=1e-9)
    assert_allclose(ss.equate(real, method).asee, ss.equate(data, method).asee, rtol=1e-8)


def test_real_scores_recover_a_known_linear_relation():
    rng = np.random.default_rng(2)
    x, y = rng.normal(40, 6, 4000), rng.normal(50, 9, 4000)
    data = ss.EquivalentGroups(*(ss.from_scores(s, ranges=(0, 100), real=True) for s in (x, y)))
    result = ss.equate(data, ss.Cef(), [30.5, 40, 51.25])
    assert np.all(np.abs(result.equated - (50 + 1.5 * (result.scores - 40))) < 3 * result.asee)
    with pytest.raises(ss.InputError, match="cef or a moment method"):
        ss.equate(data, ss.Kernel())


def test_a_ceiling_needs_step_halving_but_converges():
    scores = responses(np.random.default_rng(5), (20, 1000), 40, mean=2.8, guessing=0.2).sum(axis=2)
    scale = ss.from_counts(np.ones(41)).scales
    data = ss.EquivalentGroups(*(Sample.tabulate(scale, [s]) for s in (scores[:10], scores[10:])))
    assert np.mean(scores == 40) > 0.25
    assert not ss.Cef().apply(data, np.arange(41.0))["equated"].status.any()


def test_too_few_distinct_scores():
    few = ss.from_counts([0, 5, 9, 0, 7, 2, 0])
    with pytest.raises(ss.EquatingError, match="lower its degree"):
        ss.equate(ss.EquivalentGroups(few, few), ss.Cef())
