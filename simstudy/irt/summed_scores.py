"""The distribution of the summed score, by the recursion of Lord & Wingersky (1984).

Thissen, Pommerich, Billeaud & Williams (1995) extend it to polytomous items. There are J items,
a top score of S, and Q abilities.
"""

import numpy as np

from simstudy.irt.curves import Curves
from simstudy.irt.grids import Grid
from simstudy.irt.item_set import ItemSet
from simstudy.numerics.arrays import Floats, Ints
from simstudy.numerics.compiled import LANES, compiled
from simstudy.numerics.estimate import Estimate, propagate

_FLOOR = 1e-250  # keeps clear of slow subnormal numbers
_NEGLIGIBLE = 1e-230  # below this, a probability may owe its digits to the floor
_SMALLEST_DIVISOR = 1e-300


def score_probabilities(items: ItemSet, grid: Grid) -> Estimate:
    """P(summed score = 0, ..., S) in the population `grid`."""
    layout = items.layout
    nodes, weights = grid.padded(LANES)
    curves = Curves(layout, items.values, nodes)
    chances = curves.probabilities
    value = np.empty((len(chances), layout.top_score + 1))
    jacobian = np.zeros((*value.shape, layout.size))
    if layout.top_score == layout.items:
        derivatives = curves.gradient(chances * layout.cell_scores[:, None])
        for r in range(len(value)):
            full = _convolved(chances[r], layout.categories, weights)
            value[r] = full.sum(axis=1)
            _binary_jacobian(full, chances[r], derivatives[r], layout.item_columns, jacobian[r])
    else:
        for r in range(len(value)):
            value[r] = _convolved(chances[r], layout.categories, weights).sum(axis=1)
            gradients = Curves(layout, items.values[r, None], nodes).cell_gradients()[0]
            derivatives = gradients * chances[r, :, None]
            columns = layout.item_columns
            _jacobian(chances[r], layout.categories, weights, derivatives, columns, jacobian[r])
    return propagate(value, *items.terms(jacobian))


def conditional_probabilities(curves: Curves) -> Floats:
    """(S + 1, Q): P(summed score | ability), for one set of items."""
    (chances,) = curves.probabilities
    return _convolved(chances, curves.layout.categories, np.ones(chances.shape[1]))


@compiled
def _convolved(chances: Floats, categories: Ints, weights: Floats) -> Floats:
    """(S + 1, Q): the weights times P(summed score | ability), from (cells, Q) probabilities."""
    table = np.empty((len(chances) - len(categories) + 1, len(weights)))
    for q in range(len(weights)):
        table[0, q] = weights[q]
    _add_items(table, 0, chances, categories)
    return table


@compiled
def _add_items(table: Floats, top: int, chances: Floats, categories: Ints) -> int:
    """Each item in turn takes f(s) to the sum of f(s - k) P(k), in place. Returns the new `top`."""
    nodes = table.shape[1]
    total = np.empty(nodes)
    first_cell = 0
    for count in categories:
        for step in range(top + count):
            score = top + count - 1 - step  # downwards, so that what is needed is not overwritten
            total[:] = 0.0
            for k in range(max(0, score - top), min(count, score + 1)):
                for q in range(nodes):
                    total[q] += table[score - k, q] * chances[first_cell + k, q]
            for q in range(nodes):
                table[score, q] = max(total[q], _FLOOR)
        top += count - 1
        first_cell += count
    return top


