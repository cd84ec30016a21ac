"""No presmoothing: the observed proportions, with their multinomial error."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from simstudy.equating.presmooth import sandwich
from simstudy.equating.presmooth.fit import JointFit, Presmoother, ScoreFunction
from simstudy.equating.sample import Group
from simstudy.equating.words import Clauses, Layout
from simstudy.numerics import statuses
from simstudy.numerics.arrays import Floats, Ints
from simstudy.numerics.blocks import POINTS_AT_ONCE, Blocks, slices
from simstudy.numerics.estimate import Estimate, Source


class Unsmoothed(Presmoother):
    """The observed proportions."""

    model: Literal["none"] = "none"

    def clauses(self, layout: Layout, link: str | None) -> Clauses:
        return {"presmooth": "no presmoothing"}

    def _fit(self, group: Group, source: Source) -> ObservedFit:
        sample = group.sample
        if sample.real_scores is not None:
            shares = np.full(sample.real_scores.shape[:2], 1 / sample.size)
            return ObservedFit(sample, {}, source, sample.real_scores, shares)
        cells, shares = sample.occupied
        return ObservedFit(sample, {}, source, sample.cells[cells], shares)


@dataclass(frozen=True, eq=False)
class ObservedFit(JointFit):
    source: Source
    points: Floats  # (R, k, variables)
    shares: Floats  # (R, k)

    @property
    def table(self) -> Floats:
        return self.sample.table / self.sample.size

    def expect(self, function: ScoreFunction) -> Estimate:
        return self._mean(function)

    def expect_one(self, axis: int, function: ScoreFunction) -> Estimate:
        return self._mean(lambda points: function(points[..., axis]))

    def margin(self, axis: int) -> Estimate:
        indicators = partial(self._indicators, axis)
        return self.sample.shared((self, axis), lambda: self._mean(indicators))

    def weighted_margin(self, weights: Floats) -> Estimate:
        def weighted_indicators(points: Floats) -> Floats:
            weight = np.take_along_axis(weights, self._steps(1, points), axis=1)
            return self._indicators(0, points) * weight[..., None]

        return self._mean(weighted_indicators)

    def corrected(self, means: Estimate, root: Floats) -> Estimate:
        """What `expect` gave, with the small-sample correction of `sandwich.corrected`."""
        (source,) = means.loadings
        assert source.factor is not None
        loadings = sandwich.corrected(source.factor.loadings, self.shares, self.sample.size, root)
        return Estimate.factored(means.value, {self.source: loadings}, means.status)

    def _steps(self, axis: int, points: Floats) -> Ints:
        return np.rint(self.sample.scales[axis].steps(points[..., axis])).astype(int)

    def _indicators(self, axis: int, points: Floats) -> Floats:
        return np.eye(self.sample.scales[axis].size)[self._steps(axis, points)]

    def _mean(self, function: ScoreFunction) -> Estimate:
        """The mean of m values at each point. The table's own covariance matrix is never formed."""
        parts = slices(self.shares.shape[1], POINTS_AT_ONCE)
        values = Blocks(parts, lambda part: function(self.points[:, part]))
        mean = values.total(lambda part, block: np.vecmat(self.shares[:, part], block))
        loadings = sandwich.deviations(values, mean, self.shares, self.sample.size)
        return Estimate.factored(mean, {self.source: loadings}, statuses.all_ok(len(mean)))
