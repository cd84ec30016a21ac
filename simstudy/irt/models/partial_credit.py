"""The generalized partial credit model (Muraki 1992)."""

from dataclasses import dataclass

import numpy as np

from simstudy.irt.models.base import ItemModel, passing_each
from simstudy.numerics.arrays import Floats

_LOWEST_LOG = -300.0  # of a category's odds against the likeliest, so that none is exactly 0
_LARGEST_EXPLAINED = 0.8  # the share of an item's variance that ability explains, at the start


@dataclass(frozen=True)
class PartialCredit(ItemModel):
    """P(k) / P(k - 1) = exp(z_k). The thresholds, or steps, need not be in order.

    With S_m = P(m or more), the gradient of log P(k) in z_m is [k >= m] - S_m. Its Hessian is minus
    the covariance of those indicators, whatever k.
    """

    name = "gpcm"

    def probabilities(self, z: Floats) -> Floats:
        logs = np.tri(self.categories, self.categories - 1, -1) @ z
        odds = np.exp(np.maximum(logs - logs.max(axis=-2, keepdims=True), _LOWEST_LOG))
        probabilities: Floats = odds / odds.sum(axis=-2, keepdims=True)
        return probabilities

    def gradient(self, z: Floats, p: Floats, weights: Floats) -> Floats:
        return passing_each(weights - p * weights.sum(axis=-2, keepdims=True))

    def hessian(self, z: Floats, p: Floats, weights: Floats) -> Floats:
        passing = passing_each(p)
        steps = np.arange(self.categories - 1)
        both = passing.take(np.maximum.outer(steps, steps), axis=-2)
        covariance = both - passing[..., None, :] * passing[..., None, :, :]
        hessian: Floats = -weights.sum(axis=-2)[..., None, None, :] * covariance
        return hessian

    def start(self, shares: Floats, with_ability: Floats, guessing: float) -> Floats:
        """Exact if ability is normal in each category, with a mean that is linear in the score."""
        scores = np.arange(self.categories)
        mean = np.vecdot(shares, scores)[..., None]
        variance = np.vecdot(shares, (scores - mean) ** 2)[..., None]
        regression = with_ability[..., None] / variance
        slope = regression / (1 - np.minimum(regression**2 * variance, _LARGEST_EXPLAINED))
        midpoints = regression * (scores[1:] - 0.5 - mean)  # of neighbouring categories' abilities
        return np.concatenate([slope, np.diff(np.log(shares)) - slope * midpoints], axis=-1)
