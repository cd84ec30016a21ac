"""Sums over examinees of 2PL posterior moments, without an examinee-by-node matrix.

Under the 2PL the posterior of ability t is proportional to b(t) exp(s t), where b is the same for
everyone and s is the sum of the slopes of the items answered correctly. It is smooth in s, so it is
computed on a grid of s values, and each examinee is spread over six neighbouring grid points with
the weights of quintic interpolation. Sums over items go a byte at a time.
"""

import numpy as np

from simstudy.numerics.arrays import Floats, Ints
from simstudy.numerics.compiled import compiled

_SPACING = 0.25  # of the grid in s
_RESTART = 64  # grid points between fresh exponentials, so that no node is lost to underflow
_POINTS_AT_ONCE = 4096  # of the grid, which is long if there are many steep items
_SUMS_AT_ONCE = 2**22
_ONE, _TWO, _THREE, _FOUR, _FIVE = np.arange(1, 6, dtype=np.uint64)  # unsigned indices are faster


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
) -> tuple[Floats, Floats, Floats, Floats, Floats, Floats]:
    """Means over examinees, for the data sets `rows`, with p an examinee's posterior on the nodes.

    Returns the means of log sum_t b(t) exp(s t) (R,), p (R, Q) and x E[t] (R, J); and, if
    `second_order`, of p p' (R, Q, Q), x (p (t - E[t]))' (R, J, Q) and x x' Var[t] (R, J, J).
    """
    n, items, q, width = len(rows), slopes.shape[1], len(nodes), packed.shape[2]
    log_marginal, mass, ability = np.zeros(n), np.zeros((n, q)), np.empty((n, items))
    m = n if second_order else 0
    overlap, drift, spread = (
        np.zeros((m, q, q)),
        np.empty((m, items, q)),
        np.empty((m, items, items)),
    )
    for r in range(n):
        patterns, share = packed[rows[r], : distinct[rows[r]]], shares[rows[r]]
        positions, posterior, log_total, mean = _on_grid(slopes[r], log_base[r], nodes, width)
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
    return log_marginal, mass, ability, overlap, drift, spread


@compiled
def score_sums(
    patterns: Ints, shares: Floats, slopes: Floats, log_base: Floats, nodes: Floats
) -> tuple[Floats, Floats, Floats]:
    """One data set's means of p p' (Q, Q), x (E[t] p, p)' (J, 2 Q) and x x' E[t]^k (3, J, J).

    The power k runs from 0 to 2, and p is an examinee's posterior on the nodes.
    """
    items, q = len(slopes), len(nodes)
    positions, posterior, _, mean = _on_grid(slopes, log_base, nodes, patterns.shape[1])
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
def _on_grid(
    slopes: Floats, log_base: Floats, nodes: Floats, width: int
) -> tuple[Floats, Floats, Floats, Floats]:
    """What each byte of a pattern adds to its place on the grid of s, and then `_posteriors`."""
    lowest = span = 0.0
    for slope in slopes:
        lowest += min(slope, 0.0)
        span += abs(slope)
    posterior, log_total, mean = _posteriors(
        log_base, nodes, lowest - 2 * _SPACING, int(span / _SPACING) + 7
    )
    positions = _byte_sums(slopes / _SPACING, width)
    positions[0] -= lowest / _SPACING
    return positions, posterior, log_total, mean


@compiled
def _posteriors(
    log_base: Floats, nodes: Floats, first: float, size: int
) -> tuple[Floats, Floats, Floats]:
    """The posterior, the log of its normalising sum and its mean, at each grid value of s."""
    posterior, log_total, mean = np.empty((size, len(nodes))), np.empty(size), np.empty(size)
    growth, work = np.exp(_SPACING * nodes), np.empty(len(nodes))
    shift = 0.0
    for g in range(size):
        if g % _RESTART == 0:
            shift = -np.inf
            for t in range(len(nodes)):
                work[t] = log_base[t] + (first + g * _SPACING) * nodes[t]
                shift = max(shift, work[t])
            for t in range(len(nodes)):
                work[t] = np.exp(max(work[t] - shift, -300.0))
        total = moment = 0.0
        for t in range(len(nodes)):
            total += work[t]
            moment += work[t] * nodes[t]
        log_total[g], mean[g], scale = shift + np.log(total), moment / total, 1 / total
        for t in range(len(nodes)):
            posterior[g, t] = work[t] * scale
            work[t] *= growth[t]
    return posterior, log_total, mean


@compiled
def _centre(
    posterior: Floats, nodes: Floats, weight: Floats, mean: Floats, overlap: Floats
) -> Floats:
    """Add the weighted p p' to `overlap`, turn p into p (t - E[t]) in place, and return Var[t]."""
    weighted, centred = np.empty_like(posterior), np.empty_like(posterior)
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
    weight, by_byte = np.zeros((1, len(mean))), np.zeros(positions.shape)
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
                half[j, k] = half[k, j] = half[j, k] + half[k, j]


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


Six = tuple[float, float, float, float, float, float]


@compiled
def _neighbours(patterns: Ints, i: int, positions: Floats, share: float) -> tuple[np.uint64, Six]:
    """The first of pattern i's six grid points, and its share times their Lagrange weights."""
    position = 0.0
    for k in range(len(positions)):
        position += positions[k, patterns[i, k]]
    g = int(position)
    u = position - g
    outer, middle, inner = (u + 2) * (u - 3), (u + 1) * (u - 2), u * (u - 1)
    far, near = middle * inner * share * (1 / 120), outer * inner * share * (1 / 24)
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
def _scatter(grid: Floats, row: np.uint64, g: np.uint64, w: Six) -> None:
    grid[row, g] += w[0]
    grid[row, g + _ONE] += w[1]
    grid[row, g + _TWO] += w[2]
    grid[row, g + _THREE] += w[3]
    grid[row, g + _FOUR] += w[4]
    grid[row, g + _FIVE] += w[5]


@compiled
def _gather(grid: Floats, g: np.uint64, w: Six) -> float:
    left: float = grid[g] * w[0] + grid[g + _ONE] * w[1] + grid[g + _TWO] * w[2]
    right: float = grid[g + _THREE] * w[3] + grid[g + _FOUR] * w[4] + grid[g + _FIVE] * w[5]
    return left + right


@compiled
def _byte_sums(values: Floats, width: int) -> Floats:
    """table[k, b]: the sum of `values` over the items that are correct when byte k is b."""
    table = np.zeros((width, 256))
    for j in range(len(values)):
        row, size = table[j // 8], 1 << (j % 8)
        for b in range(size):
            row[size + b] = row[b] + values[j]
    return table


@compiled
def _item_sums(table: Floats, sums: Floats) -> None:
    """sums[j] adds up the entries in which item j is correct. This overwrites `table`."""
    for j in range(len(sums) - 1, -1, -1):
        size = 1 << (j % 8)
        wrong, right = table[j // 8, :size], table[j // 8, size : 2 * size]
        total = 0.0
        for b in range(size):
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
