"""Methods that use only each margin's mean and variance (Kolen & Brennan 2014)."""

from collections.abc import Iterator
from typing import ClassVar, Literal

import numpy as np

from simstudy.common.status import Status
from simstudy.equating.continuize.linear import Normal
from simstudy.equating.designs import Design, Link
from simstudy.equating.margins import Margin
from simstudy.equating.methods.recipe import Continuized, MarginMethod, Recipe
from simstudy.equating.scale import Scale
from simstudy.equating.words import Clauses
from simstudy.numerics.arrays import Floats, any_in_row
from simstudy.numerics.estimate import Estimate

_NO_VARIANCE = 1e-9  # in squared steps


class Identity(Recipe):
    """No equating: every score stands as it is, with a standard error of 0.

    Args:
        presmooth (default "none"): A model whose fit is recorded. It changes no score.
        link (default None): May be given if there is an anchor, and has no effect.
        weight (default 0.5): Has no effect.

    Example:
        >>> data = ss.EquivalentGroups(ss.from_counts([2, 5, 3]), ss.from_counts([1, 4, 5]))
        >>> ss.equate(data, ss.Identity()).equated
        array([0., 1., 2.])
    """

    describes_scores: ClassVar[bool] = False

    method: Literal["identity"] = "identity"

    def continuize(self, margin: Margin) -> Continuized:
        column = (margin.group.sample.replications, 1)
        mean = Estimate.with_zero_error(np.zeros(column))
        sd = Estimate.with_zero_error(np.ones(column))
        return Continuized(Normal(mean, sd))

    def named_link(self, design: type[Design]) -> Link | None:
        return None

    def _clauses(self, design: type[Design], internal: bool) -> Clauses:
        return {"method": "the identity function"}


class MomentMethod(MarginMethod):
    """A method of each margin's first two moments."""

    def problems(self, data: Design) -> Iterator[str]:
        yield from super().problems(data)
        if data.has_real_scores and self.link_in(type(data)) == "poststratified":
            yield "scores between the steps form no strata; use tucker, levine, cef or chaining"

    def _moments(self, margin: Margin) -> tuple[Estimate, Estimate]:
        """The mean and variance, in steps."""

        def powers(scores: Floats) -> Floats:
            return np.asarray(margin.scale.steps(scores)[..., None] ** np.array([1, 2]))

        raw = margin.expect(self.presmoother, powers)
        return raw[0], raw[1] - raw[0] ** 2

    def _mean(self, margin: Margin) -> Estimate:
        """In score units."""
        steps, _ = self._moments(margin)
        return margin.scale.low + margin.scale.step * steps


class Linear(MomentMethod, Recipe):
    """Linear equating: e(x) = mean_Y + sd_Y (x - mean_X) / sd_X (Kolen & Brennan 2014).

    Variances have the divisor n. Post-stratified, it is Braun & Holland's (1982) method.

    Args:
        presmooth (default "none"): "none", "loglinear", "rasch", "2pl", "3pl", "gpcm" or
            "grm"; or, to set their options, a `LogLinear` or an `Irt`.
        link (default None): With an anchor, "chained" (as if left out) or "poststratified".
        weight (default 0.5): The share of P, or in a counterbalanced design of first-taken data.

    Example:
        >>> data = ss.EquivalentGroups(ss.from_counts([2, 5, 3]), ss.from_counts([1, 4, 5]))
        >>> ss.equate(data, ss.Linear()).equated.round(2)
        array([0.36, 1.31, 2.25])
    """

    method: Literal["linear"] = "linear"

    def continuize(self, margin: Margin) -> Continuized:
        mean, variance = self._moments(margin)
        return Continuized(normal(margin.scale, mean, variance))


class Mean(MomentMethod, Recipe):
    """Mean equating: e(x) = x - mean_X + mean_Y (Kolen & Brennan 2014).

    Args:
        presmooth (default "none"): "none", "loglinear", "rasch", "2pl", "3pl", "gpcm" or
            "grm"; or, to set their options, a `LogLinear` or an `Irt`.
        link (default None): With an anchor, "chained" (as if left out) or "poststratified".
        weight (default 0.5): The share of P, or in a counterbalanced design of first-taken data.

    Example:
        >>> data = ss.EquivalentGroups(ss.from_counts([2, 5, 3]), ss.from_counts([1, 4, 5]))
        >>> ss.equate(data, ss.Mean()).equated
        array([0.3, 1.3, 2.3])
    """

    describes_scores: ClassVar[bool] = False

    method: Literal["mean"] = "mean"

    def continuize(self, margin: Margin) -> Continuized:
        mean = self._mean(margin)
        return Continuized(Normal(mean, Estimate.exact(np.ones_like(mean.value))))


def normal(scale: Scale, mean: Estimate, variance: Estimate) -> Normal:
    """The normal distribution of scores, from their moments in steps."""
    return Normal(scale.low + scale.step * mean, scale.step * positive(variance) ** 0.5)


def positive(variances: Estimate) -> Estimate:
    """The variances, failed in the replications where any is 0."""
    return variances.flagged(any_in_row(variances.value < _NO_VARIANCE), Status.UNDEFINED)
