"""A test's category probabilities at some abilities, with their derivatives in its parameters."""

from functools import cached_property, reduce
from operator import add

import numpy as np

from simstudy.irt.layout import Block, ItemLayout
from simstudy.numerics.arrays import Floats


class Curves:
    """For R sets of parameter `values`, at abilities that are shared, (Q,), or each's, (R, Q).

    The models give derivatives in their predictors, and this turns them into derivatives in the
    parameters. `weights` are (R, cells, Q), and L is the sum over cells of weights * log P.
    """

    def __init__(self, layout: ItemLayout, values: Floats, abilities: Floats) -> None:
        self.layout = layout
        self.values = values
        self.abilities = np.atleast_2d(abilities)[:, None]  # (R or 1, 1, Q)
        self.blocks: list[tuple[Block, Floats, Floats]] = []  # each with its z and its p
        for block in layout.blocks:
            parameters = values.take(block.columns, axis=1)[..., None]
            z = np.repeat(parameters[:, :, 1:], abilities.shape[-1], axis=3)
            z[:, :, _thresholds(block)] += parameters[:, :, :1] * self.abilities[:, None]
            self.blocks.append((block, z, block.model.probabilities(z)))

    @cached_property
    def probabilities(self) -> Floats:
        """(R, cells, Q)"""
        return self._by_cell([p[:, :, :, None] for _, _, p in self.blocks])[:, :, 0]

    def gradient(self, weights: Floats) -> Floats:
        """(R, parameters, Q): of L at each ability."""
        gradient = np.empty((len(self.values), self.layout.size, self.abilities.shape[-1]))
        for block, z, p in self.blocks:
            by_z = block.model.gradient(z, p, weights.take(block.cells, axis=1))
            gradient[:, block.items] = _over_thresholds(block, by_z) * self.abilities
            gradient[:, block.columns[:, 1:]] = by_z
        return gradient

    def rise(self, gradient: Floats) -> Floats:
        """(R, Q): the derivative of L in ability, from its `gradient`."""
        slopes = self.values.take(self.layout.threshold_items, axis=1)
        rise: Floats = np.vecmat(slopes, gradient[:, self.layout.intercepts])
        return rise

    def add_hessian(self, total: Floats, weights: Floats) -> None:
        """Add the Hessian of L, summed over abilities, to the (R, parameters, parameters) total."""
        for block, z, p in self.blocks:
            in_z = block.model.hessian(z, p, weights.take(block.cells, axis=1))
            half = self._with_slope(block, in_z)
            whole = self._with_slope(block, half.swapaxes(2, 3)).sum(axis=-1)
            total[:, block.columns[:, :, None], block.columns[:, None]] += whole

    def cell_gradients(self) -> Floats:
        """(R, cells, width, Q): of each cell's log P in its own item's parameters, then zeros."""
        gradients = []
        for block, z, p in self.blocks:
            each_category = np.eye(block.model.categories)[..., None]
            by_z = block.model.gradient(z[:, :, None], p[:, :, None], each_category)
            gradients.append(self._with_slope(block, by_z))
        return self._by_cell(gradients)

    def _by_cell(self, parts: list[Floats]) -> Floats:
        """From each block's (R, n, K, any, Q) to (R, cells, the widest, Q)."""
        width = max(part.shape[3] for part in parts)
        shape = len(self.values), len(self.layout.cell_items), width, self.abilities.shape[-1]
        if len(parts) == 1:
            return parts[0].reshape(shape)
        whole = np.zeros(shape)
        for block, part in zip(self.layout.blocks, parts, strict=True):
            whole[:, block.cells, : part.shape[3]] = part
        return whole

    def _with_slope(self, block: Block, by_z: Floats) -> Floats:
        """From (R, n, any, M, Q) derivatives in the predictors to (R, n, any, 1 + M, Q)."""
        count, items, others, predictors, nodes = by_z.shape
        whole = np.empty((count, items, others, 1 + predictors, nodes))
        whole[:, :, :, 1:] = by_z
        np.multiply(_over_thresholds(block, by_z), self.abilities[:, None], out=whole[:, :, :, 0])
        return whole


def _thresholds(block: Block) -> slice:
    """The predictors that move with ability."""
    return slice(block.model.categories - 1)


def _over_thresholds(block: Block, by_z: Floats) -> Floats:
    """From (..., M, Q) to the (..., Q) sums over the thresholds."""
    return reduce(add, np.unstack(by_z[..., _thresholds(block), :], axis=-2))
