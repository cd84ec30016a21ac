"""Data from a frequency table for each group, which may be smoothed first."""

from dataclasses import dataclass, replace

import numpy as np

from simstudy.common.errors import InputError, SettingError
from simstudy.common.status import Status
from simstudy.equating.designs import Design
from simstudy.equating.presmooth.fit import JointFit, Presmoother
from simstudy.equating.sample import Group, Sample
from simstudy.equating.scale import Scale
from simstudy.generation.populations import Mechanism, Population, TablePopulation
from simstudy.numerics import statuses

type Frequencies = tuple[float, ...] | tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class TableMechanism(Mechanism):
    tables: tuple[Frequencies, ...]  # for each group
    sizes: tuple[int, ...]
    ranges: tuple[tuple[str, tuple[float, ...]], ...]  # of variables not scored 0, 1, 2, ...
    internal: bool
    presmoother: Presmoother

    @property
    def cost(self) -> int:
        return sum(self.sizes)

    def populations(self, design: type[Design]) -> list[Population]:
        try:
            observed = design(
                *map(self._as_sample, self.tables, design.layout.values(), strict=False)
            )
        except ValueError as error:
            raise SettingError("table.counts", str(error)) from None
        groups = zip(observed.groups.values(), self.sizes, strict=True)
        return [TablePopulation(self._smoothed(group, size)) for group, size in groups]

    def _as_sample(self, frequencies: Frequencies, variables: tuple[str, ...]) -> Sample:
        """The table, scaled to a whole total so that proportions and weights will do."""
        counts = np.array(frequencies, dtype=float)
        if counts.ndim != len(variables) or not counts.sum():
            raise InputError(f"each table needs an axis for {' and '.join(variables)}, and counts")
        ranges = dict(self.ranges)
        scales = tuple(
            Scale(*ranges.get(variable, (0, points - 1)))
            for variable, points in zip(variables, counts.shape, strict=True)
        )
        if counts.shape != tuple(scale.size for scale in scales):
            raise InputError(f"a table of shape {counts.shape} does not fit its ranges")
        total = max(1, round(counts.sum()))
        scaled = counts[None] * total / counts.sum()
        sample = Sample(scales, total, scaled, internal=self.internal)
        if sample.table[:, ~sample.possible].any():
            raise InputError("a table has counts in cells that an internal anchor rules out")
        return sample

    def _smoothed(self, group: Group, size: int) -> Sample:
        """The expected counts of `size` examinees under the model of the group's table."""
        if problems := list(self.presmoother.problems(group)):
            raise SettingError("table.presmooth", problems[0])
        with np.errstate(all="ignore"):
            fit = self.presmoother.fit(group)
            status = fit.margin(0).status
        if statuses.failed(status)[0]:
            raise SettingError("table.presmooth", Status(status[0]).explanation)
        assert isinstance(fit, JointFit)
        shape = (1, *(scale.size for scale in group.sample.scales))
        return replace(group.sample, size=size, counts=size * fit.table.reshape(shape))
