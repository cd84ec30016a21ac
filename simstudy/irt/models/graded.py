"""The graded response model (Samejima 1969)."""

from dataclasses import dataclass

import numpy as np

from simstudy.irt.models.base import ItemModel, logistic, ogive_start, passing_each
from simstudy.numerics.arrays import Floats


@dataclass(frozen=True)
class Graded(ItemModel):
    """P(k or more) = logistic(z_k). Intercepts that do not fall give a negative probability.

    With s = logistic(z), an inner category has P(k) = s_k (1 - s_k+1) (1 - exp(z_k+1 - z_k)).
    Unlike the difference s_k - s_k+1, that is precise in the tails.
    """

    name = "grm"

    def probabilities(self, z: Floats) -> Floats:
        passes, fails = logistic(z)
        inner = passes[..., :-1, :] * fails[..., 1:, :] * -np.expm1(-_gaps(z))
        return np.concatenate([fails[..., :1, :], inner, passes[..., -1:, :]], axis=-2)

    def gradient(self, z: Floats, p: Floats, weights: Floats) -> Floats:
        passes, fails = logistic(z)
        gradient = weights[..., 1:, :] * fails - weights[..., :-1, :] * passes
        by_gap = weights[..., 1:-1, :] / np.expm1(_gaps(z))
        gradient[..., :-1, :] += by_gap
        gradient[..., 1:, :] -= by_gap
        return gradient

    def hessian(self, z: Floats, p: Floats, weights: Floats) -> Floats:
        passes, fails = logistic(z)
        diagonal = -(weights[..., 1:, :] + weights[..., :-1, :]) * passes * fails
        beside = weights[..., 1:-1, :] / (2 * np.sinh(_gaps(z) / 2)) ** 2
        diagonal[..., :-1, :] -= beside
        diagonal[..., 1:, :] -= beside
        m = np.arange(self.categories - 1)
        hessian = diagonal[..., None, :] * np.eye(len(m))[..., None]
        hessian[..., m[:-1], m[1:], :] = beside
        hessian[..., m[1:], m[:-1], :] = beside
        return hessian

    def start(self, shares: Floats, with_ability: Floats, guessing: float) -> Floats:
        return ogive_start(passing_each(shares[..., None])[..., 0], with_ability)


def _gaps(z: Floats) -> Floats:
    """z_k - z_k+1, which is the same at every ability, and so is taken at the middle one."""
    middle = z[..., z.shape[-1] // 2, None]
    return middle[..., :-1, :] - middle[..., 1:, :]
