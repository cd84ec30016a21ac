"""Which factors go where, when the user has not said: in a figure's grid, and over its pages."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from math import ceil
from typing import NamedTuple

import pandas as pd

from simstudy.presentation.labels import MEASURE, METHOD
from simstudy.results.manifest import Level

type Combination = tuple[Level, ...]
"""A level of each of some factors."""


_CROSSED = 0.6  # the share of two factors' combinations above which they make a grid with holes


class Arrangement(NamedTuple):
    """Every factor that varies is in one of these, or is the x axis."""

    with_x: list[str]  # whose levels follow from those of the x axis
    lines: list[str]
    columns: list[str]
    rows: list[str]
    pages: list[str]


def combinations_in(cells: pd.DataFrame, factors: Sequence[str]) -> list[Combination]:
    """Each cell's levels of some factors. No factors have one, empty, combination."""
    if not factors:
        return [()]
    return list(zip(*(cells[factor].tolist() for factor in factors), strict=True))


class Levels:
    """The combinations of levels that some cells have, in order."""

    def __init__(self, cells: pd.DataFrame, orders: Mapping[str, Sequence[Level]]) -> None:
        self.orders = orders
        self._distinct = cells[list(orders)].drop_duplicates()
        self._places = {
            factor: {level: place for place, level in enumerate(order)}
            for factor, order in orders.items()
        }

    @property
    def varying(self) -> list[str]:
        return [factor for factor, order in self.orders.items() if len(order) > 1]

    def of(self, factors: Sequence[str], cells: pd.DataFrame | None = None) -> list[Combination]:
        """With the first factor changing slowest."""
        if cells is None:
            cells = self._distinct
        found = set(combinations_in(cells, factors))
        return sorted(found, key=lambda levels: self.places(factors, levels))

    def places(self, factors: Sequence[str], levels: Combination) -> list[int]:
        return [self._places[factor][level] for factor, level in zip(factors, levels, strict=True)]

    def count(self, factors: Sequence[str]) -> int:
        return len(self.of(factors))

    def follows_from(self, factor: str, others: Sequence[str]) -> bool:
        return bool(others) and self.count([*others, factor]) == self.count(others)

    def bundles(self, factors: Sequence[str]) -> list[list[str]]:
        """The factors, with those that vary together, as in a scenario's cases, kept together."""
        bundle_of = {factor: [factor] for factor in factors}
        of_the_grid = [factor for factor in factors if factor not in (METHOD, MEASURE)]
        for first, second in combinations(of_the_grid, 2):
            possible = self.count([first]) * self.count([second])
            is_crossed = self.count([first, second]) > _CROSSED * possible
            if not is_crossed and bundle_of[first] is not bundle_of[second]:
                joined = bundle_of[first] + bundle_of[second]
                bundle_of.update(dict.fromkeys(joined, joined))
        return list({id(bundle): bundle for bundle in bundle_of.values()}.values())


def arranged(
    levels: Levels,
    x: str,
    given: Mapping[str, Sequence[str] | None],
    most_columns: int,
    most_rows: int,
) -> Arrangement:
    """`given` has the user's "lines", "columns" and "rows", or None for each that is left open."""
    slots = {place: list(factors or ()) for place, factors in given.items()}
    with_x = _with_x(levels, x, slots)
    left = _unplaced(levels, [x, *with_x], slots)
    if given["lines"] is None:
        for factor in (METHOD, MEASURE):
            if factor in left and not slots["lines"]:
                slots["lines"].append(factor)
                left.remove(factor)
    if MEASURE in left and given["rows"] is None:  # since each has a y axis of its own
        slots["rows"].append(MEASURE)
        left.remove(MEASURE)

    bundles = levels.bundles(left)
    if bundles and given["columns"] is None:
        fitting = [bundle for bundle in bundles if levels.count(bundle) <= most_columns]
        chosen = [METHOD] if [METHOD] in fitting else (fitting or bundles)[-1]
        slots["columns"] += chosen
        bundles.remove(chosen)
    pages: list[str] = []
    for bundle in reversed(bundles):  # the first factor changes slowest, so makes the pages
        if given["rows"] is None and not slots["rows"]:
            slots["rows"] = bundle
        elif given["rows"] is None and levels.count(bundle + slots["rows"]) <= most_rows:
            slots["rows"] = bundle + slots["rows"]
        elif given["columns"] is None and levels.count(bundle + slots["columns"]) <= most_columns:
            slots["columns"] = bundle + slots["columns"]
        else:
            pages = bundle + pages
    return Arrangement(with_x, slots["lines"], slots["columns"], slots["rows"], pages)


def _with_x(levels: Levels, x: str, slots: dict[str, list[str]]) -> list[str]:
    if x not in levels.orders:
        return []
    placed = {x}.union(*slots.values())
    return [key for key in levels.varying if key not in placed and levels.follows_from(key, [x])]


def _unplaced(levels: Levels, on_x: list[str], slots: dict[str, list[str]]) -> list[str]:
    """The factors that still need a place. One that follows from a placed one joins it."""
    placed = set(on_x).union(*slots.values())
    left = []
    for factor in levels.varying:
        if factor in placed:
            continue
        slot = next((slot for slot in slots.values() if levels.follows_from(factor, slot)), None)
        if slot is None:
            left.append(factor)
        else:
            slot.append(factor)
    return left


def even_parts[Item](items: Sequence[Item], most: int) -> list[Sequence[Item]]:
    """As few parts as hold the items, all but the last of one size."""
    size = ceil(len(items) / ceil(len(items) / most))
    return [items[first : first + size] for first in range(0, len(items), size)]
