"""Damped Newton minimisation of a batch of smooth objectives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simstudy.common.status import Status
from simstudy.numerics import statuses
from simstudy.numerics.arrays import Bools, Floats, Ints, any_in_row
from simstudy.numerics.linalg import add_to_diagonals, inverse_root, ridged_inverse_root

_MAX_EVALUATIONS = 500
_SURE_DECREMENT = 3e-4  # a step this short gains too little for the objective's value to confirm
_SECANT_STEPS = 12  # the most steps between two exact Hessians
_SECANT_STEPS_IF_RIDGED = 2  # the same, after a Hessian that was not positive definite
_SECANT_STEPS_IF_ROUGH = 24  # before the first, after a rough one
_SECANT_GAIN = 10  # what one more secant step is expected to divide the decrement by
_SECANT_GAIN_IF_ROUGH = 2
_BOUND_ROUNDING = 1e-12  # a step to a bound may fall short by this share of it


class Evaluation(NamedTuple):
    value: Floats  # (R,)
    gradient: Floats  # (R, k)
    hessian: Floats | None = None  # (R, k, k); a new array, which its receiver may overwrite


type Objective = Callable[[Floats, Ints, bool], Evaluation]
"""Called with the points, the rows of the batch they belong to, and whether a Hessian is wanted."""


class Minimum(NamedTuple):
    point: Floats  # (R, k), NaN where there is no minimum
    value: Floats  # (R,)
    root: Floats  # (R, k, k): root @ root' is the inverse Hessian, with zeros for what is held
    held: Bools  # (R, k): parameters that stopped at their bound
    status: Ints  # (R,)


def minimize(
    objective: Objective,
    start: Floats,
    tolerance: float,
    *,
    bound: Floats | float = np.inf,
    longest_step: float = np.inf,
    secant: bool = False,
    rough_hessian: Floats | None = None,
) -> Minimum:
    """Minimise each row's objective, halving steps that fail.

    A row is done when its Newton decrement, sqrt(g' H^-1 g) with the exact Hessian, is below
    `tolerance`; that last step is then taken. With `secant`, BFGS updates stand in for a costly
    Hessian between the start and the finish, and a `rough_hessian` for the first. A parameter whose
    size reaches `bound` is held there. Rows never influence one another, and a row that starts at
    NaN is left alone. Objectives should be means over observations, not sums.
    """
    search = _Search.at(start, bound, longest_step)
    if rough_hessian is not None:
        search.begin_roughly(rough_hessian)
    for _ in range(_MAX_EVALUATIONS):
        rows = np.flatnonzero(search.active)
        if not rows.size:
            break
        exact = np.ones(len(rows), dtype=bool)
        if secant:
            exact = search.needs_hessian(rows, tolerance)
        for group, with_hessian in ((rows[exact], True), (rows[~exact], False)):
            if group.size:
                search.try_step(objective, group, with_hessian, tolerance)
    return search.result()


@dataclass
class _Search:
    """The state of every row's iteration."""

    bound: Floats | float
    longest_step: float
    point: Floats
    value: Floats
    gradient: Floats
    step: Floats
    decrement: Floats
    inverse: Floats  # of the Hessian, or its BFGS update
    root: Floats
    held: Bools
    age: Ints  # steps since the last exact Hessian
    active: Bools
    status: Ints
    gain: float = _SECANT_GAIN

    @classmethod
    def at(cls, start: Floats, bound: Floats | float, longest_step: float) -> _Search:
        rows, size = start.shape
        return cls(
            bound,
            longest_step,
            point=start.copy(),
            value=np.full(rows, np.inf),
            gradient=np.zeros_like(start),
            step=np.zeros_like(start),
            decrement=np.full(rows, np.inf),
            inverse=np.empty((rows, size, size)),
            root=np.empty((rows, size, size)),  # takes no memory until a row finishes
            held=np.zeros(start.shape, dtype=bool),
            age=np.full(rows, _SECANT_STEPS),
            active=~any_in_row(np.isnan(start)),
            status=statuses.where(np.ones(rows, dtype=bool), Status.NOT_CONVERGED),
        )

    def begin_roughly(self, hessians: Floats) -> None:
        """Put off the first exact Hessian, in the rows where these are positive definite."""
        roots, definite = inverse_root(hessians)
        definite &= ~any_in_row(self._at_bound(self.point))
        self.inverse[definite] = roots[definite] @ roots[definite].mT
        self.age[definite] = _SECANT_STEPS - _SECANT_STEPS_IF_ROUGH
        self.gain = _SECANT_GAIN_IF_ROUGH

    def needs_hessian(self, rows: Ints, tolerance: float) -> Bools:
        stale: Bools = self.age[rows] >= _SECANT_STEPS
        finishing = self.decrement[rows] < self.gain * tolerance
        landing = self._at_bound(self.point[rows] + self.step[rows]) != self.held[rows]
        return stale | finishing | any_in_row(landing)

    def _at_bound(self, point: Floats) -> Bools:
        return np.abs(point) >= self.bound * (1 - _BOUND_ROUNDING)

    def try_step(self, objective: Objective, rows: Ints, exact: bool, tolerance: float) -> None:
        """Take each row's step and plan the next or, if the objective does not fall, halve it."""
        trial = self.point[rows] + self.step[rows]
        value, gradient, hessian = objective(trial, rows, exact)
        slack = np.where(self.decrement[rows] < _SURE_DECREMENT, _SURE_DECREMENT**2, 0)
        better = value < self.value[rows] + slack
        if not better.all():
            self.step[rows[~better]] /= 2
            rows = rows[better]
            trial = trial[better]
            value = value[better]
            gradient = gradient[better]
            if hessian is not None:
                hessian = hessian[better]

        has_hessian = hessian is not None
        held = self._at_bound(trial)
        gradient = np.where(held, 0, gradient)
        if hessian is None:
            inverse = self._secant_inverse(rows, trial, gradient)
        else:
            root, definite = _inverse_root(hessian, held)
            del hessian  # to make room for the inverse
            inverse = root @ root.mT
            self.age[rows] = np.where(definite, 0, _SECANT_STEPS - _SECANT_STEPS_IF_RIDGED)
        step = -np.matvec(inverse, gradient)
        decrement = np.sqrt(np.abs(np.vecdot(gradient, step)))
        room = np.minimum(self.bound - trial * np.sign(step), self.longest_step)
        step /= np.maximum(1, np.max(np.abs(step) / room, axis=1, keepdims=True))

        self.point[rows] = trial
        self.value[rows] = value
        self.gradient[rows] = gradient
        self.inverse[rows] = inverse
        self.step[rows] = step
        self.decrement[rows] = decrement
        self.held[rows] = held
        self.active[rows] = np.isfinite(decrement)
        done = decrement < tolerance
        if has_hessian and done.any():
            self.root[rows] = root
            self._finish(rows[done], definite[done])

    def _secant_inverse(self, rows: Ints, trial: Floats, gradient: Floats) -> Floats:
        """The BFGS update of the inverse B, skipped where the objective curves the wrong way.

        With y the gradient's `change` over the step s, and m = s / s'y, B gains m p' + p m', where
        the `partner` p is m (s'y + y'B y) / 2 - B y.
        """
        inverse = self.inverse[rows]
        moved = trial - self.point[rows]
        change = gradient - self.gradient[rows]
        curvature = np.vecdot(moved, change)[:, None]
        usable = curvature[:, 0] > 0
        is_first = np.isinf(self.value[rows])
        self.age[rows] = np.where(usable | is_first, self.age[rows] + 1, _SECANT_STEPS)
        moved /= np.where(usable[:, None], curvature, np.inf)
        image = np.matvec(inverse, change)
        partner = moved * (curvature + np.vecdot(change, image)[:, None]) / 2 - image
        inverse += np.stack([moved, partner], axis=2) @ np.stack([partner, moved], axis=1)
        return inverse

    def _finish(self, rows: Ints, definite: Bools) -> None:
        self.point[rows[definite]] += self.step[rows[definite]]
        self.root[rows[~definite]] = np.nan
        self.status[rows] = statuses.where(~definite, Status.NO_STANDARD_ERROR)
        self.active[rows] = False

    def result(self) -> Minimum:
        failed = statuses.failed(self.status)
        self.point[failed] = np.nan
        self.value[failed] = np.nan
        self.root[failed] = np.nan
        return Minimum(self.point, self.value, self.root, self.held, self.status)


def _inverse_root(hessian: Floats, held: Bools) -> tuple[Floats, Bools]:
    """`ridged_inverse_root` among the free parameters, with zeros for those that are held."""
    if held.any():
        hessian[held] = 0
        hessian.mT[held] = 0
        add_to_diagonals(hessian, held)
    root, definite = ridged_inverse_root(hessian)
    root[held] = 0
    return root, definite
