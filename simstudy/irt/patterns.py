"""Distinct response patterns and their frequencies: all that a likelihood needs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from simstudy.irt.responses import Responses
from simstudy.numerics.arrays import Floats, Ints
from simstudy.numerics.compiled import compiled


@dataclass(frozen=True, eq=False)
class Patterns:
    """Data set r has the patterns `packed[r, :distinct[r]]`, in order of first appearance."""

    packed: Ints  # (R, N, ceil(J / 8)) bytes
    shares: Floats  # (R, N): the proportion of examinees with each pattern
    distinct: Ints  # (R,)
    items: int

    @classmethod
    def of(cls, responses: Responses) -> "Patterns":
        replications, width, examinees = responses.packed.shape
        packed = np.empty((replications, examinees, width), dtype=np.uint8)
        shares = np.empty((replications, examinees))
        distinct = _tally(responses.packed, packed, shares)
        return cls(packed, shares, distinct, responses.items)

    def blocks(self, row: int, size: int) -> Iterator[tuple[Ints, Floats]]:
        """One data set's patterns and shares, `size` at a time."""
        for first in range(0, self.distinct[row], size):
            part = slice(first, min(first + size, self.distinct[row]))
            yield self.packed[row, part], self.shares[row, part]


@compiled
def _tally(responses: Ints, packed: Ints, shares: Floats) -> Ints:
    """Count equal patterns with an open-addressing hash table."""
    replications, width, examinees = responses.shape
    bits = int(np.log2(examinees)) + 3
    slots = np.empty(1 << bits, dtype=np.int32)
    keys = np.empty(examinees, dtype=np.uint64)
    distinct = np.zeros(replications, dtype=np.int64)
    for r in range(replications):
        keys[:] = 0
        for k in range(width):
            for i in range(examinees):
                keys[i] = (keys[i] + responses[r, k, i]) * np.uint64(0x9E3779B97F4A7C15)
        slots[:] = -1
        found = 0
        for i in range(examinees):
            slot = np.int64(keys[i] >> np.uint64(64 - bits))
            while slots[slot] >= 0:
                difference = 0
                for k in range(width):
                    difference |= packed[r, slots[slot], k] ^ responses[r, k, i]
                if not difference:
                    break
                slot = (slot + 1) & (len(slots) - 1)
            if slots[slot] < 0:
                slots[slot] = found
                for k in range(width):
                    packed[r, found, k] = responses[r, k, i]
                shares[r, found] = 0
                found += 1
            shares[r, slots[slot]] += 1
        for i in range(found):
            shares[r, i] /= examinees
        distinct[r] = found
    return distinct
