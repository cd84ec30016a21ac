"""Right-or-wrong item responses, packed eight to a byte."""

from dataclasses import dataclass

import numpy as np

from simstudy.numerics.arrays import Bools, Ints
from simstudy.numerics.blocks import POINTS_AT_ONCE, slices


@dataclass(frozen=True, eq=False)
class Responses:
    """R data sets of N examinees. Item j is bit j % 8 of `packed[:, j // 8]`."""

    packed: Ints  # (R, ceil(J / 8), N) bytes
    items: int
    names: tuple[str, ...] = ()

    @classmethod
    def from_matrices(cls, correct: Bools, names: tuple[str, ...] = ()) -> Responses:
        """From an (R, N, J) array."""
        return cls(np.ascontiguousarray(_pack(correct).mT), correct.shape[2], names)

    @property
    def examinees(self) -> int:
        return int(self.packed.shape[2])

    def matrix(self, row: int) -> Ints:
        """One data set as an (N, J) array of zeros and ones."""
        return unpack(self.packed[row].T, self.items)

    def constant_items(self, row: int) -> list[str]:
        """The names of the items that everyone answered alike."""
        varies = np.bitwise_or.reduce(self.packed[row] ^ self.packed[row, :, :1], axis=1)
        alike = np.flatnonzero(unpack(varies, self.items) == 0)
        if self.names:
            return [self.names[j] for j in alike]
        return [f"item {j + 1}" for j in alike]

    def totals(self, counted: Ints) -> Ints:
        """The (R, N) numbers correct among the items `counted`."""
        mask = _pack(np.isin(np.arange(self.items), counted))
        totals = np.empty((len(self.packed), self.examinees), dtype=np.uint16)
        for some in slices(self.examinees, POINTS_AT_ONCE):
            correct = np.bitwise_count(self.packed[..., some] & mask[:, None])
            totals[:, some] = correct.sum(axis=1, dtype=np.uint16)
        return totals


def unpack(patterns: Ints, items: int) -> Ints:
    """From rows of bytes to rows of zeros and ones."""
    return np.unpackbits(patterns.view(np.uint8), axis=-1, count=items, bitorder="little")


def _pack(correct: Bools) -> Ints:
    return np.packbits(correct, axis=-1, bitorder="little")
