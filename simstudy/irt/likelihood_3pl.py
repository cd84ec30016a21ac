"""The 3PL marginal likelihood with its gradient and observed information."""

from dataclasses import dataclass

import numpy as np

from simstudy.irt.grids import Grid, logits
from simstudy.irt.pattern_sums import pair_sums, posterior_counts
from simstudy.irt.patterns import Patterns
from simstudy.irt.responses import unpack
from simstudy.numerics.arrays import Floats, Ints
from simstudy.numerics.blocks import slices
from simstudy.numerics.minimize import Evaluation

_IN_CACHE = 256  # patterns whose scores fit in the processor's cache
_BLOCK = 4096  # patterns at a time, which bounds memory

# The warm-up
_MOST_CYCLES = 50
_STRETCH = 1.3  # EM's steps fall short, and any factor below 2 still converges
_LEAST_GAIN = 3e-6  # in the mean log-likelihood
_LONGEST_STEP = 0.5
_RIDGE = 1e-5


@dataclass(frozen=True, eq=False)
class Likelihood3pl:
    """Minus the mean log-likelihood, in J slopes a, J intercepts d and J guessing parameters g.

    The odds of guessing are exp(g) or, if `squared`, g^2, which makes c = 0 an ordinary point.
    Write v for the gradient of an item's log odds. The complete-data score is (x - P) v (Bock &
    Aitkin 1981), and the information is the posterior mean of the complete-data information less
    the posterior covariance of that score (Louis 1982). A score here is the gradient of a
    log-likelihood.
    """

    patterns: Patterns
    grid: Grid
    squared: bool = False

    def __call__(self, parameters: Floats, rows: Ints, with_hessian: bool) -> Evaluation:
        count, size = parameters.shape
        value = np.zeros(count)
        gradient = np.zeros((count, size))
        hessian = None
        if with_hessian:
            hessian = np.zeros((count, size, size))
        for i, row in enumerate(rows):
            curves = _Curves(parameters[i], self.grid, self.squared)
            for packed, shares in self.patterns.blocks(row, _BLOCK):
                posteriors_kept = len(packed) if with_hessian else 0
                posterior = np.empty((posteriors_kept, len(self.grid.nodes)))
                log_likelihood, mass, right = curves.counts(packed, shares, posterior)
                value[i] -= log_likelihood
                gradient[i] -= curves.score(mass, right).ravel()
                if hessian is not None:
                    curves.add_information(hessian[i], packed, shares, posterior, mass, right)
        return Evaluation(value, gradient, hessian)

    def score_covariances(self, parameters: Floats, rows: Ints) -> Floats:
        """The (3 J, 3 J) covariance of the examinees' scores, in each of the data sets `rows`."""
        count, size = parameters.shape
        covariances = np.zeros((count, size, size))
        for i, row in enumerate(rows):
            mean = np.zeros(size)
            curves = _Curves(parameters[i], self.grid, self.squared)
            for packed, shares in self.patterns.blocks(row, _BLOCK):
                posterior = np.empty((len(packed), len(self.grid.nodes)))
                _, mass, right = curves.counts(packed, shares, posterior)
                mean += curves.score(mass, right).ravel()
                curves.add_score_products(covariances[i], packed, shares, posterior)
            covariances[i] -= np.outer(mean, mean)
        return covariances

    def warm_up(self, start: Floats, centre: Floats, precision: Floats) -> Floats:
        """EM cycles on every other node, each with one scoring step an item, under normal priors.

        Far from the optimum they gain more than Newton's steps, at a twentieth of the cost.
        """
        coarse = Grid(self.grid.nodes[::2].copy(), 2 * self.grid.weights[::2])
        points = start.copy()
        none_kept = np.empty((0, len(coarse.nodes)))
        for row in np.flatnonzero(np.isfinite(start[:, 0])).tolist():
            point = points[row]
            ((packed, shares),) = self.patterns.blocks(row, self.patterns.distinct[row])
            for _ in range(_MOST_CYCLES):
                curves = _Curves(point, coarse, self.squared)
                _, mass, right = curves.counts(packed, shares, none_kept)
                score = curves.score(mass, right) - (precision * (point - centre)).reshape(3, -1)
                diagonal = precision.reshape(3, -1) + _RIDGE
                if self.squared:  # near g = 0 the curvature is that of g^2 itself
                    diagonal[2] += np.abs(score[2] / point.reshape(3, -1)[2])
                blocks = curves.expected_blocks(mass).T + diagonal.T[..., None] * np.eye(3)
                step = _STRETCH * np.linalg.solve(blocks, score.T[..., None])[..., 0].T  # (3, J)
                shortening = np.maximum(1, np.abs(step).max(axis=0) / _LONGEST_STEP)
                point += (step / shortening).ravel()
                if np.vdot(step, score) < _LEAST_GAIN:
                    break
        return points


