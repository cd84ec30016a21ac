"""The distribution of the summed score, by the recursion of Lord & Wingersky (1984).

Thissen, Pommerich, Billeaud & Williams (1995) extend it to polytomous items. There are J items,
a top score of S, and Q abilities.
"""

from math import ceil, log2

import numpy as np

from simstudy.irt.curves import Curves
from simstudy.irt.grids import Grid
from simstudy.irt.item_set import ItemSet, ScaleLink
from simstudy.irt.layout import ItemLayout
from simstudy.numerics.arrays import Floats, Ints
from simstudy.numerics.compiled import LANES, aligned_zeros, compiled
from simstudy.numerics.estimate import Estimate, propagate

_FLOOR = 1e-250  # keeps clear of slow subnormal numbers
_FIRST, _SECOND = np.eye(2)[..., None]  # put a number in the first or second place of two


def score_probabilities(items: ItemSet, grid: Grid, link: ScaleLink | None = None) -> Estimate:
    """P(summed score = 0, ..., S) where abilities follow the `grid`, on any link's second scale."""
    if link is None:
        value, jacobian = _with_jacobian(items.layout, items.values, grid)
        return propagate(value, *items.terms(jacobian))
    line = np.hstack([link.stretch.value, link.shift.value])
    value, jacobian = _with_jacobian(items.layout, items.layout.rescaled(items.values, line), grid)
    jacobian = items.layout.before_rescaling(jacobian, items.values, line)
    constants = link.stretch.transformed(_FIRST) + link.shift.transformed(_SECOND)
    return propagate(value, *items.terms(jacobian), (jacobian[..., -2:], constants))


def _with_jacobian(layout: ItemLayout, values: Floats, grid: Grid) -> tuple[Floats, Floats]:
    nodes, weights = grid.padded(LANES)
    curves = Curves(layout, values, nodes)
    derivatives = curves.cell_gradients()
    derivatives *= curves.probabilities[:, :, None]
    value = np.empty((len(values), layout.top_score + 1))
    jacobian = np.zeros((*value.shape, layout.size))
    halvings = ceil(log2(layout.items))
    tables = aligned_zeros(halvings + 1, layout.top_score + 1, len(nodes))
    tables[-1, 0] = weights
    for r, chances in enumerate(curves.probabilities):
        columns = layout.item_columns
        value[r] = _fill(jacobian[r], tables, chances, layout.categories, derivatives[r], columns)
    return value, jacobian


def conditional_probabilities(curves: Curves) -> Floats:
    """(S + 1, Q): P(summed score | ability), for one set of items."""
    (chances,) = curves.probabilities
    table = np.zeros((curves.layout.top_score + 1, chances.shape[1]))
    table[0] = 1
    _add_items(table, 0, chances, curves.layout.categories)
    return table


@compiled
def _add_items(table: Floats, top: int, chances: Floats, categories: Ints) -> int:
    """Each item in turn takes f(s) to the sum of f(s - k) P(k), in place. Returns the new `top`.

    `table` is (S + 1, Q), with zeros beyond the top score, and `chances` are (cells, Q).
    """
    nodes = table.shape[1]
    first = 0  # cell
    for count in categories:
        top += count - 1
        for step in range(top):
            score = top - step  # downwards, so that what is needed is not overwritten
            row = table[score]
            below = table[score - 1]
            for q in range(nodes):
                row[q] = max(row[q] * chances[first, q] + below[q] * chances[first + 1, q], _FLOOR)
            for k in range(2, min(count, score + 1)):
                below = table[score - k]
                for q in range(nodes):
                    row[q] += below[q] * chances[first + k, q]
        for q in range(nodes):
            table[0, q] = max(table[0, q] * chances[first, q], _FLOOR)
        first += count
    return top


@compiled
def _fill(
    jacobian: Floats,
    tables: Floats,
    chances: Floats,
    categories: Ints,
    derivatives: Floats,
    columns: Ints,
) -> Floats:
    """Returns the probabilities, and fills their Jacobian from (cells, width, Q) `derivatives`.

    If f is the score distribution without item j, dP(s) / dP_j(k) = f(s - k). The items are halved
    again and again, and each of the `tables` lacks only the part that holds item j: the first just
    that item, and the last all. So an item is added about log2 J times, and not J times.
    """
    items = len(categories)
    halvings = len(tables) - 1
    first_cells = np.zeros(items + 1, dtype=np.int64)
    for j in range(items):
        first_cells[j + 1] = first_cells[j] + categories[j]
    tops = np.zeros(len(tables), dtype=np.int64)
    for j in range(items):
        for step in range(halvings):
            level = halvings - 1 - step
            if j % (1 << level) == 0:  # j begins a part of this size, so add the part beside it
                first = min(j ^ (1 << level), items)
                beside = categories[first : first + (1 << level)]
                theirs = chances[first_cells[first] :]
                _copy(tables[level + 1], tables[level], tops[level + 1])
                tops[level] = _add_items(tables[level], tops[level + 1], theirs, beside)
        own = derivatives[first_cells[j] : first_cells[j + 1]].reshape(-1, tables.shape[2])
        moved = np.dot(own, tables[0, : tops[0] + 1].T)
        for k in range(categories[j]):
            for place in range(columns.shape[1]):
                if columns[j, place] >= 0:
                    for score in range(tops[0] + 1):
                        change = moved[k * columns.shape[1] + place, score]
                        jacobian[score + k, columns[j, place]] += change

    whole = np.empty_like(tables[0])
    _copy(tables[0], whole, tops[0])
    _add_items(whole, tops[0], chances[first_cells[items - 1] :], categories[items - 1 :])
    probabilities: Floats = np.dot(whole, np.ones(whole.shape[1]))
    return probabilities


@compiled
def _copy(source: Floats, target: Floats, top: int) -> None:
    """The rows up to `top`, and then zeros."""
    flat = target.reshape(-1)
    kept = source.reshape(-1)[: (top + 1) * source.shape[1]]
    for i in range(len(kept)):
        flat[i] = kept[i]
    flat[len(kept) :] = 0.0
