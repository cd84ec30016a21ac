"""Right-or-wrong items: the two- and three-parameter logistic models (Birnbaum 1968)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from simstudy.irt.models.base import ItemModel, logistic, ogive_start
from simstudy.numerics.arrays import Floats

_KNOWING_RANGE = (0.005, 0.995)  # of the proportion who know an item, for starting values


@dataclass(frozen=True)
class Logistic(ItemModel):
    """P(1) = logistic(z). There is no factor 1.7."""

    name = "2pl"

    def probabilities(self, z: Floats) -> Floats:
        right, wrong = logistic(z)
        return np.concatenate([wrong, right], axis=-2)

    def gradient(self, z: Floats, p: Floats, weights: Floats) -> Floats:
        return weights[..., 1:, :] * p[..., :1, :] - weights[..., :1, :] * p[..., 1:, :]

    def hessian(self, z: Floats, p: Floats, weights: Floats) -> Floats:
        hessian: Floats = -weights.sum(axis=-2) * p.prod(axis=-2)
        return hessian[..., None, None, :]

    def start(self, shares: Floats, with_ability: Floats, guessing: float) -> Floats:
        return ogive_start(np.clip(shares[..., 1:], *_KNOWING_RANGE), with_ability)


@dataclass(frozen=True)
class Guessing(ItemModel):
    """P(1) = c + (1 - c) logistic(z), with the second predictor g.

    The odds u of guessing are exp(g) or, if `squared`, g^2, which makes c = 0 an ordinary point.
    With s = logistic(z), log P(0) = log(1 - s) - log(1 + u) and log P(1) = log(u + s) - log(1 + u).
    """

    name = "3pl"
    guesses = True

    squared: bool = False

    def probabilities(self, z: Floats) -> Floats:
        knows, does_not = logistic(z[..., 0, :])
        u, _, _ = self._odds(z)
        return np.stack([does_not / (1 + u), (u + knows) / (1 + u)], axis=-2)

    def gradient(self, z: Floats, p: Floats, weights: Floats) -> Floats:
        s, not_s = logistic(z[..., 0, :])
        u, rate, _ = self._odds(z)
        wrong, right = np.unstack(weights, axis=-2)
        by_z = right * s * not_s / (u + s) - wrong * s
        by_u = (right * not_s / (u + s) - wrong) / (1 + u)
        return np.stack([by_z, rate * by_u], axis=-2)

    def hessian(self, z: Floats, p: Floats, weights: Floats) -> Floats:
        s, not_s = logistic(z[..., 0, :])
        u, rate, bend = self._odds(z)
        wrong, right = np.unstack(weights, axis=-2)
        by_z = s * not_s / (u + s)  # of log P(1)
        zz = right * by_z * (not_s - s - by_z) - wrong * s * not_s
        zg = -right * by_z * rate / (u + s)
        by_u = (right * not_s / (u + s) - wrong) / (1 + u)
        gg = (wrong + right) * (rate / (1 + u)) ** 2 - right * (rate / (u + s)) ** 2 + bend * by_u
        return np.stack([np.stack([zz, zg], axis=-2), np.stack([zg, gg], axis=-2)], axis=-3)

    def start(self, shares: Floats, with_ability: Floats, guessing: float) -> Floats:
        knowing = np.clip((shares[..., 1:] - guessing) / (1 - guessing), *_KNOWING_RANGE)
        g = np.sqrt(guessing / (1 - guessing)) if self.squared else logit(guessing)
        line = ogive_start(knowing, with_ability / (1 - guessing))
        return np.concatenate([line, np.full_like(knowing, g)], axis=-1)

    def _odds(self, z: Floats) -> tuple[Floats, Floats, Floats | float]:
        """u, and its first two derivatives in g."""
        g = z[..., 1, :1]  # it is the same at every ability
        if self.squared:
            return g**2, 2 * g, 2.0
        odds = np.exp(g)
        return odds, odds, odds
