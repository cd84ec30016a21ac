"""Distinct response patterns and their frequencies: all that a likelihood needs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simstudy.irt.responses import Responses
from simstudy.numerics.arrays import Floats, Ints
from simstudy.numerics.blocks import slices
from simstudy.numerics.compiled import compiled

_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio


@dataclass(frozen=True, eq=False)
class Patterns:
    """Data set r has `distinct[r]` patterns, in order of first appearance."""

    responses: Responses
    first_examinees: Ints  # (R, N): the first examinee with each pattern
    shares: Floats  # (R, N): the proportion of examinees with each pattern
    distinct: Ints  # (R,)

    @classmethod
    def of(cls, responses: Responses) -> Patterns:
        shape = len(responses.packed), responses.examinees
        first_examinees = np.empty(shape, dtype=np.uint32)
        shares = np.empty(shape)
        distinct = _tally(responses.packed, first_examinees, shares)
        return cls(responses, first_examinees, shares, distinct)

    @property
    def items(self) -> int:
        return self.responses.items

    @cached_property
    def packed(self) -> Ints:
        """All the patterns, as (R, N, ceil(J / 8)) bytes. They take as much room as the data."""
        packed = np.empty(self.responses.packed.mT.shape, dtype=np.uint8)
        for row, distinct in enumerate(self.distinct):
            examinees = self.first_examinees[row, :distinct]
            _copy_patterns(self.responses.packed[row], examinees, packed[row])
        return packed

    def blocks(self, row: int, size: int) -> Iterator[tuple[Ints, Floats]]:
        """One data set's patterns and shares, `size` at a time."""
        for some in slices(self.distinct[row], size):
            yield self.part(row, some), self.shares[row, some]

    def part(self, row: int, some: slice) -> Ints:
        """Some of a data set's patterns, as rows of bytes."""
        examinees = self.first_examinees[row, some]
        packed = np.empty((len(examinees), self.responses.width), dtype=np.uint8)
        _copy_patterns(self.responses.packed[row], examinees, packed)
        return packed


@compiled
def _copy_patterns(responses: Ints, examinees: Ints, packed: Ints) -> None:
    for i in range(len(examinees)):
        for k in range(len(responses)):
            packed[i, k] = responses[k, examinees[i]]


@compiled
def _tally(responses: Ints, first_examinees: Ints, shares: Floats) -> Ints:
    """Fill `first_examinees` and `shares`, and return the numbers of distinct patterns.

    Equal patterns meet in an open-addressing hash table.
    """
    replications, width, examinees = responses.shape
    bits = int(np.log2(examinees)) + 3  # four to eight slots for each examinee
    slots = np.empty(1 << bits, dtype=np.int32)  # a pattern's number, or -1 if empty
    keys = np.empty(examinees, dtype=np.uint64)
    distinct = np.zeros(replications, dtype=np.int64)
    for r in range(replications):
        keys[:] = 0
        for k in range(width):
            for i in range(examinees):
                keys[i] = (keys[i] + responses[r, k, i]) * _HASH_MULTIPLIER
        slots[:] = -1
        patterns = 0
        for i in range(examinees):
            slot = np.int64(keys[i] >> np.uint64(64 - bits))
            while slots[slot] >= 0:
                earlier = first_examinees[r, slots[slot]]
                difference = 0
                for k in range(width):
                    difference |= responses[r, k, earlier] ^ responses[r, k, i]
                if not difference:
                    break
                slot = (slot + 1) & (len(slots) - 1)
            if slots[slot] < 0:
                slots[slot] = patterns
                first_examinees[r, patterns] = i
                shares[r, patterns] = 0
                patterns += 1
            shares[r, slots[slot]] += 1
        for i in range(patterns):
            shares[r, i] /= examinees
        distinct[r] = patterns
    return distinct
