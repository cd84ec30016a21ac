"""Exact quantiles at each score, of more replications than memory need hold."""

from collections.abc import Callable, Iterable

import numpy as np

from simstudy.numerics.arrays import Floats, Ints

_BINS = 256  # into which one pass divides the range that holds an order statistic

type Batches = Callable[[], Iterable[Floats]]
"""Each call gives the same (m, r) arrays of m scores by r replications, with NaN for none."""


def quantiles(batches: Batches, counts: Ints, levels: Floats, is_one_batch: bool) -> Floats:
    """(m, k) quantiles at (m, k) levels, where the scores have `counts` values; NaN if none.

    The level p is at the rank p (R - 1), counting from 0, with linear interpolation. That is
    the default of numpy, pandas and R.
    """
    position = levels * np.maximum(counts - 1, 0)[:, None]
    ranks = np.hstack([np.floor(position), np.ceil(position)]).astype(int)
    if is_one_batch:
        (values,) = batches()
        ranked = np.take_along_axis(np.sort(values), ranks, axis=1)  # NaN sorts last
    else:
        ranked = _by_narrowing(batches, ranks)
    lower, upper = np.hsplit(ranked, 2)
    interpolated: Floats = lower + (position - np.floor(position)) * (upper - lower)
    return interpolated


def _by_narrowing(batches: Batches, ranks: Ints) -> Floats:
    """The values at (m, k) ranks. Each is kept between two values, until those are the same."""
    low = np.full(ranks.shape, np.nan)
    high = np.full(ranks.shape, np.nan)
    for batch in batches():
        low = np.fmin(low, np.fmin.reduce(batch, axis=1, keepdims=True))
        high = np.fmax(high, np.fmax.reduce(batch, axis=1, keepdims=True))
    while (low < high).any():
        _narrow(batches, ranks, low, high)
    return low


def _narrow(batches: Batches, ranks: Ints, low: Floats, high: Floats) -> None:
    """In one pass, move `low` and `high` to the least and greatest value in each rank's bin."""
    is_open = low < high
    # A bin ends at its edge. The first edge is `low` and only the last is `high`, so those two
    # fall in different bins, and every pass gains.
    share = np.linspace(0, 1, _BINS + 1)
    edges = low[..., None] * (1 - share) + high[..., None] * share
    edges = np.clip(edges, low[..., None], np.nextafter(high, low)[..., None])
    edges[..., -1] = high
    edges.sort()  # in case of rounding

    up_to_edge = np.zeros(edges.shape, dtype=int)
    last_before = np.full(edges.shape, -np.inf)
    first_after = np.full(edges.shape, np.inf)
    for batch in batches():
        for score in np.flatnonzero(is_open.any(axis=1)):
            ordered = np.sort(batch[score])
            count = np.searchsorted(ordered, edges[score], side="right")
            padded = np.concatenate([[np.nan], ordered, [np.nan]])
            up_to_edge[score] += count
            last_before[score] = np.fmax(last_before[score], padded[count])
            first_after[score] = np.fmin(first_after[score], padded[count + 1])

    for score, column in np.argwhere(is_open):
        edge = np.argmax(up_to_edge[score, column] > ranks[score, column])
        high[score, column] = last_before[score, column, edge]
        if edge > 0:
            low[score, column] = first_after[score, column, edge - 1]
