"""Streaming sums over replications, from which measures and their simulation errors follow."""

import numpy as np

from simstudy.numerics import statuses
from simstudy.numerics.arrays import Bools, Floats, Ints
from simstudy.numerics.estimate import Estimate, Source

BLOCK = 512  # replications; also the number of groups from which correlations across scores come
_ROUNDING = 1e-13  # a centred sum of squares below this share of the plain one is rounding error

type Features = dict[str, Floats | Bools]
"""By name, (m, r) arrays for m scores and r replications, with 0 where a replication has none."""


class Sums:
    """F features of each replication at each of m scores. The first is 1 where the others count."""

    def __init__(self, names: tuple[str, ...], scores: int) -> None:
        self.names = names
        self._products = np.zeros((scores, len(names), len(names)))
        self._groups = np.zeros((len(names), scores, BLOCK))
        self._groups_used = 0

    def add(self, features: Features) -> None:
        """Take a block of replications. Number i is in group i % BLOCK, however it was stored."""
        block = np.stack([features[name] for name in self.names], dtype=float)  # (F, m, r)
        replications = block.shape[2]
        by_score = block.transpose(1, 0, 2)
        self._products += by_score @ by_score.mT
        self._groups[..., :replications] += block
        self._groups_used = max(self._groups_used, replications)

    @property
    def counts(self) -> Ints:
        """The number of replications that count at each score."""
        return self._products[:, 0, 0].astype(int)

    def totals(self, jointly: bool) -> dict[str, Estimate]:
        """Each feature's sum as a (1, m) estimate, with error to suit a ratio to the first's.

        The error at any one score is exact. `jointly`, it comes from the groups instead, which also
        gives the correlations that an average over scores needs.
        """
        groups = self._groups[..., : max(1, self._groups_used)]
        total = groups.sum(axis=2)  # (F, m)
        count = total[0]
        mean = total / np.maximum(count, 1)
        if jointly:
            units = np.count_nonzero(groups[0], axis=1)
            loadings = groups - mean[..., None] * groups[0]
        else:
            units = count
            loadings = self._root_of_products(count, mean.T).transpose(1, 0, 2)
        degrees_of_freedom = np.where(units > 1, units - 1, np.nan)
        loadings = loadings * np.sqrt(units / degrees_of_freedom)[:, None]
        source = Source("simulation", jointly)
        ok = statuses.all_ok(1)
        return {
            name: Estimate(total[i][None], {source: loadings[i][None]}, ok)
            for i, name in enumerate(self.names)
        }

    def _root_of_products(self, count: Floats, mean: Floats) -> Floats:
        """(m, F, F) matrices L, such that L L' has the features' centred sums of products.

        `mean` is (m, F). The root is found from the correlations, since features differ in scale.
        """
        centred = self._products - count[:, None, None] * mean[:, :, None] * mean[:, None]
        squares = np.diagonal(self._products, axis1=1, axis2=2)
        centred_squares = np.diagonal(centred, axis1=1, axis2=2)
        varies = centred_squares > _ROUNDING * squares
        spread = np.sqrt(np.where(varies, centred_squares, 0))[..., None]
        scale = np.where(varies[..., None], 1 / spread, 0)
        correlations = np.nan_to_num(centred * scale * scale.mT)
        variances, axes = np.linalg.eigh(correlations)
        root: Floats = spread * axes * np.sqrt(np.maximum(variances, 0))[:, None]
        return root
