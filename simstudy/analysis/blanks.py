"""Why a measure does not exist."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from simstudy.analysis.aggregate import Rows, quantity_names
from simstudy.analysis.criteria import Criterion
from simstudy.analysis.measures import Difference, Performance, measure_names
from simstudy.analysis.snapshot import Snapshot
from simstudy.common.status import Status
from simstudy.numerics.arrays import Bools
from simstudy.results.progress import Tally
from simstudy.results.tables import NEEDS_EXAMINEES

_TOO_FEW = "a standard deviation needs two replications"
_NO_SMOOTH_OPTIMUM = (
    "no replication has a modified ASEE, which needs a bandwidth with a smooth optimum"
)


class _Cause(NamedTuple):
    """A reason for which some measures would be blank at some scores."""

    measures: Sequence[str]
    at_score: Bools
    reason: str


def blank_rows(
    snapshot: Snapshot, summary: Rows, differences: Rows, criterion: Criterion, complete_cases: bool
) -> Rows:
    """From the rows by score of the measures and of the differences."""
    tallies = {(tally.condition, tally.method): tally for tally in snapshot.progress.tallies}
    rows: Rows = []
    for condition, plain_columns in summary:
        columns = _with_robust_blanks(plain_columns)
        tally = tallies[condition, columns["method"]]
        causes = _causes_for_method(snapshot, tally, columns, criterion, complete_cases)
        rows += [(condition, row) for row in _explained(columns, causes)]
        if np.isnan(columns["probability"]).any():
            no_means = {
                "method": tally.method,
                "measures": "the means over the population's scores",
                "scores": "all",
                "reason": _no_population(snapshot, condition),
            }
            rows.append((condition, no_means))
    for condition, columns in differences:
        causes = _causes_for_difference(columns)
        rows += [(condition, row) for row in _explained(columns, causes)]
    return rows


def _with_robust_blanks(columns: dict[str, Any]) -> dict[str, Any]:
    """Each robust measure is blank just where its plain twin is, which can so stand in for it."""
    stand_ins = {}
    for name, twin in (("median_bias", "bias"), ("robust_sd", "mcse")):
        stand_ins[name] = columns[twin]
        stand_ins[f"{name}_mc_error"] = columns[f"{twin}_mc_error"]
    return columns | stand_ins


def _explained(columns: dict[str, Any], causes: Iterator[_Cause]) -> Iterator[dict[str, str]]:
    """A row for each cause of some blanks. Each blank is put down to the first that covers it."""
    unexplained = {name: np.isnan(columns[name]) for name in measure_names(columns)}
    for cause in causes:
        names = []
        at_score = np.zeros_like(cause.at_score)
        for name in cause.measures:
            explained = unexplained[name] & cause.at_score
            if explained.any():
                names.append(name)
                at_score |= explained
                unexplained[name] &= ~cause.at_score
        if not names:
            continue
        if "rmse" in names and np.isnan(columns["rmse"]).all():
            names.append("root_mse")  # which is made of the scores that have an RMSE
        measures = ", ".join(names)
        if "equated" in names:  # without which there is no other measure
            measures = "all"
        scores = "all"
        if not at_score.all():
            scores = ", ".join(f"{score:.10g}" for score in columns["score"][at_score])
        yield {
            "method": columns["method"],
            "measures": measures,
            "scores": scores,
            "reason": cause.reason,
        }


def _causes_for_method(
    snapshot: Snapshot,
    tally: Tally,
    columns: dict[str, Any],
    criterion: Criterion,
    complete_cases: bool,
) -> Iterator[_Cause]:
    if complete_cases and tally.failed < tally.done:
        reason = "no replication was completed by every method"
    else:
        reason = "every replication failed"
    yield _Cause(measure_names(columns), columns["replications"] == 0, reason)

    no_truth = np.isnan(columns["truth"])
    if no_truth.any():
        if criterion == "own":
            reason = _no_own_value(snapshot, tally)
        elif criterion == "true-score":
            reason = _no_true_scores(snapshot, tally.condition)
        else:
            reason = _no_population(snapshot, tally.condition)
        yield _Cause(Performance.need_truth, no_truth, reason)

    no_asee = columns["asee_replications"] == 0
    if no_asee.all() and Status.NO_STANDARD_ERROR.label not in tally.statuses:
        reason = "the method gives no standard error"
    else:
        reason = "no replication has a standard error there, for want of data or of information"
    yield _Cause(Performance.need_asee + Performance.need_asee_mod, no_asee, reason)

    no_modified = columns["asee_mod_replications"] == 0
    if (no_modified & ~no_asee).any():
        yield _Cause(Performance.need_asee_mod, no_modified, _no_modified_asee(snapshot, tally))

    yield _Cause(Performance.need_two_replications, columns["replications"] == 1, _TOO_FEW)

    reason = "the equated score is the same in every sample"
    yield _Cause(Performance.need_positive_mcse, columns["mcse"] == 0, reason)


def _causes_for_difference(columns: dict[str, Any]) -> Iterator[_Cause]:
    count = columns["replications"]
    reference = columns["reference"]
    no_pairs = f"it completed no replication that {reference} did"
    yield _Cause(Difference.need_one_replication, count == 0, no_pairs)
    yield _Cause(Difference.need_two_replications, count == 1, _TOO_FEW)
    yield _Cause(Difference.need_truth, count > 0, f"it or {reference} has no truth")


def _no_modified_asee(snapshot: Snapshot, tally: Tally) -> str:
    for chunk in snapshot.files("quantities", tally.condition, tally.method):
        if any(name.startswith("h_") for name in quantity_names([chunk])):
            return _NO_SMOOTH_OPTIMUM
    source = snapshot.conditions[tally.condition].methods[tally.method]["method"]
    if ":" in source:  # a user's own, named as module:function, need not report what it tunes
        return "the method gave no modified ASEE"
    return "the method has no bandwidth, and so no modified ASEE"


def _no_population(snapshot: Snapshot, condition: int) -> str:
    if not snapshot.files("populations", condition):
        return "the target population is not stored; `simstudy run` works it out"
    return (
        "the two tables could not be blended into a target population, since they do not have the "
        'same anchor scores; set table.presmooth = "loglinear"'
    )


def _no_true_scores(snapshot: Snapshot, condition: int) -> str:
    if "true_scores" not in snapshot.conditions[condition].population_sets:
        return "a population of frequency tables has no true scores; choose another criterion"
    if not snapshot.files("true_scores", condition):
        return "the population's true scores are not stored; `simstudy run` works them out"
    return f"in the population {Status.NO_TRUE_SCORE.explanation}"


def _no_own_value(snapshot: Snapshot, tally: Tally) -> str:
    notes = snapshot.truth_notes(tally.condition, tally.method)
    if refusals := list(notes.get(NEEDS_EXAMINEES, {})):
        return (
            "the method has no value of its own, because it refused the population's expected "
            f"counts, as one that needs examinees does ({refusals[0]}); choose another criterion"
        )
    if errors := list(notes.get("errors", {})):
        return f"on the population's expected counts the method raised {errors[0]}"
    if statuses := list(notes.get("statuses", {})):
        explanation = Status.labelled(statuses[0]).explanation
        return f"the method has no value of its own in this population, where {explanation}"
    return "the method's own population value is not stored; `simstudy run` works it out"
