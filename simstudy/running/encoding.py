"""A worker's outcomes and population values as the files of a run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from simstudy.common.errors import InputError
from simstudy.common.status import Status
from simstudy.generation.sampler import Sampler
from simstudy.generation.truth import target_population, true_score_function
from simstudy.irt.items import Items
from simstudy.numerics.arrays import Floats, Ints
from simstudy.results.tables import NEEDS_EXAMINEES, Labels, Notes
from simstudy.running.replicate import Outcome

_LONGEST_MESSAGE = 300

FileContents = tuple[str, dict[str, Any], Notes]
"""A data set's name, a file's columns and its notes."""


def replication_tables(
    outcome: Outcome, replications: Sequence[int], scores: Floats
) -> Iterator[FileContents]:
    numbers = np.reshape(list(outcome.quantities.values()), (-1, len(replications), 2))
    rows, names = np.nonzero(~np.isnan(numbers[..., 0].T))
    quantities = {
        "replication": np.asarray(replications)[rows],
        "quantity": Labels(names.astype(np.int32), list(outcome.quantities)),
        "value": numbers[names, rows, 0],
        "se": numbers[names, rows, 1],
    }
    yield "quantities", quantities, {}

    codes = np.searchsorted(list(Status), _by_score(outcome).ravel()).astype(np.int32)
    results = {
        "replication": np.repeat(replications, len(scores)),
        "score": np.tile(scores, len(replications)),
        "equated": outcome.equated.ravel(),
        "asee": outcome.asee.ravel(),
        "asee_mod": outcome.asee_mod.ravel(),
        "status": Labels(codes, [status.label for status in Status]),
    }
    yield "results", results, _notes(outcome, replications)


def _by_score(outcome: Outcome) -> Ints:
    """(R, m) statuses. Where only some scores lack a standard error, the others are ok."""
    status = np.repeat(outcome.status[:, None], outcome.asee.shape[1], axis=1)
    has_modified = np.isfinite(outcome.asee_mod).any(axis=1, keepdims=True)
    lacking = np.isnan(outcome.asee) | (has_modified & np.isnan(outcome.asee_mod))
    spared = lacking.any(axis=1, keepdims=True) & ~lacking
    status[spared & (status == Status.NO_STANDARD_ERROR)] = Status.OK
    return status


def truth_table(outcome: Outcome, scores: Floats) -> FileContents:
    """Its notes say why a value is null, and whether a later run should try again."""
    raised = outcome.errors[0]
    # Expected counts refuse `scores()`, and their `responses` are None.
    if raised and (raised.kind is InputError or "'NoneType'" in raised.message):
        notes: Notes = {"statuses": {}, "errors": {}, NEEDS_EXAMINEES: {raised.message: [0]}}
    else:
        notes = _notes(outcome, [0])
    return "truth", {"score": scores, "equated": outcome.equated[0]}, notes


def population_tables(sampler: Sampler) -> Iterator[FileContents]:
    target = target_population(sampler)
    populations = {
        "form": [form for form, scores in target.scores.items() for _ in scores],
        "score": np.concatenate(list(target.scores.values())),
        "probability": np.concatenate(list(target.probabilities.values())),
        "criterion": np.concatenate(list(target.criterion.values())),
    }
    yield "populations", populations, {}

    columns: dict[str, list[Any]] = {"test": [], "item": [], "a": [], "b": [], "c": []}
    for test, items in sampler.items.items():
        columns["test"] += [test] * len(items)
        columns["item"] += range(1, len(items) + 1)
        columns["a"] += list(items.a)
        columns["b"] += list(items.locations)
        columns["c"] += list(items.c)
    yield "items", columns, {}

    if not all(items.is_binary for items in sampler.items.values()):
        yield "thresholds", _thresholds(sampler.items), {}
    if (true_scores := true_score_function(sampler)) is not None:
        yield "true_scores", {"score": target.scores["x"], "criterion": true_scores}, {}


def _thresholds(tests: dict[str, Items]) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = defaultdict(list)
    for test, items in tests.items():
        layout = items.layout
        owners = layout.threshold_items
        columns["test"] += [test] * len(owners)
        columns["item"] += list(owners + 1)
        columns["model"] += [items.models[item].name for item in owners]
        columns["category"] += list(layout.cell_scores[layout.cell_scores > 0])
        columns["b"] += list(items.b)
    return columns


def _notes(outcome: Outcome, replications: Sequence[int]) -> Notes:
    notes: Notes = {"statuses": defaultdict(list), "errors": defaultdict(list)}
    for row in np.flatnonzero(outcome.status).tolist():
        notes["statuses"][Status(outcome.status[row]).label].append(replications[row])
        if raised := outcome.errors[row]:
            notes["errors"][raised.message[:_LONGEST_MESSAGE]].append(replications[row])
    return notes
