"""Item responses from abilities, and one uniform random number for each examinee and item."""

from collections.abc import Callable

import numpy as np

from simstudy.irt.items import Items
from simstudy.irt.models.base import passing_each
from simstudy.irt.responses import Responses
from simstudy.numerics.arrays import Floats, Ints
from simstudy.numerics.blocks import POINTS_AT_ONCE, slices
from simstudy.numerics.compiled import compiled

_REACH = 8.0  # abilities within this of zero are binned
_BINS = 2048
_WORDS = 2.0**32  # a uniform number is a 32-bit word over this
_ROUNDING = 2  # words by which a bin's limits are widened
_WORDS_AT_ONCE = 2**17
_ITEMS_AT_ONCE = 64


class ResponseGenerator:
    """A response passes each threshold whose chance of being passed is above its uniform number."""

    def __init__(self, items: Items) -> None:
        self.items = items

    @staticmethod
    def of(items: Items) -> ResponseGenerator:
        """The fastest for these items."""
        return BinaryGenerator(items) if items.is_binary else ResponseGenerator(items)

    def fill(
        self, responses: Responses, row: int, abilities: Floats, words: Callable[[int], Ints]
    ) -> None:
        """Draw one data set, taking N uniform 32-bit `words` for each item in turn."""
        at_once = 2 * max(1, _WORDS_AT_ONCE // (2 * len(abilities)))  # words come in pairs
        for some in slices(len(self.items), at_once):
            chosen = np.arange(some.start, some.stop)
            uniforms = words(len(chosen) * len(abilities)).reshape(len(chosen), 1, -1) / _WORDS
            items = self.items[chosen]
            for examinees in slices(len(abilities), POINTS_AT_ONCE):
                for block, _, p in items.curves(abilities[examinees]).blocks:
                    passed = uniforms[block.items, :, examinees] < passing_each(p[0])
                    scores = passed.sum(axis=1, dtype=np.uint8)
                    responses.packed[row, chosen[block.items], examinees] = scores


class BinaryGenerator(ResponseGenerator):
    """A response is correct when its uniform number is below the item's curve.

    The curve is monotone, so its values at the edges of a narrow ability bin settle nearly every
    response. The exact probability is worked out only for the few that fall between them.
    """

    def __init__(self, items: Items) -> None:
        super().__init__(items)
        self._limits = np.empty((len(items), _BINS + 2, 2), dtype=np.uint32)
        for some in slices(len(items), _ITEMS_AT_ONCE):
            self._limits[some] = _bin_limits(items[np.arange(some.start, some.stop)])

    def fill(
        self, responses: Responses, row: int, abilities: Floats, words: Callable[[int], Ints]
    ) -> None:
        packed = responses.packed[row]
        bytes_at_once = max(1, _WORDS_AT_ONCE // (8 * len(abilities)))
        for first in range(0, len(packed), bytes_at_once):
            stop = first + bytes_at_once
            some = slice(8 * first, 8 * stop)
            a = self.items.a[some]
            b = self.items.b[some]
            c = self.items.c[some]
            block = words(len(a) * len(abilities)).reshape(len(a), -1)
            _respond(abilities, block, self._limits[some], a, b, c, packed[first:stop])


def _bin_limits(items: Items) -> Floats:
    """(J, bins, 2): the words below and above which a response is settled."""
    curves = items.curves(np.linspace(-_REACH, _REACH, _BINS + 1))
    edges = curves.probabilities[0, 1::2] * _WORDS
    low = np.minimum(edges[:, :-1], edges[:, 1:]) - _ROUNDING
    high = np.maximum(edges[:, :-1], edges[:, 1:]) + _ROUNDING
    outside = ((0, 0), (1, 1))  # the two unbounded bins settle nothing
    low = np.pad(low, outside)
    high = np.pad(high, outside, constant_values=_WORDS)
    limits: Floats = np.clip(np.stack([low, high], axis=2), 0, _WORDS - 1)
    return limits


@compiled
def _respond(
    abilities: Floats, words: Ints, limits: Ints, a: Floats, b: Floats, c: Floats, packed: Ints
) -> None:
    """Fill `packed` from (N,) abilities, (J, N) words and the J items' `_bin_limits`."""
    bins = np.empty(len(abilities), dtype=np.uint32)
    for i in range(len(abilities)):
        bins[i] = min(max((abilities[i] + _REACH) * (_BINS / (2 * _REACH)) + 1, 0), _BINS + 1)
    packed[:] = 0
    for j in range(len(a)):
        byte = packed[j // 8]
        limit = limits[j]
        word = words[j]
        bit = j % 8
        for i in range(len(abilities)):
            low = limit[bins[i], 0]
            high = limit[bins[i], 1]
            correct = word[i] < low
            if np.uint32(word[i] - low) <= np.uint32(high - low):  # low <= word <= high
                curve = c[j] + (1 - c[j]) / (1 + np.exp(-a[j] * (abilities[i] - b[j])))
                correct = word[i] / _WORDS < curve
            byte[i] |= correct << bit
