"""No presmoothing: the observed proportions, with their multinomial error."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from simstudy.equating.presmooth.fit import Function, JointFit, Presmoother
from simstudy.equating.sample import Group
from simstudy.numerics import status as statuses
from simstudy.numerics.arrays import Floats, Ints
from simstudy.numerics.estimate import Estimate, Factor, Source


class Unsmoothed(Presmoother):
    model: Literal["none"] = "none"

    def _fit(self, group: Group, source: Source) -> "ObservedFit":
        sample = group.sample
        if sample.real_scores is not None:
            shares = np.full(sample.real_scores.shape[:2], 1 / sample.size)
            return ObservedFit(sample, {}, source, sample.real_scores, shares)
        counts = sample.table.reshape(sample.replications, -1)
        # At most `size` cells are occupied. Keeping that many makes every replication alike.
        # Only a population's expected counts occupy more.
        kept = max(sample.size, np.count_nonzero(counts, axis=1).max())
        cells = np.argsort(counts == 0, axis=1, kind="stable")[:, :kept]
        shares = np.take_along_axis(counts, cells, axis=1) / sample.size
        return ObservedFit(sample, {}, source, sample.cells[cells], shares)


@dataclass(frozen=True, eq=False)
class ObservedFit(JointFit):
    source: Source
    points: Floats  # (R, k, variables)
    shares: Floats  # (R, k)

    @property
    def table(self) -> Floats:
        return self.sample.table / self.sample.size

    def expect(self, function: Function) -> Estimate:
        return self._mean(function(self.points))

    def expect_one(self, axis: int, function: Function) -> Estimate:
        return self._mean(function(self.points[..., axis]))

    def margin(self, axis: int) -> Estimate:
        return self.sample.shared((self, axis), lambda: self._mean(self._indicators(axis)))

    def weighted_margin(self, weights: Floats) -> Estimate:
        weight = np.take_along_axis(weights, self._steps(1), axis=1)
        return self._mean(self._indicators(0) * weight[..., None])

    def _steps(self, axis: int) -> Ints:
        return np.rint(self.sample.scales[axis].steps(self.points[..., axis])).astype(int)

    def _indicators(self, axis: int) -> Floats:
        return np.eye(self.sample.scales[axis].size)[self._steps(axis)]

    def _mean(self, values: Floats) -> Estimate:
        """The mean of (R, k, m) values. The table's own covariance matrix is never formed."""
        mean = np.vecmat(self.shares, values)
        spread = np.sqrt(self.shares / self.sample.size)[:, None]
        loadings = np.subtract(values.mT, mean[..., None], order="C")
        loadings *= spread
        source, size = self.source._replace(factor=Factor(loadings)), mean.shape[1]
        identity = np.broadcast_to(np.eye(size), (len(mean), size, size))
        return Estimate(mean, {source: identity}, statuses.all_ok(len(mean)))
