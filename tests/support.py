"""Shared by the tests: stored reference cases, small simulated data sets, numerical derivatives."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import simstudy as ss
from simstudy.equating.designs import DESIGNS
from simstudy.equating.sample import Sample
from simstudy.irt.responses import Responses

REFERENCE = Path(__file__).parent / "reference"
MORE_CASES = os.environ.get("SIMSTUDY_REFERENCE")  # a folder of further cases in the same layout

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and sessions")


def slow(*values):
    """A further case of a test that starts many processes, which only `make slow` runs."""
    return pytest.param(*values, marks=pytest.mark.slow)


class Case:
    """A folder with case.json, its input files and the expected values."""

    def __init__(self, folder):
        self.folder = folder
        self.settings = json.loads((folder / "case.json").read_text())

    def __repr__(self):
        return f"{self.folder.parent.name}/{self.folder.name}"

    def __getitem__(self, key):
        return self.settings[key]

    def get(self, key, default=None):
        return self.settings.get(key, default)

    def has(self, name):
        return (self.folder / f"{name}.csv").exists()

    def table(self, name):
        return pd.read_csv(self.folder / f"{name}.csv")

    def data(self):
        design = DESIGNS[self["design"].split()[0].lower()]
        ranges = self.get("score_range") or self["score_ranges"]
        ranges = ranges | {"anchor": ranges.get("a") or ranges.get("anchor")}
        smoothing = self.get("presmoothing", {})
        internal = self.get("anchor") == "internal"
        internal &= smoothing.get("structural_zeros_excluded", True)
        samples = []
        for name, variables in zip(
            self.get("inputs") or self["fits"], design.layout.values(), strict=True
        ):
            table = self.table(name)
            if "count" in table:
                scores = table.drop(columns="count").to_numpy().T
                given = {"ranges": [ranges[v] for v in variables], "counts": table["count"]}
                samples.append(ss.from_scores(*scores, internal=internal, **given))
            else:
                anchor = [name for name in table if name[0] == "a"] or None
                samples.append(ss.from_responses(table, anchor, internal=internal))
        return design(*samples)

    def item_model(self, **options):
        """As mirt fitted it."""
        model = self["presmoothing"]["model"].lower().replace("mixed", "gpcm")
        return ss.Irt(model=model, slope_prior="none", covariance="model", **options)


def cases(*families):
    """The stored cases whose family is among those named; CEF cases have none."""
    roots = [REFERENCE, *([Path(MORE_CASES)] if MORE_CASES else [])]
    found = {
        str(c): c
        for root in roots
        for c in (Case(p.parent) for p in sorted(root.glob("*/*/case.json")))
    }
    return [case for case in found.values() if case.get("family", "cef") in families]


def responses(rng, shape, items, mean=0.0, guessing=0.0, item_seed=0):
    """Boolean responses of the given leading shape, made without the product's generator."""
    a = np.random.default_rng(item_seed).uniform(0.8, 1.6, items)
    b = np.random.default_rng(item_seed + 1).normal(0, 0.8, items)
    ability = rng.normal(mean, 1, (*shape, 1))
    return rng.random((*shape, items)) < guessing + (1 - guessing) * expit(a * (ability - b))


def simulated(layout, replications=1, n=1500, lengths=(12, 14, 5), seed=1, polytomous=False):
    """Data for "eg", "sg", "cb", "external" or "internal", with forms of unequal length.

    If `polytomous`, the last three items of each score become one, so the scores are the same.
    """
    rng, internal = np.random.default_rng(seed), layout == "internal"
    design = DESIGNS.get(layout, ss.Neat)
    length = dict(zip(("x", "y", "anchor"), lengths, strict=True))
    samples = []
    for group, variables in design.layout.items():
        sizes = [length[variable] for variable in variables]
        items = sizes[0] if internal else sum(sizes)
        sets = [np.arange(sizes[0]), np.arange(items - sizes[-1], items)][: len(sizes)]
        matrix = responses(rng, (replications, n), items, 0.3 * (group == "q"), item_seed=items)
        categories = None
        if polytomous:
            matrix, sets, categories = _with_last_three_joined(matrix, sets)
        answers = Responses.from_matrices(matrix, categories=categories)
        samples.append(Sample.of_responses(answers, tuple(sets), internal))
    return design(*samples)


def _with_last_three_joined(matrix, sets):
    joined = np.arange(matrix.shape[2])  # the new item that each becomes part of
    for items in sets:
        joined[items[-3:]] = items[-3]
    _, starts, joined = np.unique(joined, return_index=True, return_inverse=True)
    scores = np.add.reduceat(matrix, starts, axis=2, dtype=np.uint8)
    return scores, [np.unique(joined[items]) for items in sets], tuple(np.bincount(joined) + 1)


def numerical_jacobian(function, point, step=1e-5):
    """Central differences; `function` maps a batch of points (R, k) to (R, m)."""
    moves = step * np.eye(len(point))
    return ((function(point + moves) - function(point - moves)) / (2 * step)).T


def command(*arguments):
    return [sys.executable, "-m", "simstudy", *map(str, arguments)]


def simstudy(*arguments, code=0, **options):
    """Run the command in a process of its own, as a user would."""
    done = subprocess.run(
        command(*arguments), capture_output=True, text=True, timeout=200, **options
    )
    assert done.returncode == code, done.stderr
    assert "Traceback" not in done.stderr
    return done


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def contents(folder):
    """Every file of a run but its lock, with its bytes."""
    files = (path for path in Path(folder).rglob("*") if not path.name.startswith(".simstudy"))
    return {path: path.read_bytes() for path in files if path.is_file()}


def stored(folder, data_set="results"):
    """A data set as pandas reads it, in a fixed order."""
    frame = pd.read_parquet(Path(folder) / data_set)
    keys = [name for name in frame if name not in ("equated", "asee", "asee_mod", "value", "se")]
    return frame.sort_values(keys, ignore_index=True)


def assert_same_run(one, other):
    for data_set in ("results", "quantities", "truth", "populations", "items"):
        pd.testing.assert_frame_equal(
            stored(one, data_set), stored(other, data_set), check_exact=True
        )


def dask_cluster(workers=2, **options):
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=50,
        **options,
    )
