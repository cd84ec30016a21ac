"""A user's plain function of one data set, as a method."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from simstudy.conversion.result import Equating
from simstudy.equating.designs import Design
from simstudy.equating.methods import Method, MethodResult
from simstudy.numerics.arrays import Floats
from simstudy.numerics.estimate import Estimate
from simstudy.user_code.modules import text_digest


class FunctionMethod(Method):
    """It is given one replication at a time."""

    function: Callable[..., Any]
    options: dict[str, Any]
    wants_rng: bool

    @classmethod
    def of(cls, function: Callable[..., Any], options: dict[str, Any]) -> FunctionMethod:
        """Raises a TypeError if the function cannot take the options."""
        signature = inspect.signature(function)
        wants_rng = "rng" in signature.parameters
        supplied = {"rng": None} if wants_rng else {}
        signature.bind("data", "scores", **options, **supplied)
        return cls(function=function, options=options, wants_rng=wants_rng)

    def apply(self, data: Design, scores: Floats) -> MethodResult:
        """Unlike our own code, the function runs with numpy's warnings as the user has them."""
        return self.estimate(data, scores).checked(data, scores)

    def estimate(self, data: Design, scores: Floats) -> MethodResult:
        options = dict(self.options)
        if self.wants_rng:
            seed = text_digest("".join(data.seeds))
            options["rng"] = np.random.default_rng(int(seed, 16))
        answer = self.function(data, scores.copy(), **options)
        if isinstance(answer, Equating):
            return _from_equating(answer)
        if isinstance(answer, Mapping):
            return _from_numbers(dict(answer), scores)
        return _from_numbers({"equated": answer}, scores)


def _from_equating(equating: Equating) -> MethodResult:
    """With its bootstrap error, if it has one, in place of the analytic."""
    result = equating.estimates
    if equating.resampled is None:
        return result
    analytic = result.equated
    se = equating.resampled.se[None]
    return replace(result, equated=Estimate.reported(analytic.value, se, status=analytic.status))


def _from_numbers(named: dict[Any, Any], scores: Floats) -> MethodResult:
    value = _pop_row(named, "equated", scores)
    if value is None:
        raise ValueError('return the equated scores, or a dict that has them under "equated"')
    asee = _pop_row(named, "asee", scores)
    asee_mod = _pop_row(named, "asee_mod", scores)
    estimates = {"equated": _with_errors(value, asee, asee_mod)}
    for name, values in named.items():
        estimates[str(name)] = Estimate.exact(_as_row(values))
    return MethodResult.of(estimates)


def _with_errors(value: Floats, asee: Floats | None, asee_mod: Floats | None) -> Estimate:
    if asee is None:
        if asee_mod is not None:
            raise ValueError("asee_mod needs asee beside it")
        return Estimate.exact(value)
    if any(se is not None and (se < 0).any() for se in (asee, asee_mod)):
        raise ValueError("a standard error is negative")
    if asee_mod is None:
        return Estimate.reported(value, asee)
    return Estimate.reported(value, asee_mod, se_untuned=asee)


def _pop_row(named: dict[Any, Any], name: str, scores: Floats) -> Floats | None:
    values = named.pop(name, None)
    if values is None:
        return None
    if np.size(values) != len(scores):
        raise ValueError(f"{name} has {np.size(values)} values for {len(scores)} scores")
    return _as_row(values)


def _as_row(values: Any) -> Floats:
    return np.asarray(values, dtype=float).reshape(1, -1)
