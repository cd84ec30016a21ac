"""From a condition's settings to its populations and its replications' data."""

import hashlib
from dataclasses import replace
from functools import cached_property

import numpy as np

from simstudy.equating.designs import DESIGNS, Design
from simstudy.equating.presmooth.fit import JointFit
from simstudy.equating.sample import Sample
from simstudy.equating.scale import Scale
from simstudy.errors import InputError, SettingError
from simstudy.numerics import status as statuses
from simstudy.numerics.status import Status
from simstudy.simulation.item_sets import draw_items
from simstudy.simulation.populations import (
    Population,
    ResponsePopulation,
    ScorePopulation,
    TablePopulation,
)
from simstudy.simulation.settings import MAX_EXAMINEES, Settings
from simstudy.simulation.streams import NumpyStream, RStream, Stream

_USUAL_SIZE = 1000


class Sampler:
    """Everything random in one condition. Its streams depend on the settings and nothing else."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.design = settings, DESIGNS[settings.design]
        self.items = {} if settings.kind == "table" else draw_items(settings)
        self.populations = self._tables() if settings.kind == "table" else self._examinees()

    def outline(self) -> Design:
        return self.design(*(population.outline() for population in self.populations))

    def expected(self) -> Design:
        return self.design(*(replace(population.expected) for population in self.populations))

    def streams(self, replications: range) -> list[list[Stream]]:
        """For each group, a stream for each replication. In R the groups take turns on one."""
        groups = range(len(self.populations))
        if self.settings.generator == "r":
            return [[RStream(self.settings.seed + r) for r in replications]] * len(groups)
        return [[NumpyStream(self.key, r, group) for r in replications] for group in groups]

    def draw(self, replications: range) -> Design:
        pairs = zip(self.populations, self.streams(replications), strict=True)
        return self.design(*(population.draw(streams) for population, streams in pairs))

    @cached_property
    def key(self) -> str:
        """Leaves out defaults, so that a setting added in a later release changes no stream."""
        text = self.settings.model_dump_json(exclude_defaults=True, exclude={"criterion_weight"})
        return hashlib.sha256(text.encode()).hexdigest()

    def _examinees(self) -> list[Population]:
        settings = self.settings
        kind = ResponsePopulation if settings.kind == "responses" else ScorePopulation
        populations: list[Population] = []
        groups = zip(settings.groups.items(), self.design.layout.values(), strict=True)
        for (name, group), variables in groups:
            if group.skewness and group.mixture:
                raise SettingError(f"{name}.skewness", "give a skewness or a mixture, not both")
            if settings.kind == "beta-binomial" and not group.beta:
                raise SettingError(f"{name}.beta", "give the shapes, such as ability.beta = [6, 4]")
            if group.beta and (group.mean or group.sd or group.skewness or group.mixture):
                raise SettingError(f"{name}.beta", "fixes ability; drop its mean, sd and shape")
            tests = [self.items[variable] for variable in variables]
            populations.append(kind(group.n or _USUAL_SIZE, group, tests, settings.internal))
        return populations

    def _tables(self) -> list[Population]:
        table, layout = self.settings.table, self.design.layout
        if table.counts is None or len(table.counts) != len(layout):
            raise SettingError("table.files", f"give a file, or counts, for each of {list(layout)}")
        try:
            observed = self.design(*map(self._table, table.counts, layout.values()))
        except ValueError as error:
            raise SettingError("table.counts", str(error)) from None
        populations: list[Population] = []
        for group, own in zip(observed.groups.values(), self.settings.groups.values(), strict=True):
            if problems := list(table.presmooth.problems(group)):
                raise SettingError("table.presmooth", problems[0])
            with np.errstate(all="ignore"):
                fit = table.presmooth.fit(group)
                status = fit.margin(0).status
            if statuses.failed(status)[0]:
                raise SettingError("table.presmooth", Status(status[0]).explanation)
            size = own.n or round(group.sample.table.sum())
            if not 2 <= size <= MAX_EXAMINEES:
                raise SettingError("n", f"the table's total is {size}; give a sample size")
            assert isinstance(fit, JointFit)
            assert group.sample.counts is not None
            counts = size * fit.table.reshape(group.sample.counts.shape)
            populations.append(
                TablePopulation(size, replace(group.sample, size=size, counts=counts))
            )
        return populations

    def _table(self, frequencies: object, variables: tuple[str, ...]) -> Sample:
        """The table, scaled to a whole total so that proportions and weights will do."""
        counts = np.array(frequencies, dtype=float)
        if counts.ndim != len(variables) or not counts.sum():
            raise InputError(f"each table needs an axis for {' and '.join(variables)}, and counts")
        ranges = [self.settings.table.range_of(variable) for variable in variables]
        scales = tuple(
            Scale(*given) if given else Scale(0, points - 1)
            for given, points in zip(ranges, counts.shape, strict=True)
        )
        if counts.shape != tuple(scale.size for scale in scales):
            raise InputError(f"a table of shape {counts.shape} does not fit its ranges")
        size = max(1, round(counts.sum()))
        scaled = counts[None] * size / counts.sum()
        sample = Sample(scales, size, scaled, internal=self.settings.internal)
        if sample.table[:, ~sample.possible].any():
            raise InputError("a table has counts in cells that an internal anchor rules out")
        return sample
