"""The 2PL marginal likelihood with its gradient and observed information."""

from dataclasses import dataclass

import numpy as np

from simstudy.irt.grids import Grid, logits
from simstudy.irt.patterns import Patterns
from simstudy.irt.posterior_sums import posterior_sums, score_sums
from simstudy.numerics.arrays import Floats, Ints
from simstudy.numerics.linalg import add_to_diagonals
from simstudy.numerics.minimize import Evaluation


@dataclass(frozen=True, eq=False)
class Likelihood2pl:
    """Minus the mean log-likelihood, in the J slopes a followed by the J intercepts d.

    With A(t) = sum_j log(1 + exp(a_j t + d_j)), a pattern x has the log-likelihood
    x'd + log sum_t w(t) exp(x'a t - A(t)), over the grid's nodes t and weights w (Bock & Aitkin
    1981). The information is the posterior mean of the Hessian of A, less the posterior covariance
    of the complete-data score (x t, x) - grad A (Louis 1982). A score here is the gradient of a
    log-likelihood.
    """

    patterns: Patterns
    proportion_correct: Floats  # (R, J)
    grid: Grid

    def __call__(self, parameters: Floats, rows: Ints, with_hessian: bool) -> Evaluation:
        patterns = self.patterns
        items = patterns.items
        nodes = self.grid.nodes
        slopes = parameters[:, :items].copy()
        intercepts = parameters[:, items:]
        curves, inverse_wrong, log_base = self._curves(slopes, intercepts)
        sums = posterior_sums(
            patterns.packed, patterns.shares, patterns.distinct, rows, slopes, log_base, nodes,
            with_hessian,
        )  # fmt: skip
        correct = self.proportion_correct[rows]
        value = -sums.log_marginal - np.vecdot(intercepts, correct)
        by_slopes = np.matvec(curves, sums.mass * nodes) - sums.ability
        by_intercepts = np.matvec(curves, sums.mass) - correct
        gradient = np.concatenate([by_slopes, by_intercepts], axis=1)
        if not with_hessian:
            return Evaluation(value, gradient)

        # Minus the posterior covariance of the complete-data score
        grad_a = np.concatenate([curves * nodes, curves], axis=1)  # (R, 2J, Q)
        add_to_diagonals(sums.overlap, -sums.mass)  # now minus the covariance of node indicators
        left = grad_a @ sums.overlap
        left[:, :items] += 2 * sums.drift
        hessian = left @ grad_a.mT
        hessian = (hessian + hessian.mT) / 2
        hessian[:, :items, :items] -= sums.spread

        # The Hessian of A, from each item's posterior means of P (1 - P) (t^2, t, 1)
        complete = (curves / inverse_wrong) @ (sums.mass[..., None] * np.vander(nodes, 3))
        a = np.arange(items)
        d = np.arange(items, 2 * items)
        hessian[:, a, a] += complete[..., 0]
        hessian[:, a, d] += complete[..., 1]
        hessian[:, d, a] += complete[..., 1]
        hessian[:, d, d] += complete[..., 2]
        return Evaluation(value, gradient, hessian)

    def score_covariances(self, parameters: Floats, rows: Ints) -> Floats:
        """The (2 J, 2 J) covariance of the examinees' scores, in each of the data sets `rows`.

        With p an examinee's posterior, the score is (x E[t], x) - (grad A) p.
        """
        patterns = self.patterns
        items = patterns.items
        nodes = self.grid.nodes
        slopes = parameters[:, :items].copy()
        intercepts = parameters[:, items:]
        curves, _, log_base = self._curves(slopes, intercepts)
        overlap = np.empty((len(rows), len(nodes), len(nodes)))
        with_posterior = np.empty((len(rows), items, 2 * len(nodes)))
        products = np.empty((len(rows), 2 * items, 2 * items))  # first of (x E[t], x) alone
        for i, row in enumerate(rows):
            packed = patterns.packed[row, : patterns.distinct[row]]
            overlap[i], with_posterior[i], pairs = score_sums(
                packed, patterns.shares[row], slopes[i], log_base[i], nodes
            )
            products[i, :items, :items] = pairs[2]
            products[i, :items, items:] = pairs[1]
            products[i, items:, :items] = pairs[1]
            products[i, items:, items:] = pairs[0]

        grad_a = np.concatenate([curves * nodes, curves], axis=1)
        stacked = np.concatenate(np.split(with_posterior, 2, axis=2), axis=1)  # (R, 2J, Q)
        expected = grad_a @ overlap
        cross = (stacked - expected / 2) @ grad_a.mT
        mean = np.sum(stacked - expected, axis=2)  # since p sums to 1
        products -= cross
        products -= cross.mT
        products -= mean[:, :, None] * mean[:, None]
        return products

    def _curves(self, slopes: Floats, intercepts: Floats) -> tuple[Floats, Floats, Floats]:
        """The (R, J, Q) chances of being right, 1 over those of being wrong, and log w - A."""
        odds = np.exp(logits(slopes, intercepts, self.grid.nodes))
        inverse_wrong = 1 + odds
        curves = np.divide(odds, inverse_wrong, out=odds)
        half = self.patterns.items // 2
        in_pairs = inverse_wrong[:, half:].copy()  # which halves the number of logarithms
        in_pairs[:, :half] *= inverse_wrong[:, :half]
        log_base = np.log(self.grid.weights) - np.ones(in_pairs.shape[1]) @ np.log(in_pairs)
        return curves, inverse_wrong, log_base
