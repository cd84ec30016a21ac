"""The default standard errors against Monte Carlo, over sizes, lengths, populations and designs.

python analysis/validate_standard_errors.py [REPLICATIONS]

It prints a summary, and exits with 1 if any cell is out of range by more than simulation error.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import simstudy as ss

MASS = 0.005  # the least probability of a score that counts
ALLOWANCE = 3  # simulation errors
IRT_MODELS = ("rasch", "2pl", "3pl")
SIZES = [50, 100, 250, 1000, 5000]


class Range(NamedTuple):
    """Where the mean ASEE over the Monte Carlo SE, and the coverage, should lie."""

    lowest_ratio: float
    highest_ratio: float
    lowest_coverage: float
    highest_coverage: float


def wanted(model: str, n: int) -> Range:
    if n <= 250:
        return Range(0.87 if model == "rasch" else 0.90, 1.20, 0.93, 0.97)
    if model in IRT_MODELS:
        return Range(0.87 if model == "rasch" else 0.92, 1.12, 0.93, 0.965)
    return Range(0.93, 1.10, 0.935, 0.965)


class Population(NamedTuple):
    items: int  # in form X. Y has two more, and is harder
    settings: dict
    sizes: list[int]  # for the methods that need only scores
    models: dict[str, list[int]]  # the item response models fitted, and at which sample sizes


POPULATIONS = {
    "10 items, 2PL": Population(10, {}, SIZES, {"rasch": SIZES, "2pl": SIZES}),
    "20 items, 3PL": Population(
        20, {"items": {"model": "3pl"}}, SIZES, {"rasch": SIZES, "2pl": SIZES, "3pl": SIZES[1:]}
    ),
    "30 items, 3PL, skewed": Population(
        30,
        {"items": {"model": "3pl"}, "ability": {"skewness": -1.0}},
        SIZES,
        {"rasch": SIZES, "2pl": SIZES, "3pl": [250, 1000]},
    ),
    "80 items, 2PL, bimodal": Population(
        80,
        {"ability": {"mixture": [[3, -0.5, 0.6], [1, 1.3, 0.5]]}},
        [50, 250, 5000],
        {"rasch": [1000], "2pl": [250]},
    ),
    "240 items, 3PL, D = 1.7": Population(
        240, {"items": {"model": "3pl", "D": 1.7}}, [100, 1000], {"2pl": [1000]}
    ),
    "heaped table": Population(24, {"population": "table"}, SIZES, {}),
}
DESIGNS = ["eg", "sg", "cb", "external", "internal"]
IRT_DESIGNS = ["eg", "sg", "internal"]  # the others add time, and no other step
SCORE_METHODS = {
    "loglinear": {"method": "kernel"},
    "loglinear, percentile ranks": {"method": "equipercentile"},
    "cef": {"method": "cef"},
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

    def score(true, length):
        scores = rng.binomial(length, true)
        return np.where(rng.random(len(true)) < 0.25, scores // 3 * 3, scores)

    counts = []
    for group in range(1 if design == "sg" else 2):
        has_anchor = design in ("external", "internal")
        true = rng.beta(3 + 0.6 * group * has_anchor, 1.8, 4000)
        own_items = items + 2 * group
        if design == "eg":
            counts.append(np.bincount(score(true, own_items), minlength=own_items + 1))
            continue
        lengths = [own_items, anchor_items] if has_anchor else [items, items + 2]
        second = score(true, lengths[1])
        if design == "internal":
            first = score(true, own_items - anchor_items) + second
        else:
            first = score(true, lengths[0])
        table = np.zeros(np.add(lengths, 1))
        np.add.at(table, (first, second), 1)
        counts.append(table)
    return {"counts": [table.tolist() for table in counts]}


def scenario(population: str, design: str, methods: dict, sizes: list[int]) -> dict:
    items, own_settings, *_ = POPULATIONS[population]
    settings = own_settings | {"seed": 11, "design": design, "grid": {"n": sizes}}
    if design in ("external", "internal"):
        settings |= {"design": "neat", "anchor": {"internal": design == "internal"}}
        methods = {
            f"{name}, {link}": method | {"link": link}
            for name, method in methods.items()
            for link in ("chained", "poststratified")
        }
    if settings.get("population") == "table":
        return settings | {"methods": methods, "table": heaped_tables(design, items)}
    if settings["design"] == "neat":
        settings["anchor"]["items"] = max(5, items // 3)
        settings["q"] = {"mean": 0.3}
    if not any(method.get("presmooth") in IRT_MODELS for method in methods.values()):
        settings["population"] = "irt-scores"
    forms = {"x": {"items": items}, "y": {"items": items + 2, "shift": 0.2}}
    return settings | forms | {"methods": methods}


def studies():
    """Each study's population, design, methods and sample sizes."""
    for population, (items, _, score_sizes, models) in POPULATIONS.items():
        is_long = items > 100  # and too slow for every design
        for design in ["eg", "external"] if is_long else DESIGNS:
            yield population, design, SCORE_METHODS, score_sizes
        for model, sizes in models.items():
            for design in ["eg"] if is_long else IRT_DESIGNS:
                yield population, design, {model: {"method": "kernel", "presmooth": model}}, sizes


