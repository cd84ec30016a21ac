"""The time and disk that a study needs, from a short pilot."""

import io
import time
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from simstudy.results import tables
from simstudy.simulation.scenario import Scenario
from simstudy.simulation.tasks import NamedMethod, Task, perform

_MOST_PILOTED = 24  # conditions
_SECONDS = 4.0
_REPLICATIONS = 256
_VERBS = {"errors": "raised", "statuses": "had the status"}


class Forecast(NamedTuple):
    cpu_seconds: float
    bytes: float
    piloted: int  # conditions
    failures: Counter[str]


def forecast(scenario: Scenario) -> Forecast:
    """Run a little of each condition, or of a random sample of them, and scale up."""
    conditions = scenario.conditions
    chosen = np.random.default_rng(0).permutation(len(conditions))[:_MOST_PILOTED]
    seconds = size = share = 0.0
    failures = Counter[str]()
    for condition in (conditions[index] for index in chosen):
        methods = tuple(NamedMethod(i, *named) for i, named in enumerate(condition.methods.items()))
        task = Task(0, scenario.factors, condition.levels, condition.settings, methods, range(1, 2))
        overhead = sum(len(content) for _, content in perform(task).files)  # this also compiles
        wanted = range(1, min(condition.replications, _REPLICATIONS) + 1)
        started = time.process_time()
        finished = perform(replace(task, replications=wanted, seconds=_SECONDS / len(chosen)))
        factor = condition.replications / (len(wanted) - len(finished.remaining))
        seconds += factor * (time.process_time() - started)
        size += overhead + factor * (sum(len(content) for _, content in finished.files) - overhead)
        share += condition.replications / sum(one.replications for one in conditions)
        for piece, content in finished.files:
            for kind, listed in tables.notes(io.BytesIO(content)).items():
                label = f"{methods[piece.method].name} {_VERBS[kind]}"
                failures.update({f"{label} {text}": len(where) for text, where in listed.items()})
    return Forecast(seconds / share, size / share, len(chosen), failures)
