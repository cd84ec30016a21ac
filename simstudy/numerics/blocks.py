"""Arrays that may be too large to hold at once."""

from collections.abc import Callable, Iterator
from functools import reduce
from operator import add

from simstudy.numerics.arrays import Floats

POINTS_AT_ONCE = 2**14  # cells of a table, or observations
_KEPT_BYTES = 2**25


def slices(length: int, at_once: int) -> list[slice]:
    """Consecutive parts of `range(length)`."""
    return [slice(first, min(first + at_once, length)) for first in range(0, length, at_once)]


class Blocks:
    """An array in parts along one axis, each of which `make` works out when it is asked for.

    Blocks are kept for as long as there is room, so an array of ordinary size is worked out once.
    What is kept affects only speed. The parts affect rounding, so must not depend on the batch.
    """

    def __init__(self, parts: list[slice], make: Callable[[slice], Floats]) -> None:
        self.parts = parts
        self._make = make
        self._kept: dict[int, Floats] = {}

    @classmethod
    def whole(cls, array: Floats) -> Blocks:
        """An array that is already at hand, as one block of its last axis."""
        return cls([slice(0, array.shape[-1])], lambda _: array)

    def __getitem__(self, part: slice) -> Floats:
        if part.start in self._kept:
            return self._kept[part.start]
        block = self._make(part)
        if block.nbytes + sum(kept.nbytes for kept in self._kept.values()) <= _KEPT_BYTES:
            self._kept[part.start] = block
        return block

    def __iter__(self) -> Iterator[tuple[slice, Floats]]:
        return ((part, self[part]) for part in self.parts)

    def pop(self, part: slice) -> Floats:
        """A block that need be kept no longer."""
        if part.start in self._kept:
            return self._kept.pop(part.start)
        return self._make(part)

    def total[Summand](self, term: Callable[[slice, Floats], Summand]) -> Summand:
        """The sum over the blocks of `term(part, block)`."""
        return reduce(add, (term(part, self[part]) for part in self.parts))
