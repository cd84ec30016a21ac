"""The weight of each score in a mean over scores."""

from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simstudy.analysis.snapshot import Snapshot
from simstudy.common.errors import InputError
from simstudy.numerics.arrays import Floats

type Weights = str | ArrayLike | Mapping[Any, float] | Callable[[Floats], ArrayLike]
type ScoreRange = Sequence[float]  # the lowest and the highest

type _Scale = tuple[float, ...]  # form X's low, high and step
_SAME_SCORE = 1e-9
_KINDS = (
    '"population", "equal", a list with a weight for each score, a mapping from score to weight, '
    "or a function of the scores"
)


class Weighting(NamedTuple):
    """A choice of weights as plain numbers, so that two which come to the same are equal."""

    by_population: bool  # whether the numbers multiply the scores' probabilities
    by_scale: tuple[tuple[_Scale, tuple[float, ...]], ...] = ()  # none if they are all 1

    def at(self, snapshot: Snapshot, condition: int, probabilities: Floats) -> Floats:
        weights = np.ones(len(probabilities))
        if self.by_scale:
            weights = np.array(dict(self.by_scale)[_scale(snapshot, condition)])
        if self.by_population:
            return weights * probabilities
        return weights


POPULATION = Weighting(by_population=True)
EQUAL = Weighting(by_population=False)


def weighting(snapshot: Snapshot, weights: Weights, scores: ScoreRange | None) -> Weighting:
    """The user's choice, checked against every scale that the run has."""
    if isinstance(weights, str) and weights not in ("population", "equal"):
        raise InputError(f'The weights are {_KINDS}; not "{weights}".')
    by_population = isinstance(weights, str) and weights == "population"
    examples = {_scale(snapshot, place): place for place in range(len(snapshot.conditions))}
    scales = {scale: snapshot.scores(condition) for scale, condition in examples.items()}
    if isinstance(weights, Mapping | pd.Series):
        weights = _looked_up(weights, np.concatenate(list(scales.values())))
    low, high = _limits(scores)

    by_scale = {}
    for scale, points in scales.items():
        in_range = (points >= low - _SAME_SCORE) & (points <= high + _SAME_SCORE)
        by_scale[scale] = np.where(in_range, _on_scale(weights, points), 0)
    every_weight = np.concatenate(list(by_scale.values()))
    if not every_weight.any():
        spans = " and ".join(_span(points) for points in scales.values())
        raise InputError(
            f"No score has any weight. The run's scores are {spans}; give some of them a positive "
            "weight, within any range of `scores`."
        )
    if (every_weight == 1).all():
        return Weighting(by_population)
    largest = every_weight.max()
    scaled = [(scale, tuple(numbers / largest)) for scale, numbers in by_scale.items()]
    return Weighting(by_population, tuple(scaled))


def _scale(snapshot: Snapshot, condition: int) -> _Scale:
    return tuple(snapshot.conditions[condition].scales["x"])


def _span(points: Floats) -> str:
    return f"{points[0]:.10g} to {points[-1]:.10g}"


def _limits(scores: Any) -> tuple[float, float]:
    if scores is None:
        return -np.inf, np.inf
    is_pair = isinstance(scores, list | tuple | np.ndarray) and len(scores) == 2
    if not (is_pair and all(isinstance(end, Real) for end in scores) and scores[0] <= scores[1]):
        raise InputError(
            f"Give `scores` as the lowest and the highest, such as (5, 15); not {scores!r}."
        )
    return float(scores[0]), float(scores[1])


def _on_scale(weights: Any, points: Floats) -> Floats:
    """A checked weight for each of a scale's scores."""
    if isinstance(weights, str):
        return np.ones(len(points))
    given = weights
    if callable(weights):
        given = weights(points.copy())
    numbers = _numbers(given)
    if numbers.shape == points.shape:
        return numbers
    if callable(weights):
        remedy = "The function should return an array like the one it is given"
    elif numbers.ndim == 1:
        remedy = "Give one for each; or a mapping or a function, which suit any scale"
    else:
        remedy = f"Give {_KINDS}"
    raise InputError(
        f"The weights have the shape {numbers.shape}, but there are {len(points)} scores from "
        f"{_span(points)}. {remedy}."
    )


def _numbers(given: Any) -> Floats:
    try:
        numbers = np.asarray(given, dtype=float)
    except TypeError, ValueError:
        raise InputError(f"The weights are not all numbers. Give {_KINDS}.") from None
    wrong = numbers[~(np.isfinite(numbers) & (numbers >= 0))]
    if wrong.size:
        raise InputError(f"A weight is {wrong[0]:g}. Each should be a finite number, 0 or more.")
    return numbers


def _looked_up(table: Any, possible: Floats) -> Callable[[Floats], Floats]:
    """A mapping as a function. A score that it leaves out has no weight."""
    keys: list[float] = []
    values = []
    for key, value in table.items():
        try:
            score = float(key)
        except TypeError, ValueError:
            score = np.nan
        if not (np.abs(possible - score) <= _SAME_SCORE).any():
            raise InputError(
                f'The weights name "{key}", which is no score of form X in this run. Use its '
                f"scores, from {_span(np.sort(possible))}."
            )
        if score in keys:
            raise InputError(f"The weights name the score {score:.10g} twice. Keep one.")
        if not isinstance(value, Real | np.bool_):
            raise InputError(
                f"The weight of the score {key} should be a number, not {value!r}. In TOML, put a "
                'score with a decimal point in quotes, as in "2.5" = 1.'
            )
        keys.append(score)
        values.append(value)
    numbers = _numbers(values)

    def weights_at(points: Floats) -> Floats:
        is_key = np.abs(points[:, None] - np.array(keys)) <= _SAME_SCORE
        weights: Floats = is_key @ numbers
        return weights

    return weights_at
