"""One group's marginal likelihood under any item models, with its observed information."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from simstudy.irt.category_sums import add_pair_products, pattern_scores, posterior_counts
from simstudy.irt.curves import Curves
from simstudy.irt.grids import Grid
from simstudy.irt.layout import ItemLayout
from simstudy.irt.patterns import Patterns
from simstudy.numerics.arrays import Floats, Ints
from simstudy.numerics.compiled import LANES
from simstudy.numerics.minimize import Evaluation

_BLOCK = 4096  # patterns at a time, which bounds memory


class Likelihood(Protocol):
    """Minus the mean log-likelihood of each data set, as an objective for `minimize`."""

    def __call__(self, parameters: Floats, rows: Ints, with_hessian: bool) -> Evaluation: ...

    def score_covariances(self, parameters: Floats, rows: Ints) -> Floats:
        """The covariance of the examinees' scores, a score being a log-likelihood's gradient."""


class AnyItemsLikelihood:
    """A pattern's likelihood is the sum over nodes of the weight times its cells' probabilities.

    The information is the posterior mean of the complete-data information, less the posterior
    covariance of the complete-data score (Bock & Aitkin 1981; Louis 1982). After its categories,
    each item has one more cell here, for "not given". Its probability is 1 and its gradient 0.
    """

    def __init__(self, patterns: Patterns, layout: ItemLayout, grid: Grid) -> None:
        self.patterns = patterns
        self.layout = layout
        self.grid = grid.padded(LANES)
        every = np.arange(layout.items)
        self._cell_items = np.repeat(every, layout.categories + 1)
        self._first_cells = (layout.first_cells + every).astype(np.uint32)
        self._given = np.arange(len(layout.cell_items)) + layout.cell_items  # the layout's cells

    @np.errstate(all="ignore")
    def __call__(self, parameters: Floats, rows: Ints, with_hessian: bool) -> Evaluation:
        count, size = parameters.shape
        curves = Curves(self.layout, parameters, self.grid.nodes)
        value = np.zeros(count)
        counts = np.zeros((count, len(self._cell_items), len(self.grid.nodes)))
        hessian = np.zeros((count, size, size)) if with_hessian else None
        for i, row in enumerate(rows):
            if not curves.probabilities[i].min() >= 0:  # as when graded thresholds cross
                value[i] = np.inf
                continue
            chances = self._chances(curves.probabilities[i])
            gradients = self._gradients(parameters[i]) if with_hessian else np.empty(0)
            for cells, shares in self._blocks(row):
                posterior = np.empty((len(cells) if with_hessian else 0, len(self.grid.nodes)))
                added = np.zeros_like(chances)
                weights = self.grid.weights
                value[i] -= posterior_counts(cells, shares, chances, weights, added, posterior)
                counts[i] += added
                if hessian is not None:
                    scores = self._scores(cells, shares, posterior, gradients)
                    hessian[i] += scores @ scores.T
                    posterior *= shares[:, None]
                    hessian[i] -= self._score_squares(cells, posterior, gradients, added)
        counts = -counts.take(self._given, axis=1)
        if hessian is not None:
            curves.add_hessian(hessian, counts)
        return Evaluation(value, curves.gradient(counts).sum(axis=2), hessian)

    def score_covariances(self, parameters: Floats, rows: Ints) -> Floats:
        count, size = parameters.shape
        curves = Curves(self.layout, parameters, self.grid.nodes)
        covariances = np.zeros((count, size, size))
        for i, row in enumerate(rows):
            chances = self._chances(curves.probabilities[i])
            gradients = self._gradients(parameters[i])
            mean = np.zeros(size)
            for cells, shares in self._blocks(row):
                posterior = np.empty((len(cells), len(self.grid.nodes)))
                unused = np.zeros_like(chances)
                posterior_counts(cells, shares, chances, self.grid.weights, unused, posterior)
                scores = self._scores(cells, shares, posterior, gradients)
                covariances[i] += scores @ scores.T
                mean += scores @ np.sqrt(shares)
            covariances[i] -= np.outer(mean, mean)
        return covariances

    def _blocks(self, row: int) -> Iterator[tuple[Ints, Floats]]:
        not_given = self.layout.categories.astype(np.uint8)
        for packed, shares in self.patterns.blocks(row, _BLOCK):
            yield (
                self._first_cells + np.minimum(self.patterns.responses.codes(packed), not_given),
                shares,
            )

    def _chances(self, probabilities: Floats) -> Floats:
        chances = np.ones((len(self._cell_items), len(self.grid.nodes)))
        chances[self._given] = probabilities
        return chances

    def _gradients(self, parameters: Floats) -> Floats:
        """(cells, width, Q): of each cell's log probability, in its item's parameters."""
        given = Curves(self.layout, parameters[None], self.grid.nodes).cell_gradients()[0]
        gradients = np.zeros((len(self._cell_items), *given.shape[1:]))
        gradients[self._given] = given
        return gradients

    def _scores(self, cells: Ints, shares: Floats, posterior: Floats, gradients: Floats) -> Floats:
        """(parameters, patterns): each pattern's score, times the root of its share."""
        scores = np.empty((self.layout.size, len(cells)))
        pattern_scores(cells, posterior, gradients, self.layout.item_columns, scores)
        scores *= np.sqrt(shares)
        return scores

    def _score_squares(
        self, cells: Ints, weighted: Floats, gradients: Floats, counts: Floats
    ) -> Floats:
        """The patterns' share of the mean of s s', where s is the complete-data score.

        Write s = u + v, with u the score of each item's commonest cell. Most of v is then 0, and
        only v v' needs a sum over pairs of items.
        """
        columns = self.layout.item_columns
        by_frequency = np.lexsort([-counts.sum(axis=1), self._cell_items])
        commonest = by_frequency[self._first_cells]
        departures = gradients - gradients[commonest[self._cell_items]]
        is_zero = counts.sum(axis=1) == 0
        is_zero[commonest] = True
        half = np.zeros((self.layout.size, self.layout.size))
        add_pair_products(cells, weighted, departures, is_zero, self._cell_items, columns, half)

        is_used = columns >= 0
        order = np.argsort(columns[is_used])
        u = gradients[commonest][is_used][order]  # (parameters, Q)
        v_sums = np.add.reduceat(departures * counts[:, None], self._first_cells)[is_used][order]
        half += (v_sums + u * weighted.sum(axis=0) / 2) @ u.T
        return half + half.T
