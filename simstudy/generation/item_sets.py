"""The items of a test. They are drawn once for a condition, apart from the examinees."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from simstudy.common.errors import SettingError
from simstudy.generation.streams import Seeding, Stream
from simstudy.irt.items import Items
from simstudy.numerics.arrays import Floats

_LIMITS = {"a": (-50, 50), "b": (-100, 100), "c": (0, 0.99)}


@dataclass(frozen=True)
class RandomValues:
    """A distribution of an item parameter."""

    family: str
    parameters: tuple[float, float]

    def draw(self, stream: Stream, count: int) -> Floats:
        match self.family, self.parameters:
            case "uniform", (lowest, highest):
                return lowest + (highest - lowest) * stream.uniform(count)
            case "beta", (alpha, beta):
                return betaincinv(alpha, beta, stream.uniform(count))
            case "normal", (mean, sd):
                return mean + sd * stream.normal(count)
            case "lognormal", (mean, sd):
                return np.exp(mean + sd * stream.normal(count))
        raise NotImplementedError(self.family)


type ItemValues = float | tuple[float, ...] | RandomValues
"""One number for every item, a number for each, or a distribution."""


@dataclass(frozen=True)
class ItemPlan:
    """How one test's own items are made. A form's own items leave out an internal anchor's."""

    test: str
    count: int
    a: ItemValues
    b: ItemValues
    c: ItemValues
    scaling: float  # D
    shift: float
    spread: float
    seeding: Seeding

    def draw(self) -> Items:
        """The items, with D taken into their slopes."""
        a_stream, b_stream, c_stream = self.seeding.for_parameters("abc")
        a = self._values("a", self.a, a_stream)
        b = self._values("b", self.b, b_stream)
        c = self._values("c", self.c, c_stream)
        b = b + (self.spread - 1) * (b - b.mean()) + self.shift
        return Items(self.scaling * a, b, c)

    def _values(self, letter: str, source: ItemValues, stream: Stream) -> Floats:
        if isinstance(source, RandomValues):
            values = source.draw(stream, self.count)
        else:
            values = np.full(self.count, source, dtype=float)
        lowest, highest = _LIMITS[letter]
        outside = values[(values < lowest) | (values > highest)]
        if outside.size:
            raise SettingError(
                f"{self.test}.{letter} or items.{letter}",
                f"gives an item the value {outside[0]:.3g}; keep it between {lowest} and {highest}",
            )
        return values
