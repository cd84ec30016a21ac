"""What every way of generating data offers: a mechanism, and a population for each group."""

from abc import ABC, abstractmethod

import numpy as np

from simstudy.equating.designs import Design
from simstudy.equating.presmooth import Unsmoothed
from simstudy.equating.sample import Sample
from simstudy.generation.streams import Stream
from simstudy.irt.items import Items
from simstudy.numerics.arrays import Floats


class Population(ABC):
    """From which one group of `size` examinees is sampled."""

    size: int

    @property
    @abstractmethod
    def expected(self) -> Sample:
        """The exact expected counts, as a batch of one."""

    @abstractmethod
    def outline(self) -> Sample:
        """A batch of no replications, against which methods can be checked."""

    def draw(self, streams: list[Stream]) -> Sample:
        """A multinomial sample from each stream: an examinee's word picks a cell of the table."""
        expected = self.expected
        cumulative = np.cumsum(expected.table.ravel())
        edges = np.rint(cumulative / cumulative[-1] * 2**32).astype(np.int64)
        below_edges = []
        for stream in streams:
            words = np.sort(stream.words(self.size)).astype(np.int64)
            below_edges.append(words.searchsorted(edges))
        counts = np.diff(below_edges, axis=1, prepend=0).astype(float)
        shape = (-1, *(scale.size for scale in expected.scales))
        return Sample(expected.scales, self.size, counts.reshape(shape), internal=expected.internal)


class Mechanism(ABC):
    """How a condition's data arise. A subclass is a frozen dataclass, which workers are sent."""

    @abstractmethod
    def populations(self, design: type[Design]) -> list[Population]:
        """One for each of the design's groups."""

    @property
    @abstractmethod
    def cost(self) -> int:
        """Examinees times items, as a rough guide to the work in one replication."""

    @property
    def items(self) -> dict[str, Items]:
        """Each test's own items, if there are any."""
        return {}

    def whole_form(self, form: str) -> Items | None:
        """All the items that count towards a form's score, if there are any."""
        return None

    def target_probabilities(self, expected: Design, weight: float) -> dict[str, Floats]:
        """Each form's score probabilities in a blend with the share `weight` of the first group.

        Expected counts do not say how a group would score on a form that it does not take, so
        groups that differ are post-stratified. A mechanism that knows better overrides this.
        """
        (margins,) = expected.legs("poststratified", weight)
        return {margin.name: margin.probabilities(Unsmoothed()).value[0] for margin in margins}


class TablePopulation(Population):
    """A population that is known by its expected counts alone."""

    def __init__(self, expected: Sample) -> None:
        self.size = expected.size
        self._expected = expected

    @property
    def expected(self) -> Sample:
        return self._expected

    def outline(self) -> Sample:
        return self._expected.take(slice(0))
