"""One group's marginal likelihood under any item models, with its observed information."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from simstudy.irt.bundles import Bundles
from simstudy.irt.category_sums import add_pair_products, pattern_scores, posterior_counts
from simstudy.irt.curves import Curves
from simstudy.irt.grids import Grid
from simstudy.irt.layout import ItemLayout
from simstudy.irt.patterns import Patterns
from simstudy.numerics.arrays import Floats, Ints
from simstudy.numerics.blocks import slices
from simstudy.numerics.compiled import LANES, aligned_zeros
from simstudy.numerics.minimize import Evaluation

_BLOCK = 4096  # patterns at a time, which bounds memory
_LAST_STEP = 1e-5  # in any parameter


class Likelihood(Protocol):
    """Minus the mean log-likelihood of each data set, as an objective for `minimize`."""

    def __call__(self, parameters: Floats, rows: Ints, with_hessian: bool) -> Evaluation: ...

    def score_covariances(self, parameters: Floats, rows: Ints) -> Floats:
        """The covariance of the examinees' scores, a score being a log-likelihood's gradient."""


class _Sums(NamedTuple):
    """Over a block of patterns."""

    log_likelihood: float
    counts: Floats  # (cells, Q)
    posterior: Floats  # (patterns, Q), if it was asked for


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
        options = layout.categories + (not patterns.responses.is_complete)
        self._bundles = Bundles(options, layout.first_cells + every, len(self._cell_items))
        self._ways = [self._ways_of(row) for row in range(len(patterns.distinct))]
        self._latest: dict[int, tuple[Floats, Floats]] = {}  # parameters, and scores' covariance

    @np.errstate(all="ignore")
    def __call__(self, parameters: Floats, rows: Ints, with_hessian: bool) -> Evaluation:
        count, size = parameters.shape
        curves = Curves(self.layout, parameters, self.grid.nodes)
        value = np.full(count, np.inf)
        counts = np.zeros_like(curves.probabilities)
        hessian = np.zeros((count, size, size)) if with_hessian else None
        for i, row in enumerate(rows.tolist()):
            if not curves.probabilities[i].min() >= 0:  # as when graded thresholds cross
                continue
            chances = np.ones((len(self._cell_items), len(self.grid.nodes)))
            chances[self._given] = curves.probabilities[i]
            chances = self._bundles.chances(chances)
            if hessian is None:
                sums = [
                    self._sums(row, some, ways, chances, False) for some, ways in self._ways[row]
                ]
            else:
                sums = list(self._with_missing_information(row, parameters[i], chances, hessian[i]))
            value[i] = -sum(each.log_likelihood for each in sums)
            counts[i] = -sum(each.counts[self._given] for each in sums)
        if hessian is not None:
            curves.add_hessian(hessian, counts)
        return Evaluation(value, curves.gradient(counts).sum(axis=2), hessian)

    def score_covariances(self, parameters: Floats, rows: Ints) -> Floats:
        """They come with the Hessian, so a fit's are at hand from before its last, tiny step."""
        for point, row in zip(parameters, rows.tolist(), strict=True):
            if row not in self._latest or np.abs(point - self._latest[row][0]).max() > _LAST_STEP:
                self(point[None], np.array([row]), True)
        return np.array([self._latest.pop(row)[1] for row in rows.tolist()])

    def _ways_of(self, row: int) -> list[tuple[slice, Ints]]:
        """Blocks of a data set's patterns, each with its ways to answer the bundles."""
        blocks = slices(self.patterns.distinct[row], _BLOCK)
        return [(some, self._bundles.ways(self._answers(row, some))) for some in blocks]

    def _answers(self, row: int, some: slice) -> Ints:
        """(patterns, items): the category, or for "not given" the one after the last."""
        scores = self.patterns.responses.codes(self.patterns.part(row, some))
        return np.minimum(scores, self.layout.categories.astype(np.uint8))

    def _sums(self, row: int, some: slice, ways: Ints, chances: Floats, keep: bool) -> _Sums:
        by_way = aligned_zeros(*chances.shape)
        posterior = aligned_zeros(len(ways) if keep else 0, len(self.grid.nodes))
        shares = self.patterns.shares[row, some]
        log_likelihood = posterior_counts(
            ways, shares, chances, self.grid.weights, by_way, posterior
        )
        return _Sums(log_likelihood, self._bundles.by_cell(by_way), posterior)

    def _with_missing_information(
        self, row: int, parameters: Floats, chances: Floats, hessian: Floats
    ) -> Iterator[_Sums]:
        """Each block's sums, while the scores' posterior covariance is taken from the `hessian`."""
        given = Curves(self.layout, parameters[None], self.grid.nodes).cell_gradients()[0]
        gradients = aligned_zeros(len(self._cell_items), *given.shape[1:])
        gradients[self._given] = given
        products = np.zeros_like(hessian)
        mean = np.zeros(len(hessian))
        for some, ways in self._ways[row]:
            sums = self._sums(row, some, ways, chances, True)
            cells = self._first_cells + self._answers(row, some)
            roots = np.sqrt(self.patterns.shares[row, some])
            weighted = sums.posterior
            weighted *= roots[:, None]
            scores = np.zeros((len(cells), len(hessian)))
            pattern_scores(cells, weighted, gradients, self.layout.item_columns, scores)
            products += scores.T @ scores
            mean += roots @ scores
            weighted *= roots[:, None]
            hessian -= self._score_squares(cells, weighted, gradients, sums.counts)
            yield sums._replace(posterior=np.empty(0))
        hessian += products
        self._latest[row] = parameters.copy(), products - np.outer(mean, mean)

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
