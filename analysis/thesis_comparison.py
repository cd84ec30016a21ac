"""Set a run of the thesis scenario beside the numbers that Marcq (2020) printed.

python analysis/thesis_comparison.py runs/thesis

It exits with 1 if the run has the thesis's 10,000 replications and misses the print.
"""

import sys
from pathlib import Path

import pandas as pd

import simstudy as ss

DATA = Path(__file__).parent / "data"
VERSIONS = {"kernel-as-printed": "reproduced", "kernel": "corrected"}
REPLICATIONS = 10_000
CLAIMS = {"Table 1": (16, 0.0001), "Tables 2 and 3": (252, 0.0015)}  # values, and the largest gap


def errors(run: ss.Run) -> pd.DataFrame:
    """Tables 2 and 3, with a column for each measure and version."""
    measures = ["asee_mod", "asee", "mcse"]
    summary = run.summary().astype({"score": int}).set_index(["method", "n", "score"])
    versions = {"published": pd.read_csv(DATA / "thesis_tables_2_3.csv", index_col=["n", "score"])}
    versions |= {label: summary.loc[method] for method, label in VERSIONS.items()}
    return pd.concat(versions, axis=1, join="inner").swaplevel(axis=1)[measures]


def bandwidths(run: ss.Run) -> pd.DataFrame:
    """Table 1, likewise."""
    published = pd.read_csv(DATA / "thesis_table_1.csv", index_col="n")
    wide = run.quantities().pivot_table(["ase", "mcse"], ["method", "n"], "quantity")
    wide.columns = ["_".join(column) for column in wide.columns]
    versions = {"published": published} | {label: wide.loc[m] for m, label in VERSIONS.items()}
    return pd.concat(versions, axis=1, join="inner").swaplevel(axis=1)[list(published)]


def gaps_to_print(table: pd.DataFrame) -> pd.DataFrame:
    versions = table.swaplevel(axis=1)
    return (versions["published"] - versions["reproduced"]).abs()


def largest_gap(table: pd.DataFrame) -> float:
    return gaps_to_print(table).max(axis=None)


def misses(*tables: pd.DataFrame) -> list[str]:
    """Where the tables fall short of docs/thesis.md. A value that is absent counts as a miss."""
    found = []
    for table, (name, (values, limit)) in zip(tables, CLAIMS.items(), strict=True):
        if missed := values - (gaps_to_print(table) <= limit).to_numpy().sum():
            found.append(
                f"{name}: {missed} of {values} values are not within {limit} of the print."
            )
    return found


@ss.figures.styled
def figure(run: ss.Run):
    """The three standard errors by score and sample size."""
    summary = run.summary()
    titles = [["Correct"], ["As printed"]]
    drawing, panels = ss.figures.facets(titles, "double", share_y=True)
    drawing.set_figheight(3.4)
    for axes, method in zip(panels, ("kernel", "kernel-as-printed"), strict=True):
        for n, rows in summary[summary.method == method].groupby("n"):
            axes.plot(rows.score, rows.asee, gid="ASEE", **ss.figures.line(0, hue=1))
            axes.plot(rows.score, rows.asee_mod, gid="Modified ASEE", **ss.figures.line(1, hue=2))
            axes.plot(rows.score, rows.mcse, "ko", fillstyle="none", mew=0.6, gid="Monte Carlo SE")
            place = 12, rows[["asee_mod", "mcse"]].iloc[11].max() + 0.014
            axes.annotate(f"N = {n}", place, horizontalalignment="center", fontsize=7)
        axes.set_ylim(0, 1.05 * summary.mcse.max())
    return ss.figures.finish(drawing, "Score on form X", "Standard error of equating")


def main(folder: str) -> None:
    run = ss.Run(folder)
    figure(run).save(Path(folder, "study", "thesis"))
    by_score, by_bandwidth = errors(run), bandwidths(run)
    gaps = {
        name: (by_score[name] - by_score["mcse"]).abs().groupby("n").mean()
        for name in ("asee", "asee_mod")
    }
    for title, table, digits in (
        ("Table 1: standard errors of the bandwidths", by_bandwidth.T, 4),
        ("Tables 2 and 3: standard errors of equating", by_score, 3),
        ("Mean absolute difference from the MCSE", pd.concat(gaps, axis=1), 4),
    ):
        print(title, table.to_string(float_format=f"{{:.{digits}f}}".format), "", sep="\n")
    print(
        f"Largest gap between published and reproduced, with {run.summary().replications.min():,} "
        f"replications: {largest_gap(by_bandwidth):.5f} in Table 1 and "
        f"{largest_gap(by_score):.4f} in Tables 2 and 3."
    )
    if any(tally.done != REPLICATIONS for tally in run.tallies):
        print(f"The gaps are checked only in a run of {REPLICATIONS:,} replications.")
    elif missed := misses(by_bandwidth, by_score):
        sys.exit("\n".join(missed))


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "runs/thesis")
