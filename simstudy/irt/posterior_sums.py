"""Sums over examinees of 2PL posterior moments, without an examinee-by-node matrix.

Under the 2PL the posterior of ability t is proportional to b(t) exp(s t), where b is the same for
everyone and s is the sum of the slopes of the items answered correctly. It is smooth in s, so it is
computed on a grid of s values, and each examinee is spread over six neighbouring grid points with
the weights of quintic interpolation. Sums over items go a byte at a time. This scheme is simstudy's
own. There are J items with the responses x, Q nodes t, and G grid points in s.
"""

from typing import NamedTuple

import numpy as np

from simstudy.numerics.arrays import Floats, Ints
from simstudy.numerics.compiled import compiled

_SPACING = 0.25  # of the grid in s
_RESTART = 64  # grid points between fresh exponentials, so that no node is lost to underflow
_LOG_FLOOR = -300.0  # of a node's posterior beside the largest, at a restart
_POINTS_AT_ONCE = 4096  # of the grid, which is long if there are many steep items
_SUMS_AT_ONCE = 2**22
_ONE, _TWO, _THREE, _FOUR, _FIVE = np.arange(1, 6, dtype=np.uint64)  # unsigned indices are faster

type _SixWeights = tuple[float, float, float, float, float, float]


class PosteriorSums(NamedTuple):
    """Means over examinees, with p an examinee's posterior on the nodes."""

    log_marginal: Floats  # (R,): of log sum_t b(t) exp(s t)
    mass: Floats  # (R, Q): of p
    ability: Floats  # (R, J): of x E[t]
    overlap: Floats  # (R, Q, Q): of p p'
    drift: Floats  # (R, J, Q): of x (p (t - E[t]))'
    spread: Floats  # (R, J, J): of x x' Var[t]


@compiled
def classical_sums(
    responses: Ints, examinees: Ints, shares: Floats, distinct: Ints, items: int
) -> Floats:
    """(R, 2, J): the means of x_j and of x_j times the number correct."""
    replications, width, _ = responses.shape
    sums = np.empty((replications, 2, items))
    number_correct = _byte_sums(np.ones(items), width)
    for r in range(replications):
        by_byte = np.zeros((2, width, 256))
        for i in range(distinct[r]):
            examinee = examinees[r, i]
            total = 0.0
            for k in range(width):
                total += number_correct[k, responses[r, k, examinee]]
            for k in range(width):
                by_byte[0, k, responses[r, k, examinee]] += shares[r, i]
                by_byte[1, k, responses[r, k, examinee]] += shares[r, i] * total
        _item_sums(by_byte[0], sums[r, 0])
        _item_sums(by_byte[1], sums[r, 1])
    return sums


@compiled
def posterior_sums(
    packed: Ints,
    shares: Floats,
    distinct: Ints,
    rows: Ints,
    slopes: Floats,
    log_base: Floats,
    nodes: Floats,
    second_order: bool,
) -> PosteriorSums:
    """The sums for the data sets `rows`. The last three are empty unless `second_order`.

    The first three arguments are those of `Patterns`. `slopes` (R, J) and `log_base`, which is
    log b (R, Q), have a row for each of `rows`.
    """
    count, items = slopes.shape
    q = len(nodes)
    width = packed.shape[2]
    log_marginal = np.zeros(count)
    mass = np.zeros((count, q))
    ability = np.empty((count, items))
    second_order_count = count if second_order else 0
    overlap = np.zeros((second_order_count, q, q))
    drift = np.empty((second_order_count, items, q))
    spread = np.empty((second_order_count, items, items))
    for r in range(count):
        patterns = packed[rows[r], : distinct[rows[r]]]
        share = shares[rows[r]]
        positions, first_s, size = _lay_grid(slopes[r], width)
        posterior, log_total, mean = _posteriors(log_base[r], nodes, first_s, size)
        weight = _spread_examinees(patterns, share, positions, mean, ability[r])
        for g in range(len(weight)):
            log_marginal[r] += weight[g] * log_total[g]
        np.dot(weight, posterior, mass[r])
        if second_order:
            variance = np.empty((1, len(weight)))
            for first in range(0, len(weight), _POINTS_AT_ONCE):
                some = slice(first, first + _POINTS_AT_ONCE)
                variance[0, some] = _centre(
                    posterior[some], nodes, weight[some], mean[some], overlap[r]
                )
            _spread_responses(
                patterns, share, positions, variance, posterior, drift[r], spread[r : r + 1]
            )
    return PosteriorSums(log_marginal, mass, ability, overlap, drift, spread)


