"""One pass over a run's files, which gives every table of measures."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from simstudy.analysis.criteria import Criterion
from simstudy.analysis.measures import Difference, Performance, ResultBlock, rate
from simstudy.analysis.replications import EquatedScores, last_replication, result_blocks
from simstudy.analysis.snapshot import Chunks, Snapshot, read_blocks
from simstudy.analysis.weights import POPULATION, Weighting
from simstudy.common.status import Status
from simstudy.numerics.arrays import Floats
from simstudy.results.progress import Tally
from simstudy.results.store import Piece, read
from simstudy.results.tables import decode

type Rows = list[tuple[int, dict[str, Any]]]
"""Conditions, each with columns that are arrays of one length, or single values."""

# A quantity's column for each measure of an equated score.
_QUANTITY_COLUMNS = {"equated": "mean", "mcse": "mcse", "asee": "ase", "asee_ratio": "ase_ratio"}


class DifferenceRows(NamedTuple):
    by_score: Rows
    means: Rows  # over scores


class EquatingRows(NamedTuple):
    by_score: Rows
    means: dict[Weighting, Rows]  # over scores
    differences: DifferenceRows


class QuantityRows(NamedTuple):
    measures: Rows
    selection_rates: Rows


def equating_rows(
    snapshot: Snapshot,
    criterion: Criterion,
    complete_cases: bool,
    reference: str,
    weightings: Sequence[Weighting],
    robust: bool,
) -> EquatingRows:
    """The differences' means have the first weighting. `robust` adds the measures from quartiles.

    Rows by score are the same for any weights, so only the pass for `POPULATION` gives them.
    """
    rows = EquatingRows([], {weighting: [] for weighting in weightings}, DifferenceRows([], []))
    tallies = {(tally.condition, tally.method): tally for tally in snapshot.progress.tallies}
    for condition in range(len(snapshot.conditions)):
        probabilities = snapshot.at_scores("populations", "probability", condition)
        weights = [weighting.at(snapshot, condition, probabilities) for weighting in weightings]
        performances, differences = _accumulate(
            snapshot, condition, criterion, complete_cases, reference, robust
        )
        for method, performance in performances.items():
            if weightings[0] == POPULATION:
                columns = {
                    "method": method,
                    "score": snapshot.scores(condition),
                    **performance.by_score(),
                    "probability": probabilities,
                    "truth": performance.truth,
                }
                rows.by_score.append((condition, columns))
            tally = tallies[condition, method]
            failed = rate(tally.failed, tally.done)
            failures = {
                "failure_rate": failed["rate"],
                "failure_rate_mc_error": failed["rate_mc_error"],
            }
            for weighting, means in zip(weightings, performance.averaged(*weights), strict=True):
                rows.means[weighting].append((condition, {"method": method, **means, **failures}))
        for method, difference in differences.items():
            pair = {"method": method, "reference": reference}
            add_difference(
                rows.differences,
                snapshot,
                condition,
                pair,
                difference,
                probabilities,
                weightings[0],
            )
    return rows


def add_difference(
    rows: DifferenceRows,
    snapshot: Snapshot,
    condition: int,
    pair: dict[str, str],
    difference: Difference,
    probabilities: Floats,
    weighting: Weighting,
) -> None:
    """Append its means, and for `POPULATION` its rows by score. `pair` names what is compared."""
    (means,) = difference.averaged(weighting.at(snapshot, condition, probabilities))
    rows.means.append((condition, {**pair, **means}))
    if weighting == POPULATION:
        columns = {
            **pair,
            "score": snapshot.scores(condition),
            **difference.by_score(),
            "probability": probabilities,
        }
        rows.by_score.append((condition, columns))


def truth_of(snapshot: Snapshot, condition: int, method: str, criterion: Criterion) -> Floats:
    if criterion == "own":
        return snapshot.at_scores("truth", "equated", condition, method)
    if criterion == "common":
        return snapshot.at_scores("populations", "criterion", condition)
    if criterion == "true-score":
        return snapshot.at_scores("true_scores", "criterion", condition)
    return snapshot.scores(condition)


def _accumulate(
    snapshot: Snapshot,
    condition: int,
    criterion: Criterion,
    complete_cases: bool,
    reference: str,
    robust: bool,
) -> tuple[dict[str, Performance], dict[str, Difference]]:
    """By method, a condition's measures, and its differences from the reference."""
    stored = snapshot.chunks("results", condition)
    truths = {method: truth_of(snapshot, condition, method, criterion) for method in stored}
    half_step = snapshot.half_step(condition)
    performances = {method: Performance(truth) for method, truth in truths.items()}
    differences = {}
    for method, truth in truths.items():
        if method != reference and reference in stored:
            differences[method] = Difference(truth, truths[reference], half_step)

    scores = len(snapshot.scores(condition))
    last = last_replication(*stored.values())
    equated_scores = None
    if robust:
        equated_scores = EquatedScores(stored, scores, complete_cases)
    for blocks in result_blocks(stored, scores, last, complete_cases):
        if equated_scores:
            equated_scores.add(blocks)
        for method, performance in performances.items():
            performance.add(blocks[method])
        for method, difference in differences.items():
            difference.add(blocks[method], blocks[reference])
    if equated_scores:
        for method, performance in performances.items():
            performance.quartiles = equated_scores.quartiles(method, performance.sums.counts)
    return performances, differences


