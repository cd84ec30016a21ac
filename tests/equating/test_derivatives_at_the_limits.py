"""Errors of equated scores against finite differences, on the longest and most lopsided tests.

Each case moves both groups at once in a random direction. For tables that direction is one standard
error long, and the derivative along it is a covariance that the method's own errors must give.
"""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import simstudy as ss
from simstudy.equating.sample import Sample
from simstudy.equating.scale import Scale
from simstudy.irt.items import Items
from simstudy.numerics.estimate import Estimate, Source

from item_support import moved_along

RULES = ("pen1", "pen1+pen2", "silverman", "double-smoothing", "linear", 3.0)
KERNELS = {
    f"{kernel}-{rule}": (ss.Kernel, {"kernel": kernel, "bandwidth": rule})
    for kernel in ("gaussian", "logistic", "uniform")
    for rule in RULES
    if kernel != "uniform" or rule in ("pen1", "silverman", "linear", 3.0)
}
# This rule's optimum is flat on a smooth curve, and beyond the search on a very rough one.
LEAVE_ONE_OUT = {
    f"{kernel}-leave-one-out": (ss.Kernel, {"kernel": kernel, "bandwidth": "leave-one-out"})
    for kernel in ("gaussian", "logistic")
}
OTHERS = {
    "equipercentile": (ss.Equipercentile, {}),
    "linear": (ss.Linear, {}),
    "mean": (ss.Mean, {}),
    "circle-arc": (ss.CircleArc, {}),
    "tucker": (ss.Tucker, {}),
    "levine": (ss.Levine, {}),
    "cef": (ss.Cef, {"degree": 6}),
    "cef-unweighted": (ss.Cef, {"degree": 4, "z": 0}),
}
METHODS = KERNELS | LEAVE_ONE_OUT | OTHERS
USUAL = ("gaussian-pen1", "equipercentile", "linear")
BOUNDED = ("uniform", "equipercentile")
STEPS = np.array([1e-3, -1e-3, 1e-5, -1e-5])


def method_of(name, presmooth, link):
    kind, settings = METHODS[name]
    return kind(**settings, presmooth=presmooth, link=link, weight=0.3)


def equated(method, data):
    """At both ends of the scale and at scores scattered between them."""
    scores = data.source_scale.points
    return method.apply(data, scores[np.linspace(0, len(scores) - 1, 18).astype(int)])["equated"]


def covariance(estimate, unit):
    """With a number whose standard error is 1, from the errors of a sum and a difference."""
    size = np.fmax(estimate.se, 1e-3)
    return ((estimate + unit * size).se ** 2 - (estimate - unit * size).se ** 2) / (4 * size)


def finite_differences(name, values):
    """From the values at `STEPS`. The shorter pair stays clear of a bounded kernel's kinks."""
    first = 2 * name.startswith(BOUNDED)
    return (values[first] - values[first + 1]) / (2 * STEPS[first])


def assert_agree(name, derivatives, differences, size, without_data=0):
    """A bounded kernel has no derivative at the ends of its support; the widest ends soonest."""
    exists = np.isfinite(derivatives)
    fewest = 6 if name == "uniform-linear" else 16 if name.startswith(BOUNDED) else 18
    assert exists.sum() >= min(fewest, 18 - without_data)
    assert np.max((np.abs(derivatives - differences) / size)[exists]) < 1e-5


@pytest.fixture(scope="module", autouse=True)
def free_the_fits():
    yield
    for cached in tables, moved_tables, moved_items:
        cached.cache_clear()


# Score tables

# The design, the lengths of X, Y and the anchor, the examinees, and the log-linear model. In "eg"
# the sizes are coprime, since unsmoothed percentile ranks have a kink where two coincide.
TABLES = {
    "eg": (ss.EquivalentGroups, (500, 380, 0), (4001, 1499), {"degree": 8, "degree_y": 6}),
    "eg-degree-12": (ss.EquivalentGroups, (500, 430, 0), (20_000, 9000), {"degree": 12}),
    "eg-large": (ss.EquivalentGroups, (500, 380, 0), (1_000_000, 600_000), {}),
    "eg-sparse": (ss.EquivalentGroups, (500, 380, 0), (150, 90), {"degree": 4}),
    "sg": (ss.SingleGroup, (500, 60, 0), (900,), {"degree": 6}),
    "cb": (ss.Counterbalanced, (60, 500, 0), (900, 400), {"degree": 5}),
    "external": (ss.Neat, (500, 410, 40), (2500, 900), {"degree": 6, "cross": [(1, 1), (2, 2)]}),
    "internal": (ss.Neat, (500, 440, 70), (2500, 900), {"degree": 4}),
    "long-internal": (ss.Neat, (500, 440, 300), (2500, 900), {"degree": 4}),
}


@cache
def tables(name):
    """Skewed scores. With an anchor, Q is about 1.7 standard deviations above P."""
    design, lengths, sizes, _ = TABLES[name]
    length, rng = dict(zip(("x", "y", "anchor"), lengths, strict=True)), np.random.default_rng(5)
    samples = []
    for (group, variables), n in zip(design.layout.items(), sizes, strict=True):
        true = rng.beta(*{"p": (2, 3), "q": (4.5, 1.6)}.get(group, (3, 1.3)), n)
        borrowed = length["anchor"] * name.endswith("internal")
        first, *second = (
            rng.binomial(length[v] - borrowed * (v != "anchor"), true ** (1.3 if v == "y" else 1))
            for v in variables
        )
        first = first + second[0] if borrowed else first
        ranges = [(0, length[v]) for v in variables]
        samples.append(ss.from_scores(first, *second, ranges=ranges, internal=bool(borrowed)))
    return design(*samples)


