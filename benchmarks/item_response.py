"""Polytomous and concurrent calibration against PyPI's mirt, then linking and equating alone.

CPU time for a replication with N = 2000 a group. Both sides fit the same data on 61 nodes, and ours
includes the sandwich covariance. python benchmarks/item_response.py
"""

from measure import side_by_side

# isort: split
import warnings
from functools import partial

import mirt
import numpy as np
from mirt.multigroup import fit_multigroup

import simstudy as ss
from simstudy.equating.standard_errors import StandardErrors
from simstudy.generation.sampler import Sampler

SEEDS = (1, 2, 3)  # of the items
BATCH = 8
NEAT = {"design": "neat", "anchor": {"items": 15}, "q": {"mean": 0.3, "sd": 1.1}}
FIVE = {"categories": 5, "b": {"normal": [0, 0.6]}}  # so that no category is empty
MIXED = FIVE | {"count": 35, "model": "gpcm", "polytomous": 5}
FITS = {
    "GPCM, 14 items of 5 categories": ("gpcm", FIVE | {"count": 14, "model": "gpcm"}),
    "GRM, 14 items of 5 categories": ("grm", FIVE | {"count": 14, "model": "grm"}),
    "Mixed, 30 2PL and 5 GPCM items": ("gpcm", MIXED),
}
LINKED = {"2pl": {"model": "2pl"}, "3pl": {"model": "3pl"}, "gpcm": MIXED | {"count": 40}}


def drawn(seed, replications=BATCH, **settings):
    (condition,) = ss.Scenario(seed=seed, n=2000, methods={"mean": {}}, **settings).conditions
    return Sampler(condition.blueprint).draw(range(1, replications + 1))


def fit_first_groups(model, batches):
    for data in batches:
        data.forget()
        first = next(iter(data.groups.values()))
        assert np.isfinite(model.fit(first).parameters[0].se).all()


def one_group(model, items):
    batches = [drawn(seed, items=items) for seed in SEEDS]
    families = [model.upper() if count > 2 else "2PL" for count in batches[0]["x"].categories]

    def peer(**options):
        for data in batches:
            mirt.fit_mirt(
                data["x"].responses.matrix(0).astype(int), families, n_quadpts=61, **options
            )

    ours = partial(fit_first_groups, ss.Irt(model=model), batches)
    fastest = partial(peer, accelerate="squarem", se_method="crossprod")
    return side_by_side(ours, peer, fastest, rounds=3)


def concurrent():
    batches = [drawn(seed, **NEAT) for seed in SEEDS]

    def peer():
        for data in batches:
            p, q = (sample.responses.matrix(0) for sample in data.samples)
            both = np.full((4000, 95), -1)
            both[:2000, :55] = p
            both[2000:, 55:] = q[:, :40]
            both[2000:, 40:55] = q[:, 40:]
            fit_multigroup(both, np.repeat([0, 1], 2000), invariance="strict", n_quadpts=61)

    ours = partial(fit_first_groups, ss.Irt(calibration="concurrent"), batches)
    return side_by_side(ours, peer, rounds=3)


def from_fitted_items(model, linking):
    """Each method on its own, with the fits kept from one round to the next."""
    data = drawn(1, 32, items=LINKED[model], **NEAT)
    irt = ss.Irt(model=model, scale_linking=linking)
    fits = {}
    for group in data.groups.values():
        fits[group.sample] = irt.calibrator.alone(group.sample)

    def equate(method):
        data.forget()
        for sample, fit in fits.items():
            sample.shared(irt.calibrator, lambda fit=fit: fit)
        StandardErrors.of(method.apply(data, data.source_scale.points).equated)

    methods = [
        ss.TrueScore(presmooth=irt),
        ss.Equipercentile(presmooth=irt, link="poststratified"),
        ss.Kernel(presmooth=irt, link="poststratified"),
    ]
    return [seconds / 32 for seconds in side_by_side(*(partial(equate, m) for m in methods))]


def row(work, ours, *theirs):
    ours /= BATCH * len(SEEDS)
    cells = [
        f"{1000 * each / len(SEEDS):9.0f} ({each / len(SEEDS) / ours:3.0f})" for each in theirs
    ]
    print(f"{work:34}{1000 * ours:9.1f}", *cells, flush=True)


if __name__ == "__main__":
    np.empty(30_000_000, dtype=np.uint8)  # as in a worker, so that glibc keeps freed memory
    np.seterr(all="ignore")
    warnings.simplefilter("ignore")
    print(f"{'ms (and times ours)':34}{'ours':>9}{'mirt':>16}{'at its fastest':>16}")
    for work, (model, items) in FITS.items():
        row(work, *one_group(model, items))
    row("Concurrent 2PL, 40 + 40 + 15", *concurrent())
    print(f"\n{'ms, from fitted items':34}{'true score':>12}{'observed':>12}{'kernel':>12}")
    for model in LINKED:
        for linking in ("stocking-lord", "haebara", "mean-mean", "mean-sigma"):
            times = "".join(f"{1000 * each:12.2f}" for each in from_fitted_items(model, linking))
            print(f"{f'{model}, {linking}':34}{times}", flush=True)
