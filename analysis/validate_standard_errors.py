"""The default standard errors against Monte Carlo, over sizes, lengths, populations and designs.

python analysis/validate_standard_errors.py [REPLICATIONS]

It prints a summary, and exits with 1 if any cell is out of range by more than simulation error.
"""

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import simstudy as ss

MASS = 0.005  # the least probability of a score that counts
ALLOWANCE = 3  # simulation errors
IRT_MODELS = ("rasch", "2pl", "3pl", "gpcm", "grm")
ON_ONE_SCALE = ("true score", "observed score", "linked kernel")
SIZES = [50, 100, 250, 1000, 5000]
LARGEST_SMALL_SIZE = 250
LONG_TEST = 100  # items, past which a test is too slow to try in every design


class Limits(NamedTuple):
    """Where the mean ASEE over the Monte Carlo SE, and the coverage, should lie."""

    ratio: tuple[float, float]
    coverage: tuple[float, float]


def wanted(model: str, n: int) -> Limits:
    if n <= LARGEST_SMALL_SIZE and model == "rasch":
        return Limits(ratio=(0.87, 1.20), coverage=(0.93, 0.97))
    if n <= LARGEST_SMALL_SIZE:
        return Limits(ratio=(0.90, 1.20), coverage=(0.93, 0.97))
    if model == "rasch":
        return Limits(ratio=(0.87, 1.12), coverage=(0.93, 0.965))
    if model in IRT_MODELS + ON_ONE_SCALE:
        return Limits(ratio=(0.92, 1.12), coverage=(0.93, 0.965))
    return Limits(ratio=(0.93, 1.10), coverage=(0.935, 0.965))


class PopulationPlan(NamedTuple):
    items: int  # in form X. Y has two more, and is harder
    settings: dict
    sizes: list[int]  # for the methods that need only scores
    models: dict[str, list[int]]  # the item response models fitted, and at which sample sizes


class Study(NamedTuple):
    population: str
    design: str
    methods: dict[str, dict]
    sizes: list[int]


CENTRAL = {"b": {"normal": [0, 0.6]}}  # so that a category is seldom empty
POPULATIONS = {
    "10 items, 2PL": PopulationPlan(
        items=10,
        settings={},
        sizes=SIZES,
        models={"rasch": SIZES, "2pl": SIZES},
    ),
    "20 items, 3PL": PopulationPlan(
        items=20,
        settings={"items": {"model": "3pl"}},
        sizes=SIZES,
        models={"rasch": SIZES, "2pl": SIZES, "3pl": [100, 250, 1000, 5000]},
    ),
    "30 items, 3PL, skewed": PopulationPlan(
        items=30,
        settings={"items": {"model": "3pl"}, "ability": {"skewness": -1.0}},
        sizes=SIZES,
        models={"rasch": SIZES, "2pl": SIZES, "3pl": [250, 1000]},
    ),
    "80 items, 2PL, bimodal": PopulationPlan(
        items=80,
        settings={"ability": {"mixture": [[3, -0.5, 0.6], [1, 1.3, 0.5]]}},
        sizes=[50, 250, 5000],
        models={"rasch": [1000], "2pl": [250]},
    ),
    "240 items, 3PL, D = 1.7": PopulationPlan(
        items=240,
        settings={"items": {"model": "3pl", "D": 1.7}},
        sizes=[100, 1000],
        models={"2pl": [1000]},
    ),
    "9 items, GPCM": PopulationPlan(
        items=9,
        settings={"items": {"model": "gpcm", "categories": 3} | CENTRAL},
        sizes=[],
        models={"gpcm": [100, 250, 1000, 5000], "grm": [250, 1000]},
    ),
    "15 items, GRM, skewed": PopulationPlan(
        items=15,
        settings={
            "items": {"model": "grm", "categories": 5} | CENTRAL,
            "ability": {"skewness": -1.0},
        },
        sizes=[],
        models={"grm": [250, 1000, 5000], "gpcm": [1000]},
    ),
    "24 items, 3PL and GPCM": PopulationPlan(
        items=24,
        settings={"items": {"model": "gpcm", "polytomous": 2, "c": 0.2} | CENTRAL},
        sizes=[],
        models={"gpcm": [250, 1000]},
    ),
    "heaped table": PopulationPlan(
        items=24,
        settings={"population": "table"},
        sizes=SIZES,
        models={},
    ),
}
ANCHOR_DESIGNS = ["external", "internal"]
DESIGNS = ["eg", "sg", "cb", *ANCHOR_DESIGNS]
IRT_DESIGNS = ["eg", "sg", "internal"]  # the others add time, and no other step
SCORE_METHODS = {
    "loglinear": {"method": "kernel"},
    "loglinear, percentile ranks": {"method": "equipercentile"},
    "cef": {"method": "cef"},
}
LINKED = [  # populations with an anchor, the model that is fitted, and the sample sizes
    ("20 items, 3PL", "external", {"model": "2pl"}, [250, 1000, 5000]),
    ("20 items, 3PL", "internal", {"model": "3pl"}, [250, 1000]),
    ("9 items, GPCM", "external", {"model": "gpcm"}, [100, 250, 1000, 5000]),
    ("15 items, GRM, skewed", "internal", {"model": "grm"}, [250, 1000]),
    (
        "24 items, 3PL and GPCM",
        "external",
        {"model": "3pl", "polytomous": "gpcm", "guessing": 0.2},
        [1000],
    ),
]
WAYS_TO_LINK = {
    "stocking-lord": {},
    "haebara": {"scale_linking": "haebara"},
    "concurrent": {"calibration": "concurrent"},
    "fixed-anchor": {"calibration": "fixed-anchor"},
    "mean-mean": {"scale_linking": "mean-mean"},
    "mean-sigma": {"scale_linking": "mean-sigma"},
}
OTHER_METHODS = {  # for comparison, in one population; they are held to no range
    "textbook covariance": {"method": "kernel", "presmooth": {"covariance": "model"}},
    "plain sandwich": {"method": "kernel", "presmooth": {"covariance": "sandwich"}},
    "CEF with the plain sandwich": {"method": "cef", "covariance": "sandwich"},
    "degrees by BIC": {"method": "kernel", "presmooth": {"select": "bic"}},
    "degrees by BIC taken as given": {
        "method": "kernel",
        "presmooth": {"select": "bic", "covariance": "model"},
    },
    "unsmoothed kernel": {"method": "kernel", "presmooth": "none"},
    "unsmoothed percentile ranks": {"method": "equipercentile", "presmooth": "none"},
    "linear": {},
}