def cells(study: tuple, replications: int, runs: Path, **options) -> pd.DataFrame:
    """A row for each of a study's methods and sample sizes."""
    population, design, methods, _ = study
    name = f"{population}, {design}, {next(iter(methods))}"
    folder = runs / "".join(letter if letter.isalnum() else "-" for letter in name)
    ss.run(ss.Scenario(scenario(*study), name=name, replications=replications), folder, **options)
    run = ss.Run(folder, criterion="own")
    overall = run.overall().set_index(["method", "n"])
    rows = []
    for (method, n), scores in run.summary().query("probability >= @MASS").groupby(["method", "n"]):
        model = method.split(",")[0]
        limits = wanted(model, n)
        means = overall.loc[method, n]
        ratio_gaps = gap(scores.asee_ratio, *limits[:2]) / scores.asee_ratio_mc_error
        coverage_gap = gap(means.coverage, *limits[2:]) / means.coverage_mc_error
        rows.append(
            {
                "population": population,
                "design": design,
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
    return [ratios, f"{rows.coverage.min():.3f}-{rows.coverage.max():.3f}"]


def as_markdown(lines: list[list]) -> str:
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def summary(table: pd.DataFrame, by: list[str]) -> str:
    lines = [[*by, "Cells", "Ratio", "Coverage", "Out of range"], ["---"] * (len(by) + 4)]
    for levels, rows in table.groupby(by, sort=False):
        lines.append([*levels, len(rows), *spreads(rows), len(missed(rows))])
    return as_markdown(lines)


def missed(table: pd.DataFrame) -> pd.DataFrame:
    return table[~(table.errors_outside <= ALLOWANCE)]


def other_methods(replications: int, runs: Path) -> str:
    sizes = [50, 250, 5000]
    table = pd.concat(
        cells(("30 items, 3PL, skewed", design, OTHER_METHODS, sizes), replications, runs)
        for design in ("eg", "sg", "external")
    )
    lines = [["", *(f"N = {n:,}" for n in sizes)], ["---"] * (1 + len(sizes))]
    for name in OTHER_METHODS:
        by_size = table[table.model == name].groupby("n")
        lines.append([name, *("; ".join(spreads(rows)) for _, rows in by_size)])
    return as_markdown(lines)


def main(replications: int) -> int:
    runs = Path(f"runs/validation-{replications}")
    table = pd.concat([cells(study, replications, runs) for study in studies()], ignore_index=True)
    table.to_csv(runs / "cells.csv", index=False)
    table["N"] = np.where(table.n <= 250, "50-250", "1,000-5,000")
    print(summary(table.rename(columns={"model": "Model"}), ["Model", "N"]), end="\n\n")
    print(summary(table.rename(columns={"population": "Population"}), ["Population"]), end="\n\n")
    print(other_methods(replications, runs), end="\n\n")
    print(f"Every cell is in {runs / 'cells.csv'}.")
    if len(missed(table)):
        print(f"These are out of range:\n{missed(table).round(3).to_string(index=False)}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000))
