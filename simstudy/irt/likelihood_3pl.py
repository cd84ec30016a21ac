"""The 3PL marginal likelihood with its gradient and observed information."""

from dataclasses import dataclass

import numpy as np

from simstudy.irt.items import Grid, logits
from simstudy.irt.patterns import Patterns
from simstudy.numerics.arrays import Floats, Ints
from simstudy.numerics.minimize import Evaluation

_BLOCK = 2048  # patterns at a time, which bounds memory
_NEGLIGIBLE = 1e-13  # posterior probability that is left out of the information


@dataclass(frozen=True, eq=False)
class Likelihood3pl:
    """Minus the mean log-likelihood, in J slopes a, J intercepts d and J logits g of guessing.

    With z = a t + d an item's odds are e^z + e^g + e^(z + g). Write v for the gradient of its log
    odds; the complete-data score is (x - P) v, and the information is the posterior mean of the
    complete-data information less the posterior covariance of that score.
    """

    patterns: Patterns
    grid: Grid

    def __call__(self, parameters: Floats, rows: Ints, with_hessian: bool) -> Evaluation:
        count, size = parameters.shape
        value, gradient = np.zeros(count), np.zeros((count, size))
        hessian = np.zeros((count, size, size)) if with_hessian else None
        for i, row in enumerate(rows):
            curves = _Curves(parameters[i], self.grid)
            for first in range(0, self.patterns.distinct[row], _BLOCK):
                x, shares = self.patterns.matrix(row, slice(first, first + _BLOCK))
                log_marginal, posterior = curves.posterior(x)
                weighted = posterior * shares
                mass = weighted.sum(axis=1)
                residual = (weighted @ x).T - curves.correct * mass  # (J, Q)
                value[i] -= shares @ log_marginal
                gradient[i] -= np.vecdot(curves.v, residual).ravel()
                if hessian is not None:
                    hessian[i] += curves.complete_information(mass, residual)
                    hessian[i] -= curves.score_covariance(x, shares, posterior)
        return Evaluation(value, gradient, hessian)


class _Curves:
    """One data set's (J, Q) item curves, and the derivatives of their log odds."""

    def __init__(self, parameters: Floats, grid: Grid) -> None:
        slopes, intercepts, guessing = parameters.reshape(3, -1)
        self.nodes = grid.nodes
        know, guess = np.exp(logits(slopes, intercepts, grid.nodes)), np.exp(guessing)[:, None]
        odds = know + guess + know * guess
        self.log_odds, self.correct, self.wrong = np.log(odds), odds / (1 + odds), 1 / (1 + odds)
        self.log_base = np.log(grid.weights) + np.log(self.wrong).sum(axis=0)
        self.both = know * guess / odds
        self.by_z, self.by_g = know / odds + self.both, guess / odds + self.both
        self.v = np.stack([self.by_z * grid.nodes, self.by_z, self.by_g])  # (3, J, Q)

    def posterior(self, x: Floats) -> tuple[Floats, Floats]:
        """The (N,) log-likelihoods and (Q, N) posteriors of the patterns x."""
        joint = self.log_odds.T @ x.T
        joint += self.log_base[:, None]
        peak = joint.max(axis=0)
        joint -= peak
        np.exp(np.maximum(joint, -200, out=joint), out=joint)
        total = joint.sum(axis=0)
        joint /= total
        return peak + np.log(total), joint

    def complete_information(self, mass: Floats, residual: Floats) -> Floats:
        t, items = self.nodes, np.arange(len(residual))
        zz, gg = self.by_z * (1 - self.by_z), self.by_g * (1 - self.by_g)
        zg = self.both - self.by_z * self.by_g
        second = np.array([[zz * t**2, zz * t, zg * t], [zz * t, zz, zg], [zg * t, zg, gg]])
        blocks = np.vecdot(self.v[:, None] * self.v, self.correct * self.wrong * mass)
        blocks -= np.vecdot(second, residual)
        information = np.zeros((3, len(items), 3, len(items)))
        information[:, items, :, items] = blocks.transpose(2, 0, 1)
        return information.reshape(3 * len(items), -1)

    def score_covariance(self, x: Floats, shares: Floats, posterior: Floats) -> Floats:
        items = x.shape[1]
        products = np.empty((len(self.nodes), items, items))
        for q, probability in enumerate(posterior):
            near = np.flatnonzero(probability > _NEGLIGIBLE)
            deviation = x[near] - self.correct[:, q]
            deviation *= np.sqrt(probability[near] * shares[near])[:, None]
            products[q] = deviation.T @ deviation
        by_item = self.v.transpose(1, 0, 2)  # (J, 3, Q)
        second_moment = np.array(
            [by_item @ (products.transpose(1, 0, 2) * v.T) for v in self.v]
        ).transpose(2, 1, 0, 3)
        mean = (self.v @ posterior) * x.T - (self.v * self.correct) @ posterior
        mean = (mean * np.sqrt(shares)).reshape(3 * items, -1)
        covariance: Floats = second_moment.reshape(3 * items, -1) - mean @ mean.T
        return covariance