@compiled
def score_sums(
    patterns: Ints, shares: Floats, slopes: Floats, log_base: Floats, nodes: Floats
) -> tuple[Floats, Floats, Floats]:
    """One data set's means of p p' (Q, Q), x (E[t] p, p)' (J, 2 Q) and x x' E[t]^k (3, J, J).

    The power k runs from 0 to 2, and p is an examinee's posterior on the nodes.
    """
    items = len(slopes)
    q = len(nodes)
    positions, first_s, size = _lay_grid(slopes, patterns.shape[1])
    posterior, _, mean = _posteriors(log_base, nodes, first_s, size)
    weight = _spread_examinees(patterns, shares, positions, mean, np.empty(items))
    powers = np.empty((3, len(mean)))
    weighted = np.empty_like(posterior)
    both = np.empty((len(mean), 2 * q))
    for g in range(len(mean)):
        for k in range(3):
            powers[k, g] = mean[g] ** k
        for t in range(q):
            weighted[g, t] = posterior[g, t] * weight[g]
            both[g, t] = posterior[g, t] * mean[g]
            both[g, q + t] = posterior[g, t]
    with_posterior = np.empty((items, 2 * q))
    pairs = np.empty((3, items, items))
    _spread_responses(patterns, shares, positions, powers, both, with_posterior, pairs)
    return np.dot(weighted.T, posterior), with_posterior, pairs


@compiled
def _lay_grid(slopes: Floats, width: int) -> tuple[Floats, float, int]:
    """What each byte of a pattern adds to its place on the grid of s; the first s; and G.

    The grid has room for two neighbours below the lowest possible s, and three above the highest.
    """
    lowest = 0.0
    span = 0.0
    for slope in slopes:
        lowest += min(slope, 0.0)
        span += abs(slope)
    positions = _byte_sums(slopes / _SPACING, width)
    positions[0] -= lowest / _SPACING
    return positions, lowest - 2 * _SPACING, int(span / _SPACING) + 7


@compiled
def _posteriors(
    log_base: Floats, nodes: Floats, first_s: float, size: int
) -> tuple[Floats, Floats, Floats]:
    """The posterior (G, Q), the log of its normalising sum and its mean, on the grid of s."""
    posterior = np.empty((size, len(nodes)))
    log_total = np.empty(size)
    mean = np.empty(size)
    growth = np.exp(_SPACING * nodes)
    work = np.empty(len(nodes))  # b(t) exp(s t - shift)
    shift = 0.0
    for g in range(size):
        if g % _RESTART == 0:
            shift = -np.inf
            for t in range(len(nodes)):
                work[t] = log_base[t] + (first_s + g * _SPACING) * nodes[t]
                shift = max(shift, work[t])
            for t in range(len(nodes)):
                work[t] = np.exp(max(work[t] - shift, _LOG_FLOOR))
        total = 0.0
        moment = 0.0
        for t in range(len(nodes)):
            total += work[t]
            moment += work[t] * nodes[t]
        log_total[g] = shift + np.log(total)
        mean[g] = moment / total
        scale = 1 / total
        for t in range(len(nodes)):
            posterior[g, t] = work[t] * scale
            work[t] *= growth[t]
    return posterior, log_total, mean


@compiled
def _centre(
    posterior: Floats, nodes: Floats, weight: Floats, mean: Floats, overlap: Floats
) -> Floats:
    """Add the weighted p p' to `overlap`, turn p into p (t - E[t]) in place, and return Var[t]."""
    weighted = np.empty_like(posterior)
    centred = np.empty_like(posterior)
    variance = np.empty(len(weight))
    for g in range(len(weight)):
        square = 0.0
        for t in range(len(nodes)):
            weighted[g, t] = posterior[g, t] * weight[g]
            centred[g, t] = posterior[g, t] * (nodes[t] - mean[g])
            square += centred[g, t] * (nodes[t] - mean[g])
        variance[g] = square
    overlap += np.dot(weighted.T, posterior)
    for g in range(len(weight)):
        for t in range(len(nodes)):
            posterior[g, t] = centred[g, t]
    return variance


@compiled
def _spread_examinees(
    patterns: Ints, shares: Floats, positions: Floats, mean: Floats, ability: Floats
) -> Floats:
    """The examinees' weight at each grid point. Fills `ability` with the mean of x E[t]."""
    weight = np.zeros((1, len(mean)))
    by_byte = np.zeros(positions.shape)
    for i in range(len(patterns)):
        g, w = _neighbours(patterns, i, positions, shares[i])
        _scatter(weight, np.uint64(0), g, w)
        expected = _gather(mean, g, w)
        for k in range(len(positions)):
            by_byte[k, patterns[i, k]] += expected
    _item_sums(by_byte, ability)
    return weight.ravel()


