"""A run folder's files at one moment, read in blocks that do not depend on their chunking."""

import warnings
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from simstudy.analysis.sums import BLOCK
from simstudy.common.errors import RunWarning
from simstudy.numerics.arrays import Floats
from simstudy.results import tables
from simstudy.results.inventory import Inventory
from simstudy.results.manifest import ConditionRecord
from simstudy.results.progress import Progress
from simstudy.results.store import Piece, RunFolder, Series, damaged, read

type Chunks = list[tuple[Piece, Path]]
"""Files in the order of their replications, each with what it holds."""


class Snapshot:
    """The part of a run folder that is analysed.

    Its `manifest` leaves out what is retired, or neither wanted nor stored, and a `condition` is a
    place in that manifest. The methods of the last scenario that was run come first.
    """

    def __init__(self, path: str | Path) -> None:
        self.folder = RunFolder(path)
        self._listing = list(self.folder.listing())  # first, since files follow their manifest
        whole = self.folder.read_manifest()
        self._whole_manifest = whole
        self._places: list[int] = []  # of the conditions, in the whole manifest
        self.conditions: list[ConditionRecord] = []

        ordered = list(dict.fromkeys(whole.order + whole.methods))
        begun = {piece.series for piece, _ in self._listing if piece}
        shown: set[str] = set()
        for place, condition in enumerate(whole.conditions):
            methods = {}
            for name in ordered:
                if name not in condition.active:
                    continue
                is_begun = Series("results", place, whole.methods.index(name)) in begun
                if condition.replications[name] or is_begun:
                    methods[name] = condition.methods[name]
            if methods:
                self._places.append(place)
                self.conditions.append(replace(condition, methods=methods))
                shown.update(methods)
        names = [name for name in ordered if name in shown]
        self.manifest = replace(whole, methods=names, conditions=self.conditions)

    @cached_property
    def progress(self) -> Progress:
        """Its tallies name conditions by their places in this manifest."""
        progress = Progress(self._inventory)
        for problem in progress.problems:
            warnings.warn(problem, RunWarning, stacklevel=2)
        renumbered = {place: condition for condition, place in enumerate(self._places)}
        progress.tallies = [
            replace(tally, condition=renumbered[tally.condition]) for tally in progress.tallies
        ]
        return progress

    @cached_property
    def _inventory(self) -> Inventory:
        return Inventory(self.folder, self._whole_manifest, listing=self._listing)

    def scores(self, condition: int) -> Floats:
        """Form X's possible scores."""
        record = self.conditions[condition]
        low, high, _ = record.scales["x"]
        return np.linspace(low, high, record.points("x")).round(12)

    def half_step(self, condition: int) -> float:
        """Half a step of form Y's scale: the least difference in equated scores that matters."""
        _, _, step = self.conditions[condition].scales["y"]
        return step / 2

    def files(self, data_set: str, condition: int, method: str | None = None) -> Chunks:
        """Leave out `method` for a data set that is the same for all methods."""
        _ = self.progress  # which says what is amiss before any number is given
        place = self._places[condition]
        if method:
            series = Series(data_set, place, self._whole_manifest.methods.index(method))
        else:
            series = Series(data_set, place)
        for piece, path in self._inventory.damaged:
            if piece.series == series:
                raise damaged(path)
        return [(stored.piece, stored.path) for stored in self._inventory.of(*series)]

    def truth_notes(self, condition: int, method: str) -> tables.Notes:
        """What was noted when the method's own population value was worked out."""
        files = self.files("truth", condition, method)
        if not files:
            return {}
        _, file = files[0]
        return tables.notes(read(file))

    def chunks(self, data_set: str, condition: int) -> dict[str, Chunks]:
        """Each method's files, if it has any."""
        by_method = {}
        for method in self.conditions[condition].methods:
            if files := self.files(data_set, condition, method):
                by_method[method] = files
        return by_method

    def at_scores(
        self, data_set: str, column: str, condition: int, method: str | None = None
    ) -> Floats:
        """A population value at each of X's scores; NaN if the run has not got that far."""
        size = len(self.scores(condition))
        files = self.files(data_set, condition, method)
        if not files:
            return np.full(size, np.nan)
        _, file = files[0]
        values: Floats = tables.decode(read(file), [column])[column]
        return values[:size]  # the rows of other forms follow X's


def read_blocks(
    chunks: Chunks, load: Callable[[Piece, Path], list[Floats]], shape: tuple[int, int], last: int
) -> Iterator[Floats]:
    """(columns, m, r) arrays for replications 1 to `last`, with NaN where nothing is stored.

    `shape` is (columns, m), and `load` gives a chunk's columns as (replications, m) arrays. One
    chunk is in memory at a time.
    """
    waiting = deque(chunks)
    loaded: list[Floats] | None = None  # the columns of the first chunk that is waiting
    for start in range(1, last + 1, BLOCK):
        stop = min(start + BLOCK, last + 1)
        block = np.full((*shape, stop - start), np.nan)
        while waiting:
            piece, file = waiting[0]
            if piece.first >= stop:
                break
            if loaded is None:
                loaded = load(piece, file)
            low = max(start, piece.first)
            high = min(stop, piece.last + 1)
            in_block = slice(low - start, high - start)
            in_chunk = slice(low - piece.first, high - piece.first)
            for target, column in zip(block, loaded, strict=True):
                target[:, in_block] = column[in_chunk].T
            if piece.last >= stop:  # the next block needs it too
                break
            waiting.popleft()
            loaded = None
        yield block
