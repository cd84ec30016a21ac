"""Every design, presmoother and method, by test length and sample size.

Each cell is the CPU time in ms of a replication in a sweep, then of a single call on data already
in memory, then the sweep's peak working memory in MB.

python benchmarks/wide.py [PATTERN]
"""

import re
import sys
import tracemalloc
import warnings
from contextlib import suppress

from measure import cpu_seconds, sweep

# isort: split
import simstudy as ss
from simstudy.equating.batches import batch_size
from simstudy.equating.methods import METHODS
from simstudy.generation.sampler import Sampler

SIZES = [(20, 2000), (40, 2000), (100, 2000), (240, 2000), (40, 100), (40, 100_000)]
DESIGNS = {"eg": None, "sg": None, "cb": None, "chained": "neat", "poststratified": "neat"}
PRESMOOTHERS = ("none", "loglinear", "rasch", "2pl", "3pl", "gpcm", "grm")


def cell(design, method, items, n):
    settings = {"design": design, "n": n, "items": {"count": items}, "methods": {"m": method}}
    settings["items"]["model"] = "3pl" if method["presmooth"] == "3pl" else "2pl"
    if method["presmooth"] in ("gpcm", "grm"):  # as many score points, on items of four categories
        settings["items"] = {
            "count": items // 3,
            "model": method["presmooth"],
            "b": {"normal": [0, 0.5]},
        }
    (condition,) = ss.Scenario(settings).conditions
    sampler = Sampler(condition.blueprint)

    def call(data):
        with suppress(ss.EquatingError):
            _ = ss.equate(data, condition.methods["m"]).asee_mod

    data = sampler.draw(range(1, 2))
    single = cpu_seconds(lambda: call(data))
    count = max(1, min(batch_size(data), int(0.25 / single)))
    work = sweep(count, **settings)
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{1000 * cpu_seconds(work) / count:7.1f}{1000 * single:7.1f}{peak / 1e6:5.0f} |"


def rows():
    for label, design in DESIGNS.items():
        for name in METHODS:
            for presmooth in PRESMOOTHERS:
                link = label if design else None
                method = {"method": name, "presmooth": presmooth, "link": link}
                with suppress(ss.InputError):
                    ss.Scenario(design=design or label, methods={"m": method})
                    yield f"{label} {presmooth} {name}", design or label, method


def main(pattern: str) -> None:
    warnings.simplefilter("ignore", ss.EquatingWarning)
    for presmooth in ("2pl", "3pl", "grm"):  # load the compiled code
        cell("eg", {"method": "kernel", "presmooth": presmooth}, 10, 200)
    print(f"{'':40}" + "".join(f"{f'{items} items, N {n}':>19} |" for items, n in SIZES))
    for label, design, method in rows():
        if re.search(pattern, label):
            print(
                f"{label:40}" + "".join(cell(design, method, *size) for size in SIZES), flush=True
            )


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "")
