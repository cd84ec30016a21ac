"""Equating one data set. Here a failure is an exception, and a caveat is a warning."""

import warnings
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from simstudy.common.errors import EquatingError, EquatingWarning, InputError
from simstudy.common.status import Status
from simstudy.conversion.result import Equating
from simstudy.equating.designs import Design
from simstudy.equating.methods import Kernel, Method, MethodResult
from simstudy.equating.scale import Scale
from simstudy.irt.responses import Responses
from simstudy.numerics.arrays import Floats


def equate(data: Design, method: Method | None = None, scores: ArrayLike | None = None) -> Equating:
    """Equate form X to form Y in one data set.

    Args:
        data: From `read`, or a design made of samples. For Y to X, pass `data.reversed()`.
        method: Such as `Linear()`; `Kernel()` by default.
        scores: Where to equate; by default every step of X's range.

    Raises:
        InputError: The method does not suit the data.
        EquatingError: It has no answer for them.

    Example:
        >>> data = ss.read("neat", "docs/data/new-form.csv", "docs/data/old-form.csv")
        >>> result = ss.equate(data, ss.Kernel(link="poststratified"), scores=[10, 20])
        >>> result.equated.round(1), result.asee.round(2)
        (array([ 9.8, 20.6]), array([0.24, 0.23]))
    """
    method = method or Kernel()
    if not (isinstance(data, Design) and isinstance(method, Method)):
        raise InputError("Give a design and a method, as in equate(read('eg', x, y), Kernel()).")
    if problems := dict.fromkeys(method.problems(data)):
        raise InputError(f"The method does not suit these data: {'; '.join(problems)}.")
    points = _points(scores, data.source_scale)
    estimates = MethodResult.of(method.apply(data, points))
    if data.is_given:  # their error is unknown, not 0
        estimates = estimates.of({name: replace(e, loadings={}) for name, e in estimates.items()})
    result = Equating(data, method, points, estimates)
    status = Status.labelled(result.status)
    if not status.has_estimate:
        message = f"No equating: {status.explanation}."
        if status == Status.CONSTANT_ITEM:
            message += _in_each_group(data, Responses.constant_items)
        elif status == Status.EMPTY_CATEGORY:
            message += _in_each_group(data, Responses.empty_categories)
        raise EquatingError(message, status)
    if status != Status.OK:
        warnings.warn(f"Note that {status.explanation}.", EquatingWarning, stacklevel=2)
    return result


def _points(scores: ArrayLike | None, scale: Scale) -> Floats:
    if scores is None:
        return scale.points
    points = np.asarray(scores, dtype=float).ravel()
    low, high = scale.support
    if not (points.size and np.all((low <= points) & (points <= high))):
        raise InputError(f"Give one or more scores to equate, all between {low:g} and {high:g}.")
    return points


def _in_each_group(data: Design, listed: Callable[[Responses, int], list[str]]) -> str:
    sentences = ""
    for name, group in data.groups.items():
        if group.sample.responses is None:
            continue
        if items := listed(group.sample.responses, 0):
            sentences += f" In group {name}: {', '.join(items)}."
    return sentences
