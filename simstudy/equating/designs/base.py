"""What every design declares, and what it does with its groups' samples."""

from abc import ABC, abstractmethod
from copy import copy
from dataclasses import replace
from enum import Enum
from typing import ClassVar, Literal, Self

from simstudy.common.errors import InputError
from simstudy.equating.margins import Leg
from simstudy.equating.sample import Group, Sample
from simstudy.equating.scale import Scale
from simstudy.numerics.sharing import Shared

Link = Literal["chained", "poststratified"]


class Role(Enum):
    """The part that a variable plays in a design."""

    FORM = "form"  # "x" or "y", the tests that are equated
    ANCHOR = "anchor"  # "anchor", a test that both groups take, perhaps within their forms
    COVARIATE = "covariate"  # something else that is known of both groups, with no items


class Design(ABC):
    """The data of an equating: a sample for each of the design's groups.

    Make one with `read`, or from samples with `EquivalentGroups`, `SingleGroup`, `Counterbalanced`
    or `Neat`. `data[group]` is a group's sample.

    Attributes:
        groups: Each group by its name.
        scales: The possible scores on "x", "y" and any "anchor".
        notes: How the data were read.

    Example:
        >>> data = ss.read("neat", "docs/data/new-form.csv", "docs/data/old-form.csv")
        >>> list(data.groups), data["p"].scores().shape[1]
        (['p', 'q'], 2)
    """

    name: ClassVar[str]
    phrase: ClassVar[str]  # as in "It used ... design"
    layout: ClassVar[dict[str, tuple[str, ...]]]  # each group's variables, a form first
    roles: ClassVar[dict[str, Role]] = {"x": Role.FORM, "y": Role.FORM}
    links: ClassVar[tuple[Link, ...]] = ()  # where there is a choice; the first is the default

    def __init__(self, *samples: Sample) -> None:
        self._check(samples)
        if len(samples) == 2 and samples[0].identity == samples[1].identity:
            # Groups are independent, even if they have the same scores.
            samples = samples[0], replace(samples[1], identity=(samples[1].identity, "again"))
        linked = (samples[0], samples[-1]) if self.has(Role.ANCHOR) else None
        self.groups = {
            name: Group(name, sample, variables, linked)
            for (name, variables), sample in zip(self.layout.items(), samples, strict=True)
        }
        self.scales: dict[str, Scale] = {}
        for group in self.groups.values():
            self._admit(group)
        self.is_reversed = False
        self.notes: list[str] = []
        self.seeds: list[str] = []  # in a study, of each replication's further random numbers
        self.shared = Shared()  # the results of the methods that have been applied

    @classmethod
    def has(cls, role: Role) -> bool:
        """Whether any of the design's variables has the role."""
        return role in cls.roles.values()

    @classmethod
    def tests(cls) -> list[str]:
        """The variables that are scores on tests."""
        return [variable for variable, role in cls.roles.items() if role is not Role.COVARIATE]

    @classmethod
    def uses_weight(cls, link: Link | None) -> bool:
        """Whether a method's `weight` has any effect under this link."""
        return link == "poststratified"

    def __repr__(self) -> str:
        ranges = ", ".join(f"{variable} {scale}" for variable, scale in self.scales.items())
        return f"<{type(self).__name__}: {self.sizes}; {ranges}>"

    def __getitem__(self, group: str) -> Sample:
        return self.groups[group].sample

    @property
    def samples(self) -> list[Sample]:
        """Each group's sample, in order."""
        return [group.sample for group in self.groups.values()]

    @property
    def replications(self) -> int:
        """The number of data sets in the batch, which is 1 for real data."""
        return self.samples[0].replications

    @property
    def source_form(self) -> str:
        """The form whose scores are converted: "x" unless the design is reversed."""
        return "y" if self.is_reversed else "x"

    @property
    def target_form(self) -> str:
        """The form onto whose scale they are converted."""
        return "x" if self.is_reversed else "y"

    @property
    def source_scale(self) -> Scale:
        """The possible scores on the source form."""
        return self.scales[self.source_form]

    @property
    def target_scale(self) -> Scale:
        """The possible scores on the target form."""
        return self.scales[self.target_form]

    @property
    def has_real_scores(self) -> bool:
        """Whether any group's scores may lie between the steps."""
        return any(sample.real_scores is not None for sample in self.samples)

    @property
    def has_scores(self) -> bool:
        """False for item parameters, and for examinees who were not given every item."""
        return all(sample.has_scores for sample in self.samples)

    @property
    def is_given(self) -> bool:
        """Whether every group is item parameters, so that nothing has a sampling error."""
        return all(sample.is_given for sample in self.samples)

    @property
    def has_examinees(self) -> bool:
        """Whether every group has some, and none is item parameters."""
        return not any(sample.is_given for sample in self.samples)

    @property
    def sizes(self) -> str:
        """As in "1,000 and 900 examinees"."""
        counted = [f"{sample.size:,}" for sample in self.samples if not sample.is_given]
        parts = []
        if not self.has_examinees:
            parts.append("given item parameters")
        if counted:
            parts.append(f"{' and '.join(counted)} examinees")
        return " and ".join(parts)

    @property
    def anchor_is_assumed(self) -> bool:
        """Whether there is an anchor that is external only because nobody said otherwise."""
        return self.has(Role.ANCHOR) and any(sample.anchor_is_assumed for sample in self.samples)

    @property
    def inferred_ranges(self) -> set[str]:
        """The variables whose scales were inferred from the data in every group that has them."""
        inferred = set(self.scales)
        for group in self.groups.values():
            for axis, variable in enumerate(group.variables):
                if axis not in group.sample.inferred_ranges:
                    inferred.discard(variable)
        return inferred

    def with_samples(self, *samples: Sample) -> Self:
        """The same design and direction, on other data."""
        other = type(self)(*samples)
        other.is_reversed = self.is_reversed
        return other

    def take(self, rows: slice) -> Self:
        """Some of the replications."""
        other = self.with_samples(*(sample.take(rows) for sample in self.samples))
        other.seeds = self.seeds[rows]
        return other

    def forget(self) -> None:
        """Drop the fits and results. They refer back to the data, so would linger in memory."""
        self.shared.clear()
        for sample in self.samples:
            sample.shared.clear()

    def reversed(self) -> Self:
        """The same data, for equating Y to X."""
        other = copy(self)
        other.is_reversed = not self.is_reversed
        other.shared = Shared()
        return other

    def legs(self, link: Link | None = None, weight: float = 0.5) -> list[Leg]:
        """The pairs of distributions that are linked in turn, from source to target."""
        legs = self._legs(link, weight)
        if self.is_reversed:
            return [(target, source) for source, target in legs[::-1]]
        return legs

    @abstractmethod
    def _legs(self, link: Link | None, weight: float) -> list[Leg]:
        """The legs from X to Y."""

    def _check(self, samples: tuple[Sample, ...]) -> None:
        if len(samples) != len(self.layout):
            raise InputError(
                f"The {self.name} design needs a sample for each of {list(self.layout)}."
            )
        for sample in samples:
            if not isinstance(sample, Sample):
                raise InputError(
                    f"A {type(sample).__name__} is not a sample. Use read, or make one with "
                    "from_scores, from_counts or from_responses."
                )

    def _admit(self, group: Group) -> None:
        if len(group.sample.scales) != len(group.variables):
            raise InputError(
                f"Group {group.name} of the {self.name} design needs scores on "
                f"{' and '.join(group.variables)}, but has {len(group.sample.scales)} per examinee."
            )
        if group.sample.internal and not self.has(Role.ANCHOR):
            raise InputError(f"The {self.name} design has no anchor, so none can be internal.")
        for variable, scale in zip(group.variables, group.sample.scales, strict=True):
            if self.scales.setdefault(variable, scale) != scale:
                raise InputError(
                    f"The range of {variable} is {self.scales[variable]} in one group and {scale} "
                    "in the other. Give both the same range."
                )
