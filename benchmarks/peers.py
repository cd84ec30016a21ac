"""Other work against PyPI's mirt: CPU time per replication, with N = 2000 per group.

Both sides generate their item responses. python benchmarks/peers.py
"""

from measure import side_by_side, sweep

# isort: split
import mirt
import numpy as np
from mirt.equating import kernel_equating
from scipy.special import logsumexp

import simstudy as ss
from simstudy.generation.sampler import Sampler
from simstudy.irt.calibrate import calibrate
from simstudy.irt.grids import normal_grid
from simstudy.irt.items import Items
from simstudy.irt.specification import Specification
from simstudy.numerics.estimate import Source

N = 2000
RNG = np.random.default_rng(1)


def sampler(seed=1, **items):
    return Sampler(
        ss.Scenario(seed=seed, n=N, items=items, methods={"mean": {}}).conditions[0].blueprint
    )


def responses(items):
    curves = items.c + (1 - items.c) / (1 + np.exp(-items.a * (RNG.normal(size=(N, 1)) - items.b)))
    return (RNG.random(curves.shape) < curves).astype(int)


def row(work, ours, theirs):
    print(f"{work:42}{1000 * ours:9.2f}{1000 * theirs:11.1f}{theirs / ours:8.1f}", flush=True)


def equating():
    forms = sampler(count=40).items.values()

    def peer():
        for _ in range(8):
            counts = [np.bincount(responses(form).sum(axis=1), minlength=41) for form in forms]
            kernel_equating(*counts, presmoothing=4, n_old=N, n_new=N)

    neat = {"n": N, "design": "neat", "items": {"count": 50}, "anchor": {"items": 20}}
    works = {
        "EG kernel, 40 items": {"n": N, "items": {"count": 40}, "methods": {"kernel": {}}},
        "NEAT chained kernel, 50 + 20 items": neat | {"methods": {"kernel": {}}},
        "NEAT post-stratified kernel, 50 + 20": neat
        | {"methods": {"kernel": {"link": "poststratified"}}},
        "NEAT chained CEF, 50 + 20": neat | {"methods": {"cef": {}}},
        "The same, with the anchor internal": neat
        | {"methods": {"cef": {}}, "anchor": {"items": 20, "internal": True}},
    }
    theirs, *ours = side_by_side(peer, *(sweep(128, **settings) for settings in works.values()))
    for work, seconds in zip(works, ours, strict=True):
        row(work, seconds / 128, theirs / 8)


def fit(model, count, priors):
    """Over eight sets of items, since one hard item can double the work."""
    sources = [sampler(seed, model=model, count=count) for seed in range(1, 9)]

    def ours():
        for source in sources:
            (streams,) = source.blueprint.seeding.for_replications(range(1, 5), 1)
            drawn = source.populations[0].draw(streams).responses
            calibrate(drawn, Specification(model, *priors), True, [Source(0, 0)])

    def peer():
        for source in sources:
            mirt.fit_mirt(responses(source.items["x"]), model=model.upper())

    mine, theirs = side_by_side(ours, peer)
    row(f"{model.upper()} fit, {count} items{', priors' * any(priors)}", mine / 32, theirs / 8)


def log_likelihood(x, items):
    nodes, weights = normal_grid(len(items))
    logs = np.log(items.curves(nodes).probabilities[0])
    wrong, right = logs[::2], logs[1::2]
    return logsumexp(x @ right + (1 - x) @ wrong, b=weights, axis=1).sum()


def likelihoods():
    """Both fits' parameters, put into one likelihood."""
    gains = []
    for data in (sampler(seed, model="3pl", count=40).draw(range(1, 2))["x"] for seed in range(16)):
        x = data.responses.matrix(0).astype(int)
        found = mirt.fit_mirt(x, model="3PL").model.parameters
        theirs = Items.binary(
            *(found[k].ravel() for k in ("discrimination", "difficulty", "guessing"))
        )
        ours = calibrate(data.responses, Specification("3pl"), False, [])
        gains.append(ours.log_likelihood[0] - log_likelihood(x, theirs))
    print(
        f"Our 3PL log-likelihood less theirs, with no priors: {np.nanmin(gains):.3f} to "
        f"{np.nanmax(gains):.3f}; {np.isnan(gains).sum()} of our {len(gains)} fits did not converge"
    )


if __name__ == "__main__":
    np.seterr(all="ignore")
    print(f"{'':42}{'ours, ms':>9}{'mirt, ms':>11}{'ratio':>8}")
    equating()
    fit("2pl", 70, (None, None))
    fit("3pl", 40, (None, None))
    fit("3pl", 40, ((1.2, 1.0), (-1.4, 0.5), (0.0, 3.0)))
    likelihoods()
