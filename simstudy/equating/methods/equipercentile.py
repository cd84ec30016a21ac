"""Equipercentile equating by percentile ranks."""

from typing import ClassVar, Literal

from simstudy.equating.continuize.percentile import PercentileRanks
from simstudy.equating.margins import Margin
from simstudy.equating.methods.recipe import Continuized, Recipe
from simstudy.equating.presmooth import LogLinear, Presmoothing


class Equipercentile(Recipe):
    """Percentile ranks, with each score spread evenly over its step (Kolen & Brennan 2014).

    Post-stratified, it is frequency estimation.

    Args:
        presmooth (default "loglinear"): "none", "loglinear", "rasch", "2pl", "3pl", "gpcm" or
            "grm"; or, to set their options, a `LogLinear` or an `Irt`.
        link (default None): With an anchor, "chained" (as if left out) or "poststratified".
        weight (default 0.5): The share of P, or in a counterbalanced design of first-taken data.

    Example:
        >>> data = ss.EquivalentGroups(ss.from_counts([2, 5, 3]), ss.from_counts([1, 4, 5]))
        >>> ss.equate(data, ss.Equipercentile(presmooth="none")).equated
        array([0.5  , 1.375, 2.2  ])
    """

    needs_steps: ClassVar[bool] = True

    method: Literal["equipercentile"] = "equipercentile"
    presmooth: Presmoothing = LogLinear()

    def continuize(self, margin: Margin) -> Continuized:
        return Continuized(PercentileRanks(margin.scale, margin.probabilities(self.presmoother)))

    def _title(self) -> str:
        return "percentile-rank equipercentile equating"
