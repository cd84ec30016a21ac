"""Circle-arc equating, for small samples."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np

from simstudy.common.status import Status
from simstudy.equating.designs import Design
from simstudy.equating.methods.moments import Mean, MomentMethod
from simstudy.equating.methods.result import MethodResult
from simstudy.numerics.arrays import Floats


class CircleArc(MomentMethod):
    """The simplified circle-arc method (Livingston & Kim 2009).

    It is the line between the two scales' ends, plus an arc that takes it through the mean of X and
    its mean-equated value. So the ranges of X and Y must be given, not inferred.

    Args:
        presmooth (default "none"): "none", "loglinear", "rasch", "2pl", "3pl", "gpcm" or
            "grm"; or, to set their options, a `LogLinear` or an `Irt`.
        link (default None): With an anchor, "chained" (as if left out) or "poststratified".
        weight (default 0.5): The share of P, or in a counterbalanced design of first-taken data.

    Example:
        >>> x, y = ss.from_counts([2, 5, 3], (0, 2)), ss.from_counts([1, 4, 5], (0, 2))
        >>> ss.equate(ss.EquivalentGroups(x, y), ss.CircleArc()).equated.round(2)
        array([0. , 1.3, 2. ])
    """

    method: Literal["circle-arc"] = "circle-arc"

    def problems(self, data: Design) -> Iterator[str]:
        yield from super().problems(data)
        forms = [form for form in ("x", "y") if form in data.inferred_ranges]
        if forms:
            inferred = " and ".join(f"{form} {data.scales[form]}" for form in forms)
            options = " and ".join(f"--range-{form} LO:HI" for form in forms)
            keywords = " and ".join(f"range_{form}" for form in forms)
            yield (
                "circle-arc passes through the lowest and highest possible scores, but these were "
                f"only inferred from the data ({inferred}); give {options} (in Python, {keywords} "
                "to read, or ranges to from_counts)"
            )

    def estimate(self, data: Design, scores: Floats) -> MethodResult:
        source = data.source_scale
        target = data.target_scale
        slope = (target.high - target.low) / (source.high - source.low)

        # Mean equating adds the same to every score, and so takes 0 to that shift.
        by_means = Mean(presmooth=self.presmoother, link=self.link, weight=self.weight)
        shifted = by_means.estimate(data, np.zeros(1))
        source_margin, _ = self.legs(data)[0]
        middle = self._mean(source_margin)
        height = middle + shifted.equated - target.low - slope * (middle - source.low)

        # The circle through (low, 0) and (high, 0) with its centre at the height -1 / bend has
        # y^2 + 2 y / bend = (x - low) (high - x). The middle point gives the bend, and the root
        # for y is written so that it stays exact as the bend goes to 0 and the arc to a line.
        divisor = (middle - source.low) * (source.high - middle) - height * height
        is_over_a_semicircle = divisor.value[:, 0] <= 0
        bend = 2 * height / divisor.flagged(is_over_a_semicircle, Status.UNDEFINED)
        from_ends = np.maximum((scores - source.low) * (source.high - scores), 0)
        arc = bend * from_ends / (1 + (1 + bend * bend * from_ends) ** 0.5)
        line = target.low + slope * (scores - source.low)
        return replace(shifted, equated=line + arc)
