"""Start-up, and equating large files, against importing and reading with pandas.

python benchmarks/commands.py
"""

import tempfile
from pathlib import Path

from measure import python, side_by_side, simstudy

# isort: split
import numpy as np
import pandas as pd

import simstudy as ss

ROWS = 1_000_000


def start_up(folder: Path) -> None:
    small = folder / "small.csv"
    counts = np.bincount(np.random.default_rng(1).binomial(40, np.linspace(0.2, 0.9, 2000)))
    pd.DataFrame({"count": counts}).to_csv(small, index_label="score")
    commands = {
        "simstudy --help": lambda: simstudy("--help"),
        "import pandas, scipy.special": lambda: python("import pandas, scipy.special"),
        "simstudy equate, 41 scores": lambda: simstudy("equate", small, small),
    }
    times = np.median([[run().cpu for run in commands.values()] for _ in range(7)], axis=0)
    for name, seconds in zip(commands, times, strict=True):
        print(f"{name:40}{seconds:6.2f} s")


def large_files(folder: Path) -> None:
    rng = np.random.default_rng(2)
    correct = rng.logistic(size=(ROWS, 40)) < rng.normal(size=(ROWS, 1))
    items = pd.DataFrame(correct.astype(np.int8)).add_prefix("q")
    scores = pd.DataFrame({"score": correct.sum(axis=1), "anchor": correct[:, :12].sum(axis=1)})
    named = scores.assign(id=[f"S{i:07}" for i in range(ROWS)])
    real = (scores[["score"]] * 0.97 + rng.random((ROWS, 1))).round(4)
    shapes = {
        "one column of scores": ("eg", scores[["score"]], {}, ss.Kernel()),
        "ID, score and anchor": ("neat", named, {"internal": True}, ss.Kernel()),
        "real scores, CEF": ("eg", real, {"real_scores": True}, ss.Cef()),
        "40 item responses": ("eg", items, {}, ss.Kernel()),
        "40 item responses, 2PL": ("eg", items, {}, ss.Kernel(presmooth="2pl")),
    }
    print(f"\n{'Two files of a million rows':40}{'equate':>8}{'read_csv':>10}{'ratio':>7}")
    for name, (design, frame, options, method) in shapes.items():
        frame.to_csv(path := folder / "large.csv", index=False)
        ours, theirs = side_by_side(
            lambda: repr(ss.equate(ss.read(design, path, path, **options), method)),  # noqa: B023
            lambda: (pd.read_csv(path), pd.read_csv(path)),
            rounds=3,
        )
        print(f"{name:40}{ours:6.2f} s{theirs:8.2f} s{ours / theirs:7.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        start_up(Path(scratch))
        large_files(Path(scratch))
