"""Item responses. Only this package knows how they are packed."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil

import numpy as np

from simstudy.numerics.arrays import Bools, Floats, Ints
from simstudy.numerics.blocks import POINTS_AT_ONCE, slices

NOT_GIVEN = 255  # in place of a score, for an item that an examinee was not given
MOST_CATEGORIES = 101


@dataclass(frozen=True, eq=False)
class Responses:
    """R data sets of N examinees. Item j is scored from 0 to `categories[j] - 1`.

    If all are right or wrong, item j is bit j % 8 of `packed[:, j // 8]`. Otherwise it has a byte.
    """

    packed: Ints  # (R, bytes, N)
    categories: tuple[int, ...]
    names: tuple[str, ...] = ()
    is_complete: bool = True  # everyone was given every item

    @classmethod
    def from_matrices(
        cls,
        scores: Bools | Ints,
        names: tuple[str, ...] = (),
        categories: tuple[int, ...] | None = None,
    ) -> Responses:
        """From an (R, N, J) array. By default the items are right-or-wrong."""
        categories = categories or (2,) * scores.shape[2]
        is_complete = bool(scores.max() < NOT_GIVEN)
        if is_complete and max(categories) == 2:
            rows = _pack(scores)
        else:
            rows = scores.astype(np.uint8, copy=False)
        return cls(np.ascontiguousarray(rows.mT), categories, names, is_complete)

    @classmethod
    def blank(cls, replications: int, examinees: int, categories: tuple[int, ...]) -> Responses:
        """For a `ResponseGenerator` to fill."""
        width = len(categories)
        if max(categories) == 2:
            width = ceil(width / 8)
        return cls(np.empty((replications, width, examinees), dtype=np.uint8), categories)

    @property
    def items(self) -> int:
        return len(self.categories)

    @property
    def examinees(self) -> int:
        return int(self.packed.shape[2])

    @property
    def width(self) -> int:
        """The bytes that an examinee takes."""
        return int(self.packed.shape[1])

    @cached_property
    def is_binary(self) -> bool:
        """Whether every response is right or wrong."""
        return self.is_complete and max(self.categories) == 2

    def name(self, item: int) -> str:
        return self.names[item] if self.names else f"item {item + 1}"

    def take(self, rows: slice | list[int]) -> Responses:
        return replace(self, packed=self.packed[rows])

    def resampled(self, examinees: Ints) -> Responses:
        """A data set for each row of `examinees`, who are those of the first data set."""
        packed = self.packed[0][:, examinees].swapaxes(0, 1)
        return replace(self, packed=np.ascontiguousarray(packed))

    def matrix(self, row: int) -> Ints | Floats:
        """One data set as an (N, J) array of item scores, with NaN for an item not given."""
        scores = self.codes(self.packed[row].T)
        if self.is_complete:
            return scores.copy()
        return np.where(scores == NOT_GIVEN, np.nan, scores)

    def codes(self, patterns: Ints) -> Ints:
        """From examinees' rows of bytes to their rows of item scores."""
        return unpack(patterns, self.items) if self.is_binary else patterns

    def category_counts(self, row: int) -> list[Ints]:
        """For each item, the number of examinees in each category."""
        if self.is_binary:
            bits = (1 << np.arange(8)).astype(np.uint8)
            right = [np.count_nonzero(byte & bit) for byte in self.packed[row] for bit in bits]
            return [np.array([self.examinees - count, count]) for count in right[: self.items]]
        return [
            np.bincount(scores, minlength=categories)[:categories]
            for scores, categories in zip(self.packed[row], self.categories, strict=True)
        ]

    def constant_items(self, row: int) -> list[str]:
        """The names of the items that everyone answered alike."""
        used = [np.count_nonzero(counts) for counts in self.category_counts(row)]
        return [self.name(item) for item in range(self.items) if used[item] < 2]

    def empty_categories(self, row: int) -> list[str]:
        """The scores that nobody has, for each item that has any, as in "2 or 3 on item 5"."""
        return [
            f"{' or '.join(map(str, np.flatnonzero(counts == 0)))} on {self.name(item)}"
            for item, counts in enumerate(self.category_counts(row))
            if not counts.all()
        ]

    def totals(self, counted: Ints) -> Ints:
        """The (R, N) sums of the items `counted`, to which one that was not given adds nothing."""
        is_counted = np.isin(np.arange(self.items), counted)
        totals = np.empty((len(self.packed), self.examinees), dtype=np.uint16)
        for some in slices(self.examinees, POINTS_AT_ONCE):
            if self.is_binary:
                points = np.bitwise_count(self.packed[..., some] & _pack(is_counted)[:, None])
            else:
                points = self.packed[:, is_counted, some]
                points[points == NOT_GIVEN] = 0
            totals[:, some] = points.sum(axis=1, dtype=np.uint16)
        return totals


def unpack(patterns: Ints, items: int) -> Ints:
    """From rows of bytes to rows of zeros and ones."""
    return np.unpackbits(patterns.view(np.uint8), axis=-1, count=items, bitorder="little")


def _pack(correct: Bools | Ints) -> Ints:
    return np.packbits(correct, axis=-1, bitorder="little")
