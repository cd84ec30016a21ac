"""Several methods on one data set, side by side."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
lazy import pandas as pd

from simstudy.common.errors import EquatingError, InputError, UnknownCovarianceError
from simstudy.conversion import printing
from simstudy.conversion.equate import equate
from simstudy.conversion.result import Equating
from simstudy.display.typeset import Table
from simstudy.equating.bootstrap import Bootstrap
from simstudy.equating.designs import Design
from simstudy.equating.methods import Method
from simstudy.numerics.arrays import Floats
lazy from simstudy.conversion.figure import conversion_figure
lazy from simstudy.display.journal_figure import JournalFigure


def compare(data: Design, methods: Mapping[str, Method]) -> Comparison:
    """Equate by each method. Differences are taken from the first.

    Args:
        data: As for `equate`.
        methods: Each method, under the name that the tables are to give it.

    Example:
        >>> data = ss.EquivalentGroups(ss.from_counts([20, 50, 30]), ss.from_counts([10, 40, 50]))
        >>> comparison = ss.compare(data, {"mean": ss.Mean(), "linear": ss.Linear()})
        >>> comparison.results["mean"].equated
        array([0.3, 1.3, 2.3])
    """
    if not (methods and isinstance(methods, Mapping)):
        raise InputError("Give a dict of methods, as in {'kernel': Kernel()}.")
    results = {}
    for name, method in methods.items():
        try:
            results[name] = equate(data, method)
        except (EquatingError, InputError) as error:
            error.args = (f"{name}: {error}",)
            raise
    return Comparison(results)


@dataclass(frozen=True, repr=False)
class Comparison:
    """What `compare` returns: several methods' conversions, and their differences from the first.

    Attributes:
        results: Each method's `Equating`, by name.

    Example:
        >>> data = ss.EquivalentGroups(ss.from_counts([20, 50, 30]), ss.from_counts([10, 40, 50]))
        >>> table = ss.compare(data, {"mean": ss.Mean(), "linear": ss.Linear()}).table()
        >>> table.query("method == 'linear'")[["difference", "seed"]].round(2)
           difference  seed
        3        0.06  0.08
        4        0.01  0.01
        5       -0.05  0.07
    """

    results: dict[str, Equating]

    @property
    def first(self) -> Equating:
        """The result from which differences are taken."""
        return next(iter(self.results.values()))

    @property
    def notes(self) -> list[str]:
        """Why a method's difference from the first has no `seed`, for each that has none."""
        first_name = next(iter(self.results))
        notes: list[str] = []
        if self.first.data.is_given:  # nothing has an error
            return notes
        for name, result in self.results.items():
            error = self._seeds[name]
            if not isinstance(error, UnknownCovarianceError):
                continue
            sentences = [
                f"{name} less {first_name} has no seed, as their covariance is unknown: "
                f"{error.reason}."
            ]
            if result.resampled and self.first.resampled:
                sentences.append("Use bootstrap_seed.")
            elif result.data.has_examinees:
                sentences.append("The bootstrap gives one: --bootstrap 1000, or bootstrapped().")
            if error.remedy:
                sentences.append(error.remedy)
            notes.append(" ".join(sentences))
        return notes

    def bootstrapped(self, resamples: int = 1000, seed: int = 1) -> Comparison:
        """With bootstrap errors of each conversion and difference, all from the same resamples."""
        return Comparison(
            {name: result.bootstrapped(resamples, seed) for name, result in self.results.items()}
        )

    def table(self) -> pd.DataFrame:
        """One method's table; or each one's in turn, with its difference from the first."""
        if len(self.results) == 1:
            return self.first.table()
        parts = []
        for name, result in self.results.items():
            part = result.table().assign(**self._gap(name))
            part.insert(0, "method", name)
            parts.append(part)
        return pd.concat(parts, ignore_index=True)

    def details(self) -> str:
        """Each method's settings and fit, in words."""
        return "\n\n".join(result.details(name) for name, result in self.results.items())

    def figure(self) -> JournalFigure:
        """Each conversion less the identity, its standard error, and the examinees behind it."""
        tables = {name: result.table() for name, result in self.results.items()}
        return conversion_figure(tables, self.first.data.source_form.upper())

    def __repr__(self) -> str:
        if len(self.results) == 1:
            return repr(self.first)
        return "\n".join([*self.first.data.notes, self.details(), "", self._side_by_side().text()])

    def _repr_html_(self) -> str:
        return printing.html(self.details(), self._side_by_side())

    @cached_property
    def _seeds(self) -> dict[str, Floats | UnknownCovarianceError]:
        """The standard error of each method's difference from the first, or why it has none."""
        seeds: dict[str, Floats | UnknownCovarianceError] = {}
        for name, result in self.results.items():
            try:
                seeds[name] = result.difference(self.first)["seed"].to_numpy()
            except UnknownCovarianceError as error:
                seeds[name] = error
        return seeds

    def _gap(self, name: str) -> dict[str, Any]:
        """The columns that set a method against the first."""
        result = self.results[name]
        seed = self._seeds[name]
        gap = {
            "difference": result.equated - self.first.equated,
            "seed": np.nan if isinstance(seed, UnknownCovarianceError) else seed,
        }
        if result.resampled and self.first.resampled:
            differences = result.resampled.equated - self.first.resampled.equated
            gap["bootstrap_seed"] = Bootstrap(differences).se
        return gap

    def _side_by_side(self) -> Table:
        parts = {}
        for place, (name, result) in enumerate(self.results.items()):
            parts[name] = result.table().drop(columns=["lower", "upper"])
            if place > 0:
                parts[name] = parts[name].assign(**self._gap(name))
        together = printing.conversion_table(parts)
        notes = [note for note in (together.note, *self.notes) if note]
        return replace(together, note="\n".join(notes))
