"""Methods that users write: a plain function of one data set, or a batched `Method`."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from simstudy.conversion.result import Equating
from simstudy.equating.designs import Design
from simstudy.equating.methods import Method
from simstudy.equating.methods.base import checked
from simstudy.numerics.arrays import Floats
from simstudy.numerics.estimate import Estimate
from simstudy.simulation.user_code import UserCode, text_digest


@dataclass(frozen=True, eq=False)
class UserMethod:
    """Named as "module:object" and imported where it is used, or given directly as `target`."""

    reference: str
    options: dict[str, Any]
    code: UserCode
    target: Any = None

    @classmethod
    def of(cls, target: Any, options: dict[str, Any]) -> "UserMethod":
        named = target if hasattr(target, "__qualname__") else type(target)
        return cls(f"{named.__module__}:{named.__qualname__}", options, UserCode(), target)

    def record(self) -> dict[str, Any]:
        """The method as the manifest holds it."""
        options, digest = self.options, self.code.digest(self.reference)
        if isinstance(self.target, Method):
            options = self.target.model_dump(mode="json")
        if self.target is not None:
            digest = behaviour_digest(self.target)
        return {"method": self.reference, **options, "code_digest": digest}

    def load(self) -> Method | Callable[..., Any]:
        target = self.code.load(self.reference) if self.target is None else self.target
        if isinstance(target, type) and issubclass(target, Method):
            return target(**self.options)
        if isinstance(target, Method):
            return type(target)(**dict(target) | self.options) if self.options else target
        signature = inspect.signature(target)
        extra = {"rng": None} if "rng" in signature.parameters else {}
        signature.bind("data", "scores", **self.options, **extra)
        return partial(target, **self.options)


def call_function(
    function: Callable[..., Any], data: Design, scores: Floats, seed: str
) -> dict[str, Estimate]:
    """A plain function's answer for one data set, as a method's named estimates."""
    wants_rng = "rng" in inspect.signature(function).parameters
    extra = {"rng": np.random.default_rng(int(text_digest(seed), 16))} if wants_rng else {}
    answer = function(data, scores.copy(), **extra)
    if isinstance(answer, Equating):
        return answer.estimates | {"equated": checked(answer.estimates["equated"], data, scores)}
    named = dict(answer) if isinstance(answer, Mapping) else {"equated": answer}
    if named.get("equated") is None:
        raise ValueError('return the equated scores, or a dict that has them under "equated"')
    value, asee, asee_mod = (_per_score(named, k, scores) for k in ("equated", "asee", "asee_mod"))
    assert value is not None
    if asee is None and asee_mod is not None:
        raise ValueError("asee_mod needs asee beside it")
    if any(se is not None and (se < 0).any() for se in (asee, asee_mod)):
        raise ValueError("a standard error is negative")
    if asee is None:
        equated = Estimate.reported(value, value * np.nan)
    else:
        equated = Estimate.reported(value, *((asee,) if asee_mod is None else (asee_mod, asee)))
    quantities = {str(name): Estimate.exact(np.full((1, 1), float(x))) for name, x in named.items()}
    return quantities | {"equated": checked(equated, data, scores)}


def _per_score(named: dict[str, Any], name: str, scores: Floats) -> Floats | None:
    if (values := named.pop(name, None)) is None:
        return None
    if np.size(values) != len(scores):
        raise ValueError(f"{name} has {np.size(values)} values for {len(scores)} scores")
    return np.asarray(values, dtype=float).reshape(1, -1)


def behaviour_digest(target: Any) -> str:
    """Of an object made in a notebook or script: its source, and the plain values that it uses."""
    seen: list[Any] = []

    def text(thing: Any) -> str:
        if isinstance(thing, int | float | str | None | np.ndarray):
            return repr(np.asarray(thing).tolist())
        if isinstance(thing, tuple | partial):
            parts = (
                thing
                if isinstance(thing, tuple)
                else (thing.func, thing.args, *thing.keywords.items())
            )
            return repr(list(map(text, parts)))
        if (
            not inspect.isfunction(thing)
            or thing in seen
            or (seen and thing.__module__ != seen[0].__module__)
        ):
            return ""
        seen.append(thing)
        used = inspect.getclosurevars(thing)
        return _source(thing) + text(
            (thing.__defaults__, *sorted({**used.globals, **used.nonlocals}.items()))
        )

    return text_digest(
        text(target) or _source(target if isinstance(target, type) else type(target))
    )


def _source(thing: Any) -> str:
    try:
        return inspect.getsource(thing)
    except (OSError, TypeError):
        code = getattr(thing, "__code__", None)
        return repr(code and (code.co_code, [c for c in code.co_consts if not inspect.iscode(c)]))
