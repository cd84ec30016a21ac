"""Kernel equating."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from simstudy.common.options import Positive, Real
from simstudy.equating.continuize import bandwidths
from simstudy.equating.continuize.kernel_distribution import KernelDistribution
from simstudy.equating.continuize.kernel_shapes import KERNELS
from simstudy.equating.continuize.smoother import Smoother
from simstudy.equating.designs import Design
from simstudy.equating.margins import Margin
from simstudy.equating.methods.recipe import Continuized, Recipe
from simstudy.equating.presmooth import LogLinear, Presmoothing
from simstudy.equating.words import Clauses, series
from simstudy.numerics.arrays import Floats
from simstudy.numerics.estimate import Estimate

BandwidthRule = Literal[
    "pen1", "pen1+pen2", "silverman", "double-smoothing", "leave-one-out", "linear"
]
Bandwidth = Annotated[Real, Field(ge=1e-6, le=1e9)]

if TYPE_CHECKING:  # what may be given, and then what it becomes
    Bandwidths = Sequence[float] | Floats
else:
    Bandwidths = tuple[Bandwidth, ...]

_MARGINS = ("x", "y", "anchor_p", "anchor_q")  # the order of fixed bandwidths
_RESIDUALS = {
    "pen1": bandwidths.pen1,
    "double-smoothing": bandwidths.double_smoothing,
    "leave-one-out": bandwidths.leave_one_out,
}
_NEED_A_SMOOTH_KERNEL = ("pen1+pen2", "double-smoothing", "leave-one-out")
_LINEAR_BANDWIDTH = 1000  # standard deviations
_IN_PRINT = {
    "gaussian": "Gaussian",
    "pen1": "PEN1",
    "pen1+pen2": "PEN1+PEN2",
    "silverman": "Silverman",
}


class Kernel(Recipe):
    """Kernel equating (von Davier, Holland & Thayer 2004; Marcq 2020, eqs. 7-12).

    Each score distribution is made continuous by a kernel that keeps its mean and variance. The
    result has the bandwidths, and beside the ASEE a modified one that allows for choosing them.

    Args:
        presmooth (default "loglinear"): "none", "loglinear", "rasch", "2pl", "3pl", "gpcm" or
            "grm"; or, to set their options, a `LogLinear` or an `Irt`.
        link (default None): With an anchor, "chained" (as if left out) or "poststratified".
        weight (default 0.5): The share of P, or in a counterbalanced design of first-taken data.
        kernel (default "gaussian"): The kernel's shape: "gaussian", "logistic" or "uniform".
        bandwidth (default "pen1"): The rule "pen1", "pen1+pen2", "silverman", "double-smoothing",
            "leave-one-out" or "linear"; or, in score units, one number or one each for X, Y, and
            the anchor in P and in Q.
        pen2_weight (default 1.0): What each dip of the density costs under "pen1+pen2".

    Example:
        >>> data = ss.read("neat", "docs/data/new-form.csv", "docs/data/old-form.csv")
        >>> method = ss.Kernel(presmooth=ss.LogLinear(degree=3), bandwidth="silverman")
        >>> ss.equate(data, method, scores=[10, 20]).equated.round(1)
        array([ 9.7, 20.4])
    """

    needs_steps: ClassVar[bool] = True

    method: Literal["kernel"] = "kernel"
    presmooth: Presmoothing = LogLinear()
    kernel: Literal["gaussian", "logistic", "uniform"] = "gaussian"
    bandwidth: BandwidthRule | Bandwidth | Bandwidths = "pen1"
    pen2_weight: Positive = 1.0

    @model_validator(mode="after")
    def _rule_suits_kernel(self) -> Self:
        if self.bandwidth in _NEED_A_SMOOTH_KERNEL and self.kernel == "uniform":
            raise ValueError(
                f'"{self.bandwidth}" needs a smooth kernel; use the gaussian or logistic kernel, '
                'or "pen1", "silverman", "linear" or a number'
            )
        return self

    def problems(self, data: Design) -> Iterator[str]:
        yield from super().problems(data)
        margins = _MARGINS[: 2 * len(self.legs(data))]
        if isinstance(self.bandwidth, tuple) and len(self.bandwidth) != len(margins):
            yield f"give one bandwidth, or one each for {', '.join(margins)}"
        if self.bandwidth == "silverman" and not data.has_examinees:
            yield 'item parameters have no sample size for "silverman"; use "pen1" or a number'

    def continuize(self, margin: Margin) -> Continuized:
        smoother = Smoother.of(KERNELS[self.kernel], margin.probabilities(self.presmoother))
        h = self._bandwidth(smoother, margin)
        distribution = KernelDistribution(margin.scale, smoother, h.as_tuning())
        return Continuized(distribution, {f"h_{margin.name}": h * margin.scale.step})

    def _bandwidth(self, smoother: Smoother, margin: Margin) -> Estimate:
        """In steps."""
        match self.bandwidth:
            case "pen1" if self.kernel == "uniform":
                return bandwidths.uniform_pen1(smoother)
            case "pen1+pen2":
                return bandwidths.pen1_and_pen2(smoother, self.pen2_weight)
            case "silverman":
                examinees = sum(group.sample.size for group in margin.groups)
                return bandwidths.silverman(smoother, examinees)
            case "linear":
                return _LINEAR_BANDWIDTH * smoother.variance**0.5
            case str(rule):
                return bandwidths.minimising(_RESIDUALS[rule], smoother)
            case [*each]:
                h = each[_MARGINS.index(margin.name)]
            case _:
                h = float(self.bandwidth)
        return Estimate.exact(np.full_like(smoother.mean.value, h / margin.scale.step))

    def _procedures(self) -> list[str]:
        sentences = super()._procedures()
        if isinstance(self.bandwidth, str):
            sentences.append(
                "The ASEE treated bandwidths as known, and the modified ASEE allowed for their "
                "estimation"
            )
        return sentences

    def _details(self, design: type[Design], internal: bool) -> Clauses:
        match self.bandwidth:
            case "linear":
                bandwidth = f"bandwidths of {_LINEAR_BANDWIDTH} standard deviations"
            case str(rule):
                bandwidth = f"the {_IN_PRINT.get(rule, rule)} bandwidth rule"
            case [*each]:
                margins = ["X", "Y", "the anchor in P", "the anchor in Q"]
                fixed = [f"{h:.10g} for {name}" for h, name in zip(each, margins, strict=False)]
                bandwidth = f"fixed bandwidths ({series(fixed)})"
            case h:
                bandwidth = f"a fixed bandwidth of {h:.10g}"
        kernel = _IN_PRINT.get(self.kernel, self.kernel)
        clauses = {"kernel": f"the {kernel} kernel", "bandwidth": bandwidth}
        if self.bandwidth == "pen1+pen2":
            clauses["pen2_weight"] = f"a weight of {self.pen2_weight:.10g} on PEN2"
        return clauses