@cache
def moved_tables(name, presmooth):
    """The mean of a random function f of the scores, and the tables moved by Cov(table, mean)."""
    data, rng = tables(name), np.random.default_rng(6)
    means, changes = [], []
    for group in data.groups.values():
        sample = group.sample
        highs = np.array([scale.high for scale in sample.scales])
        waves, phases = rng.normal(0, 9, (len(highs), 4)), rng.uniform(0, 6, 4)

        def f(scores, highs=highs, waves=waves, phases=phases):
            return np.sin(scores / highs @ waves + phases).sum(axis=-1, keepdims=True)

        with np.errstate(all="ignore"):
            fit = presmooth.fit(group)
        p, values = fit.table.ravel(), f(sample.cells)[:, 0]
        means.append(fit.expect(f))
        changes.append((p * (values - p @ values)).reshape(sample.counts.shape[1:]))
    mean = sum(means[1:], means[0])
    se = mean.se.item()
    samples = [
        replace(group.sample, counts=group.sample.counts + np.multiply.outer(STEPS, change / se))
        for group, change in zip(data.groups.values(), changes, strict=True)
    ]
    return mean / se, data.with_samples(*samples)


def table_cases():
    both = ("chained", "poststratified")
    listed = [("eg", True, None, name) for name in (*KERNELS, "mean", "circle-arc")]
    listed += [("eg", False, None, name) for name in (*USUAL, "logistic-silverman")]
    listed += [("eg-large", False, None, name) for name in LEAVE_ONE_OUT]
    for table in "eg-degree-12", "eg-sparse", "sg", "cb":
        listed += [(table, True, None, name) for name in (*USUAL, "cef")]
    listed += [("internal", True, link, "cef") for link in both]
    for table, cef in ("external", "cef"), ("long-internal", "cef-unweighted"):
        listed += [(table, True, link, name) for link in both for name in (*USUAL, cef)]
        listed += [
            (table, smoothed, "poststratified", name)
            for smoothed in (True, False)
            for name in ("tucker", "levine")
        ]
        listed += [(table, False, "chained", name) for name in ("gaussian-silverman", "linear")]
    return listed


@pytest.mark.parametrize(("table", "smoothed", "link", "name"), table_cases())
def test_scales_of_501_points(table, smoothed, link, name):
    presmooth = ss.LogLinear(**TABLES[table][3], covariance="model") if smoothed else "none"
    method = method_of(name, presmooth, link)
    unit, moved = moved_tables(table, method.presmooth)
    found = equated(method, tables(table))
    differences = finite_differences(name, equated(method, moved).value)
    without_data = 3 if isinstance(method, ss.Kernel) and not smoothed else 0  # at the ends
    size = np.fmax(found.se[0], 1e-3)
    assert_agree(name, covariance(found, unit)[0], differences, size, without_data)


# Item response models

ITEMS = {  # lengths of X, Y and the anchor, the typical slope, and whether the anchor is internal
    "500-items": ((500, 420, 60), 1.7, False),
    "long-internal-anchor": ((500, 450, 400), 1.7, True),
    "steep": ((70, 55, 25), 6.0, False),
}


@cache
def moved_items(name, presmooth):
    """Data whose fits are the true items, moved by each of `STEPS` in one random direction.

    Q's abilities are N(2, 1.3^2), and each group's items are on its own standard scale.
    """
    (*forms, anchor), slope, internal = ITEMS[name]
    rng = np.random.default_rng(7)

    def draw(count):
        a = np.minimum(slope * rng.lognormal(0, 0.3, count), 20)
        c = rng.uniform(0.1, 0.3, count) * (presmooth.model == "3pl")
        return Items.binary(a, rng.normal(0.8, 1.2, count), c)

    common, samples = draw(anchor), []
    for length, mean, sd, n in zip(forms, (0, 2), (1, 1.3), (3000, 800), strict=True):
        items = draw(length - anchor * internal) + common
        every = np.arange(len(items))
        samples.append(
            Sample(
                (Scale(0, length), Scale(0, anchor)),
                n,
                np.broadcast_to(1.0, (len(STEPS), length + 1, anchor + 1)),
                internal=internal,
                item_sets=(every[:length], every[-anchor:]),
                known_items=Items.binary(items.a * sd, (items.b - mean) / sd, items.c),
            )
        )

    def moved(kind):
        change = rng.normal(0, 0.1, kind.value.shape[1])
        loadings = {Source(0, 0): np.tile(change[:, None], (len(STEPS), 1, 1))}
        ok = np.zeros(len(STEPS), dtype=np.uint8)
        return Estimate(kind.value + np.outer(STEPS, change), loadings, ok)

    return moved_along(ss.Neat(*samples), presmooth, moved)


def item_cases():
    names = {
        ("steep", "chained"): (*KERNELS, "equipercentile", "linear"),
        ("500-items", "poststratified"): USUAL[:1],  # each method here repeats the slow recursion
        ("long-internal-anchor", "poststratified"): USUAL[1:2],
    }
    return [
        (items, model, link, name)
        for items in ITEMS
        for model in ("2pl", "3pl")
        for link in ("chained", "poststratified")
        for name in names.get((items, link), USUAL)
    ]


@pytest.mark.parametrize(("items", "model", "link", "name"), item_cases())
def test_item_response_models(items, model, link, name):
    method = method_of(name, ss.Irt(model=model, covariance="model"), link)
    found = equated(method, moved_items(items, method.presmooth))
    differences = finite_differences(name, found.value)
    derivatives = found.total_loadings()[Source(0, 0)][2:, :, 0].mean(axis=0)
    assert_agree(name, derivatives, differences, np.abs(differences).mean())
