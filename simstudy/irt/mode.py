"""The maximum of a marginal likelihood (Bock & Aitkin 1981) or, with priors, of the posterior.

The second is the Bayes modal estimate of Mislevy (1986).
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logit

from simstudy.common.status import Status
from simstudy.irt.layout import ItemLayout
from simstudy.irt.likelihood import Likelihood
from simstudy.irt.models import Guessing
from simstudy.irt.specification import Specification
from simstudy.numerics import statuses
from simstudy.numerics.arrays import Bools, Floats, Ints, any_in_row
from simstudy.numerics.constraints import Constraints
from simstudy.numerics.linalg import add_to_diagonals, square_roots
from simstudy.numerics.minimize import Evaluation, Minimum, minimize

SLOPE_BOUND = 20.0
INTERCEPT_BOUND = 20.0  # of the 3PL, in which an item that is only ever guessed has no optimum
_TOLERANCE = 3e-7  # on the Newton decrement: a last step of about 1e-6, which is then taken
_LONGEST_STEP = 2.0
_SMALLEST_ROOT_ODDS = 1e-100  # of guessing, so that c = 0 gets a finite logit
_HARD_ITEM_SLOPE = 1.0
_HARD_ITEM_INTERCEPT = -3.0
_LEAST_RASCH_SLOPE = 0.2


class Problem(NamedTuple):
    """The likelihood's k parameters are the layout's, and then any others."""

    likelihood: Likelihood
    layout: ItemLayout
    start: Floats  # (R, k)
    is_occupied: Bools  # (R, cells)
    examinees: int
    known: Ints = np.empty(0, dtype=int)  # the columns that stay at their start
    rough_hessian: Floats | None = None  # of the likelihood at the start, if that saves time


class Mode(NamedTuple):
    parameters: Floats  # (R, k), with guessing as a logit
    root: Floats  # (R, k, free): root @ root' is their covariance
    by_known: Floats  # (R, k, known): their derivatives in the known parameters
    log_likelihood: Floats  # (R,), without the priors
    status: Ints


def find_mode(problem: Problem, specification: Specification, sandwich: bool) -> Mode:
    """A parameter that reaches its bound is held there and treated as known.

    The covariance is the inverse of the observed information, priors included, or the `sandwich`.
    """
    posterior = _Posterior(problem, specification)
    layout = problem.layout
    refusal = _refusal(problem)
    start = np.where(statuses.failed(refusal)[:, None], np.nan, posterior.start)
    minimum = posterior.with_hard_items_tried(posterior.minimised(start, problem.rough_hessian))

    constraints = posterior.constraints
    parameters = constraints.expanded(minimum.point, np.arange(len(start)))
    parameters[statuses.failed(minimum.status)] = np.nan
    root = constraints.rows_of(minimum.root)
    by_known = _by_known(problem, parameters, root)
    if sandwich:
        _make_sandwich(root, problem.likelihood, parameters)
    root /= np.sqrt(problem.examinees)
    _make_logits(layout, parameters, root, by_known)

    held = constraints.rows_of(minimum.held)
    status = statuses.first(
        refusal,
        minimum.status,
        statuses.where(any_in_row(held[:, layout.slopes]), Status.SLOPE_AT_BOUND),
        statuses.where(any_in_row(held[:, layout.intercepts]), Status.INTERCEPT_AT_BOUND),
        statuses.where(any_in_row(parameters[:, layout.slopes] < 0), Status.NEGATIVE_SLOPE),
    )
    log_likelihood = -problem.examinees * (minimum.value - posterior.penalty(minimum.point))
    return Mode(parameters, root, by_known, log_likelihood, status)


class _Posterior:
    """Minus the log posterior over the number of examinees, in the free parameters."""

    def __init__(self, problem: Problem, specification: Specification) -> None:
        self.likelihood = problem.likelihood
        self.layout = layout = problem.layout
        start = problem.start.copy()
        is_known = np.isin(np.arange(start.shape[1]), problem.known)
        is_free = ~is_known
        if specification.guessing is not None:
            guessing = start[:, layout.guessing]
            guessing[:, is_free[layout.guessing]] = logit(specification.guessing)
            is_free[layout.guessing] = False
        tied = 0
        if specification.binary == "rasch" and is_free[layout.slopes].all():
            tied = layout.items
            start[:, 0] = np.maximum(start[:, layout.slopes].mean(axis=1), _LEAST_RASCH_SLOPE)
        self.constraints = Constraints(start, is_free, tied)

        free = self.constraints.free
        centre, precision = np.pad(
            specification.priors(layout), ((0, 0), (0, len(is_free) - layout.size))
        )
        self.centre = centre[free]
        self.precision = precision[free] / problem.examinees
        bound = np.full(len(is_free), np.inf)
        bound[layout.slopes] = SLOPE_BOUND
        bound[layout.intercepts][layout.guesses[layout.threshold_items]] = INTERCEPT_BOUND
        self.bound = bound[free]
        self.start = np.clip(start.take(free, axis=1), -self.bound, self.bound)

    def __call__(self, free: Floats, rows: Ints, with_hessian: bool) -> Evaluation:
        parameters = self.constraints.expanded(free, rows)
        value, gradient, hessian = self.likelihood(parameters, rows, with_hessian)
        gradient = self.constraints.reduced(gradient) + self.precision * (free - self.centre)
        if hessian is not None:
            hessian = self._curvature(hessian)
        return Evaluation(value + self.penalty(free), gradient, hessian)

    def _curvature(self, of_likelihood: Floats) -> Floats:
        hessian = self.constraints.reduced(self.constraints.reduced(of_likelihood).mT).mT
        add_to_diagonals(hessian, self.precision)
        return hessian

    def penalty(self, free: Floats) -> Floats:
        """Minus the log of the normal priors, but for a constant."""
        penalty: Floats = np.vecdot(self.precision, (free - self.centre) ** 2) / 2
        return penalty

    def minimised(self, start: Floats, rough_hessian: Floats | None = None) -> Minimum:
        if rough_hessian is not None:
            rough_hessian = self._curvature(rough_hessian)
        return minimize(
            self,
            start,
            _TOLERANCE,
            bound=self.bound,
            longest_step=_LONGEST_STEP,
            secant=True,
            rough_hessian=rough_hessian,
        )

    def with_hard_items_tried(self, minimum: Minimum) -> Minimum:
        """Fit again where a 3PL slope is negative, starting it as a hard item; keep the better.

        An item at the level of chance has two modes: only the ablest know it, or only the weakest.
        """
        layout = self.layout
        if not layout.guesses.any():
            return minimum
        start = self.constraints.expanded(minimum.point, np.arange(len(minimum.point)))
        negative = (start[:, layout.slopes] < 0) & layout.guesses
        if not negative.any():
            return minimum
        start[~any_in_row(negative)] = np.nan
        start[:, layout.slopes][negative] = _HARD_ITEM_SLOPE
        start[:, layout.intercepts][negative[:, layout.threshold_items]] = _HARD_ITEM_INTERCEPT
        rival = self.minimised(start.take(self.constraints.free, axis=1))
        better = rival.value < minimum.value - _TOLERANCE**2
        for field, rival_field in zip(minimum, rival, strict=True):
            field[better] = rival_field[better]
        return minimum


def _refusal(problem: Problem) -> Ints:
    """An item that is to be estimated needs somebody in each of its categories."""
    layout = problem.layout
    occupied = np.add.reduceat(problem.is_occupied, layout.first_cells, axis=1, dtype=int)
    first_intercepts = layout.intercepts.start + layout.first_thresholds
    is_estimated = ~np.isin(first_intercepts, problem.known)
    is_constant = is_estimated & (occupied < 2)
    has_empty = is_estimated & (occupied < layout.categories)
    return statuses.first(
        statuses.where(any_in_row(is_constant), Status.CONSTANT_ITEM),
        statuses.where(any_in_row(has_empty), Status.EMPTY_CATEGORY),
    )


def _by_known(problem: Problem, parameters: Floats, inverse_roots: Floats) -> Floats:
    """By the implicit function theorem, the free parameters move by -H^-1 H_known."""
    known = problem.known
    derivatives = np.full((*parameters.shape, len(known)), np.nan)
    rows = np.flatnonzero(np.isfinite(parameters[:, 0]))
    if known.size and rows.size:
        hessians = problem.likelihood(parameters[rows], rows, True).hessian
        assert hessians is not None
        roots = inverse_roots[rows]
        derivatives[rows] = -roots @ (roots.mT @ hessians.take(known, axis=2))
        derivatives[:, known, np.arange(len(known))] = 1
    return derivatives


def _make_sandwich(roots: Floats, likelihood: Likelihood, parameters: Floats) -> None:
    """Turn roots of H^-1 into roots of H^-1 S H^-1 (White 1982), in place.

    H is the mean information with the priors' share, and S the covariance of the gradients of the
    examinees' log-likelihoods. Under priors their mean is not 0, so S is centred.
    """
    rows = np.flatnonzero(np.isfinite(roots[:, :, 0]).all(axis=1))
    if rows.size:
        covariances = likelihood.score_covariances(parameters[rows], rows)
        inverse_roots = roots[rows]
        covariances = inverse_roots.mT @ covariances @ inverse_roots
        roots[rows] = inverse_roots @ square_roots(covariances)


def _make_logits(layout: ItemLayout, parameters: Floats, *derivatives: Floats) -> None:
    """Turn each g whose square is the odds of guessing into the logit 2 log |g|, in place.

    Its rows of the (R, k, any) `derivatives` follow by the chain rule.
    """
    for block in layout.blocks:
        if block.model == Guessing(squared=True):
            columns = block.columns[:, -1]
            g = parameters[:, columns]
            size = np.maximum(np.abs(g), _SMALLEST_ROOT_ODDS)
            parameters[:, columns] = 2 * np.log(size)
            factors = np.ones_like(parameters)
            factors[:, columns] = np.copysign(2 / size, g)
            for array in derivatives:
                array *= factors[..., None]
