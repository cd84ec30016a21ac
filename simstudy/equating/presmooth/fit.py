"""What every presmoother offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import ClassVar, Self, get_args

import numpy as np

from simstudy.common.options import Options
from simstudy.common.status import Status
from simstudy.equating.sample import Group, Sample
from simstudy.equating.words import Clauses, Layout
from simstudy.numerics.arrays import Bools, Floats, any_in_row
from simstudy.numerics.estimate import Estimate, Source, propagate

type ScoreFunction = Callable[[Floats], Floats]
"""Maps an array of scores to an array with a last axis of m values for each."""


@dataclass(frozen=True, eq=False)
class Fit(ABC):
    """An estimate of a group's score distribution."""

    sample: Sample
    statistics: dict[str, Estimate]  # one number per replication each

    @abstractmethod
    def margin(self, axis: int) -> Estimate:
        """The probabilities of one variable's scores."""

    @abstractmethod
    def poststratified(self, other: Self, share: float) -> Estimate:
        """The first variable's probabilities in a blend of this population and the other."""

    def expect_one(self, axis: int, function: ScoreFunction) -> Estimate:
        """The mean of a function of one variable."""
        return self.margin(axis).transformed(function(self.sample.scales[axis].points).mT)

    def expect(self, function: ScoreFunction) -> Estimate:
        """The mean of a function of all the scores, which lie along the last axis of its input."""
        assert len(self.sample.scales) == 1, "this fit has no joint table"
        return self.margin(0).transformed(function(self.sample.cells).mT)


class JointFit(Fit):
    """A fit that has a probability for every cell of the table."""

    @property
    @abstractmethod
    def table(self) -> Floats:
        """The (R, J, K) probabilities."""

    @abstractmethod
    def weighted_margin(self, weights: Floats) -> Estimate:
        """The sums over k of table[j, k] weights[k], for constant (R, K) weights."""

    def poststratified(self, other: Self, share: float) -> Estimate:
        """Assumes that the form's distribution given the anchor is the same in both populations.

        P(x) = sum over a of P(x, a) [share + (1 - share) Q(a) / P(a)] (Braun & Holland 1982).
        At an anchor score that this group lacks, it is taken from the nearest that the group has.
        """
        if share == 1:
            return self.margin(0)
        own = self.margin(1)
        empty = own.value == 0
        theirs = _moved_to_nearest(other.margin(1), empty)
        divisor = own + np.where(empty, 1.0, 0.0)  # nothing is left at an empty score to weigh
        weights = share + (1 - share) * theirs / divisor
        weighted = self.weighted_margin(weights.value)
        return propagate(weighted.value, (1.0, weighted), (self.table, weights))


def _moved_to_nearest(anchor: Estimate, empty: Bools) -> Estimate:
    """An anchor's probabilities, with those at `empty` scores moved to the nearest other scores.

    Two that are equally near take half each.
    """
    occurs = anchor.value > 0
    stranded = any_in_row(occurs & empty)
    if not stranded.any():
        return anchor
    steps = np.arange(empty.shape[1])
    distances = np.where(empty[:, :, None], np.inf, np.abs(steps[:, None] - steps))
    nearest = distances == distances.min(axis=1, keepdims=True)  # (R, to, from)
    moved = anchor.transformed(nearest / nearest.sum(axis=1, keepdims=True))
    disjoint = stranded & ~any_in_row(occurs & ~empty)
    moved = moved.flagged(disjoint, Status.EMPTY_ANCHOR_SCORE)
    return moved.flagged(stranded, Status.ANCHOR_SCORE_MERGED)


class Presmoother(Options, ABC):
    """A model of a group's scores. A subclass's field `model` is a `Literal` of its names."""

    has_joint_table: ClassVar[bool] = True  # its fit is a `JointFit`
    needs_responses: ClassVar[bool] = False

    model: str

    @classmethod
    def models(cls) -> tuple[str, ...]:
        """Its names in a scenario."""
        return get_args(cls.model_fields["model"].annotation)

    @classmethod
    def useful_options(cls, model: str, link: str | None) -> set[str]:
        """The options that have an effect on this model, under this link."""
        return cls.model_fields.keys() - {"model"}

    def fit(self, group: Group) -> Fit:
        """The model of one of a design's `groups`. Methods that ask for the same fit share it."""
        source = Source(group.sample.identity, basis=(self, group.variables))
        return group.sample.shared((source.basis, group.linked), lambda: self._fit(group, source))

    def statistics(self, groups: list[Group], link: str | None) -> dict[str, Estimate]:
        """What is recorded of its fits to a design's groups, under this link."""
        return {
            f"{name}_{group.name}": statistic
            for group in groups
            for name, statistic in self.fit(group).statistics.items()
        }

    def for_errors(self) -> Presmoother:
        """The presmoother whose standard errors a method reports in place of this one's."""
        return self

    def problems(self, group: Group) -> Iterator[str]:
        """Why this presmoother cannot be used on the group, if it cannot."""
        yield from ()

    def clauses(self, layout: Layout, link: str | None) -> Clauses:
        """Its part in a method's sentence."""
        return {"presmooth": f"{self.model} presmoothing"}

    def error_clauses(self) -> Clauses:
        """The standard errors in words, if there is a choice of them."""
        return {}

    def procedures(self) -> list[str]:
        """Sentences on how it is fitted, whatever its settings."""
        return []

    @abstractmethod
    def _fit(self, group: Group, source: Source) -> Fit:
        """`source` is the key for the loadings of its estimates."""
