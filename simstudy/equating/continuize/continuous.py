"""A continuous distribution that knows its sampling error, and the link between two of them."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from simstudy.numerics.arrays import Floats
from simstudy.numerics.estimate import Estimate, Term, propagate


class Tangent(NamedTuple):
    """A distribution's ranks at (R, m) scores, with their derivatives."""

    rank: Floats
    slope: Floats  # in the score
    terms: list[Term]  # Jacobians in the estimates that the distribution is made from


class Continuous(ABC):
    """A subclass says how to find ranks and invert them; standard errors follow from that.

    A rank is log(F / (1 - F)) unless the subclass says otherwise. Unlike F itself, it keeps full
    precision in both tails.
    """

    @abstractmethod
    def tangent(self, scores: Floats) -> Tangent: ...

    @abstractmethod
    def invert(self, ranks: Floats) -> Floats:
        """The scores that have the given ranks."""

    def rank(self, scores: Estimate) -> Estimate:
        rank, slope, terms = self.tangent(scores.value)
        return propagate(rank, (slope, scores), *terms)

    def score(self, ranks: Estimate) -> Estimate:
        """The inverse of `rank`, by the implicit function theorem (Marcq 2020, eqs. 17-19)."""
        scores = self.invert(ranks.value)
        rank, slope, terms = self.tangent(scores)
        # At an end of the support, or on a flat stretch, the score has no derivative.
        stretch = np.where(np.isfinite(ranks.value) & (slope > 0), 1 / slope, np.nan)
        return propagate(scores, (stretch, ranks), (-stretch, propagate(rank, *terms)))

    def cdf(self, scores: Floats) -> Estimate:
        rank = self.rank(Estimate.exact(scores))
        probability, slope = self._probability(rank.value)
        return propagate(probability, (slope, rank))

    def pdf(self, scores: Floats) -> Floats:
        rank, slope, _ = self.tangent(scores)
        return np.where(np.isinf(rank), 0.0, slope * self._probability(rank)[1])

    def quantile(self, probabilities: Floats) -> Estimate:
        return self.score(Estimate.exact(self._rank_of(probabilities)))

    def _probability(self, rank: Floats) -> tuple[Floats, Floats]:
        """F at a rank, and its derivative in the rank."""
        return expit(rank), expit(rank) * expit(-rank)

    def _rank_of(self, probability: Floats) -> Floats:
        return logit(probability)


def link(source: Continuous, target: Continuous, scores: Estimate) -> Estimate:
    """The equipercentile function G^-1(F(x)) (Marcq 2020, eq. 12). A chain applies it twice."""
    return target.score(source.rank(scores))


def rank_from_tail(log_tail: Floats, side: Floats) -> tuple[Floats, Floats]:
    """The rank, and the size of its derivative in log_tail, given the lower (+1) or upper tail."""
    rest = -np.expm1(log_tail)
    return side * (log_tail - np.log(rest)), 1 / rest