@compiled
def _jacobian(
    chances: Floats,
    categories: Ints,
    weights: Floats,
    derivatives: Floats,
    columns: Ints,
    jacobian: Floats,
) -> None:
    """Fill the (S + 1, parameters) Jacobian, from the (cells, width, Q) derivatives of the chances.

    If f is the score distribution without item j, dP(s) / dP_j(k) = f(s - k). The items are halved
    again and again, and the table at each depth has all but the part that holds item j. So each
    item is added about log2 J times, and not J times.
    """
    items = len(categories)
    nodes = len(weights)
    first_cells = np.zeros(items + 1, dtype=np.int64)
    for j in range(items):
        first_cells[j + 1] = first_cells[j] + categories[j]
    depths = 0
    while 1 << depths < items:
        depths += 1
    tables = np.empty((depths + 1, len(jacobian), nodes))  # the last has no items
    tops = np.zeros(depths + 1, dtype=np.int64)
    for q in range(nodes):
        tables[depths, 0, q] = weights[q]

    for j in range(items):
        for step in range(depths):
            depth = depths - 1 - step
            if j % (1 << depth) == 0:  # j begins a part of this size, so add the part beside it
                for score in range(tops[depth + 1] + 1):
                    for q in range(nodes):
                        tables[depth, score, q] = tables[depth + 1, score, q]
                first = min(j ^ (1 << depth), items)
                stop = min(first + (1 << depth), items)
                tops[depth] = _add_items(
                    tables[depth],
                    tops[depth + 1],
                    chances[first_cells[first] :],
                    categories[first:stop],
                )
        for k in range(categories[j]):
            for place in range(columns.shape[1]):
                if columns[j, place] < 0:
                    break
                for score in range(tops[0] + 1):
                    moved = 0.0
                    for q in range(nodes):
                        moved += tables[0, score, q] * derivatives[first_cells[j] + k, place, q]
                    jacobian[score + k, columns[j, place]] += moved


@compiled
def _binary_jacobian(
    full: Floats, chances: Floats, derivatives: Floats, columns: Ints, jacobian: Floats
) -> None:
    """`_jacobian` for right-or-wrong items, each of which can be taken out of the `full` table.

    dP(s) / dP_j(1) = f(s - 1) - f(s), and `derivatives` (parameters, Q) are those of P_j(1).
    """
    items = len(columns)
    nodes = full.shape[1]
    without = np.empty((items, nodes))
    work = np.empty((3, nodes))
    for j in range(items):
        _remove_item(full, chances[2 * j + 1], chances[2 * j], without, work)
        for column in columns[j]:
            if column < 0:
                break
            for score in range(items):
                moved = 0.0
                for q in range(nodes):
                    moved += without[score, q] * derivatives[column, q]
                jacobian[score, column] -= moved
                jacobian[score + 1, column] += moved


@compiled
def _remove_item(full: Floats, p: Floats, not_p: Floats, without: Floats, work: Floats) -> None:
    """Solve full(k) = (1 - p) without(k) + p without(k - 1), at each node.

    Working down from the top is accurate while it subtracts the smaller term, and so is working up
    from the bottom. Together they cover every k, so even tiny probabilities keep their precision.
    Negligible ones count as 0, because both passes would magnify the floor without limit.
    """
    items, nodes = without.shape
    last = work[0]  # the solution at the previous k
    inverse = work[1]
    usable = work[2]  # 1 for as long as the upward pass is accurate, and then 0

    for q in range(nodes):
        last[q] = 0.0
        inverse[q] = 1 / max(p[q], _SMALLEST_DIVISOR)
    for k in np.arange(items - 1, -1, -1):  # over a falling range, the inner loop is not vectorised
        for q in range(nodes):
            solved = (full[k + 1, q] - not_p[q] * last[q]) * inverse[q]
            if full[k + 1, q] < _NEGLIGIBLE:
                solved = 0.0
            last[q] = solved
            without[k, q] = solved

    for q in range(nodes):
        last[q] = 0.0
        inverse[q] = 1 / max(not_p[q], _SMALLEST_DIVISOR)
        usable[q] = 1.0
    for k in range(items):
        for q in range(nodes):
            known = p[q] * last[q]
            negligible = full[k, q] < _NEGLIGIBLE
            accurate = negligible | (known <= full[k, q] / 2)
            usable[q] = usable[q] if accurate else 0.0
            last[q] = 0.0 if negligible else (full[k, q] - known) * inverse[q]
            without[k, q] = last[q] if usable[q] else without[k, q]
