"""Where each item's parameters and categories lie, in a test that may mix models."""

from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from simstudy.irt.models import ItemModel
from simstudy.numerics.arrays import Floats, Ints


class Block(NamedTuple):
    """The n items that have one model."""

    model: ItemModel
    items: Ints  # (n,)
    columns: Ints  # (n, 1 + M): of the slope, the intercepts and any guessing parameter
    cells: Ints  # (n, K)


class ItemLayout:
    """Parameters run through all the `slopes`, then the `intercepts`, then any `guessing`.

    A cell is one category of one item. Cells, like intercepts, run item by item.
    """

    def __init__(self, models: tuple[ItemModel, ...]) -> None:
        self.models = models
        self.categories = np.array([model.categories for model in models], dtype=np.int64)
        self.guesses = np.array([model.guesses for model in models], dtype=bool)
        self.items = len(models)
        self.top_score = int(self.categories.sum()) - self.items

        every = np.arange(self.items)
        self.first_cells = np.cumsum(self.categories) - self.categories
        self.cell_items = np.repeat(every, self.categories)
        self.cell_scores = np.arange(len(self.cell_items)) - self.first_cells[self.cell_items]
        self.first_thresholds = self.first_cells - every
        self.threshold_items = np.repeat(every, self.categories - 1)

        self.column_items = np.concatenate([every, self.threshold_items, every[self.guesses]])
        self.size = len(self.column_items)
        self.slopes = slice(0, self.items)
        self.intercepts = slice(self.items, self.items + self.top_score)
        self.guessing = slice(self.intercepts.stop, self.size)
        self.blocks = [self._block(model) for model in dict.fromkeys(models)]

    @staticmethod
    @lru_cache(maxsize=64)
    def of(models: tuple[ItemModel, ...]) -> ItemLayout:
        return ItemLayout(models)

    @cached_property
    def item_columns(self) -> Ints:
        """(items, width): the columns of each item's parameters, followed by -1."""
        width = max(block.columns.shape[1] for block in self.blocks)
        columns = np.full((self.items, width), -1)
        for block in self.blocks:
            columns[block.items, : block.columns.shape[1]] = block.columns
        return columns

    def part(self, items: Ints) -> tuple[ItemLayout, Ints]:
        """The layout of some of the items, in the order given, and their parameters' columns."""
        part = ItemLayout.of(tuple(self.models[j] for j in items))
        within = np.arange(part.top_score) - part.first_thresholds[part.threshold_items]
        thresholds = self.first_thresholds[items][part.threshold_items] + within
        guessing = self._guessing_columns(items[part.guesses])
        return part, np.concatenate([items, self.intercepts.start + thresholds, guessing])

    def rescaled(self, values: Floats, link: Floats) -> Floats:
        """(R, size) parameters for the ability u, from those for t = A u + B; `link` is (R, 2)."""
        slopes = values[:, self.slopes]
        rescaled = values.copy()
        rescaled[:, self.slopes] *= link[:, :1]
        rescaled[:, self.intercepts] += slopes.take(self.threshold_items, axis=1) * link[:, 1:]
        return rescaled

    def before_rescaling(self, derivatives: Floats, values: Floats, link: Floats) -> Floats:
        """From (R, any, size) derivatives in the `rescaled` values to those in these, A and B."""
        chained = np.empty((*derivatives.shape[:2], self.size + 2))
        chained[..., :-2] = derivatives
        by_slopes = chained[..., self.slopes]
        by_shift = self.by_item(chained[..., self.intercepts])
        chained[..., -2] = np.matvec(by_slopes, values[:, self.slopes])
        chained[..., -1] = np.matvec(by_shift, values[:, self.slopes])
        stretch, shift = link.T[..., None, None]
        chained[..., self.slopes] = stretch * by_slopes + shift * by_shift
        return chained

    def by_item(self, by_threshold: Floats) -> Floats:
        """Sums over each item's thresholds, along the last axis."""
        if self.top_score == self.items:
            return by_threshold
        return np.add.reduceat(by_threshold, self.first_thresholds, axis=-1)

    def _block(self, model: ItemModel) -> Block:
        items = np.flatnonzero([other == model for other in self.models])
        scores = np.arange(model.categories)
        first_intercepts = self.intercepts.start + self.first_thresholds[items, None]
        columns = [items[:, None], first_intercepts + scores[:-1]]
        if model.guesses:
            columns.append(self._guessing_columns(items)[:, None])
        return Block(model, items, np.hstack(columns), self.first_cells[items, None] + scores)

    def _guessing_columns(self, items: Ints) -> Ints:
        columns: Ints = self.guessing.start + np.cumsum(self.guesses)[items] - 1
        return columns
