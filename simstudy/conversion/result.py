"""The result of equating one data set."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
lazy import pandas as pd

from simstudy.common.errors import EquatingWarning, InputError
from simstudy.common.status import Status
from simstudy.conversion import printing
from simstudy.conversion.difference import seed_between
from simstudy.conversion.distribution import ScoreDistribution, percent_relative_errors
from simstudy.display.typeset import number
from simstudy.equating.bootstrap import Bootstrap, bootstrap
from simstudy.equating.designs import Design
from simstudy.equating.methods import Method, MethodResult, Recipe
from simstudy.equating.standard_errors import StandardErrors
from simstudy.numerics.arrays import Bools, Floats, Ints, MaybeNone
from simstudy.numerics.estimate import Z_95
lazy from simstudy.conversion.figure import conversion_figure
lazy from simstudy.display.journal_figure import JournalFigure


@dataclass(frozen=True, eq=False, repr=False)
class Equating:
    """What `equate` returns: a conversion table. A standard error that does not exist is NaN.

    Attributes:
        data: What was equated.
        method: How.
        scores: The scores that were converted.
        resampled: After `bootstrapped`, each resample's `equated` scores, and their `se`.

    Example:
        >>> data = ss.EquivalentGroups(ss.from_counts([20, 50, 30]), ss.from_counts([10, 40, 50]))
        >>> ss.equate(data, ss.Linear()).table()[["score", "equated", "asee"]].round(2)
           score  equated  asee
        0    0.0     0.36  0.14
        1    1.0     1.31  0.10
        2    2.0     2.25  0.09
    """

    data: Design
    method: Method
    scores: Floats
    estimates: MethodResult
    resampled: Bootstrap | MaybeNone = None

    @property
    def equated(self) -> Floats:
        """Each score's equivalent on the other form."""
        equated: Floats = self.estimates.equated.value[0]
        return equated

    @property
    def asee(self) -> Floats:
        """The asymptotic standard error of equating, with bandwidths treated as known."""
        asee: Floats = self._errors.asee[0].copy()
        return asee

    @property
    def asee_mod(self) -> Floats:
        """The standard error that allows for choosing the bandwidths.

        It equals the ASEE if they are fixed, and is NaN if there are none.
        """
        asee_mod: Floats = self._errors.asee_mod[0].copy()
        return asee_mod

    @property
    def status(self) -> str:
        """Either "ok", or the name of a caveat."""
        return Status(self._errors.status[0]).label

    @property
    def examinees(self) -> Floats:
        """The number of examinees at, or nearest to, each of the scores."""
        return self._frequencies().take(self._steps())

    @property
    def extrapolated(self) -> Bools:
        """The scores below the lowest observed score or above the highest."""
        observed = np.flatnonzero(self._frequencies())
        steps = self._steps()
        beyond: Bools = (steps < observed[0]) | (steps > observed[-1])
        return beyond

    @property
    def quantities(self) -> pd.DataFrame:
        """Bandwidths and fit statistics, with standard errors where they have them."""
        labelled = self.estimates.quantities(self.scores)
        values = [numbers[0, 0] for numbers in labelled.values()]
        errors = [numbers[0, 1] for numbers in labelled.values()]
        return _frame(quantity=list(labelled), value=values, se=errors).set_index("quantity")

    def table(self) -> pd.DataFrame:
        """A row for each score, with a 95% interval from the modified ASEE or else the ASEE."""
        columns: dict[str, Any] = {
            "score": self.scores,
            "equated": self.equated,
            "asee": self.asee,
            "asee_mod": self.asee_mod,
        }
        if self.resampled:
            columns["bootstrap_se"] = self.resampled.se
        reach = Z_95 * np.where(np.isnan(self.asee_mod), self.asee, self.asee_mod)
        columns["lower"] = self.equated - reach
        columns["upper"] = self.equated + reach
        if self.data.has_scores:
            sparse = np.where(self.examinees < printing.FEW_EXAMINEES, "sparse", "ok")
            columns["examinees"] = self.examinees.astype(int)
            columns["data"] = np.where(self.extrapolated, "extrapolated", sparse)
        return _frame(**columns)

    def bootstrapped(self, resamples: int = 1000, seed: int = 1) -> Equating:
        """This result with a bootstrap standard error, in `resampled.se` and in its table.

        Args:
            resamples: How many; 1000 by default.
            seed: It gives every method the same resamples; 1 by default.
        """
        resampled = bootstrap(self.data, self.method, self.scores, resamples, seed)
        if resampled.failed:
            remark = f"The method failed in {resampled.failed} resamples, which are left out."
            warnings.warn(remark, EquatingWarning, stacklevel=2)
        return replace(self, resampled=resampled)

    def figure(self) -> JournalFigure:
        """The conversion less the identity, its standard error, and the examinees behind it."""
        return conversion_figure({"": self.table()}, self.data.source_form.upper())

    def details(self, name: str = "") -> str:
        """The design, settings, bandwidths, fit and PRE in words, under any `name`."""
        lines = printing.heading(self.data, self.method, name)
        for quantity, value, se in self.quantities.itertuples():
            lines.append(f"{quantity} = {number(value, 4, se)}")
        if isinstance(self.method, Recipe) and not self.data.has_real_scores:
            for leg, errors in self.percent_relative_error().set_index("moment").items():
                listed = " ".join(number(error, 2) for error in errors)
                lines.append(f"percent relative error of moments 1-10, {leg}: {listed}")
        return "\n  ".join(lines)

    def difference(self, other: Equating, *, independent: bool = False) -> pd.DataFrame:
        """This conversion less the other, with the standard error of that difference (SEED).

        It is refused where the two conversions' covariance is unknown. Groups whose data differ
        are taken as independent, with a warning unless `independent` says that they are.
        """
        if not np.array_equal(self.scores, other.scores):
            raise InputError("The two equatings must be of the same scores.")
        seed = seed_between(self, other, independent)
        return _frame(
            score=self.scores,
            difference=self.equated - other.equated,
            seed=seed.plain,
            seed_mod=seed.modified,
        )

    @np.errstate(all="ignore")
    def distribution(self, margin: str) -> ScoreDistribution:
        """The continuized "x" or "y" or, in a chain, "anchor_p" or "anchor_q"."""
        recipe = self._recipe()
        if not recipe.describes_scores:
            raise InputError("This method fits no distribution to the scores. Use another.")
        margins = {end.name: end for leg in recipe.legs(self.data) for end in leg}
        if margin not in margins:
            raise InputError(f"There is no margin {margin!r}; choose from {', '.join(margins)}.")
        continuous = recipe.continuize(margins[margin]).distribution
        other = recipe.for_errors()
        if other is recipe:
            return ScoreDistribution(continuous, None)
        return ScoreDistribution(continuous, other.continuize(margins[margin]).distribution)

    @np.errstate(all="ignore")
    def percent_relative_error(self, moments: int = 10) -> pd.DataFrame:
        """For each leg, how far the linked scores' first raw `moments` miss the target's."""
        recipe = self._recipe()
        powers = np.arange(1, moments + 1)
        errors = {}
        for source, target in recipe.legs(self.data):
            name = f"{source.name}_to_{target.name}"
            errors[name] = percent_relative_errors(recipe, (source, target), powers)
        return _frame(moment=powers, **errors)

    def __repr__(self) -> str:
        table = printing.conversion_table({"": self.table()})
        return "\n".join([*self.data.notes, self.details(), "", table.text()])

    def _repr_html_(self) -> str:
        details = "\n".join([*self.data.notes, self.details()])
        return printing.html(details, printing.conversion_table({"": self.table()}))

    @cached_property
    def _errors(self) -> StandardErrors:
        return StandardErrors.of(self.estimates.equated)

    def _recipe(self) -> Recipe:
        if not isinstance(self.method, Recipe):
            raise InputError("This method does not work by linking continuous distributions.")
        return self.method

    def _frequencies(self) -> Floats:
        """Of each score on the source form, over the groups that took it."""
        if not self.data.has_scores:
            raise InputError("These data have no scores, so no examinees can be counted at them.")
        form = self.data.source_form
        total = np.zeros(self.data.source_scale.size)
        for group in self.data.groups.values():
            if form in group.variables:
                total += group.sample.frequencies(group.variables.index(form))[0]
        return total

    def _steps(self) -> Ints:
        scale = self.data.source_scale
        return np.rint(scale.steps(self.scores)).astype(int).clip(0, scale.size - 1)


def _frame(**columns: Any) -> pd.DataFrame:

    return pd.DataFrame(columns)
