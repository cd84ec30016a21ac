"""Performance measures. Each is arithmetic on sums, so it carries its own simulation error."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from simstudy.analysis.sums import Sums
from simstudy.numerics.arrays import Floats
from simstudy.numerics.estimate import Z_95, Estimate, propagate


class Block(NamedTuple):
    """One method's (m, r) results for a block of replications, with NaN where there is none."""

    equated: Floats
    asee: Floats
    asee_mod: Floats


class Measures(ABC):
    features: ClassVar[tuple[str, ...]]

    def __init__(self, truth: Floats) -> None:
        self.truth, self.sums = truth, Sums(self.features, len(truth))
        self.centre = np.full(len(truth), np.nan)

    @abstractmethod
    def _measures(self, sums: dict[str, Estimate]) -> dict[str, Estimate]: ...

    @np.errstate(all="ignore")
    def by_score(self) -> dict[str, Floats]:
        sums = self.sums.totals(jointly=False)
        counts = {name: sums[name].value[0].astype(int) for name in sums if "replications" in name}
        return counts | _columns(self._measures(sums))

    @np.errstate(all="ignore")
    def averaged(self, *weightings: Floats) -> list[dict[str, Floats]]:
        """Each measure's weighted mean over the scores at which it exists."""
        sums = self.sums.totals(jointly=True)
        counts = {
            name: sums[name].value.max(axis=1).astype(int)
            for name in sums
            if "replications" in name
        }
        measures = self._measures(sums)
        means = (
            {name: _mean(one, weights) for name, one in measures.items()} for weights in weightings
        )
        return [counts | _columns(mean) for mean in means]

    def _start(self, values: Floats) -> Floats:
        """A block of features whose first three are 1, d and d^2, with d from a typical value."""
        features = np.empty((len(self.features), *values.shape))
        present = np.isfinite(values)
        if (unset := np.isnan(self.centre)).any():
            self.centre[unset] = values[unset, present[unset].argmax(axis=1)]
        features[0] = present
        np.subtract(values, self.centre[:, None], out=features[1])
        features[1][~present] = 0
        np.square(features[1], out=features[2])
        return features

    def _spread(self, sums: dict[str, Estimate]) -> tuple[Estimate, Estimate, Estimate]:
        """The mean, the variance with divisor R, and the standard deviation with divisor R - 1."""
        count = sums["replications"]
        mean = sums["d"] / count
        variance = sums["d2"] / count - mean * mean
        return mean + self.centre, variance, _root(variance * (count.value / (count.value - 1)))


class Performance(Measures):
    """Of one method. `mcse` is the standard deviation of the estimates, as in Marcq (2020)."""

    features = (
        *("replications", "d", "d2"),
        *("asee_replications", "asee", "asee_covers"),
        *("asee_mod_replications", "asee_mod", "asee_mod_covers"),
    )

    def add(self, block: Block) -> None:
        features = self._start(block.equated)
        needed = np.abs(block.equated - self.truth[:, None]) / Z_95
        for se, (present, total, covers) in (
            (block.asee, features[3:6]),
            (block.asee_mod, features[6:]),
        ):
            usable = np.isfinite(se + block.equated)
            present[:], total[:], covers[:] = (
                usable,
                np.where(usable, se, 0),
                (needed <= se) & usable,
            )
        self.sums.add(features)

    def _measures(self, sums: dict[str, Estimate]) -> dict[str, Estimate]:
        mean, variance, mcse = self._spread(sums)
        bias = mean - self.truth
        measures = {"equated": mean, "bias": bias, "abs_bias": _size(bias), "mcse": mcse}
        measures["rmse"] = _root(variance + bias * bias)
        for name, coverage in (("asee", "coverage"), ("asee_mod", "coverage_mod")):
            count = sums[f"{name}_replications"]
            measures[name] = se = sums[name] / count
            measures[f"{name}_ratio"] = se / mcse
            measures[f"{name}_abs_diff"] = _size(se - mcse)
            measures[coverage] = sums[f"{name}_covers"] / count + 0 * self.truth
        return measures


class Difference(Measures):
    """One method less another, on the replications that both completed."""

    features = ("replications", "d", "d2", "own_error", "other_error", "matters")

    def __init__(self, truth: Floats, other_truth: Floats, half_step: float) -> None:
        super().__init__(truth)
        self.other_truth, self.half_step = other_truth, half_step

    def add(self, own: Block, other: Block) -> None:
        gap = own.equated - other.equated
        features, present = self._start(gap), np.isfinite(gap)
        for row, block, truth in ((3, own, self.truth), (4, other, self.other_truth)):
            error = block.equated - np.nan_to_num(truth)[:, None]
            features[row] = np.where(present, error * error, 0)
        features[5] = np.abs(gap) > self.half_step
        self.sums.add(features)

    def _measures(self, sums: dict[str, Estimate]) -> dict[str, Estimate]:
        (mean, _, sd), count = self._spread(sums), sums["replications"]
        rmse_gap = _root(sums["own_error"] / count) - _root(sums["other_error"] / count)
        return {
            "difference": mean,
            "abs_difference": _size(mean),
            "difference_sd": sd,
            "rmse_difference": rmse_gap + 0 * (self.truth + self.other_truth),
            "over_half_point": sums["matters"] / count,
        }


def _columns(measures: dict[str, Estimate]) -> dict[str, Floats]:
    columns = {}
    for name, estimate in measures.items():
        exists = np.isfinite(estimate.value[0])
        columns[name] = np.where(exists, estimate.value[0], np.nan)
        columns[f"{name}_mc_error"] = np.where(exists, estimate.se[0], np.nan)
    return columns


def _mean(estimate: Estimate, weights: Floats) -> Estimate:
    exists = np.isfinite(estimate.value[0]) & (weights > 0)
    if not exists.any():
        return Estimate.exact(np.full((1, 1), np.nan))
    # A score reached by one replication alone has no error of its own, and next to no weight.
    loadings = {
        s: np.nan_to_num(x) if np.isfinite(x).any() else x for s, x in estimate.loadings.items()
    }
    kept = Estimate(estimate.value, loadings, estimate.status)[np.flatnonzero(exists)]
    return kept.transformed(weights[None, exists] / weights[exists].sum())


def _root(estimate: Estimate) -> Estimate:
    root = np.sqrt(np.maximum(estimate.value, 0))
    return propagate(root, (np.where(root > 0, 0.5 / root, 0), estimate))


def _size(estimate: Estimate) -> Estimate:
    return estimate * np.where(estimate.value < 0, -1.0, 1.0)
