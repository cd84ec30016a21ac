"""Kernel densities of a discrete distribution at any bandwidth, for bandwidth rules to judge."""

from dataclasses import dataclass

import numpy as np

from simstudy.equating.continuize.kernels import KernelShape
from simstudy.numerics.arrays import Floats, Ints
from simstudy.numerics.estimate import Estimate, propagate


@dataclass(frozen=True, eq=False)
class Smoother:
    """A distribution on the steps 0, 1, ..., J - 1, and the kernel that is to smooth it."""

    shape: KernelShape
    probabilities: Estimate
    mean: Estimate
    variance: Estimate

    @classmethod
    def of(cls, shape: KernelShape, probabilities: Estimate) -> "Smoother":
        steps = np.arange(probabilities.value.shape[1], dtype=float)
        mean = probabilities.transformed(steps[None])
        variance = probabilities.transformed((steps - mean.value)[:, None] ** 2)
        return cls(shape, probabilities, mean, variance)

    @property
    def steps(self) -> Floats:
        return np.arange(self.probabilities.value.shape[1], dtype=float)

    def values(self, rows: Ints) -> "Smoother":
        """Some replications without their errors, which is all that a search needs."""
        parts = self.probabilities, self.mean, self.variance
        return Smoother(self.shape, *(Estimate.exact(part.value[rows]) for part in parts))

    def precision(self, h: Floats) -> Floats:
        """1 / (a h), where the shrinkage a keeps the variance (Marcq 2020, eq. 9)."""
        return np.sqrt(1 / h**2 + self.shape.variance / self.variance.value)

    def standardised(self, at: Floats, h: Floats) -> Floats:
        """R_j(t) = (t - a j - (1 - a) mean) / (a h) (eq. 8), as (R, m, J)."""
        rows, columns = (
            self.precision(h) * (at - self.mean.value),
            (self.mean.value - self.steps) / h,
        )
        # An outer sum; as a matrix product it is faster than broadcasting over short rows.
        left, right = np.ones((*rows.shape, 2)), np.ones((len(rows), 2, columns.shape[1]))
        left[:, :, 0], right[:, 1] = rows, columns
        return left @ right

    def density(
        self, weights: Estimate, at: Floats, h: Floats, leave_out: bool = False
    ) -> Estimate:
        """The sum over j of weights_j k(R_j(t)) / (a h) (eq. 11), for a constant (R, 1) bandwidth.

        With `leave_out`, `at` is the steps themselves and the term j = t is omitted.
        """
        precision, z = self.precision(h), self.standardised(at, h)
        kernel = self.shape.pdf(z)
        if leave_out:
            kernel *= 1 - np.eye(len(self.steps))
        total = np.matvec(kernel, weights.value)
        if not self.probabilities.loadings:
            return Estimate(precision * total, {}, weights.status)
        tilt = precision * np.matvec(kernel * self.shape.log_slope(z), weights.value)
        by_precision = total + tilt * (at - self.mean.value)
        by_variance = -by_precision * self.shape.variance / (2 * precision * self.variance.value**2)
        return propagate(
            precision * total,
            (kernel * precision[..., None], weights),
            (tilt * (1 / h - precision), self.mean),
            (by_variance, self.variance),
        )
