"""The polynomial terms of a log-linear model or a continuous exponential family."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field

from simstudy.common.options import Options, Whole
from simstudy.equating.sample import Group, Sample
from simstudy.equating.words import Clauses, Layout, series
from simstudy.numerics.arrays import Bools, Ints

Degree = Annotated[Whole, Field(ge=1, le=12)]

if TYPE_CHECKING:  # what may be given, and then what it becomes
    CrossTerms = Sequence[Sequence[int]]
else:
    CrossTerms = tuple[tuple[Degree, Degree], ...]


class Polynomial(Options):
    """The options that `LogLinear` and `Cef` share, and describe."""

    degree: Degree = 4
    degree_y: Degree | None = None
    degree_anchor: Degree | None = None
    cross: CrossTerms | Literal["full"] = ((1, 1),)

    def degrees(self, group: Group) -> tuple[int, ...]:
        """The degree for each of the group's scores."""
        special = {"y": self.degree_y, "anchor": self.degree_anchor}
        return tuple(special.get(variable) or self.degree for variable in group.variables)

    def terms_in_words(self, layout: Layout, degree: str = "degree") -> Clauses:
        """The degrees and cross terms that a design's groups have a use for."""
        clauses = {"degree": f"{degree} {self.degree}"}
        if self.degree_y:
            clauses["degree_y"] = f"{degree} {self.degree_y} for Y"
        if self.degree_anchor and any("anchor" in variables for variables in layout.values()):
            clauses["degree_anchor"] = f"{degree} {self.degree_anchor} for the anchor"
        if any(len(variables) == 2 for variables in layout.values()):
            clauses["cross"] = self._cross_in_words()
        return clauses

    def _cross_in_words(self) -> str:
        if self.cross == "full":
            return "all cross terms up to the degrees"
        powers = [f"({i}, {j})" for i, j in sorted({(i, j) for i, j in self.cross})]
        if not powers:
            return "no cross terms"
        if len(powers) == 1:
            return f"a cross term with powers {powers[0]}"
        return f"cross terms with powers {series(powers)}"

    def terms(self, degrees: tuple[int, ...]) -> Ints:
        """The (k, 2) powers of the first and second score in each term."""
        first = [(power, 0) for power in range(1, degrees[0] + 1)]
        if len(degrees) == 1:
            return np.array(first)
        second = [(0, power) for power in range(1, degrees[1] + 1)]
        if self.cross == "full":
            cross = set(product(range(1, degrees[0] + 1), range(1, degrees[1] + 1)))
        else:
            cross = {(i, j) for i, j in self.cross}
        return np.array([*first, *second, *sorted(cross)])

    def degree_problems(self, group: Group, degrees: tuple[int, ...]) -> Iterator[str]:
        """The powers that are too high for the number of possible scores."""
        if group.sample.real_scores is not None:
            return
        highest = self.terms(degrees).max(axis=0)
        for variable, scale, degree in zip(
            group.variables, group.sample.scales, highest, strict=False
        ):
            if degree >= scale.size:
                setting = f"degree_{variable}" if variable in ("y", "anchor") else "degree"
                yield (
                    f"a power of {degree} needs more than the {scale.size} scores that {variable} "
                    f"has; set {setting}, and any cross term, to {scale.size - 1} or less"
                )


def too_few_scores(sample: Sample, terms: Ints) -> Bools:
    """The replications whose observed scores cannot pin down the terms and their covariance."""
    needed = [*terms.max(axis=0)[: len(sample.scales)], len(terms)]
    too_few: Bools = np.any(sample.distinct <= needed, axis=1)
    return too_few