def heaped_tables(design: str, items: int) -> dict:
    """Ragged tables with heaps at every third score, which no polynomial follows."""
    rng = np.random.default_rng(24)
    anchor_items = items // 3

    def score(true: np.ndarray, length: int) -> np.ndarray:
        scores = rng.binomial(length, true)
        is_heaped = rng.random(len(true)) < 0.25
        return np.where(is_heaped, scores // 3 * 3, scores)

    def group_table(form_items: int, alpha: float) -> np.ndarray:
        """Of 4,000 examinees, whose true proportions correct are Beta(alpha, 1.8)."""
        true = rng.beta(alpha, 1.8, 4000)
        if design == "eg":
            return np.bincount(score(true, form_items), minlength=form_items + 1)
        if design in ANCHOR_DESIGNS:
            first_items = form_items
            second_items = anchor_items
        else:  # both forms
            first_items = items
            second_items = items + 2
        second = score(true, second_items)
        if design == "internal":
            first = score(true, first_items - anchor_items) + second
        else:
            first = score(true, first_items)
        table = np.zeros((first_items + 1, second_items + 1))
        np.add.at(table, (first, second), 1)
        return table

    tables = [group_table(items, alpha=3)]
    if design in ANCHOR_DESIGNS:
        tables.append(group_table(items + 2, alpha=3.6))  # an abler group
    elif design != "sg":
        tables.append(group_table(items + 2, alpha=3))
    return {"counts": [table.tolist() for table in tables]}


def with_each_link(methods: dict[str, dict]) -> Iterator[tuple[str, dict]]:
    for name, method in methods.items():
        if "link" in method:
            yield name, method
            continue
        for link in ("chained", "poststratified"):
            yield f"{name}, {link}", method | {"link": link}


def linked_methods(model: dict, ways: Iterable[str] = WAYS_TO_LINK) -> dict[str, dict]:
    methods = {}
    kinds = "true-score", "equipercentile", "kernel"
    for name, kind in zip(ON_ONE_SCALE, kinds, strict=True):
        for way in ways:
            settings = WAYS_TO_LINK[way]
            method = {"method": kind, "link": "poststratified", "presmooth": model | settings}
            methods[f"{name}, {way}"] = method
    return methods


def scenario(study: Study) -> dict:
    plan = POPULATIONS[study.population]
    has_anchor = study.design in ANCHOR_DESIGNS
    settings = plan.settings | {
        "seed": 11,
        "design": study.design,
        "grid": {"n": study.sizes},
        "methods": study.methods,
    }
    if has_anchor:
        settings["design"] = "neat"
        settings["anchor"] = {"internal": study.design == "internal"}
        settings["methods"] = dict(with_each_link(study.methods))
    if settings.get("population") == "table":
        settings["table"] = heaped_tables(study.design, plan.items)
        return settings
    if has_anchor:
        settings["anchor"]["items"] = max(5, plan.items // 3)
        settings["q"] = {"mean": 0.3}
    if not any(name.split(",")[0] in IRT_MODELS + ON_ONE_SCALE for name in study.methods):
        settings["population"] = "irt-scores"
    settings["x"] = {"items": plan.items}
    settings["y"] = {"items": plan.items + 2, "shift": 0.2}
    return settings


def studies() -> Iterator[Study]:
    for population, plan in POPULATIONS.items():
        score_designs = DESIGNS
        irt_designs = IRT_DESIGNS
        if plan.items > LONG_TEST:
            score_designs = ["eg", "external"]
            irt_designs = ["eg"]
        for design in score_designs if plan.sizes else []:
            yield Study(population, design, SCORE_METHODS, plan.sizes)
        for model, sizes in plan.models.items():
            methods = {model: {"method": "kernel", "presmooth": model}}
            for design in irt_designs:
                yield Study(population, design, methods, sizes)
    for population, design, model, sizes in LINKED:
        yield Study(population, design, linked_methods(model), sizes)


def cells(study: Study, replications: int, runs: Path, **run_options) -> pd.DataFrame:
    """A row for each of a study's methods and sample sizes."""
    first_method = next(iter(study.methods))
    name = f"{study.population}, {study.design}, {first_method}"
    folder = runs / re.sub(r"[^A-Za-z0-9]", "-", name)
    ss.run(
        ss.Scenario(scenario(study), name=name, replications=replications), folder, **run_options
    )
    run = ss.Run(folder, criterion="own")
    overall = run.overall().set_index(["method", "n"])
    rows = []
    counted = run.summary().query("probability >= @MASS and mcse != 0")  # true scores fix the ends
    for (method, n), scores in counted.groupby(["method", "n"]):
        model = method.split(",")[0]
        limits = wanted(model, n)
        means = overall.loc[method, n]
        ratio_gaps = gap(scores.asee_ratio, *limits.ratio) / scores.asee_ratio_mc_error
        coverage_gap = gap(means.coverage, *limits.coverage) / means.coverage_mc_error
        rows.append(
            {
                "population": study.population,
                "design": study.design,
                "method": method,
                "model": model,
                "n": n,
                "failed": 1 - means.replications / replications,
                "lowest": scores.asee_ratio.min(),
                "highest": scores.asee_ratio.max(),
                "coverage": means.coverage,
                "errors_outside": np.max([*ratio_gaps, coverage_gap]),
            }
        )
    return pd.DataFrame(rows)


def gap(values, lowest, highest):
    """How far outside the range."""
    return np.abs(values - np.clip(values, lowest, highest))


def spreads(rows: pd.DataFrame) -> list[str]:
    """The lowest and highest ratio, and coverage."""
    ratios = f"{rows.lowest.min():.2f}-{rows.highest.max():.2f}"
    coverages = f"{rows.coverage.min():.3f}-{rows.coverage.max():.3f}"
    return [ratios, coverages]


def as_markdown(headings: list[str], rows: list[list]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def summary(table: pd.DataFrame, by: list[str]) -> str:
    lines = []
    for levels, rows in table.groupby(by, sort=False):
        lines.append([*levels, len(rows), *spreads(rows), len(missed(rows))])
    return as_markdown([*by, "Cells", "Ratio", "Coverage", "Out of range"], lines)


def missed(table: pd.DataFrame) -> pd.DataFrame:
    """The cells that are out of range, or have no number to judge."""
    return table[~(table.errors_outside <= ALLOWANCE)]


def other_methods(replications: int, runs: Path) -> str:
    sizes = [50, 250, 5000]
    table = pd.concat(
        cells(Study("30 items, 3PL, skewed", design, OTHER_METHODS, sizes), replications, runs)
        for design in ("eg", "sg", "external")
    )
    lines = []
    for name in OTHER_METHODS:
        by_size = table[table.model == name].groupby("n")
        lines.append([name, *("; ".join(spreads(rows)) for _, rows in by_size)])
    return as_markdown(["", *(f"N = {n:,}" for n in sizes)], lines)


def main(replications: int) -> int:
    runs = Path(f"runs/validation-{replications}")
    table = pd.concat([cells(study, replications, runs) for study in studies()], ignore_index=True)
    table.to_csv(runs / "cells.csv", index=False)
    table["N"] = np.where(table.n <= LARGEST_SMALL_SIZE, "50-250", "1,000-5,000")
    print(summary(table.rename(columns={"model": "Model"}), ["Model", "N"]), end="\n\n")
    print(summary(table.rename(columns={"population": "Population"}), ["Population"]), end="\n\n")
    print(other_methods(replications, runs), end="\n\n")
    print(f"Every cell is in {runs / 'cells.csv'}.")
    out_of_range = missed(table)
    if not out_of_range.empty:
        print(f"These are out of range:\n{out_of_range.round(3).to_string(index=False)}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000))
