"""The distribution of ability in one group."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import logit, roots_jacobi

from simstudy.generation.streams import Stream
from simstudy.irt.grids import Grid
from simstudy.irt.items import Items
from simstudy.numerics.arrays import Floats

_NORMALS = np.linspace(-9, 9, 901)  # the trapezoid rule is exact to rounding on these
_SPARE_NODES = 60  # beyond those that integrate a polynomial in the proportion correct


class Abilities(ABC):
    @abstractmethod
    def grid(self, items: int) -> Grid:
        """Nodes and weights that integrate the score distribution of so many items exactly."""

    def standardised(self, items: Items) -> Items | None:
        """The items on the scale where these abilities are standard normal, if there is one."""
        return None


@dataclass(frozen=True)
class BetaAbilities(Abilities):
    """The logit of a true proportion correct that has a beta distribution."""

    alpha: float
    beta: float

    def grid(self, items: int) -> Grid:
        nodes, weights = roots_jacobi(items // 2 + _SPARE_NODES, self.beta - 1, self.alpha - 1)
        proportions = (nodes + 1) / 2
        return Grid(logit(proportions), weights / weights.sum())


class Component(NamedTuple):
    """One normal distribution in a mixture."""

    weight: float
    mean: float
    sd: float


@dataclass(frozen=True)
class ScaledAbilities(Abilities):
    """mean + sd * Z, where Z is standard normal unless it has a skewness or is a mixture."""

    mean: float
    sd: float
    skewness: float = 0.0
    mixture: tuple[Component, ...] = ()

    def draw(self, stream: Stream, count: int) -> Floats:
        z = stream.normal(count)
        if self.mixture:
            weights, means, sds = np.transpose(self.mixture)
            edges = np.cumsum(weights / weights.sum())[:-1]
            component = np.searchsorted(edges, stream.uniform(count))
            z = means[component] + sds[component] * z
        return self._from_normal(z)

    def grid(self, items: int) -> Grid:
        components = self.mixture or [Component(weight=1.0, mean=0.0, sd=1.0)]
        shares, means, sds = np.transpose(components)[..., None]
        nodes = (means + sds * _NORMALS).ravel()
        weights = (shares * np.exp(-(_NORMALS**2) / 2)).ravel()
        return Grid(self._from_normal(nodes), weights / weights.sum())

    def standardised(self, items: Items) -> Items | None:
        if self.skewness or self.mixture:
            return None
        return replace(items, a=items.a * self.sd, b=(items.b - self.mean) / self.sd)

    def _from_normal(self, z: Floats) -> Floats:
        if self.skewness:
            # A lognormal with coefficient of variation v has the skewness v^3 + 3 v.
            v = 2 * np.sinh(np.arcsinh(self.skewness / 2) / 3)
            log_sd = np.copysign(np.sqrt(np.log1p(v**2)), v)
            z = np.expm1(log_sd * z - log_sd**2 / 2) / v
        return self.mean + self.sd * z
