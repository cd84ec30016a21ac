"""The score distributions that a design links, described in terms of its groups.

The mixtures and weights are those of von Davier, Holland & Thayer (2004).
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import reduce
from operator import add

from simstudy.equating.presmooth.fit import Presmoother, ScoreFunction
from simstudy.equating.sample import Group
from simstudy.equating.scale import Scale
from simstudy.numerics.estimate import Estimate


@dataclass(frozen=True)
class Margin(ABC):
    """The distribution of one of a group's scores in some target population."""

    name: str
    group: Group
    axis: int

    @property
    def scale(self) -> Scale:
        return self.group.sample.scales[self.axis]

    @property
    def observed_in(self) -> list[tuple[float, Group]]:
        """The groups in which the score is observed, each with its share."""
        return [(1.0, self.group)]

    @property
    def groups(self) -> tuple[Group, ...]:
        return tuple(group for _, group in self.observed_in)

    @abstractmethod
    def probabilities(self, presmoother: Presmoother) -> Estimate:
        """The (R, J) probabilities of the scale's scores."""

    def expect(self, presmoother: Presmoother, function: ScoreFunction) -> Estimate:
        """The mean of a function of the score."""
        return self.probabilities(presmoother).transformed(function(self.scale.points).mT)


class Direct(Margin):
    """In the group's own population."""

    def probabilities(self, presmoother: Presmoother) -> Estimate:
        return presmoother.fit(self.group).margin(self.axis)

    def expect(self, presmoother: Presmoother, function: ScoreFunction) -> Estimate:
        return presmoother.fit(self.group).expect_one(self.axis, function)


@dataclass(frozen=True)
class Pooled(Margin):
    """A mixture of two groups' distributions, with `share` going to the first."""

    other: Group
    share: float

    @property
    def parts(self) -> list[tuple[float, Direct]]:
        """Each group that has a share, with that share."""
        parts = []
        for share, group in (self.share, self.group), (1 - self.share, self.other):
            if share > 0:
                parts.append((share, Direct(self.name, group, self.axis)))
        return parts

    @property
    def observed_in(self) -> list[tuple[float, Group]]:
        return [(share, part.group) for share, part in self.parts]

    def probabilities(self, presmoother: Presmoother) -> Estimate:
        return reduce(add, [share * part.probabilities(presmoother) for share, part in self.parts])

    def expect(self, presmoother: Presmoother, function: ScoreFunction) -> Estimate:
        terms = [share * part.expect(presmoother, function) for share, part in self.parts]
        return reduce(add, terms)


@dataclass(frozen=True)
class Poststratified(Margin):
    """In a blend of two populations, `share` being its own, carried over through the anchor."""

    other: Group
    share: float

    def probabilities(self, presmoother: Presmoother) -> Estimate:
        own = presmoother.fit(self.group)
        return own.poststratified(presmoother.fit(self.other), self.share)


Leg = tuple[Margin, Margin]
"""Scores on the first margin are mapped to those of equal rank on the second."""
