"""A run folder as tidy tables."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property
from os import PathLike, fspath
from typing import Any, get_args

import numpy as np
import pandas as pd

from simstudy.analysis import variance
from simstudy.analysis.across import Contrast, contrast, usual_factor
from simstudy.analysis.aggregate import (
    QuantityRows,
    Rows,
    failure_rows,
    joined_columns,
    quantity_rows,
)
from simstudy.analysis.blanks import blank_rows
from simstudy.analysis.criteria import Criterion, usual_criterion
from simstudy.analysis.forms import form_rows
from simstudy.analysis.measures import Difference, measure_names
from simstudy.analysis.passes import Passes
from simstudy.analysis.robust import ROBUST_MEASURES
from simstudy.analysis.snapshot import Snapshot
from simstudy.analysis.weights import POPULATION, ScoreRange, Weights, weighting
from simstudy.common.errors import InputError
from simstudy.common.faults import did_you_mean
from simstudy.presentation.labels import Labels
from simstudy.results import tables
from simstudy.results.progress import Tally
from simstudy.results.store import read


class Run:
    """The analysis of a run, complete or not, as it stood when this was made.

    Each table is a DataFrame whose first columns are the run's factors. A measure's simulation
    error is in the column `<measure>_mc_error`.

    Args:
        path: The run's folder.
        criterion: The truth for bias, RMSE and coverage: the population equipercentile function
            "common" to all methods, each method's "own" population value, the "identity", or the
            population's "true-score" function. "common" by default, but "own" if a population is
            two tables with an anchor.
        complete_cases: Whether a replication in which a method failed is left out of every
            method's measures. False by default, which leaves it out of that method's alone.
        reference: The method from which differences are taken; by default the first of the last
            scenario that was run.
        labels: Names for figures and tables, as in a scenario's [labels]. They add to those of the
            last scenario that was run, or replace them; none by default.

    Attributes:
        factors: The names of the settings that vary between conditions.
        methods: The names of the methods, other than those that are retired.

    Example:
        >>> run = ss.Run("runs/quickstart")
        >>> run.factors, run.methods
        (['n'], ['kernel', 'cef'])
        >>> errors = run.overall()[["n", "method", "rmse", "rmse_mc_error"]]
    """

    def __init__(
        self,
        path: str | PathLike[str],
        criterion: Criterion | None = None,
        complete_cases: bool = False,
        reference: str | None = None,
        labels: Mapping[str, Any] | None = None,
    ) -> None:
        self.snapshot = Snapshot(fspath(path))
        self.folder = self.snapshot.folder
        self.manifest = self.snapshot.manifest
        self.factors = list(self.manifest.factors)
        self.methods = self.manifest.methods
        self.criterion: Criterion = criterion or usual_criterion(self.manifest)
        self.complete_cases = complete_cases
        self.reference = reference or self.methods[0]
        _check_choice(self.criterion, get_args(Criterion))
        _check_choice(self.reference, self.methods)
        self.presentation = self.manifest.presentation
        self.labels = Labels.stored(self.manifest, self.presentation).updated(labels or {})
        self._passes = Passes(self.snapshot, self.criterion, complete_cases, self.reference)
        self._variants = {(self.criterion, self.reference): self}  # shared by all of them

    def __repr__(self) -> str:
        state = "complete"
        if self.is_partial:
            state = f"partial, {self.snapshot.progress.percent}% done"
        count = len(self.manifest.conditions)
        noun = "condition" if count == 1 else "conditions"
        return f"<Run {self.manifest.name}: {count} {noun}, {state}>"

    def __fspath__(self) -> str:
        """So that it can be given wherever its folder's path can."""
        return str(self.folder.path)

    def presented(
        self, presentation: Mapping[str, Any] | None = None, labels: Mapping[str, Any] | None = None
    ) -> Run:
        """The same analysis with another scenario's `presentation`, or with further `labels`."""
        other = copy(self)
        other._variants = {(self.criterion, self.reference): other}
        if presentation is not None:
            other.presentation = dict(presentation)
            other.labels = Labels.stored(self.manifest, presentation)
        other.labels = other.labels.updated(labels or {})
        return other

    def with_options(self, criterion: Criterion | None = None, reference: str | None = None) -> Run:
        """The same files and labels with another `criterion` or `reference`, each made once."""
        criterion = criterion or self.criterion
        reference = reference or self.reference
        _check_choice(criterion, get_args(Criterion))
        _check_choice(reference, self.methods)
        if (criterion, reference) not in self._variants:
            variant = copy(self)
            variant.criterion = criterion
            variant.reference = reference
            variant._passes = Passes(self.snapshot, criterion, self.complete_cases, reference)
            vars(variant).pop("_blanks", None)  # the one cached table that depends on them
            self._variants[criterion, reference] = variant
        return self._variants[criterion, reference]

    @cached_property
    def across(self) -> str | None:
        """The factor whose levels `differences` compares unasked; None if it compares methods."""
        return usual_factor(self.manifest)

    @property
    def done(self) -> int:
        """The number of stored replications, counting each once for each method."""
        return self.snapshot.progress.done

    @property
    def is_partial(self) -> bool:
        """Whether any planned replication is missing, or any file is lacking or damaged."""
        return not self.snapshot.progress.is_complete

    @property
    def tallies(self) -> list[Tally]:
        """For each condition and `method`, the replications `planned`, `done` and `failed`."""
        return self.snapshot.progress.tallies

    def summary(self, robust: bool = False) -> pd.DataFrame:
        """A row per condition, method and score, with the bias, RMSE, coverage and the rest.

        Args:
            robust: Whether to add `median_bias` and `robust_sd`, which is slower; false by default.
        """
        return self._frame(self._passes.summary(robust), if_empty=["method", "score"])

    def overall(
        self,
        weights: Weights = "population",
        scores: ScoreRange | None = None,
        robust: bool = False,
    ) -> pd.DataFrame:
        """A row per condition and method: means over scores, `root_mse` and the `failure_rate`.

        Args:
            weights: "population", the default, weights each score by its probability; "equal"
                gives the plain mean. Or a list with a weight for each score, a mapping from score
                to weight, or a function of the array of scores.
            scores: The lowest and the highest score in the mean; all scores by default.
            robust: As in `summary`.
        """
        rows = self._passes.means(weighting(self.snapshot, weights, scores), robust)
        return self._frame(rows, if_empty=["method"])

    def differences(
        self,
        by_score: bool = True,
        weights: Weights = "population",
        scores: ScoreRange | None = None,
        across: str | None = None,
        reference_level: object = None,
    ) -> pd.DataFrame:
        """Each method less the reference method, paired by replication.

        Args:
            by_score: True, the default, gives a row per score; False gives the means over scores.
            weights: For those means, as in `overall`.
            scores: For those means, as in `overall`.
            across: A factor that is a method's setting, to compare its levels instead. That is
                the default in a run with one method and one such factor.
            reference_level: The level from which the others differ; by default the first.
        """
        chosen = weighting(self.snapshot, weights, scores)
        if by_score and chosen != POPULATION:
            raise InputError(
                "`weights` and `scores` are for means over scores; add by_score=False."
            )
        rows = self._passes.differences(self._contrast(across, reference_level), chosen)
        labels = ["method", "reference"]
        if by_score:
            return self._frame(rows.by_score, if_empty=labels)
        return self._frame(rows.means, if_empty=labels)

    def variance_shares(
        self,
        measure: str,
        weights: Weights = "population",
        scores: ScoreRange | None = None,
        where: Mapping[str, object] | None = None,
    ) -> pd.DataFrame:
        """A row per factor and two-way interaction: its `share` of a measure's variance.

        The method is a factor too, and the factors must be fully crossed.

        Args:
            measure: One of those in `overall`, such as "rmse", or in `differences`.
            weights: As in `overall`.
            scores: As in `overall`.
            where: A level, or a list of levels, for some factors or "method"; all by default.
        """
        if measure in Difference.need_one_replication:
            cells = self.differences(False, weights, scores)
        else:
            cells = self.overall(weights, scores, robust=measure in ROBUST_MEASURES)
        if cells.empty:
            raise InputError(f"The run has no {measure} yet. Run more replications or methods.")
        _check_choice(measure, measure_names(list(cells.columns)))
        factors = [*self.factors, "method"]
        cells = variance.cells_where(cells, factors, where or {})
        return variance.variance_shares(cells, factors, measure)

    def quantities(self) -> pd.DataFrame:
        """Bandwidths and fit statistics: their mean, Monte Carlo SE and mean asymptotic SE."""
        return self._frame(self._quantities.measures, if_empty=["method", "quantity"])

    def selection_rates(self) -> pd.DataFrame:
        """How often each degree was chosen, for methods that select one."""
        rows = self._quantities.selection_rates
        return self._frame(rows, if_empty=["method", "quantity", "degree"])

    def failures(self) -> pd.DataFrame:
        """A row per condition, method and status that occurred, with its rate."""
        rows = failure_rows(self.tallies)
        return self._frame(rows, if_empty=["method", "status", "has_estimate", "count", "rate"])

    def blanks(self) -> pd.DataFrame:
        """A row per condition, method and reason for which some measures do not exist."""
        return self._frame(self._blanks, if_empty=["method", "measures", "scores", "reason"])

    def forms(self) -> pd.DataFrame:
        """A row per condition: how far apart the two forms are in the target population."""
        return self._frame(self._forms, if_empty=[])

    def replications_needed(self, measure: str, precision: float) -> pd.DataFrame:
        """A row per condition and method: the replications `needed` for a precision at all scores.

        Args:
            measure: One of the measures in `summary`, such as "bias".
            precision: The largest simulation error that the measure should have.
        """
        summary = self.summary(robust=measure in ROBUST_MEASURES)
        measures = measure_names(list(summary.columns))
        if measure not in measures or not precision > 0:
            raise InputError(
                f"Give a positive precision and a measure{did_you_mean(measure, measures)}"
            )
        needed = summary["replications"] * (summary[f"{measure}_mc_error"] / precision) ** 2
        summary["needed"] = np.ceil(needed)
        groups = summary.groupby([*self.factors, "method"], sort=False)
        return groups[["replications", "needed"]].max().astype("Int64").reset_index()

    def stored(
        self, data_set: str = "results", where: Mapping[str, object] | None = None
    ) -> pd.DataFrame:
        """The rows of one of the run folder's data sets, as they are stored.

        Args:
            data_set: "results", the default, or "quantities", "truth", "populations", "items",
                "thresholds" or "true_scores".
            where: A level, or a list of levels, for some factors; every condition by default.
        """
        files = []
        for condition in self.manifest.select(where or {}):
            for method in (None, *self.manifest.conditions[condition].methods):
                files += self.snapshot.files(data_set, condition, method)
        if not files:
            raise InputError(f'The run has no "{data_set}" for those conditions.')
        return pd.concat([tables.frame(read(file)) for _, file in files], ignore_index=True)

    def by_condition(self, frame: pd.DataFrame) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
        """Each condition's levels and its rows, in the run's order.

        Args:
            frame: One of this run's tables, or some of its rows.
        """
        if self.factors:
            for _, rows in frame.groupby(self.factors, sort=False):
                yield first_levels(rows, self.factors), rows
        elif len(frame):
            yield {}, frame

    def _contrast(self, across: str | None = None, level: object = None) -> Contrast | None:
        if factor := across or self.across:
            return contrast(self.manifest, factor, level)
        if level is not None:
            raise InputError("Name the factor that `reference_level` is a level of, with `across`.")
        return None

    @cached_property
    def _quantities(self) -> QuantityRows:
        return quantity_rows(self.snapshot)

    @cached_property
    def _blanks(self) -> Rows:
        summary = self._passes.summary()
        differences = self._passes.differences(self._contrast()).by_score
        return blank_rows(self.snapshot, summary, differences, self.criterion, self.complete_cases)

    @cached_property
    def _forms(self) -> Rows:
        return form_rows(self.snapshot)

    def _frame(self, rows: Rows, if_empty: list[str]) -> pd.DataFrame:
        """The rows after their conditions' levels; with no rows, just the columns `if_empty`."""
        if not rows:
            return pd.DataFrame(columns=[*self.factors, *if_empty])
        return pd.DataFrame(joined_columns(self.snapshot, rows))


def first_levels(rows: pd.DataFrame, keys: Sequence[str]) -> dict[str, Any]:
    """Some columns of the first row, as Python's own numbers and text rather than numpy's."""
    return {key: rows[key].iloc[:1].tolist()[0] for key in keys}


def _check_choice(given: str, choices: Sequence[str]) -> None:
    if given not in choices:
        raise InputError(f'"{given}" is not a choice here{did_you_mean(given, choices)}')
