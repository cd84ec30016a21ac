"""Marginal maximum likelihood (or posterior mode) estimates of item parameters."""

from typing import Literal, NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.special import expit, ndtri

from simstudy.irt.items import normal_grid
from simstudy.irt.likelihood_2pl import Likelihood2pl
from simstudy.irt.likelihood_3pl import Likelihood3pl
from simstudy.irt.patterns import Patterns
from simstudy.irt.posterior_sums import classical_sums
from simstudy.irt.responses import Responses
from simstudy.numerics import status as statuses
from simstudy.numerics.arrays import Floats, Ints, any_in_row
from simstudy.numerics.linalg import add_to_diagonals
from simstudy.numerics.minimize import Evaluation, Objective, minimize
from simstudy.numerics.status import Status

SLOPE_BOUND = 20.0
_TOLERANCE = 3e-7  # on the Newton decrement: a last step of about 1e-6, which is then taken
_LONGEST_STEP = 2.0

_TYPICAL_GUESSING = -1.4  # on the logit scale

Prior = tuple[float, float] | None  # the mean and standard deviation of a normal


class Calibration(NamedTuple):
    parameters: Floats  # (R, k): J slopes, J intercepts and, for the 3PL, J logits of guessing
    root: Floats  # (R, k, free): root @ root' is the inverse of the observed information
    log_likelihood: Floats  # (R,), without the priors
    status: Ints
    prior_precision: Floats  # (k,)

    def sampling_root(self) -> Floats:
        """Priors add P to the information H but do not vary, which gives H^-1 (H - P) H^-1."""
        roots = np.empty_like(self.root)
        for row, root in enumerate(self.root):
            from_priors = np.nan_to_num((root.T * self.prior_precision) @ root, copy=False)
            # numpy's eigh would hold two more matrices.
            shares, axes = eigh(from_priors.T, overwrite_a=True, driver="evd")
            axes *= np.sqrt(np.maximum(1 - shares, 0))
            np.matmul(root, axes, out=roots[row])
        return roots


def calibrate(
    responses: Responses,
    model: Literal["rasch", "2pl", "3pl"],
    slope_prior: Prior = None,
    guessing_prior: Prior = None,
) -> Calibration:
    """Fit the model to each data set, with standard normal abilities.

    The Rasch model has one slope for all items, which amounts to a free ability variance. A slope
    that reaches `SLOPE_BOUND` is held there and treated as known.
    """
    items, examinees = responses.items, responses.examinees
    patterns, grid = Patterns.of(responses), normal_grid(items)
    sums = classical_sums(
        responses.packed, patterns.examinees, patterns.shares, patterns.distinct, items
    )
    correct, with_total = sums[:, 0], sums[:, 1]
    constant = np.any(np.abs(correct - 0.5) > 0.5 - 0.5 / examinees, axis=1)

    likelihood: Objective
    squared = model == "3pl" and guessing_prior is None  # then c may be 0, which has no logit
    if model == "3pl":
        guessing = guessing_prior[0] if guessing_prior else _TYPICAL_GUESSING
        start = _start(correct, with_total, expit(guessing))
        first = np.exp(guessing / 2) if squared else guessing
        start = np.concatenate([start, np.full_like(correct, first)], axis=1)
        likelihood = Likelihood3pl(patterns, grid, squared)
        priors = [slope_prior, None, guessing_prior]
    else:
        start = _start(correct, with_total, 0.0)
        likelihood, priors = Likelihood2pl(patterns, correct, grid), [slope_prior, None]
    slopes = items
    if model == "rasch":
        slopes, tie = 1, np.repeat(np.eye(items + 1), [items] + [1] * items, axis=0)
        start = np.matvec(tie.T / tie.sum(axis=0)[:, None], start)
        start[:, 0] = np.maximum(start[:, 0], 0.2)
        likelihood = _tied(likelihood, tie)
    start[constant] = np.nan

    sizes = [slopes] + [items] * (len(priors) - 1)
    centre, sd = np.repeat([prior or (0.0, np.inf) for prior in priors], sizes, axis=0).T
    precision = 1 / (sd**2 * examinees)
    bound = np.where(np.arange(sum(sizes)) < slopes, SLOPE_BOUND, np.inf)
    if isinstance(likelihood, Likelihood3pl):
        start = likelihood.warm_up(start, centre, precision)
    objective = _penalised(likelihood, centre, precision) if any(priors) else likelihood
    found = minimize(
        objective, start, _TOLERANCE, bound=bound, longest_step=_LONGEST_STEP, secant=True
    )

    parameters, root = found.point, found.root / np.sqrt(examinees)
    log_likelihood = -examinees * (found.value - _penalty(parameters, centre, precision))
    if model == "rasch":
        parameters, root = np.matvec(tie, parameters), tie @ root
        precision = (tie / tie.sum(axis=0)) @ precision
    if squared:
        size = np.maximum(np.abs(parameters[:, -items:]), 1e-100)
        root[:, -items:] *= np.copysign(2 / size, parameters[:, -items:])[..., None]
        parameters[:, -items:] = 2 * np.log(size)
    status = statuses.first(
        statuses.where(constant, Status.CONSTANT_ITEM),
        found.status,
        statuses.where(any_in_row(found.held), Status.SLOPE_AT_BOUND),
        statuses.where(any_in_row(parameters[:, :items] < 0), Status.NEGATIVE_SLOPE),
    )
    return Calibration(parameters, root, log_likelihood, status, examinees * precision)


def _start(correct: Floats, with_total: Floats, guessing: float) -> Floats:
    """Normal-ogive slopes and intercepts from proportions correct and item-rest covariances."""
    items = correct.shape[1]
    with_rest = with_total - correct * correct.sum(axis=1, keepdims=True) - correct * (1 - correct)
    shared = np.maximum(with_rest.sum(axis=1, keepdims=True), 1e-3) * items / (items - 1)
    threshold = ndtri(np.clip((correct - guessing) / (1 - guessing), 0.005, 0.995))
    density = np.exp(-(threshold**2) / 2) / np.sqrt(2 * np.pi) * (1 - guessing)
    loading = np.clip(with_rest * items / (items - 1) / np.sqrt(shared) / density, -0.85, 0.85)
    scale = 1.7 / np.sqrt(1 - loading**2)
    return np.concatenate([scale * loading, scale * threshold], axis=1)


def _tied(objective: Objective, tie: Floats) -> Objective:
    """The objective as a function of free parameters b, where parameters = tie @ b."""

    def tied(free: Floats, rows: Ints, with_hessian: bool) -> Evaluation:
        value, gradient, hessian = objective(np.matvec(tie, free), rows, with_hessian)
        hessian = None if hessian is None else tie.T @ hessian @ tie
        return Evaluation(value, np.vecmat(gradient, tie), hessian)

    return tied


def _penalty(parameters: Floats, centre: Floats, precision: Floats) -> Floats:
    """Minus the log of the normal priors, but for a constant."""
    penalty: Floats = np.vecdot(precision, (parameters - centre) ** 2) / 2
    return penalty


def _penalised(objective: Objective, centre: Floats, precision: Floats) -> Objective:
    def penalised(parameters: Floats, rows: Ints, with_hessian: bool) -> Evaluation:
        value, gradient, hessian = objective(parameters, rows, with_hessian)
        pull = precision * (parameters - centre)
        if hessian is not None:
            add_to_diagonals(hessian, precision)
        return Evaluation(value + _penalty(parameters, centre, precision), gradient + pull, hessian)

    return penalised
