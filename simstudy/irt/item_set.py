"""Items whose parameters are estimates, and the links between scales of ability."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from simstudy.irt.layout import ItemLayout
from simstudy.numerics.arrays import Floats, Ints
from simstudy.numerics.estimate import Estimate, Term, propagate


class ScaleLink(NamedTuple):
    """An ability of u on a second scale is A u + B on the first. Each is (R, 1)."""

    stretch: Estimate  # A
    shift: Estimate  # B

    def inverse(self) -> ScaleLink:
        return ScaleLink(1 / self.stretch, -self.shift / self.stretch)


@dataclass(frozen=True, eq=False)
class ItemSet:
    """R replications of a test's items. Guessing is on the logit scale."""

    layout: ItemLayout
    slopes: Estimate
    intercepts: Estimate
    guessing: Estimate

    @classmethod
    def of(cls, layout: ItemLayout, parameters: Estimate) -> ItemSet:
        """From parameters that begin as the layout's do."""
        kinds = layout.slopes, layout.intercepts, layout.guessing
        return cls(layout, *(parameters[kind] for kind in kinds))

    def __getitem__(self, items: Ints) -> ItemSet:
        if np.array_equal(items, np.arange(self.layout.items)):
            return self
        part, columns = self.layout.part(items)
        intercepts = self.intercepts[columns[part.intercepts] - self.layout.intercepts.start]
        guessing = self.guessing[columns[part.guessing] - self.layout.guessing.start]
        return ItemSet(part, self.slopes[items], intercepts, guessing)

    @cached_property
    def values(self) -> Floats:
        """(R, parameters)"""
        return np.hstack([self.slopes.value, self.intercepts.value, self.guessing.value])

    @cached_property
    def difficulties(self) -> Estimate:
        """b = -d / a, for each threshold."""
        return -self.intercepts / self.slopes[self.layout.threshold_items]

    @property
    def chances(self) -> Estimate:
        """c, for each item that can be guessed."""
        c = expit(self.guessing.value)
        return propagate(c, (c * (1 - c), self.guessing))

    def rescaled(self, link: ScaleLink) -> ItemSet:
        """From the link's first scale to its second: a becomes a A, and d becomes d + a B."""
        intercepts = self.intercepts + self.slopes[self.layout.threshold_items] * link.shift
        return replace(self, slopes=self.slopes * link.stretch, intercepts=intercepts)

    def terms(self, jacobian: Floats) -> list[Term]:
        """For `propagate`, from an (R, m, parameters) Jacobian in `values`."""
        layout = self.layout
        terms: list[Term] = [
            (jacobian[..., layout.slopes], self.slopes),
            (jacobian[..., layout.intercepts], self.intercepts),
        ]
        if layout.guesses.any():
            terms.append((jacobian[..., layout.guessing], self.guessing))
        return terms


@dataclass(frozen=True, eq=False)
class Calibrated:
    """One group's items: on its own scale or, if there is a `link`, on the first group's."""

    items: ItemSet
    log_likelihood: Floats | None = None  # (R,), without the priors; None if nothing was fitted
    link: ScaleLink | None = None
