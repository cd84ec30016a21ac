"""Linking the scales of two calibrations through the items that they share.

Each function takes the anchor's slopes, intercepts and any logits of guessing, as (R, J) estimates
from the first group and from the second.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import expit

from simstudy.common.status import Status
from simstudy.numerics import statuses
from simstudy.numerics.arrays import Floats, Ints, any_in_row
from simstudy.numerics.estimate import Estimate, Term, propagate
from simstudy.numerics.minimize import Evaluation, minimize

_NODES, _WEIGHTS = hermegauss(30)
_WEIGHTS = _WEIGHTS / _WEIGHTS.sum()
_LINE = np.vander(_NODES, 2)  # (Q, 2): the derivatives of stretch * node + shift
_TOLERANCE = 1e-8  # on the Newton decrement


class ScaleLink(NamedTuple):
    """An ability of t on one scale is stretch * t + shift on the other. Each is (R, 1)."""

    stretch: Estimate
    shift: Estimate

    def inverse(self) -> ScaleLink:
        return ScaleLink(1 / self.stretch, -1 * self.shift / self.stretch)


def mean_mean(first: list[Estimate], second: list[Estimate]) -> ScaleLink:
    """From the first scale to the second, matching the mean slope a and the mean difficulty b.

    stretch = mean a1 / mean a2, and shift = mean b2 - stretch mean b1 (Loyd & Hoover 1980). The
    error is the delta method's, as in Ogasawara (2000).
    """

    def mean_difficulty(items: list[Estimate]) -> Estimate:
        slopes, intercepts, *_ = items
        return (-1 * intercepts / slopes).mean()

    stretch = first[0].mean() / second[0].mean()
    return ScaleLink(stretch, mean_difficulty(second) - stretch * mean_difficulty(first))


def stocking_lord(first: list[Estimate], second: list[Estimate]) -> ScaleLink:
    """From the first scale to the second, matching expected scores (Stocking & Lord 1983).

    With T the expected proportion correct and r(t) = T2(stretch t + shift) - T1(t), it minimises
    the mean of r(t)^2 over standard normal t. Its error follows from the implicit function theorem:
    the gradient g, the mean of r T2' (t, 1), stays 0, so the link moves by -H^-1 dg (Ogasawara
    2001). Below, r is the `gap` and T2' the `rise`.
    """
    count = len(first[0].value)
    target = _TestCurve([kind.value for kind in first], np.tile(_NODES, (count, 1)))

    def curve_at(link: Floats, rows: Ints) -> _TestCurve:
        return _TestCurve([kind.value[rows] for kind in second], np.matvec(_LINE, link))

    def objective(link: Floats, rows: Ints, with_hessian: bool) -> Evaluation:
        curve = curve_at(link, rows)
        gap = curve.expected - target.expected[rows]
        gradient = np.vecmat(_WEIGHTS * gap * curve.rise, _LINE)
        curvature = _WEIGHTS * (curve.rise**2 + gap * curve.bend)
        hessian = (_LINE.T * curvature[:, None]) @ _LINE
        return Evaluation(np.vecdot(gap * gap, _WEIGHTS) / 2, gradient, hessian)

    failed = any_in_row(np.isnan(first[0].value + second[0].value))
    start = np.where(failed[:, None], np.nan, [1.0, 0.0])
    minimum = minimize(objective, start, _TOLERANCE, longest_step=1.0)

    # How the link responds to the gap and to the rise at each node, as (R, 2, Q)
    curve = curve_at(minimum.point, np.arange(count))
    gap = curve.expected - target.expected
    response = -minimum.root @ minimum.root.mT @ (_LINE.T * _WEIGHTS)
    to_gap = response * curve.rise[:, None]
    to_rise = response * gap[:, None]

    terms: list[Term] = []  # without guessing, the last of the derivatives goes unused
    for kind, of_expected in zip(first, target.expected_derivatives(), strict=False):
        terms.append((-to_gap @ of_expected, kind))
    for kind, of_expected, of_rise in zip(
        second, curve.expected_derivatives(), curve.rise_derivatives(), strict=False
    ):
        terms.append((to_gap @ of_expected + to_rise @ of_rise, kind))
    link = propagate(minimum.point, *terms)
    link = link.flagged(statuses.failed(minimum.status), Status.NOT_CONVERGED)
    return ScaleLink(link[0], link[1])


class _TestCurve:
    """The expected proportion correct at (R, Q) abilities, and its first two derivatives there."""

    def __init__(self, parameters: list[Floats], abilities: Floats) -> None:
        self.slopes = parameters[0][:, None]
        intercepts = parameters[1][:, None]
        if len(parameters) == 3:
            self.guess = expit(parameters[2][:, None])
        else:
            self.guess = np.zeros_like(self.slopes)
        self.items = self.slopes.shape[2]
        self.abilities = abilities[..., None]
        self.know = expit(self.slopes * self.abilities + intercepts)  # (R, Q, J)
        # An item's share of the expected proportion has these derivatives in its logit.
        self.item_rise = (1 - self.guess) * self.know * (1 - self.know) / self.items
        self.item_bend = self.item_rise * (1 - 2 * self.know)
        self.expected = np.mean(self.guess + (1 - self.guess) * self.know, axis=2)
        self.rise = np.vecdot(self.item_rise, self.slopes)
        self.bend = np.vecdot(self.item_bend, self.slopes**2)

    def expected_derivatives(self) -> list[Floats]:
        """(R, Q, J) each: in the slopes, the intercepts and the logits of guessing."""
        by_guessing = self.guess * (1 - self.guess) * (1 - self.know) / self.items
        return [self.item_rise * self.abilities, self.item_rise, by_guessing]

    def rise_derivatives(self) -> list[Floats]:
        """The same for `rise`."""
        by_intercept = self.slopes * self.item_bend
        by_slope = self.item_rise + by_intercept * self.abilities
        by_guessing = -self.guess * self.slopes * self.item_rise
        return [by_slope, by_intercept, by_guessing]


LINKINGS = {"stocking-lord": stocking_lord, "mean-mean": mean_mean}
