"""Bandwidth rules. Each gives an estimate, in steps, whose error is the bandwidth's ASE."""

from collections.abc import Callable

import numpy as np

from simstudy.common.status import Status
from simstudy.equating.continuize.smoother import Smoother
from simstudy.numerics.arrays import Bools, Floats, Ints
from simstudy.numerics.estimate import Estimate, propagate
from simstudy.numerics.least_squares import global_minimum, linearised
from simstudy.numerics.quadrature import softmax

type Residuals = Callable[[Smoother, Floats], Estimate]
"""The residuals, at an (R, 1) bandwidth, whose sum of squares a rule minimises."""

# The grid from which a search starts: logs of the kernel's SD, in steps
_SEARCH = np.log([0.1, 0.2, 0.3, 0.42, 0.58, 0.8, 1.2, 2, 4, 10])
_PILOT = 4.0  # double smoothing's first bandwidth, as in kequate
_DIP_REACH = 0.25  # how far either side of a score PEN2 looks
_DIP_STRIDE = 0.005  # of PEN2's search, in log h
_DIP_BISECTIONS = 24


def pen1(smoother: Smoother, h: Floats) -> Estimate:
    """Each probability less the density at its score (Marcq 2020, eq. 10)."""
    r = smoother.probabilities
    return r - smoother.density(r, smoother.steps, h)


def double_smoothing(smoother: Smoother, h: Floats) -> Estimate:
    """A pilot density, smoothed again, less its target (Häggström & Wiberg 2014).

    The 2 J - 1 residuals are at whole steps, where the target is r, and at half steps, where it is
    the pilot itself.
    """
    r = smoother.probabilities
    halves = np.arange(2 * len(smoother.steps) - 1)
    pilot = smoother.density(r, halves / 2, np.full_like(h, _PILOT))
    pilot_weight: Floats = (halves % 2).astype(float)
    target = pilot * pilot_weight + r[halves // 2] * (1 - pilot_weight)
    return smoother.density(pilot[::2], halves / 2, h) - target


def leave_one_out(smoother: Smoother, h: Floats) -> Estimate:
    """Each probability less the kernel-weighted mean of the others.

    This is kequate's rule; see Wallin, Häggström & Wiberg (2021).
    """
    r = smoother.probabilities
    ones = Estimate.exact(np.ones_like(r.value))
    weighted_sum = smoother.density(r, smoother.steps, h, leave_out=True)
    total_weight = smoother.density(ones, smoother.steps, h, leave_out=True)
    return r - weighted_sum / total_weight


def minimising(criterion: Residuals, smoother: Smoother) -> Estimate:
    """The bandwidth with the least sum of squares, and its error (Marcq 2020, eqs. 24-26)."""
    log_h = global_minimum(
        lambda t, rows: criterion(smoother.values(rows), np.exp(t)).value,
        len(smoother.mean.value),
        _search_grid(smoother),
    )
    estimate, smooth = linearised(lambda t: criterion(smoother, np.exp(t)), log_h)
    h = np.exp(log_h)
    return _not_smooth(propagate(h, (h, estimate)), ~smooth)


def uniform_pen1(smoother: Smoother) -> Estimate:
    """With the uniform kernel, PEN1 vanishes where a h = 1 and each window holds its own score."""
    return (1 - smoother.shape.variance / smoother.variance) ** -0.5


def silverman(smoother: Smoother, examinees: int) -> Estimate:
    """The h at which each kernel has the standard deviation 0.9 sigma n^(-1/5) (Silverman 1986).

    That is h = 9 sigma / sqrt(kappa (100 n^0.4 - 81)), with n the `examinees` and kappa the shape's
    variance. Andersson & von Davier (2014) give it for the Gaussian kernel, where kappa is 1.
    """
    divisor = smoother.shape.variance * (100 * examinees**0.4 - 81)
    return (smoother.variance * (81 / float(divisor))) ** 0.5


def pen1_and_pen2(smoother: Smoother, weight: float) -> Estimate:
    """The minimum of PEN1 + weight * (the number of scores at which the density dips).

    The criterion is that of von Davier, Holland & Thayer (2004). The search walks outward from
    PEN1's optimum until PEN1 alone exceeds the best total. A minimum elsewhere lies on a jump of
    the count, so it has no derivative.
    """
    pen1_optimum = minimising(pen1, smoother)
    origin = np.log(pen1_optimum.value[:, 0])
    grid = _search_grid(smoother)

    def penalties(log_h: Floats, rows: Ints) -> tuple[Floats, Floats]:
        """PEN1 alone, and the total."""
        in_rows = smoother.values(rows)
        h = np.exp(log_h)[:, None]
        squares = np.sum(pen1(in_rows, h).value ** 2, axis=1)
        return squares, squares + weight * _dips(in_rows, h)

    # Each row with a dip is listed twice, to walk in both directions.
    squares, lowest = penalties(origin, np.arange(len(origin)))
    best = origin.copy()
    rows = np.repeat(np.flatnonzero(lowest > squares), 2)
    stride = np.resize([-_DIP_STRIDE, _DIP_STRIDE], len(rows))
    trial = origin[rows] + stride
    while rows.size:
        squares, total = penalties(trial, rows)
        for side in (stride < 0, stride > 0):
            better = side & (total < lowest[rows])
            best[rows[better]] = trial[better]
            lowest[rows[better]] = total[better]
        going = (squares < lowest[rows]) & (grid[0] < trial) & (trial < grid[-1])
        rows = rows[going]
        stride = stride[going]
        trial = trial[going] + stride

    moved = np.abs(best - origin) > 0
    if moved.any():  # close in on the jump, which is within one stride towards the origin
        rows = np.flatnonzero(moved)
        gap = np.sign(origin - best)[rows] * _DIP_STRIDE
        for _ in range(_DIP_BISECTIONS):
            gap /= 2
            _, total = penalties(best[rows] + gap, rows)
            better = total < lowest[rows]
            best[rows[better]] += gap[better]
            lowest[rows] = np.minimum(total, lowest[rows])
    h = np.where(moved[:, None], np.exp(best)[:, None], pen1_optimum.value)
    return _not_smooth(propagate(h, (1.0, pen1_optimum)), moved)


def _dips(smoother: Smoother, h: Floats) -> Ints:
    """The number of scores just below which the density falls and just above which it rises."""

    def trend(at: Floats) -> Floats:
        """A positive multiple of the slope of the log density."""
        z = smoother.standardised(at, h)
        log_r = np.log(smoother.probabilities.value)
        _, shares = softmax(smoother.shape.log_pdf(z) + log_r[:, None])
        slope: Floats = np.vecdot(shares, smoother.shape.log_slope(z))
        return slope

    dipping = (trend(smoother.steps - _DIP_REACH) < 0) & (trend(smoother.steps + _DIP_REACH) > 0)
    count: Ints = dipping.sum(axis=1)
    return count


def _search_grid(smoother: Smoother) -> Floats:
    """The logs of the bandwidths that give this kernel the SDs in `_SEARCH`."""
    grid: Floats = _SEARCH - np.log(smoother.shape.variance) / 2
    return grid


def _not_smooth(h: Estimate, rows: Bools) -> Estimate:
    return h.without_error(rows[:, None]).flagged(rows, Status.BANDWIDTH_NOT_SMOOTH)
