"""The peak memory of one replication, with its truths, at the limits of a scenario.

Each corner runs in a process of its own. The limit is 1,000 MB.

python benchmarks/memory.py [PATTERN]
"""

import json
import re
import sys
import tempfile
from pathlib import Path

from measure import Usage, python

MILLION = 1_000_000
LONGEST = {"replications": 1, "n": MILLION, "items": {"count": 500}, "population": "irt-scores"}
SINGLE = LONGEST | {"design": "sg"}
COUNTERBALANCED = LONGEST | {"design": "cb"}
ANCHORED = LONGEST | {"design": "neat", "anchor": {"items": 500}}
INTERNAL = LONGEST | {"design": "neat", "anchor": {"items": 499, "internal": True}}
RESPONSES = {"population": "responses"}
STEEP = {"items": {"count": 500, "a": 8.0, "b": {"uniform": [-1.5, 1.5]}}}
GUESSING = {"items": {"count": 500, "model": "3pl"}}
GRADED = {
    "items": {"count": 25, "model": "grm", "categories": 21, "spacing": 0.2},
    "anchor": {"items": 25},
}
MIXTURE = {"ability": {"mixture": [[1, mean / 10, 0.5] for mean in range(-15, 15)]}}

# The richest models converge only if scores are spread over the whole table.
FLAT = [[1 + row * column % 3 for column in range(501)] for row in range(501)]
TABLES = {"replications": 1, "n": MILLION, "design": "neat", "table": {"counts": [FLAT, FLAT]}}

RICHEST = {"degree": 12, "cross": "full"}
STRATIFIED = {"link": "poststratified"}
CEF = {"method": "cef"} | RICHEST

# An item response fit to a million examinees on 1,000 items is too slow, so those have fewer.
CORNERS = {
    "sg, unsmoothed, N 1000": (SINGLE | RESPONSES | {"n": 1000}, {"presmooth": "none"}),
    "cb, responses, linear": (COUNTERBALANCED | RESPONSES, {"method": "linear"}),
    "cb, 30 mixed normals, linear": (COUNTERBALANCED | MIXTURE, {"method": "linear"}),
    "neat, unsmoothed, double smoothing": (
        TABLES,
        STRATIFIED | {"presmooth": "none", "bandwidth": "double-smoothing"},
    ),
    "neat, log-linear, sandwich": (
        TABLES,
        STRATIFIED | {"presmooth": RICHEST | {"covariance": "sandwich"}},
    ),
    "sg, log-linear, AIC": (SINGLE, {"presmooth": RICHEST | {"select": "aic"}}),
    "neat, responses, CEF": (ANCHORED | RESPONSES, STRATIFIED | CEF),
    "neat, log-linear, CEF": (TABLES, STRATIFIED | CEF | {"presmooth": RICHEST}),
    "internal, log-linear, CEF": (INTERNAL, STRATIFIED | CEF | {"presmooth": RICHEST}),
    "sg, 2PL, steep items, N 2000": (
        SINGLE | RESPONSES | STEEP | {"n": 2000},
        {"presmooth": "2pl"},
    ),
    "neat, 3PL, N 1000": (
        ANCHORED | RESPONSES | GUESSING | {"n": 1000},
        STRATIFIED | {"presmooth": "3pl"},
    ),
    "neat, concurrent GRM, 21 categories, N 20000": (
        ANCHORED | RESPONSES | GRADED | {"n": 20_000},
        STRATIFIED | {"presmooth": {"model": "grm", "calibration": "concurrent"}},
    ),
    "neat, concurrent 3PL, true scores, N 1000": (
        ANCHORED | RESPONSES | GUESSING | {"n": 1000},
        {"method": "true-score", "presmooth": {"model": "3pl", "calibration": "concurrent"}},
    ),
}


def run(scenario: dict) -> Usage:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "scenario.json")
        file.write_text(json.dumps(scenario))
        return python(
            "import json, simstudy as ss\n"
            f"scenario = json.load(open({str(file)!r}))\n"
            f"ss.run(scenario, {str(Path(folder, 'run'))!r}, jobs=1, progress=False)"
        )


def main(pattern: str) -> None:
    print(f"{'':40}{'peak MB':>8}{'CPU s':>8}")
    for label, (settings, method) in CORNERS.items():
        if re.search(pattern, label):
            usage = run(settings | {"methods": {"m": {"method": "kernel"} | method}})
            print(f"{label:40}{usage.megabytes:8.0f}{usage.cpu:8.0f}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "")
