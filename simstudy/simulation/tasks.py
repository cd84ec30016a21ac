"""The work that a worker does. It returns encoded files; only the driver writes them."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from simstudy.equating.batches import batch_size
from simstudy.equating.methods import Method
from simstudy.numerics.arrays import Floats
from simstudy.numerics.status import Status
from simstudy.results.manifest import Level
from simstudy.results.store import Piece
from simstudy.results.tables import Labels, encode
from simstudy.simulation.replicate import Outcome, apply_method
from simstudy.simulation.sampler import Sampler
from simstudy.simulation.settings import Settings
from simstudy.simulation.truth import target_population
from simstudy.simulation.user_methods import UserMethod

SECONDS = 3.0  # after which a worker hands back what it has
_MOST_ROWS = 500_000  # or when it has this many
_LONGEST_MESSAGE = 300


class NamedMethod(NamedTuple):
    place: int  # in the manifest
    name: str
    method: Method | UserMethod


@dataclass(frozen=True)
class Task:
    """Some replications of one condition; or, with none, its population values."""

    condition: int
    factors: dict[str, str]
    levels: dict[str, Level]
    settings: Settings
    methods: tuple[NamedMethod, ...]
    replications: range = range(0)
    seconds: float = SECONDS
    batch: int | None = None


class Finished(NamedTuple):
    files: list[tuple[Piece, bytes]]
    remaining: range
    computing_seconds: float


def perform(task: Task) -> Finished:
    with one_thread():
        sampler = sampler_for(task.settings)
        if task.replications:
            return _replicate(task, sampler)
        started = time.perf_counter()
        return Finished(list(_describe(task, sampler)), range(0), time.perf_counter() - started)


sampler_for = lru_cache(maxsize=2)(Sampler)


@contextmanager
def one_thread() -> Iterator[None]:
    """The number of BLAS threads changes the last bits of a result, so it is always one."""
    with _blas().limit(limits=1):
        yield


@cache
def _blas() -> Any:
    # Freeing one large block teaches glibc to keep such memory, not fault it in for every batch.
    np.empty(30_000_000, dtype=np.uint8)
    return ThreadpoolController()


def user_seeds(sampler: Sampler, replications: range) -> list[str]:
    return [f"{sampler.key} {replication}" for replication in replications]


def _replicate(task: Task, sampler: Sampler) -> Finished:
    started, outline = time.perf_counter(), sampler.outline()
    scores, size = outline.source_scale.points, task.batch or batch_size(outline)
    outcomes: list[list[Outcome]] = [[] for _ in task.methods]
    done = 0
    while batch := task.replications[done : done + size]:
        data = sampler.draw(batch)
        for parts, named in zip(outcomes, task.methods, strict=True):
            parts.append(apply_method(named.method, data, user_seeds(sampler, batch)))
        data.forget()
        done += len(batch)
        rows = done * len(scores) * len(task.methods)
        if time.perf_counter() - started > task.seconds or rows > _MOST_ROWS:
            break
    seconds, chunk, files = time.perf_counter() - started, task.replications[:done], []
    for parts, named in zip(outcomes, task.methods, strict=True):
        outcome = Outcome.joined(parts)
        constants = task.levels | {"method": named.name}
        for data_set, table in (("quantities", _quantities), ("results", _results)):
            content = table(
                partial(encode, data_set, task.factors, constants), outcome, chunk, scores
            )
            files.append(
                (Piece(data_set, task.condition, named.place, chunk[0], chunk[-1]), content)
            )
    return Finished(files, task.replications[done:], seconds)


def _results(
    encoder: Callable[..., bytes], outcome: Outcome, chunk: range, scores: Floats
) -> bytes:
    status = np.repeat(outcome.status[:, None], len(scores), axis=1)
    lacking = np.isnan(outcome.asee) & np.isfinite(outcome.asee).any(axis=1, keepdims=True)
    status[lacking & (status == Status.OK)] = Status.NO_STANDARD_ERROR
    codes = np.searchsorted(list(Status), status.ravel()).astype(np.int32)
    notes: dict[str, dict[str, list[int]]] = {k: defaultdict(list) for k in ("statuses", "errors")}
    for row in np.flatnonzero(outcome.status):
        notes["statuses"][Status(outcome.status[row]).label].append(chunk[row])
        if raised := outcome.errors[row]:
            notes["errors"][raised.message[:_LONGEST_MESSAGE]].append(chunk[row])
    columns = {
        "replication": np.repeat(np.arange(chunk.start, chunk.stop), len(scores)),
        "score": np.tile(scores, len(chunk)),
        "equated": outcome.equated.ravel(),
        "asee": outcome.asee.ravel(),
        "asee_mod": outcome.asee_mod.ravel(),
        "status": Labels(codes, [status.label for status in Status]),
    }
    return encoder(columns, notes)


def _quantities(encoder: Callable[..., bytes], outcome: Outcome, chunk: range, _: Floats) -> bytes:
    numbers = np.reshape(list(outcome.quantities.values()), (-1, len(chunk), 2))
    rows, names = np.nonzero(~np.isnan(numbers[..., 0].T))
    return encoder(
        {
            "replication": chunk.start + rows,
            "quantity": Labels(names.astype(np.int32), list(outcome.quantities)),
            "value": numbers[names, rows, 0],
            "se": numbers[names, rows, 1],
        }
    )


def _describe(task: Task, sampler: Sampler) -> Iterator[tuple[Piece, bytes]]:
    """The truth of the task's methods or, if it has none, the condition's items and population."""
    for named in task.methods:
        data = sampler.expected()
        equated = apply_method(named.method, data, user_seeds(sampler, range(1))).equated[0]
        data.forget()
        columns = {"score": data.source_scale.points, "equated": equated}
        content = encode("truth", task.factors, task.levels | {"method": named.name}, columns)
        yield Piece("truth", task.condition, named.place), content
    if task.methods:
        return
    target, tests = target_population(sampler), sampler.items
    tables: dict[str, dict[str, Any]] = {
        "populations": {
            "form": [form for form, scores in target.scores.items() for _ in scores],
            "score": np.concatenate(list(target.scores.values())),
            "probability": np.concatenate(list(target.probabilities.values())),
            "criterion": np.concatenate(list(target.criterion.values())),
        },
        "items": {
            "test": [name for name, items in tests.items() for _ in items.a],
            "item": [j + 1 for items in tests.values() for j in range(len(items))],
            **{p: [x for items in tests.values() for x in getattr(items, p)] for p in "abc"},
        },
    }
    for data_set, columns in tables.items():
        yield Piece(data_set, task.condition), encode(data_set, task.factors, task.levels, columns)
