"""A run folder's files at one moment, read in blocks that do not depend on their chunking."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from simstudy.analysis.sums import BLOCK
from simstudy.numerics.arrays import Floats
from simstudy.results.store import Piece, RunFolder

Chunks = list[tuple[Piece, Path]]


class Snapshot:
    def __init__(self, path: str | Path) -> None:
        self.folder = RunFolder(path)
        self.conditions, self.methods = (
            self.folder.manifest.conditions,
            self.folder.manifest.methods,
        )
        self.files: dict[tuple[str, int, int], Chunks] = defaultdict(list)
        for piece, file in self.folder.files().items():
            self.files[piece[:3]].append((piece, file))

    def scores(self, condition: int) -> Floats:
        low, high, step = self.conditions[condition].scales["x"]
        return np.linspace(low, high, round((high - low) / step) + 1).round(12)

    def chunks(self, data_set: str, condition: int) -> dict[str, Chunks]:
        """Each method's files, if it has any."""
        keys = {
            m: (data_set, condition, self.methods.index(m))
            for m in self.conditions[condition].methods
        }
        return {method: self.files[key] for method, key in keys.items() if key in self.files}

    def at_scores(
        self, data_set: str, column: str, condition: int, method: str | None = None
    ) -> Floats:
        """A population value at each of X's scores; NaN if the run has not got that far."""
        size, place = len(self.scores(condition)), self.methods.index(method) if method else -1
        for _, file in self.files.get((data_set, condition, place), []):
            values: Floats = self.folder.columns(file, [column])[column][:size]
            return values
        return np.full(size, np.nan)


def blocks(
    chunks: Chunks, load: Callable[[Piece, Path], list[Floats]], shape: tuple[int, int], last: int
) -> Iterator[Floats]:
    """(columns, m, r) arrays for replications 1 to `last`, with NaN where nothing is stored.

    `load` gives a chunk's columns as (replications, m) arrays. One chunk is in memory at a time.
    """
    waiting, held = list(chunks[::-1]), None
    for start in range(1, last + 1, BLOCK):
        stop = min(start + BLOCK, last + 1)
        block = np.full((*shape, stop - start), np.nan)
        while waiting and (piece := waiting[-1][0]).first < stop:
            held = held or load(*waiting[-1])
            low, high = max(start, piece.first), min(stop, piece.last + 1)
            for target, column in zip(block, held, strict=True):
                target[:, low - start : high - start] = column[
                    low - piece.first : high - piece.first
                ].T
            if piece.last >= stop:
                break
            waiting.pop()
            held = None
        yield block
