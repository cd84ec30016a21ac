"""One batch of replications under one method: numbers in, arrays out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from traceback import format_exception
from typing import NamedTuple

import numpy as np

from simstudy.common.errors import EquatingError, SimstudyError
from simstudy.common.status import Status
from simstudy.equating.designs import Design
from simstudy.equating.methods import Method, MethodResult
from simstudy.equating.standard_errors import StandardErrors
from simstudy.numerics.arrays import Floats, Ints
from simstudy.user_code.functions import FunctionMethod
from simstudy.user_code.methods import UserMethod


class Raised(NamedTuple):
    message: str
    traceback: str
    kind: type[BaseException]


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
    def of(cls, result: MethodResult, scores: Floats) -> Outcome:
        equated = result.equated
        errors: list[Raised | None] = [None] * len(equated.value)
        asee, asee_mod, status = StandardErrors.of(equated)
        return cls(equated.value, asee, asee_mod, status, result.quantities(scores), errors)

    @classmethod
    def failure(cls, scores: int, status: int, raised: Raised | None = None) -> Outcome:
        blank = np.full((1, scores), np.nan)
        return cls(blank, blank, blank, np.array([status], dtype=np.uint8), {}, [raised])

    @classmethod
    def joined(cls, parts: list[Outcome]) -> Outcome:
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

    def head(self, count: int) -> Outcome:
        """The first replications."""
        return Outcome(
            self.equated[:count],
            self.asee[:count],
            self.asee_mod[:count],
            self.status[:count],
            {name: numbers[:count] for name, numbers in self.quantities.items()},
            self.errors[:count],
        )


def apply_method(method: Method, data: Design) -> Outcome:
    """The outcome of a whole batch."""
    return Outcome.joined(list(outcomes(method, data)))


def outcomes(
    method: Method, data: Design, announce: Callable[[slice], None] = lambda rows: None
) -> Iterator[Outcome]:
    """The outcomes of a batch, together or row by row. `announce` hears of each call before it.

    An exception in a user's method becomes that replication's status; one in ours is a bug.
    """
    scores = data.source_scale.points
    if not isinstance(method, UserMethod):
        announce(slice(None))
        yield Outcome.of(method.apply(data, scores), scores)
        return

    loaded = _loaded(method)
    if not isinstance(loaded, FunctionMethod):
        announce(slice(None))
        together = _guarded(loaded, data, scores)
        if not any(together.errors) or data.replications == 1:
            yield together
            return
    for row in range(data.replications):  # so that an exception spoils only its own replication
        announce(slice(row, row + 1))
        alone = data.take(slice(row, row + 1))
        outcome = _guarded(loaded, alone, scores)
        alone.forget()
        yield outcome


def _guarded(method: Method, data: Design, scores: Floats) -> Outcome:
    try:
        return Outcome.of(MethodResult.of(method.apply(data, scores)), scores)
    except (Exception, SystemExit) as error:
        status = error.status if isinstance(error, EquatingError) else Status.ERROR
        message = f"{type(error).__name__}: {error}"
        raised = Raised(message, "".join(format_exception(error)), type(error))
        return Outcome.failure(len(scores), status, raised)


def _loaded(method: UserMethod) -> Method:
    try:
        return method.load()
    except (Exception, SystemExit) as error:
        raise SimstudyError(
            f"A worker cannot load {method.reference} ({type(error).__name__}: {error}). Every "
            "worker needs the same packages as this machine. What was finished is stored."
        ) from None
