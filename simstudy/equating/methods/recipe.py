"""Methods that work on a design's presmoothed margins, and the recipe that most of them follow."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, NamedTuple, Self, cast

import numpy as np

from simstudy.common.options import Share
from simstudy.equating.continuize.continuous import Continuous, equipercentile
from simstudy.equating.designs import Design, Link
from simstudy.equating.margins import Leg, Margin
from simstudy.equating.methods.base import BuiltIn
from simstudy.equating.methods.result import MethodResult
from simstudy.equating.presmooth import PRESMOOTHERS, Presmoothing, Unsmoothed
from simstudy.equating.presmooth.fit import Presmoother
from simstudy.equating.words import LINKS, Clauses
from simstudy.numerics.arrays import Floats
from simstudy.numerics.estimate import Estimate


class MarginMethod(BuiltIn):
    """A method of the score distributions at the ends of a design's legs."""

    needs_steps: ClassVar[bool] = False
    needs_joint_table: ClassVar[bool] = False  # of a group's two scores
    only_link: ClassVar[Link | None] = None

    presmooth: Presmoothing = Unsmoothed()
    """A model's name ("none", "loglinear", "rasch", "2pl", "3pl", "gpcm", "grm") or its table."""
    link: Link | None = None
    """In the NEAT design: "chained" (the default) or "poststratified"."""
    weight: Share = 0.5
    """Post-stratified: population P's share. Counterbalanced: the share of first-taken data."""

    @property
    def presmoother(self) -> Presmoother:
        """`presmooth` as an object, whether it was given as one or by a name or a dict."""
        return cast(Presmoother, self.presmooth)

    def link_in(self, design: type[Design]) -> Link | None:
        """The link that the method uses in a design, if that has a choice of them."""
        if not design.links:
            return None
        return self.only_link or self.link or design.links[0]

    def legs(self, data: Design) -> list[Leg]:
        """The pairs of distributions that the method links."""
        return data.legs(self.link_in(type(data)), self.weight)

    def statistics(self, data: Design) -> dict[str, Estimate]:
        """What is recorded of the presmoothing."""
        return self.presmoother.statistics(list(data.groups.values()), self.link_in(type(data)))

    def for_errors(self) -> Self:
        """The method whose standard errors this one reports: as a rule, itself."""
        presmoother = self.presmoother.for_errors()
        if presmoother is self.presmoother:
            return self
        return self.model_copy(update={"presmooth": presmoother})

    def apply(self, data: Design, scores: Floats) -> MethodResult:
        """The method's checked estimates for a batch of data, at the scores."""
        result = super().apply(data, scores)
        other = self.for_errors()
        if other is self:
            return result
        return result.with_errors_of(other.apply(data, scores))

    def problems(self, data: Design) -> Iterator[str]:
        """Why the method cannot be used on data laid out like these, with the alternatives."""
        if self.link and not data.links:
            yield f'a {self.link} link needs an anchor; drop link, or use design = "neat"'
        elif self.link and self.link not in data.links:
            yield f'the {data.name} design has no {self.link} link; use link = "{data.links[0]}"'
        has_two_scores = any(len(variables) == 2 for variables in data.layout.values())
        for group in data.groups.values():
            if not group.sample.has_scores and self.needs_joint_table and has_two_scores:
                yield f"this method needs scores, and {group.sample.why_no_scores}; use another"
                return
            if not (group.sample.has_scores or self.needs_responses):
                yield (
                    f"{group.sample.why_no_scores}, so there are no scores; presmooth with an "
                    'item response model, such as "2pl"'
                )
                continue
            yield from self.presmoother.problems(group)
            if self.needs_steps and group.sample.real_scores is not None:
                yield "scores between the steps need cef or a moment method, such as linear"
        if self.needs_joint_table and has_two_scores and not self.presmoother.has_joint_table:
            yield (
                f"this method needs the joint table of two scores, which {self.presmoother.model} "
                'presmoothing does not give; use "none" or "loglinear"'
            )

    @classmethod
    def settings_from(cls, options: Mapping[str, Any], link: Link | None) -> dict[str, Any]:
        """Its own settings and its presmoother's, from options that several methods share."""
        settings = super().settings_from(options, link)
        model = options.get("presmooth") or cls.model_fields["presmooth"].default.model
        settings["presmooth"] = model
        if model in PRESMOOTHERS:
            useful = PRESMOOTHERS[model].useful_options(model, link and (cls.only_link or link))
            if given := {name: value for name, value in options.items() if name in useful}:
                settings["presmooth"] = {"model": model} | given
        if cls.only_link is None:
            settings["link"] = link
        return settings

    @property
    def needs_responses(self) -> bool:
        """Whether scores will not do."""
        return self.presmoother.needs_responses

    def _clauses(self, design: type[Design], internal: bool) -> Clauses:
        link = self.link_in(design)
        clauses = {"method": self._title()}
        if named := self.named_link(design):
            clauses["link"] = LINKS[named]
        if self._uses_weight(design):
            weighted = "P in the synthetic population" if link else "each form when taken first"
            clauses["weight"] = f"a weight of {self.weight:.10g} on {weighted}"
        clauses |= self._details(design, internal)
        return clauses | self.presmoother.clauses(design.layout, link) | self._error_clauses()

    def _procedures(self) -> list[str]:
        errors = "Analytic standard errors came from the delta method"
        return [*self.presmoother.procedures(), errors]

    def named_link(self, design: type[Design]) -> Link | None:
        return None if self.only_link else self.link_in(design)

    def summary(self, design: type[Design]) -> dict[str, Any]:
        """The presmoothing, the link, and the other settings that are not at their defaults."""
        settings = super().summary(design)
        link = self.link_in(design)
        if link:
            settings["link"] = link
        if not self._uses_weight(design):
            settings.pop("weight", None)
        settings["presmooth"] = self.presmoother.model_dump(exclude_defaults=True)
        settings["presmooth"]["model"] = self.presmoother.model
        return settings

    def effective_settings(self, design: type[Design] | None = None) -> dict[str, Any]:
        settings = super().effective_settings(design)
        if design and not self._uses_weight(design):
            del settings["weight"]
        link = self.only_link or self.link or "chained"  # as if there were an anchor
        useful = {"model", *self.presmoother.useful_options(self.presmoother.model, link)}
        settings["presmooth"] = self.presmoother.model_dump(mode="json", include=useful)
        return settings

    def _uses_weight(self, design: type[Design]) -> bool:
        return design.uses_weight(self.link_in(design))

    def _title(self) -> str:
        """The first words of its sentence."""
        return f"{self.kind()} equating"

    def _details(self, design: type[Design], internal: bool) -> Clauses:
        """Its own settings."""
        return {}

    def _error_clauses(self) -> Clauses:
        return self.presmoother.error_clauses()


class Continuized(NamedTuple):
    distribution: Continuous
    numbers: Mapping[str, Estimate] = {}  # to record about it, such as its bandwidth


class Recipe(MarginMethod):
    """Presmooth each group, continuize each margin, and link them along the design's legs."""

    describes_scores: ClassVar[bool] = True  # or its distributions are only a means to the link

    @abstractmethod
    def continuize(self, margin: Margin) -> Continuized:
        """The margin's continuous distribution."""

    def estimate(self, data: Design, scores: Floats) -> MethodResult:
        """G^-1(F(x)) along each leg in turn (Marcq 2020, eq. 12). `apply` checks it."""
        equated = Estimate.exact(np.tile(scores, (data.replications, 1)))
        numbers: dict[str, Estimate] = {}
        for source_margin, target_margin in self.legs(data):
            source = self.continuize(source_margin)
            target = self.continuize(target_margin)
            equated = equipercentile(source.distribution, target.distribution, equated)
            numbers.update(source.numbers)
            numbers.update(target.numbers)
        return MethodResult(equated, numbers | self.statistics(data))
