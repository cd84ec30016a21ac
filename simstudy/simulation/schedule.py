"""Which tasks remain to be done in a run folder."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from math import ceil
from typing import NamedTuple

from simstudy.errors import InputError
from simstudy.results.store import Piece, RunFolder, covered, gaps
from simstudy.simulation.scenario import Scenario
from simstudy.simulation.tasks import NamedMethod, Task

_SHARD_PART = 250  # replications: a condition is not cut finer unless shards would go idle
_MOST_SHARDS = 100_000


class Shard(NamedTuple):
    number: int = 1
    of: int = 1

    @classmethod
    def parse(cls, text: str) -> "Shard":
        number, _, count = text.partition("/")
        if not (
            number.isdecimal()
            and count.isdecimal()
            and 1 <= int(number) <= int(count) <= _MOST_SHARDS
        ):
            raise InputError(
                f'The shard "{text}" should be I/K, with 1 <= I <= K <= {_MOST_SHARDS:,}.'
            )
        return cls(int(number), int(count))

    def shares(self, replications: list[int]) -> Iterator[range]:
        """This shard's replications in each condition. The parts are dealt out in turn."""
        dealt = 0
        for total in replications:
            parts = min(self.of, max(ceil(total / _SHARD_PART), ceil(self.of / len(replications))))
            mine = (self.number - 1 - dealt) % self.of
            yield range(1, total + 1)[total * mine // parts : total * (mine + 1) // parts]
            dealt += parts


def remaining_tasks(
    scenario: Scenario, places: list[int], folder: RunFolder, shard: Shard
) -> Iterator[Task]:
    """Each task has the methods that lack its replications, so that they share data and fits."""
    files = folder.files()
    stored = covered(files)
    shares = shard.shares([condition.replications for condition in scenario.conditions])
    for place, condition, share in zip(places, scenario.conditions, shares, strict=True):
        if not share:
            continue
        task = Task(place, folder.manifest.factors, condition.levels, condition.settings, ())
        methods = [
            NamedMethod(folder.manifest.methods.index(name), name, method)
            for name, method in condition.methods.items()
        ]
        if not {Piece("items", place), Piece("populations", place)} <= files.keys():
            yield task
        if untrue := tuple(m for m in methods if Piece("truth", place, m.place) not in files):
            yield replace(task, methods=untrue)
        missing = {m.place: gaps(share, stored[place, m.place]) for m in methods}
        edges = {edge for parts in missing.values() for p in parts for edge in (p.start, p.stop)}
        for start, stop in pairwise(sorted(edges)):
            if lacking := tuple(m for m in methods if any(start in p for p in missing[m.place])):
                yield replace(task, methods=lacking, replications=range(start, stop))
