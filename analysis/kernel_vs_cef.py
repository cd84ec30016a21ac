"""Bias, RMSE and coverage of kernel and CEF equating.

python analysis/kernel_vs_cef.py runs/kernel-vs-cef
"""

import sys
from pathlib import Path

import simstudy as ss


def main(folder: str) -> None:
    run = ss.Run(folder)
    overview = ss.figures.overview(run, ["abs_bias", "rmse", "coverage"])
    overview.save(Path(folder, "study", "kernel-vs-cef"))
    overall = run.overall()
    for measure in ("abs_bias", "rmse", "coverage"):
        table = overall.pivot_table(measure, ["q.mean", "n"], "method", sort=False)
        print(
            f"{measure}, averaged over the two item models",
            table.round(3).to_string(),
            "",
            sep="\n",
        )
    own = ss.Run(folder, criterion="own").overall()
    print("Coverage of each method's own population value")
    print(own.groupby("method", sort=False).coverage.agg(["min", "max"]).round(3))
    for link in ("chained", "poststratified"):
        gaps = ss.Run(folder, reference=f"kernel-{link}").differences(by_score=False)
        gaps = gaps.query(f"method == 'cef-{link}'")
        print(f"\nCEF less kernel, {link}")
        print(
            gaps.groupby(["items.model", "n"])[["abs_difference", "rmse_difference"]].max().round(3)
        )


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "runs/kernel-vs-cef")