@compiled
def _spread_responses(
    patterns: Ints,
    shares: Floats,
    positions: Floats,
    scalars: Floats,
    vector: Floats,
    with_vector: Floats,
    with_scalars: Floats,
) -> None:
    """Fill `with_vector` with the mean of x v', and `with_scalars` with that of x x' f for each f.

    v and f are functions of s, given on its grid as (G, Q) and (F, G). Sums are kept for each way
    to answer a nibble of four items, for as many nibbles as fit.
    """
    functions, items, _ = with_scalars.shape
    nibbles = (items + 3) // 4
    at_once = max(1, _SUMS_AT_ONCE // (16 * (len(vector) + 16 * nibbles * functions)))
    for first in range(0, nibbles, at_once):
        stop = min(first + at_once, nibbles)
        weight, pairs = _nibble_sums(patterns, shares, positions, scalars, first, stop, nibbles)
        count = min(4 * stop, items) - 4 * first
        np.dot(_item_rows(weight, count), vector, with_vector[4 * first : 4 * first + count])
        for f in range(functions):
            columns = _item_rows(_item_rows(pairs[f], count).T.copy(), items)
            for j in range(items):
                for k in range(count):
                    with_scalars[f, j, 4 * first + k] = columns[j, k]
    for half in with_scalars:  # so far each pair of items is on one side of the diagonal
        for j in range(items):
            for k in range(j + 1):
                total = half[j, k] + half[k, j]
                half[j, k] = total
                half[k, j] = total


@compiled
def _nibble_sums(
    patterns: Ints,
    shares: Floats,
    positions: Floats,
    scalars: Floats,
    first: int,
    stop: int,
    nibbles: int,
) -> tuple[Floats, Floats]:
    """Tables with a row for each way to answer each nibble from `first` up to `stop`.

    One has the weight at each grid point. The others sum a scalar by the answer to earlier nibbles.
    """
    weight = np.zeros((16 * (stop - first), scalars.shape[1]))
    pairs = np.zeros((len(scalars), 16 * (stop - first), 16 * nibbles))
    seen = np.empty(stop, dtype=np.uint64)
    for i in range(len(patterns)):
        g, w = _neighbours(patterns, i, positions, shares[i])
        for k in range(stop):
            seen[k] = np.uint64(16 * k + ((patterns[i, k >> 1] >> (4 * (k & 1))) & 15))
            if k >= first:
                _scatter(weight, seen[k] - np.uint64(16 * first), g, w)
        for f in range(len(scalars)):
            expected = _gather(scalars[f], g, w)
            for k in range(first, stop):
                row = seen[k] - np.uint64(16 * first)
                pairs[f, row, seen[k]] += expected / 2
                for earlier in range(k):
                    pairs[f, row, seen[earlier]] += expected
    return weight, pairs


@compiled
def _neighbours(
    patterns: Ints, i: int, positions: Floats, share: float
) -> tuple[np.uint64, _SixWeights]:
    """The first of pattern i's six grid points, and its share times their Lagrange weights.

    With the points numbered from -2 to 3, the pattern lies at u in [0, 1). Point k has the weight
    prod (u - m) / (k - m), over the other points m.
    """
    position = 0.0
    for k in range(len(positions)):
        position += positions[k, patterns[i, k]]
    g = int(position)
    u = position - g
    outer = (u + 2) * (u - 3)
    middle = (u + 1) * (u - 2)
    inner = u * (u - 1)
    far = middle * inner * share * (1 / 120)
    near = outer * inner * share * (1 / 24)
    next_to = outer * middle * share * (1 / 12)
    weights = (
        far * (3 - u),
        near * (u - 2),
        next_to * (1 - u),
        next_to * u,
        -near * (u + 1),
        far * (u + 2),
    )
    return np.uint64(g), weights


@compiled
def _scatter(grid: Floats, row: np.uint64, g: np.uint64, w: _SixWeights) -> None:
    grid[row, g] += w[0]
    grid[row, g + _ONE] += w[1]
    grid[row, g + _TWO] += w[2]
    grid[row, g + _THREE] += w[3]
    grid[row, g + _FOUR] += w[4]
    grid[row, g + _FIVE] += w[5]


@compiled
def _gather(grid: Floats, g: np.uint64, w: _SixWeights) -> float:
    left: float = grid[g] * w[0] + grid[g + _ONE] * w[1] + grid[g + _TWO] * w[2]
    right: float = grid[g + _THREE] * w[3] + grid[g + _FOUR] * w[4] + grid[g + _FIVE] * w[5]
    return left + right


@compiled
def _byte_sums(values: Floats, width: int) -> Floats:
    """table[k, b]: the sum of `values` over the items that are correct when byte k is b."""
    table = np.zeros((width, 256))
    for j in range(len(values)):
        row = table[j // 8]
        bit = 1 << (j % 8)
        for b in range(bit):
            row[bit + b] = row[b] + values[j]
    return table


@compiled
def _item_sums(table: Floats, sums: Floats) -> None:
    """sums[j] adds up the entries in which item j is correct. This overwrites `table`."""
    for j in range(len(sums) - 1, -1, -1):
        bit = 1 << (j % 8)
        wrong = table[j // 8, :bit]
        right = table[j // 8, bit : 2 * bit]
        total = 0.0
        for b in range(bit):
            total += right[b]
            wrong[b] += right[b]
        sums[j] = total


@compiled
def _item_rows(table: Floats, items: int) -> Floats:
    """Add up rows, 16 for each four items, into one row for each item's correct responses."""
    rows = np.zeros((items, table.shape[1]))
    for j in range(items):
        for nibble in range(16):
            if (nibble >> (j % 4)) & 1:
                for column in range(table.shape[1]):
                    rows[j, column] += table[16 * (j // 4) + nibble, column]
    return rows
