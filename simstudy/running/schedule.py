"""Which tasks remain to be done in a run folder."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from math import ceil
from typing import Any, NamedTuple

from simstudy.common.errors import InputError
from simstudy.common.status import Status
from simstudy.equating.methods import Method
from simstudy.equating.methods.stored import built_in
from simstudy.results import ranges
from simstudy.results.inventory import Inventory, covered, having
from simstudy.results.manifest import Manifest, key_of
from simstudy.results.store import read
from simstudy.results.tables import is_blank
from simstudy.running import records
from simstudy.running.losses import Replication
from simstudy.running.tasks import POPULATION, NamedMethod, Task
from simstudy.scenario.blueprints import blueprint_of
from simstudy.scenario.scenario import Scenario

_SHARD_PART = 250  # replications: a condition is not cut finer unless shards would go idle
_MOST_SHARDS = 100_000


class Shard(NamedTuple):
    number: int = 1
    of: int = 1

    @classmethod
    def parse(cls, text: str) -> Shard:
        number, _, count = text.partition("/")
        are_whole = number.isdecimal() and count.isdecimal()
        if not (are_whole and 1 <= int(number) <= int(count) <= _MOST_SHARDS):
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


class Schedule:
    """A scenario set against a folder, whose inventory has the manifest of the two together."""

    def __init__(self, scenario: Scenario, inventory: Inventory, **task_options: Any) -> None:
        self.inventory = inventory
        self.manifest = inventory.manifest
        place = {condition.key: i for i, condition in enumerate(self.manifest.conditions)}
        self.asked = {
            place[key_of(condition.levels)]: condition for condition in scenario.conditions
        }
        self.methods = scenario.one_of_each_method()
        self._options: dict[str, Any] = {"time_limit": scenario.time_limit} | task_options
        self._retried = [Status.ERROR, Status.CRASHED]
        if scenario.time_limit:  # without one, it might hang for ever
            self._retried.append(Status.TIMED_OUT)

    def as_now_asked(self) -> Manifest:
        """What was once asked for but never begun is no longer wanted."""
        conditions = []
        for place, record in enumerate(self.manifest.conditions):
            wanted = {}
            for name, earlier in record.replications.items():
                begun = self.inventory.begun(place, self.manifest.methods.index(name))
                wanted[name] = 0
                if begun and begun[0].start == 1:
                    wanted[name] = min(earlier, len(begun[0]))
                if self._asks(place, name):
                    wanted[name] = max(wanted[name], self.asked[place].replications)
            conditions.append(replace(record, replications=wanted))
        return replace(self.manifest, conditions=conditions)

    def method(self, place: int, name: str) -> NamedMethod | None:
        """A condition's method. A user's is run only if the scenario has one of that name."""
        method: Method | None
        if self._asks(place, name):
            method = self.asked[place].methods[name]
        else:
            record = self.manifest.conditions[place].methods[name]
            method = built_in(record) or records.with_stored_options(self.methods.get(name), record)
        if method is None:
            return None
        return NamedMethod(self.manifest.methods.index(name), name, method)

    def task(
        self, place: int, methods: Sequence[NamedMethod], replications: Sequence[int] = POPULATION
    ) -> Task:
        record = self.manifest.conditions[place]
        if place in self.asked:
            blueprint = blueprint_of(self.asked[place].settings, record.stream_key)
        else:
            blueprint = records.stored_blueprint(record)
        return Task(
            place,
            self.manifest.factors,
            record.levels,
            blueprint,
            tuple(methods),
            replications,
            **self._options,
        )

    def tasks(self, shard: Shard) -> Iterator[Task]:
        """What the shard lacks, and whatever is damaged or half there, in any condition."""
        sizes = [condition.replications for condition in self.asked.values()]
        shares = dict(zip(self.asked, shard.shares(sizes), strict=True))
        for place in dict.fromkeys([*self.asked, *range(len(self.manifest.conditions))]):
            needed = []
            for name in self.manifest.conditions[place].active:
                parts = self.inventory.begun(place, self.manifest.methods.index(name))
                if self._asks(place, name) and shares[place]:
                    parts.append(shares[place])
                method = self.method(place, name) if parts else None
                if method:
                    needed.append((method, parts))
            if needed:
                methods = [method for method, _ in needed]
                yield from self._population_tasks(place, methods)
                yield from self._missing_tasks(place, needed)
                yield from self._retries(place, methods)

    def suspects(self) -> Iterator[Replication]:
        """The replications that have cost a worker before."""
        for series, files in self.inventory.files.items():
            for replication in having(files, Status.CRASHED, Status.TIMED_OUT):
                yield series.condition, series.method, replication

    def _asks(self, place: int, name: str) -> bool:
        return place in self.asked and name in self.asked[place].methods

    def _population_tasks(self, place: int, methods: list[NamedMethod]) -> Iterator[Task]:
        data_sets = self.manifest.conditions[place].population_sets
        if not all(self.inventory.of(data_set, place) for data_set in data_sets):
            yield self.task(place, [])
        lacking = []
        for method in methods:
            truth = self.inventory.of("truth", place, method.place)
            # Format 1 did not note why a truth is null, and had none for a misfitting IRT model.
            unexplained = any(not file.notes and is_blank(read(file.path)) for file in truth)
            if not truth or unexplained or having(truth, *self._retried):
                lacking.append(method)
        # The time limit is for one replication, and our own truths may take a far larger sample.
        if ours := [method for method in lacking if method.is_built_in]:
            yield replace(self.task(place, ours), time_limit=None)
        if users := [method for method in lacking if not method.is_built_in]:
            yield self.task(place, users)

    def _missing_tasks(
        self, place: int, needed: list[tuple[NamedMethod, list[range]]]
    ) -> Iterator[Task]:
        """Each task has the methods that lack its replications, so they share data and fits."""
        missing = []
        edges: set[int] = set()
        for method, parts in needed:
            gaps: list[range] = []
            for data_set in ("results", "quantities"):
                files = self.inventory.of(data_set, place, method.place)
                gaps += ranges.without(parts, covered(files))
            gaps = ranges.union(gaps)
            missing.append((method, gaps))
            for gap in gaps:
                edges |= {gap.start, gap.stop}
        for start, stop in pairwise(sorted(edges)):
            lacking = [method for method, gaps in missing if any(start in gap for gap in gaps)]
            if lacking:
                yield self.task(place, lacking, range(start, stop))

    def _retries(self, place: int, methods: list[NamedMethod]) -> Iterator[Task]:
        for method in methods:
            files = self.inventory.of("results", place, method.place)
            if failed := having(files, *self._retried):
                yield self.task(place, [method], tuple(failed))


def meeting_every_level(manifest: Manifest, places: list[int], most: int) -> list[int]:
    """A few of the conditions, each with as many levels as possible that the earlier ones lack."""
    levels = {place: set(manifest.conditions[place].key) for place in places}
    chosen = places[:1]
    while 0 < len(chosen) < most:
        met = set().union(*(levels[place] for place in chosen))
        best = max(reversed(places), key=lambda place: len(levels[place] - met))
        if levels[best] <= met:
            break
        chosen.append(best)
    return chosen
