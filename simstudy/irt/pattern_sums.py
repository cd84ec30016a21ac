"""Posterior sums over response patterns under any item curves, taking four items at a time."""

import numpy as np

from simstudy.numerics.arrays import Floats, Ints
from simstudy.numerics.compiled import LANES, compiled

_FLOOR = 1e-75  # keeps products clear of slow subnormal numbers


@compiled
def posterior_counts(
    packed: Ints, shares: Floats, correct: Floats, wrong: Floats, weights: Floats, kept: Floats
) -> tuple[float, Floats, Floats]:
    """The mean log-likelihood, and the posterior weight of all (Q) and of right answers (J, Q).

    Each pattern's posterior is put in `kept`, unless that is empty.
    """
    (items, nodes), width = correct.shape, packed.shape[1]
    chances = _chances(correct, wrong, weights, 2 * width)
    counts, work, log_likelihood = np.zeros(chances.shape), np.empty(chances.shape[2]), 0.0
    for i in range(len(packed)):
        work[:], scale = 1.0, 1.0
        for k in range(width):
            low, high, total = _way(packed, i, 2 * k), _way(packed, i, 2 * k + 1), 0.0
            for q in range(len(work)):
                work[q] = max(work[q] * scale, _FLOOR**2) * chances[2 * k, low, q]
                work[q] *= chances[2 * k + 1, high, q]
            scale = 1.0
            if k % 6 == 5 or k == width - 1:  # rescale before the product can underflow
                for q in range(len(work)):
                    total += work[q]
                scale = 1 / total
                log_likelihood += shares[i] * np.log(total)
        if len(kept):
            for q in range(nodes):
                kept[i, q] = max(work[q] * scale, _FLOOR)
        scale *= shares[i]
        for group in range(2 * width):
            way = _way(packed, i, group)
            for q in range(len(work)):
                counts[group, way, q] += work[q] * scale
    right = np.empty((8 * width, nodes))
    for group in range(2 * width):
        right[4 * group : 4 * group + 4] = _by_item(counts[group])[:, :nodes]
    return log_likelihood, counts[0].sum(axis=0)[:nodes], right[:items]


@compiled
def _chances(correct: Floats, wrong: Floats, weights: Floats, groups: int) -> Floats:
    """The probability at each node of each way to answer each group; the first has the prior."""
    items, nodes = correct.shape
    chances = np.zeros((groups, 16, -(-nodes // LANES) * LANES))
    for q in range(nodes):
        chances[:, 0, q] = 1.0
        chances[0, 0, q] = weights[q]
    for j in range(items):
        table, size = chances[j // 4], 1 << (j % 4)
        for way in range(size):
            for q in range(nodes):
                table[size + way, q] = max(table[way, q] * correct[j, q], _FLOOR)
                table[way, q] = max(table[way, q] * wrong[j, q], _FLOOR)
    return chances


@compiled
def pair_sums(packed: Ints, shares: Floats, posterior: Floats, v: Floats) -> Floats:
    """The mean posterior expectation of (x v)(x v)', for v of shape (K, J, Q), as (K J, K J)."""
    kinds, items, nodes = v.shape
    width = -(-nodes // LANES) * LANES
    weighted = np.zeros((len(packed), width))
    for i in range(len(packed)):
        for q in range(nodes):
            weighted[i, q] = posterior[i, q] * shares[i]
    sums, joint = np.empty((kinds, items, kinds, items)), np.empty((16, 16, width))
    for k in range((items + 3) // 4):
        for m in range(k + 1):
            joint[:] = 0
            for i in range(len(packed)):
                way, other = _way(packed, i, k), _way(packed, i, m)
                for q in range(width):
                    joint[way, other, q] += weighted[i, q]
            by_item = _by_item(joint.reshape(16, 16 * width))
            for j in range(4 * k, min(4 * k + 4, items)):
                both = _by_item(by_item[j % 4].reshape(16, width))
                for n in range(4 * m, min(4 * m + 4, items)):
                    for one in range(kinds):
                        for two in range(kinds):
                            total = 0.0
                            for q in range(nodes):
                                total += both[n % 4, q] * v[one, j, q] * v[two, n, q]
                            sums[one, j, two, n] = sums[two, n, one, j] = total
    return sums.reshape(kinds * items, kinds * items)


@compiled
def _way(packed: Ints, i: int, group: int) -> np.uint64:
    """How pattern i answers a group of four items, from 0 to 15."""
    return np.uint64((packed[i, group >> 1] >> (4 * (group & 1))) & 15)


@compiled
def _by_item(by_way: Floats) -> Floats:
    """From a row for each way to answer four items to a row for each item's correct answers."""
    rows = np.zeros((4, by_way.shape[1]))
    for way in range(16):
        for j in range(4):
            if (way >> j) & 1:
                for column in range(by_way.shape[1]):
                    rows[j, column] += by_way[way, column]
    return rows
