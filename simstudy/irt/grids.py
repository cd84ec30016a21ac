"""The grids on which ability is integrated out."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from simstudy.numerics.arrays import Floats

_HIGHEST_NODE = 6.0
_NODES_EACH_SIDE = 30  # of 0
_LONG_TEST = 60  # score points, beyond which the number of nodes grows


class Grid(NamedTuple):
    """A distribution of ability on Q points."""

    nodes: Floats
    weights: Floats  # they sum to 1

    def padded(self, multiple: int) -> Grid:
        """With nodes of no weight that round their number up, so that loops vectorise fully."""
        padding = np.zeros(-len(self.nodes) % multiple)
        return Grid(np.append(self.nodes, padding), np.append(self.weights, padding))


@cache
def normal_grid(top_score: int) -> Grid:
    """Equally spaced abilities on [-6, 6] with standard normal weights.

    There are 61 for up to 60 score points. A longer one has a narrower posterior, and gets more.
    """
    growth = np.sqrt(max(top_score, _LONG_TEST) / _LONG_TEST)
    each_side = int(np.ceil(_NODES_EACH_SIDE * growth))
    nodes = np.linspace(-_HIGHEST_NODE, _HIGHEST_NODE, 2 * each_side + 1)
    density = np.exp(-(nodes**2) / 2)
    return Grid(nodes, density / density.sum())


@cache
def gauss_hermite(points: int) -> Grid:
    """For the standard normal distribution."""
    nodes, weights = hermegauss(points)
    return Grid(nodes, weights / weights.sum())


def even_grid(low: float, high: float, points: int) -> Grid:
    return Grid(np.linspace(low, high, points), np.full(points, 1 / points))


def logits(slopes: Floats, intercepts: Floats, nodes: Floats) -> Floats:
    """slope * ability + intercept, from (..., J) parameters to (..., J, Q)."""
    lines: Floats = np.stack([slopes, intercepts], axis=-1)
    return lines @ np.vander(nodes, 2).T.astype(np.float64, order="C")
