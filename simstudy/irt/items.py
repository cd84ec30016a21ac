"""Logistic item response curves and the grid on which ability is integrated out."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from simstudy.numerics.arrays import Floats

_HIGHEST_NODE = 6.0
_NODES_EACH_SIDE = 30  # of 0
_LONG_TEST = 60  # items, beyond which the number of nodes grows


@dataclass(frozen=True, eq=False)
class Items:
    """J items with P(correct) = c + (1 - c) logistic(a (ability - b)); there is no factor 1.7.

    It is the three-parameter logistic model, as in Kolen & Brennan (2014).
    """

    a: Floats
    b: Floats
    c: Floats

    def __len__(self) -> int:
        return len(self.a)

    def __add__(self, other: Items) -> Items:
        return Items(np.r_[self.a, other.a], np.r_[self.b, other.b], np.r_[self.c, other.c])

    def curves(self, abilities: Floats) -> tuple[Floats, Floats]:
        """The (J, Q) probabilities of a correct response, and of a wrong one."""
        z = self.a[:, None] * (abilities - self.b[:, None])
        c = self.c[:, None]
        return c + (1 - c) * expit(z), (1 - c) * expit(-z)


class Grid(NamedTuple):
    """A distribution of ability on Q points."""

    nodes: Floats
    weights: Floats  # they sum to 1


@cache
def normal_grid(items: int) -> Grid:
    """Equally spaced abilities on [-6, 6] with standard normal weights.

    There are 61 for up to 60 items. A longer test has a narrower posterior, and gets more.
    """
    growth = np.sqrt(max(items, _LONG_TEST) / _LONG_TEST)
    each_side = int(np.ceil(_NODES_EACH_SIDE * growth))
    nodes = np.linspace(-_HIGHEST_NODE, _HIGHEST_NODE, 2 * each_side + 1)
    density = np.exp(-(nodes**2) / 2)
    return Grid(nodes, density / density.sum())


def logits(slopes: Floats, intercepts: Floats, nodes: Floats) -> Floats:
    """slope * ability + intercept, from (..., J) parameters to (..., J, Q)."""
    lines: Floats = np.stack([slopes, intercepts], axis=-1)
    return lines @ np.vander(nodes, 2).T.astype(np.float64, order="C")