def quantity_rows(snapshot: Snapshot) -> QuantityRows:
    """A quantity is measured just as an equated score is."""
    rows = QuantityRows([], [])
    for condition in range(len(snapshot.conditions)):
        for method, chunks in snapshot.chunks("quantities", condition).items():
            names = quantity_names(chunks)
            if not names:
                continue
            measures, degree_counts = _accumulate_quantities(chunks, names)
            replications = measures["replications"]
            columns = {"method": method, "quantity": np.array(names), "replications": replications}
            for measure, column in _QUANTITY_COLUMNS.items():
                columns[column] = measures[measure]
                columns[f"{column}_mc_error"] = measures[f"{measure}_mc_error"]
            rows.measures.append((condition, columns))
            for (name, degree), count in sorted(degree_counts.items()):
                labels = {"method": method, "quantity": name, "degree": degree}
                total = int(replications[names.index(name)])
                rows.selection_rates.append((condition, labels | rate(count, total)))
    return rows


def quantity_names(chunks: Chunks) -> list[str]:
    names: set[str] = set()
    for _, file in chunks:
        labels = decode(read(file), ["quantity"])["quantity"]
        names.update(labels.values)
    return sorted(names)


def _accumulate_quantities(
    chunks: Chunks, names: list[str]
) -> tuple[dict[str, Floats], Counter[tuple[str, int]]]:
    """The measures, with a quantity in each score's place; and how often each degree was chosen."""

    def load(piece: Piece, file: Path) -> list[Floats]:
        long = decode(read(file), ["replication", "quantity", "value", "se"])
        row = long["replication"] - piece.first
        column = np.searchsorted(names, long["quantity"].values)[long["quantity"].codes]
        wide = np.full((2, len(piece.replications), len(names)), np.nan)
        wide[0, row, column] = long["value"]
        wide[1, row, column] = long["se"]
        return list(wide)

    performance = Performance(truth=np.zeros(len(names)))
    degree_counts = Counter[tuple[str, int]]()
    for value, se in read_blocks(chunks, load, (2, len(names)), last_replication(chunks)):
        performance.add(ResultBlock(value, se, se))
        for name, degrees in zip(names, value, strict=True):
            if name.startswith("degree_"):
                chosen = degrees[np.isfinite(degrees)]
                degree_counts.update((name, int(degree)) for degree in chosen)
    return performance.by_score(), degree_counts


def failure_rows(tallies: list[Tally]) -> Rows:
    rows: Rows = []
    for tally in tallies:
        not_ok = {status: len(numbers) for status, numbers in tally.statuses.items()}
        counts = {"ok": tally.done - sum(not_ok.values())} | not_ok
        for status, count in counts.items():
            if not count:
                continue
            has_estimate = Status.labelled(status).has_estimate
            labels = {"method": tally.method, "status": status, "has_estimate": has_estimate}
            rows.append((tally.condition, labels | rate(count, tally.done)))
    return rows


def joined_columns(snapshot: Snapshot, rows: Rows) -> dict[str, Any]:
    """One or more rows as whole columns, after those of their conditions' levels."""
    records = snapshot.conditions
    labelled = [records[condition].levels | columns for condition, columns in rows]
    lengths = [max(map(np.size, columns.values())) for _, columns in rows]
    joined = {}
    for name in labelled[0]:
        values = [columns[name] for columns in labelled]
        if np.ndim(values[0]):
            joined[name] = np.concatenate(values)
        else:
            joined[name] = np.repeat(values, lengths)
    return joined
