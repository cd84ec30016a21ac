"""A few numbers chosen to minimise a criterion, and how they move with its inputs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from simstudy.numerics import statuses
from simstudy.numerics.arrays import Bools, Floats, Ints
from simstudy.numerics.linalg import inverse_root
from simstudy.numerics.minimize import Evaluation, minimize

_TOLERANCE = 1e-8  # on the Newton decrement
_DELTA = 1e-5  # of central differences between gradients, whose errors are then near 1e-10
_SEARCH_DELTA = 1e-7  # of the forward differences that serve during the search


class Slopes(NamedTuple):
    value: Floats  # (R,)
    in_point: Floats  # (R, k)
    in_inputs: Callable[[], Floats]  # (R, n), which the search does not need


class Minimiser(NamedTuple):
    point: Floats  # (R, k)
    jacobian: Floats  # (R, k, n): in the inputs
    failed: Bools  # (R,)


def minimiser(criterion: Callable[[Floats, Ints], Slopes], start: Floats) -> Minimiser:
    """The minimum of `criterion(points, rows)`, which need give only its first derivatives.

    There its gradient g stays 0, so by the implicit function theorem the point moves by -H^-1 dg
    (Benichou & Gail 1989). H and dg are both differences between gradients at nearby points.
    """
    directions = np.eye(start.shape[1])

    def objective(point: Floats, rows: Ints, with_hessian: bool) -> Evaluation:
        value, gradient, _ = criterion(point, rows)
        if not with_hessian:
            return Evaluation(value, gradient)
        moves = _SEARCH_DELTA * directions
        changes = [criterion(point + move, rows).in_point - gradient for move in moves]
        return Evaluation(value, gradient, _symmetric(np.stack(changes, axis=1) / _SEARCH_DELTA))

    minimum = minimize(objective, start, _TOLERANCE, longest_step=1.0, secant=True)
    rows = np.arange(len(start))
    hessian = []
    mixed = []
    for move in _DELTA * directions:
        above = criterion(minimum.point + move, rows)
        below = criterion(minimum.point - move, rows)
        hessian.append((above.in_point - below.in_point) / (2 * _DELTA))
        mixed.append((above.in_inputs() - below.in_inputs()) / (2 * _DELTA))
    root, _ = inverse_root(_symmetric(np.stack(hessian, axis=1)))
    jacobian = -root @ root.mT @ np.stack(mixed, axis=1)
    return Minimiser(minimum.point, jacobian, statuses.failed(minimum.status))


def _symmetric(matrices: Floats) -> Floats:
    return (matrices + matrices.mT) / 2
