"""Neighbouring items taken together, so that a pattern's likelihood has few factors."""

from itertools import product

import numpy as np
from scipy.sparse import csr_array

from simstudy.numerics.arrays import Floats, Ints
from simstudy.numerics.compiled import aligned_zeros

_MOST_WAYS = 27  # to answer a bundle, unless it is a single item
_FLOOR = 1e-150  # keeps products clear of slow subnormal numbers


class Bundles:
    """Item j can be answered in `options[j]` ways, which are the cells from `first_cells[j]` on."""

    def __init__(self, options: Ints, first_cells: Ints, cells: int) -> None:
        bundles: list[list[int]] = [[]]
        for item, count in enumerate(options):
            if bundles[-1] and options[bundles[-1]].prod() * count > _MOST_WAYS:
                bundles.append([])
            bundles[-1].append(item)

        ways: list[tuple[int, ...]] = []  # the cells of each
        self._first_items = np.array([items[0] for items in bundles])
        self._first_ways = np.empty(len(bundles), dtype=np.uint16)
        self._strides = np.empty(len(options), dtype=np.uint8)
        for bundle, items in enumerate(bundles):
            self._first_ways[bundle] = len(ways)
            self._strides[items] = options[items].prod() // options[items].cumprod()
            ways += product(*(range(first_cells[j], first_cells[j] + options[j]) for j in items))

        self._members = np.full((max(map(len, bundles)), len(ways)), cells)  # padded with no cell
        for way, members in enumerate(ways):
            self._members[: len(members), way] = members
        places = self._members.ravel(), np.indices(self._members.shape)[1].ravel()
        self._incidence = csr_array((np.ones(self._members.size), places), (cells + 1, len(ways)))[
            :cells
        ]

    def ways(self, answers: Ints) -> Ints:
        """(patterns, bundles), from the (patterns, items) options that were taken."""
        within = np.add.reduceat(answers * self._strides, self._first_items, axis=1, dtype=np.uint8)
        ways: Ints = self._first_ways + within
        return ways

    def chances(self, of_cells: Floats) -> Floats:
        """(ways, Q), from (cells, Q)."""
        padded = np.vstack([of_cells, np.ones(of_cells.shape[1])])
        chances = aligned_zeros(self._members.shape[1], of_cells.shape[1])
        np.maximum(padded[self._members].prod(axis=0), _FLOOR, out=chances)
        return chances

    def by_cell(self, by_way: Floats) -> Floats:
        """(cells, Q): sums over the ways that have each cell."""
        sums: Floats = self._incidence @ by_way
        return sums
