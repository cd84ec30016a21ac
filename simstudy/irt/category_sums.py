"""Posterior sums over response patterns, for items with any number of categories.

Pattern i has the cell `cells[i, j]` on item j. Tables have a row for each cell and a column for
each of Q nodes. `columns` (J, width) places each item's parameters, with -1 after its last.
"""

import numpy as np

from simstudy.numerics.arrays import Bools, Floats, Ints
from simstudy.numerics.compiled import compiled

_FLOOR = 1e-150  # keeps products clear of slow subnormal numbers
_RESCALE_BUNDLES = 8  # a product over this many bundles is rescaled, lest it underflow


@compiled
def posterior_counts(
    ways: Ints, shares: Floats, chances: Floats, weights: Floats, counts: Floats, kept: Floats
) -> float:
    """The patterns' share of the mean log-likelihood. Their posteriors are added to `counts`.

    Those are the expected counts of Bock & Aitkin (1981). Here the tables have a row for each of
    the `ways` to answer a bundle of items. Each posterior is also put in `kept`, if that has room.
    """
    patterns, bundles = ways.shape
    nodes = len(weights)
    work = np.empty(nodes)  # times `scale`, it ends as the pattern's posterior
    log_likelihood = 0.0
    for i in range(patterns):
        for q in range(nodes):
            work[q] = weights[q]
        scale = 1.0
        for bundle in range(bundles):
            way = ways[i, bundle]
            for q in range(nodes):
                work[q] = max(work[q] * scale, _FLOOR) * chances[way, q]
            scale = 1.0
            if bundle % _RESCALE_BUNDLES == _RESCALE_BUNDLES - 1 or bundle == bundles - 1:
                total = 0.0
                for q in range(nodes):
                    total += work[q]
                scale = 1 / total
                log_likelihood += shares[i] * np.log(total)
        if len(kept):
            for q in range(nodes):
                kept[i, q] = max(work[q] * scale, _FLOOR)
        scale *= shares[i]
        for bundle in range(bundles):
            way = ways[i, bundle]
            for q in range(nodes):
                counts[way, q] += work[q] * scale
    return log_likelihood


@compiled
def pattern_scores(
    cells: Ints, posterior: Floats, gradients: Floats, columns: Ints, scores: Floats
) -> None:
    """Fill in zeroed `scores`: each pattern's posterior mean of its cells' (width, Q) gradients."""
    patterns, items = cells.shape
    nodes = posterior.shape[1]
    places = np.empty(gradients.shape[:2], dtype=np.uint32)  # of each cell's gradients other than 0
    counts = np.zeros(len(gradients), dtype=np.int64)
    for cell in range(len(gradients)):
        for place in range(gradients.shape[1]):
            if np.any(gradients[cell, place]):
                places[cell, counts[cell]] = place
                counts[cell] += 1
    for i in range(patterns):
        for j in range(items):
            cell = cells[i, j]
            for listed in range(counts[cell]):
                place = places[cell, listed]
                total = 0.0
                for q in range(nodes):
                    total += posterior[i, q] * gradients[cell, place, q]
                scores[i, np.uint32(columns[j, place])] = total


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