class _Curves:
    """One data set's (J, Q) item curves, and the derivatives of their log odds.

    `know` is exp(z), the odds of knowing the answer, where z = a t + d. `guess` is the odds of
    guessing it, whose first two derivatives in g are `rate` and `bend`.
    """

    def __init__(self, parameters: Floats, grid: Grid, squared: bool) -> None:
        slopes, intercepts, g = parameters.reshape(3, -1)
        g = g[:, None]
        if squared:
            guess = g**2
            self.rate = 2 * g
            self.bend = np.full_like(g, 2)
        else:
            guess = np.exp(g)
            self.rate = guess
            self.bend = guess
        self.grid = grid
        self.know = np.exp(logits(slopes, intercepts, grid.nodes))
        self.odds = self.know * (1 + guess) + guess
        self.wrong = 1 / (1 + self.odds)
        self.correct = self.odds * self.wrong
        by_z = 1 - guess / self.odds
        by_g = self.rate * (1 + self.know) / self.odds
        self.v = np.array([by_z * grid.nodes, by_z, by_g])  # (3, J, Q)

    def counts(self, packed: Ints, shares: Floats, kept: Floats) -> tuple[float, Floats, Floats]:
        return posterior_counts(packed, shares, self.correct, self.wrong, self.grid.weights, kept)

    def score(self, mass: Floats, right: Floats) -> Floats:
        """(3, J), from the posterior weight of all examinees (Q) and of right answers (J, Q)."""
        score: Floats = np.vecdot(self.v, right - self.correct * mass)
        return score

    def expected_blocks(self, mass: Floats) -> Floats:
        """(3, 3, J): each item's expected complete-data information."""
        blocks: Floats = np.vecdot(self.v[:, None], self.v * (self.correct * self.wrong * mass))
        return blocks

    def add_score_products(
        self, total: Floats, packed: Ints, shares: Floats, posterior: Floats
    ) -> None:
        """Add these patterns' shares of s s' to `total`, where s is a pattern's score.

        This overwrites `posterior`.
        """
        items, nodes = self.correct.shape
        v = self.v.reshape(-1, nodes)
        expected = (self.v * self.correct).reshape(-1, nodes)
        posterior *= np.sqrt(shares)[:, None]
        for some in slices(len(packed), _IN_CACHE):
            right_answers = unpack(packed[some], items).T.astype(float, order="C")
            scores = v @ posterior[some].T
            scores.reshape(3, items, -1)[:] *= right_answers
            scores -= expected @ posterior[some].T
            total += scores @ scores.T

    def add_information(
        self,
        information: Floats,
        packed: Ints,
        shares: Floats,
        posterior: Floats,
        mass: Floats,
        right: Floats,
    ) -> None:
        """Add these patterns' share to the (3 J, 3 J) `information`."""
        items, nodes = right.shape
        expected = (self.v * self.correct).reshape(-1, nodes)
        cross = ((self.v * right).reshape(-1, nodes) - expected * mass / 2) @ expected.T
        information += cross
        information += cross.T
        del cross  # to make room for the next matrix
        information -= pair_sums(packed, shares, posterior, self.v)
        self.add_score_products(information, packed, shares, posterior)

        residuals = right - self.correct * mass
        blocks = self.expected_blocks(mass) - np.vecdot(self._second_derivatives(), residuals)
        j = np.arange(items)
        information.reshape(3, items, 3, items)[:, j, :, j] += blocks.T

    def _second_derivatives(self) -> Floats:
        """(3, 3, J, Q): of the log odds, in a, d and g."""
        t = self.grid.nodes
        _, by_z, by_g = self.v
        zz = by_z * (1 - by_z)
        zg = self.rate * self.know / self.odds - by_z * by_g
        gg = self.bend * (1 + self.know) / self.odds - by_g**2
        return np.array([[zz * t**2, zz * t, zg * t], [zz * t, zz, zg], [zg * t, zg, gg]])
