"""Streaming sums over replications, from which measures and their simulation errors follow."""

import numpy as np

from simstudy.numerics import status as statuses
from simstudy.numerics.arrays import Floats
from simstudy.numerics.estimate import Estimate, Source

BLOCK = 512  # replications; also the number of groups from which correlations across scores come


class Sums:
    """F features of each replication at each of m scores. Feature 0 is 1 where the others count."""

    def __init__(self, names: tuple[str, ...], scores: int) -> None:
        self.names = names
        self._products = np.zeros((scores, len(names), len(names)))
        self._groups = np.zeros((len(names), scores, BLOCK))
        self._used = 0

    def add(self, features: Floats) -> None:
        """Take an (F, m, r) block. Replication i is in group i % BLOCK, however it was stored."""
        by_score = features.transpose(1, 0, 2)
        self._products += by_score @ by_score.mT
        self._groups[..., : features.shape[2]] += features
        self._used = max(self._used, features.shape[2])

    def totals(self, jointly: bool) -> dict[str, Estimate]:
        """Each feature's sum as a (1, m) estimate, with error to suit a ratio to feature 0.

        The error at any one score is exact. `jointly`, it comes from the groups instead, which also
        gives the correlations that an average over scores needs.
        """
        groups = self._groups[..., : max(1, self._used)]
        total = groups.sum(axis=2)
        mean = total / np.maximum(total[0], 1)
        if jointly:
            units = np.count_nonzero(groups[0], axis=1)
            loadings = groups - mean[..., None] * groups[0]
        else:
            units, by_score = total[0], mean.T
            covariance = (
                self._products - total[0, :, None, None] * by_score[:, :, None] * by_score[:, None]
            )
            sd = np.sqrt(np.maximum(np.diagonal(covariance, axis1=1, axis2=2), 1e-150))[..., None]
            variances, axes = np.linalg.eigh(np.nan_to_num(covariance / sd / sd.mT).clip(-1, 1))
            loadings = (sd * axes * np.sqrt(np.maximum(variances, 0))[:, None]).transpose(1, 0, 2)
        loadings = loadings * np.sqrt(units / np.where(units > 1, units - 1, np.nan))[:, None]
        source, ok = Source("simulation", jointly), statuses.all_ok(1)
        return {
            name: Estimate(total[i][None], {source: loadings[i][None]}, ok)
            for i, name in enumerate(self.names)
        }
