"""One batch of replications under one method: numbers in, arrays out."""

from collections.abc import Callable
from dataclasses import dataclass
from traceback import format_exception
from typing import Any, NamedTuple

import numpy as np

from simstudy.equating.designs import Design
from simstudy.equating.methods import Method
from simstudy.errors import EquatingError
from simstudy.numerics.arrays import Floats, Ints
from simstudy.numerics.estimate import Estimate
from simstudy.numerics.status import Status
from simstudy.simulation.user_methods import UserMethod, call_function


class Raised(NamedTuple):
    message: str
    traceback: str


@dataclass(frozen=True)
class Outcome:
    """What is stored of R replications at m scores. NaN stands for a number that does not exist."""

    equated: Floats  # (R, m)
    asee: Floats
    asee_mod: Floats
    status: Ints  # (R,)
    quantities: dict[str, Floats]  # each (R, 2): the value and its standard error
    errors: list[Raised | None]

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, named: dict[str, Estimate]) -> "Outcome":
        equated = named["equated"]
        quantities = {
            name: np.hstack([e.value, e.se if e.loadings else e.value * np.nan]).reshape(-1, 2)
            for name, e in named.items()
            if name != "equated"
        }
        errors: list[Raised | None] = [None] * len(equated.value)
        return cls(
            equated.value,
            equated.untuned().se,
            equated.modified_se,
            equated.status,
            quantities,
            errors,
        )

    @classmethod
    def failure(cls, scores: int, error: BaseException) -> "Outcome":
        blank = np.full((1, scores), np.nan)
        status = error.status if isinstance(error, EquatingError) else Status.ERROR
        raised = Raised(f"{type(error).__name__}: {error}", "".join(format_exception(error)))
        return cls(blank, blank, blank, np.array([status], dtype=np.uint8), {}, [raised])

    @classmethod
    def joined(cls, parts: list["Outcome"]) -> "Outcome":
        def quantity(part: Outcome, name: str) -> Floats:
            return part.quantities.get(name, np.full((len(part.status), 2), np.nan))

        names = sorted({name for part in parts for name in part.quantities})
        return cls(
            np.concatenate([part.equated for part in parts]),
            np.concatenate([part.asee for part in parts]),
            np.concatenate([part.asee_mod for part in parts]),
            np.concatenate([part.status for part in parts]),
            {name: np.concatenate([quantity(part, name) for part in parts]) for name in names},
            [error for part in parts for error in part.errors],
        )


def apply_method(method: Method | UserMethod, data: Design, seeds: list[str]) -> Outcome:
    """An exception in a user's method becomes that replication's status; one in ours is a bug."""
    scores = data.source_scale.points
    if isinstance(method, Method):
        return Outcome.of(method.apply(data, scores))
    loaded = method.load()

    def guarded(compute: Callable[..., dict[str, Estimate]], *arguments: Any) -> Outcome:
        try:
            return Outcome.of(compute(*arguments))
        except (Exception, SystemExit) as error:
            return Outcome.failure(len(scores), error)

    if isinstance(loaded, Method):
        together = guarded(loaded.apply, data, scores)
        if not any(together.errors):
            return together
    outcomes = []
    for row, seed in enumerate(seeds):  # so that an exception spoils only its own replication
        one = data.take(slice(row, row + 1))
        if isinstance(loaded, Method):
            outcomes.append(guarded(loaded.apply, one, scores))
        else:
            outcomes.append(guarded(call_function, loaded, one, scores, seed))
        one.forget()
    return Outcome.joined(outcomes)
