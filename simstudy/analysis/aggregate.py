"""One pass over a run's files, which gives every table of measures."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from simstudy.analysis.criteria import Criterion
from simstudy.analysis.measures import Block, Difference, Performance
from simstudy.analysis.snapshot import Chunks, Snapshot, blocks
from simstudy.numerics.arrays import Floats
from simstudy.results.store import Piece, read
from simstudy.results.tables import decode

Rows: TypeAlias = list[tuple[int, dict[str, Any]]]
"""Conditions, each with columns that are arrays of one length, or single values."""

_QUANTITY_COLUMNS = {"equated": "mean", "mcse": "mcse", "asee": "ase", "asee_ratio": "ase_ratio"}


def equating_rows(
    store: Snapshot, criterion: Criterion, complete_cases: bool, reference: str
) -> dict[str, Rows]:
    rows: dict[str, Rows] = defaultdict(list)
    for condition in range(len(store.conditions)):
        scores, weights = (
            store.scores(condition),
            store.at_scores("populations", "probability", condition),
        )
        performances, differences = _accumulate(
            store, condition, criterion, complete_cases, reference
        )
        for method, measures in performances.items():
            labels = {"method": method, "score": scores}
            population = {"probability": weights, "truth": measures.truth}
            rows["summary"].append((condition, labels | measures.by_score() | population))
            means = measures.averaged(weights, np.ones(len(scores)))
            for name, averaged in zip(("population", "equal"), means, strict=True):
                rows[name].append((condition, {"method": method, **averaged}))
        for method, gaps in differences.items():
            pair = {"method": method, "reference": reference}
            rows["differences"].append(
                (condition, {**pair, "score": scores, **gaps.by_score(), "probability": weights})
            )
            rows["overall_differences"].append((condition, {**pair, **gaps.averaged(weights)[0]}))
    return rows


def _truth(store: Snapshot, condition: int, method: str, criterion: Criterion) -> Floats:
    if criterion == "own":
        return store.at_scores("truth", "equated", condition, method)
    if criterion == "common":
        return store.at_scores("populations", "criterion", condition)
    return store.scores(condition)


def _accumulate(
    store: Snapshot, condition: int, criterion: Criterion, complete_cases: bool, reference: str
) -> tuple[dict[str, Performance], dict[str, Difference]]:
    stored, size = store.chunks("results", condition), len(store.scores(condition))
    truths = {method: _truth(store, condition, method, criterion) for method in stored}
    half_step = store.conditions[condition].scales["y"][2] / 2
    performances = {method: Performance(truth) for method, truth in truths.items()}
    differences = {
        method: Difference(truth, truths[reference], half_step)
        for method, truth in truths.items()
        if method != reference and reference in stored
    }

    def load(piece: Piece, file: Path) -> list[Floats]:
        return [x.reshape(-1, size) for x in decode(read(file), Block._fields).values()]

    last = max((chunks[-1][0].last for chunks in stored.values()), default=0)
    streams = [blocks(chunks, load, (len(Block._fields), size), last) for chunks in stored.values()]
    for arrays in zip(*streams, strict=True):
        if complete_cases:
            incomplete = np.any([np.isnan(array[0, 0]) for array in arrays], axis=0)
            for array in arrays:
                array[..., incomplete] = np.nan
        block = {method: Block(*array) for method, array in zip(stored, arrays, strict=True)}
        for method, measures in performances.items():
            measures.add(block[method])
        for method, gaps in differences.items():
            gaps.add(block[method], block[reference])
    return performances, differences


def quantity_rows(store: Snapshot) -> dict[str, Rows]:
    """A quantity is measured just as an equated score is."""
    rows: dict[str, Rows] = defaultdict(list)
    for condition in range(len(store.conditions)):
        for method, chunks in store.chunks("quantities", condition).items():
            listed = (decode(read(file), ["quantity"])["quantity"] for _, file in chunks)
            if not (names := sorted({name for labels in listed for name in labels.values})):
                continue
            found, chosen = _accumulate_quantities(store, chunks, names)
            columns = {
                "method": method,
                "quantity": np.array(names),
                "replications": found["replications"],
            }
            for old, new in _QUANTITY_COLUMNS.items():
                columns |= {new: found[old], f"{new}_mc_error": found[f"{old}_mc_error"]}
            rows["quantities"].append((condition, columns))
            for (name, degree), count in sorted(chosen.items()):
                labels = {"method": method, "quantity": name, "degree": degree}
                total = int(found["replications"][names.index(name)])
                rows["selection"].append((condition, labels | rate(count, total)))
    return rows


def _accumulate_quantities(
    store: Snapshot, chunks: Chunks, names: list[str]
) -> tuple[dict[str, Floats], Counter[tuple[str, int]]]:
    def load(piece: Piece, file: Path) -> list[Floats]:
        long = decode(read(file), ["replication", "quantity", "value", "se"])
        places = np.searchsorted(names, long["quantity"].values)[long["quantity"].codes]
        wide = np.full((2, len(piece.replications), len(names)), np.nan)
        wide[:, long["replication"] - piece.first, places] = long["value"], long["se"]
        return list(wide)

    measures, chosen = Performance(np.zeros(len(names))), Counter[tuple[str, int]]()
    for value, se in blocks(chunks, load, (2, len(names)), chunks[-1][0].last):
        measures.add(Block(value, se, se))
        for name, degrees in zip(names, value, strict=True):
            if name.startswith("degree_"):
                chosen.update((name, int(degree)) for degree in degrees[np.isfinite(degrees)])
    return measures.by_score(), chosen


def rate(count: int, replications: int) -> dict[str, float]:
    share = count / replications
    error = (share * (1 - share) / replications) ** 0.5
    return {"count": count, "replications": replications, "rate": share, "rate_mc_error": error}
