"""Linking the scales of two calibrations through the items that they share.

Each linking takes those items as estimated in a first group and in a second, and gives the A and B
by which an ability u on the second scale is A u + B on the first. Their error is the delta
method's, as in Ogasawara (2000, 2001).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from simstudy.common.status import Status
from simstudy.irt.curves import Curves
from simstudy.irt.grids import Grid
from simstudy.irt.item_set import ItemSet, ScaleLink
from simstudy.irt.layout import ItemLayout
from simstudy.numerics.arrays import Floats, Ints
from simstudy.numerics.estimate import Estimate, propagate
from simstudy.numerics.implicit import Slopes, minimiser

_STRETCH_RANGE = (0.5, 2.0)  # of a starting value
_SHIFT_RANGE = (-3.0, 3.0)
_LEAST_SLOPE = 0.2  # the anchor's mean, for those starting values


class Abilities(NamedTuple):
    """Where curves are compared: on the first scale and, for a symmetric criterion, the second."""

    first: Grid
    second: Grid | None = None


def mean_mean(first: ItemSet, second: ItemSet, abilities: Abilities) -> ScaleLink:
    """A = mean a2 / mean a1 (Loyd & Hoover 1980)."""
    return _matching_difficulties(first, second, second.slopes.mean() / first.slopes.mean())


def mean_sigma(first: ItemSet, second: ItemSet, abilities: Abilities) -> ScaleLink:
    """A = SD b1 / SD b2, over all the thresholds (Marco 1977)."""

    def variance(values: Estimate) -> Estimate:
        return ((values - values.mean()) ** 2).mean()

    stretch = (variance(first.difficulties) / variance(second.difficulties)) ** 0.5
    return _matching_difficulties(first, second, stretch)


def haebara(first: ItemSet, second: ItemSet, abilities: Abilities) -> ScaleLink:
    """Matches the probability of every category of every item (Haebara 1980)."""
    cells = len(first.layout.cell_items)
    return _matching_curves(first, second, abilities, lambda gaps: gaps / cells)


def stocking_lord(first: ItemSet, second: ItemSet, abilities: Abilities) -> ScaleLink:
    """Matches the expected score (Stocking & Lord 1983)."""
    worth = first.layout.cell_scores / first.layout.top_score

    def weighed(gaps: Floats) -> Floats:
        return worth[:, None] * (worth[None] @ gaps)

    return _matching_curves(first, second, abilities, weighed)


LINKINGS = {
    "stocking-lord": stocking_lord,
    "haebara": haebara,
    "mean-mean": mean_mean,
    "mean-sigma": mean_sigma,
}

type _Weighing = Callable[[Floats], Floats]
"""Multiplies the (R, cells, Q) gaps r between two sets of probabilities by a symmetric W."""


def rough_link(layout: ItemLayout, first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """A and B to start from. The second (R, k) parameters are a A and d + a B of the first."""

    def means(values: Floats) -> tuple[Floats, Floats]:
        slope = np.maximum(values[:, layout.slopes].mean(axis=1), _LEAST_SLOPE)
        return slope, values[:, layout.intercepts].mean(axis=1)

    first_slope, first_intercept = means(first)
    second_slope, second_intercept = means(second)
    stretch = np.clip(second_slope / first_slope, *_STRETCH_RANGE)
    return stretch, np.clip((second_intercept - first_intercept) / first_slope, *_SHIFT_RANGE)


def _matching_difficulties(first: ItemSet, second: ItemSet, stretch: Estimate) -> ScaleLink:
    """B = mean b1 - A mean b2."""
    return ScaleLink(stretch, first.difficulties.mean() - stretch * second.difficulties.mean())


def _matching_curves(
    first: ItemSet, second: ItemSet, abilities: Abilities, weighed: _Weighing
) -> ScaleLink:
    """Finds the line from the first scale to the second that minimises the mean of r' W r."""
    forward = _Comparison(first, second, abilities.first, weighed)
    backward = None
    if abilities.second:
        backward = _Comparison(second, first, abilities.second, weighed)

    def criterion(line: Floats, rows: Ints) -> Slopes:
        there = forward.at(line, rows)
        if not backward:
            return there
        slope, offset = line.T
        inverse = np.stack([1 / slope, -offset / slope], axis=1)
        back = backward.at(inverse, rows)
        by_slope = -np.vecdot(back.in_point, inverse) / slope
        in_line = there.in_point + np.stack([by_slope, -back.in_point[:, 1] / slope], axis=1)
        value = np.where(slope > 0, there.value + back.value, np.inf)  # no step may jump the pole

        def in_items() -> Floats:
            return there.in_inputs() + np.roll(back.in_inputs(), first.layout.size, axis=1)

        return Slopes(value, in_line, in_items)

    start = rough_link(first.layout, second.values, first.values)
    found = minimiser(criterion, np.stack(start, axis=1))
    in_first, in_second = np.split(found.jacobian, [first.layout.size], axis=2)
    line = propagate(found.point, *first.terms(in_first), *second.terms(in_second))
    line = line.flagged(found.failed, Status.NOT_CONVERGED)
    return ScaleLink(line[0], line[1]).inverse()


class _Comparison:
    """Of the `target` items at the grid's nodes t with the `moving` ones at slope * t + offset."""

    def __init__(self, target: ItemSet, moving: ItemSet, grid: Grid, weighed: _Weighing) -> None:
        self.target = Curves(target.layout, target.values, grid.nodes)
        self.moving = moving
        self.weights = grid.weights
        self.powers = np.vander(grid.nodes, 2)  # (Q, 2)
        self.weighed = weighed

    def at(self, line: Floats, rows: Ints) -> Slopes:
        """Half the criterion. Its inputs are the target items and then the moving, in all rows."""
        moving = Curves(self.moving.layout, self.moving.values[rows], np.matvec(self.powers, line))
        gaps = moving.probabilities - self.target.probabilities[rows]
        pull = self.weighed(gaps) * self.weights
        in_moving = moving.gradient(pull * moving.probabilities)

        def in_items() -> Floats:
            in_target = self.target.gradient(-pull * self.target.probabilities)
            return np.hstack([in_target.sum(axis=2), in_moving.sum(axis=2)])

        in_line = np.vecmat(moving.rise(in_moving), self.powers)
        return Slopes(np.vecdot(pull, gaps).sum(axis=1) / 2, in_line, in_items)
