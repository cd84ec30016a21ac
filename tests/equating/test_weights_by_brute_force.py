"""Weights other than a half, with unequal groups and forms, against sums worked out here."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq
from scipy.stats import norm

import simstudy as ss

WEIGHT = 0.8


@pytest.fixture(scope="module")
def counterbalanced():
    """The form taken second is much easier, so that the weight matters."""
    rng, samples = np.random.default_rng(1), []
    for n, x_power, y_power in (700, 1.0, 0.6), (300, 0.5, 1.5):
        true = rng.beta(3, 3, n)
        scores = rng.binomial(11, true**x_power), rng.binomial(16, true**y_power)
        samples.append(ss.from_scores(*scores, ranges=[(0, 11), (0, 16)]))
    return ss.Counterbalanced(*samples)


def pooled(data):
    x_first, y_first = (data[name].counts[0] / data[name].size for name in ("x_first", "y_first"))
    return (
        WEIGHT * x_first.sum(axis=1) + (1 - WEIGHT) * y_first.sum(axis=1),
        WEIGHT * y_first.sum(axis=0) + (1 - WEIGHT) * x_first.sum(axis=0),
    )


def mean_and_sd(r):
    x = np.arange(len(r))
    return r @ x, np.sqrt(r @ (x - r @ x) ** 2)


def kernel_cdf(r, h, at):
    mean, sd = mean_and_sd(r)
    a = sd / np.hypot(sd, h)
    return r @ norm.cdf((at - a * np.arange(len(r)) - (1 - a) * mean) / (a * h))


def test_counterbalanced_kernel_equating_with_silvermans_rule_for_all_examinees(counterbalanced):
    r, s = pooled(counterbalanced)
    h_x, h_y = (9 * mean_and_sd(p)[1] / np.sqrt(100 * 1000**0.4 - 81) for p in (r, s))
    ranks = [kernel_cdf(r, h_x, x) for x in range(12)]
    expected = [brentq(lambda y, u=u: kernel_cdf(s, h_y, y) - u, -9, 25) for u in ranks]
    method = ss.Kernel(presmooth="none", bandwidth="silverman", weight=WEIGHT)
    assert_allclose(ss.equate(counterbalanced, method).equated, expected, atol=1e-8)


def test_counterbalanced_moment_methods(counterbalanced):
    (mean_x, sd_x), (mean_y, sd_y) = map(mean_and_sd, pooled(counterbalanced))
    for kind, slope in (ss.Linear, sd_y / sd_x), (ss.Mean, 1):
        found = ss.equate(counterbalanced, kind(presmooth="none", weight=WEIGHT)).equated
        assert_allclose(found, mean_y + slope * (np.arange(12) - mean_x))


def test_counterbalanced_cef_keeps_the_weighted_moments(counterbalanced):
    result = ss.equate(counterbalanced, ss.Cef(degree=3, presmooth="none", weight=WEIGHT))
    nodes, weights = np.polynomial.legendre.leggauss(60)
    for form, r in zip("xy", pooled(counterbalanced), strict=True):
        at = (nodes + 1) * len(r) / 2 - 0.5
        mass = result.distribution(form).pdf(at) * weights * len(r) / 2
        assert_allclose(mass @ np.vander(at, 4), r @ np.vander(np.arange(len(r)), 4), rtol=1e-7)
