"""The work that a worker does. It returns encoded files; only the driver writes them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from simstudy.common.status import PASSING, Status
from simstudy.equating.batches import batch_size
from simstudy.equating.designs import Design
from simstudy.equating.methods import Method
from simstudy.generation.sampler import Blueprint, Sampler
from simstudy.numerics.arrays import Floats
from simstudy.results import agreement
from simstudy.results.agreement import Disagreement
from simstudy.results.manifest import NO_METHOD, Level, describe
from simstudy.results.store import Piece
from simstudy.results.tables import encode, notes
from simstudy.running import encoding
from simstudy.running.process import COMPILING, environment, one_thread, peak_memory, working_time
from simstudy.running.replicate import Outcome, outcomes
from simstudy.user_code.methods import UserMethod

SECONDS = 3.0  # after which a worker hands back what it has
MOST_ROWS = 500_000  # or when it has this many
POPULATION = range(1)  # population values count as replication 0

_BATCH_SECONDS = 1.0


class NamedMethod(NamedTuple):
    place: int  # in the manifest
    name: str
    method: Method

    @property
    def is_built_in(self) -> bool:
        return not isinstance(self.method, UserMethod)


@dataclass(frozen=True)
class Task:
    """Some replications of one condition, or its methods' own population values.

    With no methods, it is the condition's items and population.
    """

    condition: int
    factors: dict[str, str]
    levels: dict[str, Level]
    blueprint: Blueprint
    methods: tuple[NamedMethod, ...] = ()
    replications: Sequence[int] = POPULATION  # in order
    seconds: float = SECONDS
    batch: int | None = None  # the largest
    first_batch: int = 1
    time_limit: float | None = None
    pace: float | None = None  # seconds a replication, once known
    lost: Mapping[int, Status] = field(default_factory=dict)  # by method, its first replication

    @property
    def is_population(self) -> bool:
        return self.replications[0] == 0

    @property
    def size(self) -> int:
        """Examinees times items, as a rough guide to its cost."""
        return self.blueprint.mechanism.cost

    @property
    def has_users_code(self) -> bool:
        for _, _, method in self.methods:
            if isinstance(method, UserMethod) and not method.reference.startswith("simstudy."):
                return True
        return False

    def part(self, replications: Sequence[int]) -> Task:
        """Some of its replications. What is `lost` stays with the first."""
        lost = self.lost if self.replications[0] in replications[:1] else {}
        return replace(self, replications=replications, lost=lost)

    def describe(self, call: Call) -> str:
        """What a call was, in words."""
        called = next((named for named in self.methods if named.place == call.method), None)
        if call.first == 0 and called and called.is_built_in:
            what = "the population values, which may take a large sample and have no time limit"
        elif call.first == 0:
            what = "the population values"
        elif call.first == call.last:
            what = f"replication {call.first}"
        else:
            what = f"replications {call.first} to {call.last}"
        name = called.name if called else "the preparation"
        return f"{name} in {what} ({describe(self.levels)})"


class Call(NamedTuple):
    """One method at work on some replications."""

    method: int  # its place, or NO_METHOD while data are drawn, modules loaded or files encoded
    first: int
    last: int


type Watcher = Callable[[Call], None]


class Finished(NamedTuple):
    files: list[tuple[Piece, bytes]]  # each method's quantities come before its results
    replications: Sequence[int]  # the first of the task's, or all
    computing_seconds: float
    compiling_seconds: float
    environment: dict[str, str]
    peak_memory: int  # the most bytes that the worker has ever held

    @property
    def passing_failure(self) -> tuple[tuple[int, int], str] | None:
        """The condition and method of a failure whose cause may pass, and its message."""
        for piece, content in self.files:
            noted = notes(content)
            for status in PASSING:
                if status.label in noted.get("statuses", {}):
                    message = next(iter(noted["errors"]), status.label)
                    return (piece.condition, piece.method), message
        return None

    def differences(self, other: Finished, *data_sets: str) -> Iterator[Disagreement]:
        """From the same task, done another time."""
        shared = set(self.replications) & set(other.replications)
        theirs = {piece.series: content for piece, content in other.files}
        for piece, content in self.files:
            if piece.data_set in data_sets and piece.series in theirs:
                yield from agreement.differences(piece, content, theirs[piece.series], shared)


def perform(task: Task, watch: Watcher = lambda call: None) -> Finished:
    """`watch` hears of each call before it begins."""
    watch(Call(NO_METHOD, task.replications[0], task.replications[0]))
    with one_thread():
        started = working_time()
        compiled = COMPILING.seconds
        sampler = sampler_for(task.blueprint)
        if task.methods:
            found = _replicate(task, sampler, watch)
            seconds = working_time() - started
            done = task.replications[: len(found[0].status)]
            files = _method_files(task, found, done, sampler.outline().source_scale.points)
        else:
            seconds = working_time() - started
            done = POPULATION
            files = _files(task, None, encoding.population_tables(sampler), done)
    compiling = COMPILING.seconds - compiled
    return Finished(files, done, seconds, compiling, environment(), peak_memory())


sampler_for = lru_cache(maxsize=2)(Sampler)


def _replicate(task: Task, sampler: Sampler, watch: Watcher) -> list[Outcome]:
    """Each method's outcomes for as many replications as there is time for.

    Each batch is sized by the pace of the one before.
    """
    deadline = working_time() + task.seconds
    outline = sampler.outline()
    largest = task.batch or batch_size(outline, [named.method for named in task.methods])
    most = MOST_ROWS // (outline.source_scale.size * len(task.methods))
    allowed = min(_BATCH_SECONDS, (task.time_limit or np.inf) / 4)
    batches: list[list[Outcome]] = []
    done = 0
    size = min(task.first_batch, largest)
    while batch := task.replications[done : done + size]:
        started = working_time()
        data = sampler.expected() if task.is_population else sampler.draw(batch)
        batches.append(_batch(task, data, batch, deadline, watch))
        now = working_time()
        count = len(batches[-1][0].status)
        done += count
        if now > deadline or done > most:
            break
        size = int(np.clip(allowed * count / (now - started), 1, largest))
    return [Outcome.joined(list(parts)) for parts in zip(*batches, strict=True)]


def _batch(
    task: Task, data: Design, batch: Sequence[int], deadline: float, watch: Watcher
) -> list[Outcome]:
    """A method that goes row by row is stopped at the deadline, and the batch ends there."""
    found: list[Outcome] = []
    for named in task.methods:
        if named.place in task.lost and batch[0] == task.replications[0]:
            found.append(Outcome.failure(data.source_scale.size, task.lost[named.place]))
            continue

        parts = []
        announce = partial(_announce, watch, named.place, batch)
        for part in outcomes(named.method, data, announce):
            parts.append(part)
            if working_time() > deadline:
                break
        watch(Call(NO_METHOD, batch[0], batch[-1]))
        found.append(Outcome.joined(parts))
        count = len(found[-1].status)
        if count < data.replications:
            data.forget()
            data = data.take(slice(count))
            batch = batch[:count]
    data.forget()
    return [outcome.head(data.replications) for outcome in found]


def _announce(watch: Watcher, method: int, batch: Sequence[int], rows: slice) -> None:
    watch(Call(method, batch[rows][0], batch[rows][-1]))


def _method_files(
    task: Task, found: list[Outcome], done: Sequence[int], scores: Floats
) -> list[tuple[Piece, bytes]]:
    files = []
    for named, outcome in zip(task.methods, found, strict=True):
        if task.is_population:
            tables = [encoding.truth_table(outcome, scores)]
        else:
            tables = list(encoding.replication_tables(outcome, done, scores))
        files += _files(task, named, tables, done)
    return files


def _files(
    task: Task,
    named: NamedMethod | None,
    tables: Iterable[encoding.FileContents],
    done: Sequence[int],
) -> list[tuple[Piece, bytes]]:
    labels = dict(task.levels)
    place = NO_METHOD
    if named:
        labels["method"] = named.name
        place = named.place
    files = []
    for data_set, columns, noted in tables:
        piece = Piece(data_set, task.condition, place, done[0], done[-1])
        files.append((piece, encode(data_set, task.factors, labels, columns, noted)))
    return files
