"""Kernel densities of a discrete distribution at any bandwidth, for bandwidth rules to judge."""

from dataclasses import dataclass

import numpy as np

from simstudy.equating.continuize.kernel_shapes import KernelShape
from simstudy.numerics.arrays import Floats, Ints
from simstudy.numerics.estimate import Estimate, propagate

_LEAVE_OUT_REACH = 2  # further steps: without the peak's own term, its neighbours are the largest


@dataclass(frozen=True, eq=False)
class Smoother:
    """A distribution on the steps 0, 1, ..., J - 1, and the kernel that is to smooth it.

    Equation numbers are those of Marcq (2020). Bandwidths h are (R, 1), and points t are given as
    `at`, of shape (m,) or (R, m); both are in steps.
    """

    shape: KernelShape
    probabilities: Estimate  # (R, J)
    mean: Estimate  # (R, 1)
    variance: Estimate  # (R, 1)

    @classmethod
    def of(cls, shape: KernelShape, probabilities: Estimate) -> Smoother:
        steps = np.arange(probabilities.value.shape[1], dtype=float)
        mean = probabilities.transformed(steps[None])
        variance = probabilities.transformed((steps - mean.value)[:, None] ** 2)
        return cls(shape, probabilities, mean, variance)

    @property
    def steps(self) -> Floats:
        return np.arange(self.probabilities.value.shape[1], dtype=float)

    def values(self, rows: Ints) -> Smoother:
        """Some replications without their errors, which is all that a search needs."""
        return Smoother(
            self.shape,
            Estimate.exact(self.probabilities.value[rows]),
            Estimate.exact(self.mean.value[rows]),
            Estimate.exact(self.variance.value[rows]),
        )

    def precision(self, h: Floats) -> Floats:
        """1 / (a h), where a^2 = variance / (variance + kappa h^2) keeps the variance (eq. 9).

        kappa is the shape's variance, which is 1 for the thesis's Gaussian kernel.
        """
        return np.sqrt(1 / h**2 + self.shape.variance / self.variance.value)

    def centres(self, at: Floats, h: Floats) -> Floats:
        """The c for which R_j(t) = (t - a j - (1 - a) mean) / (a h) is (c - j) / h (eq. 8)."""
        return self.mean.value + (at - self.mean.value) * (self.precision(h) * h)

    def standardised(self, at: Floats, h: Floats) -> Floats:
        """R_j(t), as (R, m, J)."""
        return (self.centres(at, h) / h)[..., None] - (self.steps / h)[:, None]

    def density(
        self, weights: Estimate, at: Floats, h: Floats, leave_out: bool = False
    ) -> Estimate:
        """The sum over j of weights_j k(R_j(t)) / (a h) (eq. 11), for a constant (R, 1) bandwidth.

        With `leave_out`, `at` is the steps themselves and the term j = t is omitted.
        """
        precision = self.precision(h)
        size = len(self.steps)
        reach = self.shape.reach * h
        if leave_out:
            reach += _LEAVE_OUT_REACH
        j, z, kernel = self._band(at, h, reach)
        if leave_out:
            kernel *= j != at
        row_starts = size * np.arange(len(h))[:, None]
        terms = weights.value.take(_offsets(j, row_starts))
        terms *= kernel
        total = terms.sum(axis=0)
        if not self.probabilities.loadings:
            return Estimate(precision * total, {}, weights.status)

        by_weights = np.zeros((*total.shape, size))
        point_starts = size * np.arange(total.size).reshape(total.shape)
        by_weights.put(_offsets(j, point_starts), kernel * precision)
        # The density's derivative if every R_j moves alike
        tilt = precision * np.sum(terms * self.shape.log_slope(z), axis=0)
        by_mean = tilt * (1 / h - precision)
        by_precision = total + tilt * (at - self.mean.value)
        by_variance = -by_precision * self.shape.variance / (2 * precision * self.variance.value**2)
        return propagate(
            precision * total,
            (by_weights, weights),
            (by_mean, self.mean),
            (by_variance, self.variance),
        )

    def _band(self, at: Floats, h: Floats, reach: Floats) -> tuple[Floats, Floats, Floats]:
        """The steps j near each point, R_j and the kernel there, as (width, R, m).

        The band is as wide as the batch needs. Beyond a row's own reach the kernel is exactly 0,
        and sums run over the first axis in order, so the width changes no bit.
        """
        centres = self.centres(at, h)
        size = len(self.steps)
        longest_reach = np.fmax.reduce(reach, axis=None, initial=0)  # ignoring NaN
        width = min(size, int(2 * longest_reach) + 2)
        first = np.fmin(np.fmax(np.ceil(centres - reach), 0), size - width)
        j = first + self.steps[:width, None, None]
        z = centres - j
        within = np.abs(z) <= reach
        z *= 1 / h
        kernel = self.shape.pdf(z)
        kernel *= within
        return j, z, kernel


def _offsets(j: Floats, starts: Ints) -> Ints:
    """The places of the steps j in a flattened array whose rows begin at `starts`."""
    places: Ints = (j[0].astype(np.intp) + starts) + np.arange(len(j))[:, None, None]
    return places
