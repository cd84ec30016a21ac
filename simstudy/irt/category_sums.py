"""Posterior sums over response patterns, for items with any number of categories.

Pattern i has the cell `cells[i, j]` on item j. Tables have a row for each cell and a column for
each of Q nodes. `columns` (J, width) places each item's parameters, with -1 after its last.
"""

import numpy as np

from simstudy.numerics.arrays import Bools, Floats, Ints
from simstudy.numerics.compiled import compiled

_FLOOR = 1e-150  # keeps products clear of slow subnormal numbers
_RESCALE_ITEMS = 16  # a product over this many items is rescaled, lest it underflow


@compiled
def posterior_counts(
    cells: Ints, shares: Floats, chances: Floats, weights: Floats, counts: Floats, kept: Floats
) -> float:
    """The patterns' share of the mean log-likelihood. Their posteriors are added to `counts`.

    Those are the expected counts of Bock & Aitkin (1981). Each posterior is also put in `kept`,
    unless that is empty.
    """
    patterns, items = cells.shape
    nodes = len(weights)
    work = np.empty(nodes)  # times `scale`, it ends as the pattern's posterior
    log_likelihood = 0.0
    for i in range(patterns):
        for q in range(nodes):
            work[q] = weights[q]
        scale = 1.0
        for j in range(items):
            cell = cells[i, j]
            for q in range(nodes):
                work[q] = max(work[q] * scale, _FLOOR) * chances[cell, q]
            scale = 1.0
            if j % _RESCALE_ITEMS == _RESCALE_ITEMS - 1 or j == items - 1:
                total = 0.0
                for q in range(nodes):
                    total += work[q]
                scale = 1 / total
                log_likelihood += shares[i] * np.log(total)
        for q in range(nodes):
            work[q] = max(work[q] * scale, _FLOOR)
        if len(kept):
            for q in range(nodes):
                kept[i, q] = work[q]
        share = shares[i]
        for j in range(items):
            cell = cells[i, j]
            for q in range(nodes):
                counts[cell, q] += work[q] * share
    return log_likelihood


@compiled
def pattern_scores(
    cells: Ints, posterior: Floats, gradients: Floats, columns: Ints, scores: Floats
) -> None:
    """Fill `scores` with each pattern's posterior mean of its cells' (width, Q) gradients."""
    patterns, items = cells.shape
    for j in range(items):
        for place in range(columns.shape[1]):
            column = columns[j, place]
            if column < 0:
                break
            for i in range(patterns):
                cell = cells[i, j]
                total = 0.0
                for q in range(posterior.shape[1]):
                    total += posterior[i, q] * gradients[cell, place, q]
                scores[column, i] = total


@compiled
def add_pair_products(
    cells: Ints,
    weighted: Floats,
    gradients: Floats,
    is_zero: Bools,
    cell_items: Ints,
    columns: Ints,
    half: Floats,
) -> None:
    """Add H to `half`, where H + H' is the sum over patterns and nodes of `weighted` times v v'.

    v holds the gradients of a pattern's cells. Cells whose gradients are all zero are skipped.
    """
    patterns, items = cells.shape
    nodes = weighted.shape[1]
    listed = np.empty_like(cells)  # each pattern's other cells, up to the item at hand
    lengths = np.zeros(patterns, dtype=np.int64)
    together = np.empty((len(gradients), nodes))  # the weight of those with this cell and another
    summed = np.empty(nodes)
    first_cells = np.searchsorted(cell_items, np.arange(items + 1))
    for cell in range(len(gradients)):
        if is_zero[cell]:
            continue
        j = cell_items[cell]
        together[: first_cells[j + 1]] = 0.0
        for i in range(patterns):
            if cells[i, j] == cell:
                listed[i, lengths[i]] = cell
                lengths[i] += 1
                for place in range(lengths[i]):
                    other = listed[i, place]
                    for q in range(nodes):
                        together[other, q] += weighted[i, q]
        for q in range(nodes):
            together[cell, q] /= 2  # an item's own block is in both halves

        for k in range(j + 1):
            for right in range(columns.shape[1]):
                if columns[k, right] < 0:
                    break
                summed[:] = 0.0
                for earlier in range(first_cells[k], first_cells[k + 1]):
                    if not is_zero[earlier]:
                        for q in range(nodes):
                            summed[q] += together[earlier, q] * gradients[earlier, right, q]
                for left in range(columns.shape[1]):
                    if columns[j, left] < 0:
                        break
                    total = 0.0
                    for q in range(nodes):
                        total += summed[q] * gradients[cell, left, q]
                    half[columns[j, left], columns[k, right]] += total
