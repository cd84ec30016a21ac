"""The items of a test. They are drawn once for a condition, apart from the examinees."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from simstudy.common.errors import SettingError
from simstudy.generation.streams import Seeding, Stream
from simstudy.irt.items import Items
from simstudy.irt.models import model_of
from simstudy.numerics.arrays import Floats

_LIMITS = {"a": (-50, 50), "b": (-100, 100), "c": (0, 0.99), "spacing": (-20, 20)}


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
class StepPlan:
    """For a test with polytomous items: each item's thresholds, or else the gaps between them."""

    categories: tuple[int, ...]
    models: tuple[str, ...]
    spacing: ItemValues
    thresholds: tuple[tuple[float, ...], ...]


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
    steps: StepPlan | None = None

    def draw(self) -> Items:
        """The items, with D taken into their slopes."""
        a_stream, b_stream, c_stream, steps_stream = self.seeding.for_parameters("abcs")
        a = self._values("a", self.a, a_stream, self.count)
        b = self._values("b", self.b, b_stream, self.count)
        c = self._values("c", self.c, c_stream, self.count)
        b = b + (self.spread - 1) * (b - b.mean()) + self.shift
        items = Items.binary(self.scaling * a, b, c)
        if self.steps:
            return self._with_steps(items, self.steps, steps_stream)
        return items

    def _with_steps(self, items: Items, steps: StepPlan, stream: Stream) -> Items:
        """Each item's difficulty becomes the mean of its thresholds."""
        categories = np.array(steps.categories)
        c = np.where(categories == 2, items.c, 0.0)
        if steps.thresholds:
            gaps = [np.diff(each) for each in steps.thresholds]
        else:
            drawn = self._values("spacing", steps.spacing, stream, int(np.sum(categories - 2)))
            gaps = np.split(drawn, np.cumsum(categories - 2)[:-1])
        thresholds = []
        for a, b, model, between in zip(items.a, items.b, steps.models, gaps, strict=True):
            if model == "grm" and np.any(a * between <= 0):
                setting = "thresholds" if steps.thresholds else "spacing"
                fault = "graded items need rising thresholds and positive slopes; change either"
                raise SettingError(f"{self.test}.{setting}", fault)
            rising = np.cumulative_sum(between, include_initial=True)
            thresholds.append(b + rising - rising.mean())
        models = tuple(map(model_of, steps.categories, steps.models, (c > 0).tolist(), strict=True))
        return Items(items.a, np.concatenate(thresholds), c, models)

    def _values(self, letter: str, source: ItemValues, stream: Stream, count: int) -> Floats:
        if isinstance(source, RandomValues):
            values = source.draw(stream, count)
        else:
            values = np.full(count, source, dtype=float)
        lowest, highest = _LIMITS[letter]
        outside = values[(values < lowest) | (values > highest)]
        if outside.size:
            raise SettingError(
                f"{self.test}.{letter} or items.{letter}",
                f"gives an item the value {outside[0]:.3g}; keep it between {lowest} and {highest}",
            )
        return values
