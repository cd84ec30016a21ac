"""Measures from the quartiles of the equated scores e, which a few wild estimates do not move.

    median_bias = median(e) - t
    robust_sd   = (upper quartile - lower quartile) / 1.349, which is sd(e) if e is normal

Their simulation errors assume no distribution. To first order, the error of the quantile Q(p) is
that of the share of replications above it, times the slope of Q. The share has the
standard error sqrt(p (1 - p) / R), and the slope is taken across 1.96 of those either side of p,
which is the quantile's 95% interval.
"""

from typing import NamedTuple

import numpy as np

from simstudy.analysis.order_statistics import Batches, quantiles
from simstudy.analysis.sums import BLOCK
from simstudy.numerics import statuses
from simstudy.numerics.arrays import Bools, Floats, Ints
from simstudy.numerics.estimate import Z_95, Estimate, Source

ROBUST_MEASURES = ("median_bias", "robust_sd")

_NORMAL_IQR = 1.349
_LEVELS = np.array([0.25, 0.5, 0.75])

# The shares above the quantiles at p <= q have the correlation sqrt(p (1 - q) / (q (1 - p))).
_ODDS = _LEVELS / (1 - _LEVELS)
_CORRELATIONS = np.sqrt(np.minimum.outer(_ODDS, _ODDS) / np.maximum.outer(_ODDS, _ODDS))
_ROOT_OF_CORRELATIONS = np.linalg.cholesky(_CORRELATIONS)


class Quartiles(NamedTuple):
    """The lower quartile, the median and the upper quartile at each of m scores."""

    values: Floats  # (m, 3)
    errors: Floats  # (m, 3)
    directions: Floats  # (m, 3, groups) unit vectors, whose products are the errors' correlations
    counts: Ints  # (m,)

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, batches: Batches, counts: Ints, is_one_batch: bool) -> Quartiles:
        """Each batch but the last has a whole number of blocks of replications."""
        share_error = np.sqrt(_LEVELS * (1 - _LEVELS) / np.maximum(counts, 1)[:, None])
        below = np.maximum(_LEVELS - Z_95 * share_error, 0)
        above = np.minimum(_LEVELS + Z_95 * share_error, 1)
        levels = np.hstack([below, np.broadcast_to(_LEVELS, below.shape), above])
        low, values, high = np.hsplit(quantiles(batches, counts, levels, is_one_batch), 3)
        errors = share_error * (high - low) / (above - below)
        errors[counts < 2] = np.nan
        # Unlike the quartile, its interval's middle has values on both sides even if many are tied.
        return cls(values, errors, _directions(batches, (low + high) / 2), counts)

    def measures(self, truth: Floats, jointly: bool) -> dict[str, Estimate]:
        """`jointly`, the errors also have the correlations between scores."""
        directions = self.directions if jointly else _ROOT_OF_CORRELATIONS
        lower, median, upper = self.values.T
        loadings = self.errors[..., None] * directions
        spread = np.where(self.counts > 1, upper - lower, np.nan)
        spread_loadings = loadings[:, 2] - loadings[:, 0]
        return {
            "median_bias": _estimate(median - truth, loadings[:, 1]),
            "robust_sd": _estimate(spread / _NORMAL_IQR, spread_loadings / _NORMAL_IQR),
        }


def _estimate(value: Floats, loadings: Floats) -> Estimate:
    source = Source("simulation", "quartiles")
    return Estimate(value[None], {source: loadings[None]}, statuses.all_ok(1))


def _directions(batches: Batches, cuts: Floats) -> Floats:
    """How each group's count above each of the (m, 3) cuts departs from its due, at length 1."""
    present = np.zeros((len(cuts), 1, BLOCK))
    above = np.zeros((*cuts.shape, BLOCK))
    groups = 0
    for batch in batches():
        _count_by_group(~np.isnan(batch[:, None]), present)
        _count_by_group(batch[:, None] > cuts[..., None], above)
        groups = max(groups, batch.shape[1])
    present = present[..., :groups]
    above = above[..., :groups]
    share = above.sum(axis=2, keepdims=True) / present.sum(axis=2, keepdims=True)
    excess = above - share * present
    length = np.sqrt(np.vecdot(excess, excess))[..., None]
    directions: Floats = excess * np.where(length > 0, 1 / length, 0)
    return directions


def _count_by_group(flags: Bools, counts: Floats) -> None:
    """Add to `counts`, whose last axis is the groups. Replication i is in group i % BLOCK."""
    blocks, rest = divmod(flags.shape[2], BLOCK)
    if blocks:
        whole = flags[..., : blocks * BLOCK].reshape(*flags.shape[:2], blocks, BLOCK)
        counts += whole.sum(axis=2, dtype=np.uint16)  # a batch has fewer blocks than overflow it
    counts[..., :rest] += flags[..., blocks * BLOCK :]
