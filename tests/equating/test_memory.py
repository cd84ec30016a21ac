"""Large tables are worked on in blocks, which bounds memory and changes only rounding."""

import tracemalloc
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import simstudy as ss
from simstudy.equating.batches import batch_size
from simstudy.equating.presmooth import observed
from simstudy.equating.sample import Sample
from simstudy.equating.scale import Scale
from simstudy.numerics import blocks, estimate, expfamily

from support import simulated

RICHEST = {"degree": 12, "cross": "full"}
data_for = cache(simulated)


def flat_table(points, replications=1):
    """Scores spread over every cell, so that any model converges."""
    cells = points**2
    size = 20 * cells
    counts = np.random.default_rng(1).multinomial(size, np.full(cells, 1 / cells), replications)
    scales = (Scale(0, points - 1),) * 2
    return Sample(scales, size, counts.reshape(-1, points, points).astype(float))


def results(method, data):
    """(3, R, m): the equated scores, and their errors without and with the bandwidths'."""
    equated = method.apply(data, data.source_scale.points)["equated"]
    found = np.array([equated.value, equated.untuned().se, equated.se])
    assert np.isfinite(equated.value).all()
    return found


def peak_megabytes(methods, data):
    tracemalloc.start()
    try:
        for method in methods:
            results(method, data)
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("method", "points"),
    [
        (ss.Equipercentile(presmooth="none"), 260),
        (ss.Cef(**RICHEST), 420),
        (ss.Linear(presmooth=RICHEST | {"covariance": "sandwich"}), 300),
        (ss.Linear(presmooth={"degree": 8, "select": "aic"}), 300),
    ],
    ids=["unsmoothed", "cef", "log-linear", "selected"],
)
def test_a_large_table_needs_little_memory(method, points):
    assert peak_megabytes([method], ss.SingleGroup(flat_table(points))) < 240


@pytest.mark.parametrize(
    "methods",
    [
        [ss.Linear(presmooth=RICHEST)],
        [ss.Linear(presmooth="none", link="poststratified", weight=w / 30) for w in range(30)],
    ],
    ids=["many terms", "many methods"],
)
def test_a_batch_allows_for_its_methods(methods):
    size = batch_size(ss.Neat(flat_table(30), flat_table(30)), methods)
    data = ss.Neat(flat_table(30, size), flat_table(30, size))
    assert 1 < size < batch_size(data)
    assert peak_megabytes(methods, data) < 240


BLOCKED = {
    "unsmoothed": lambda link: ss.Kernel(presmooth="none", link=link),
    "selected": lambda link: ss.Kernel(presmooth={"select": "bic", "degree": 4}, link=link),
    "sandwich": lambda link: ss.Kernel(presmooth={"covariance": "sandwich"}, link=link),
    "cef": lambda link: ss.Cef(link=link),
    "smoothed cef": lambda link: ss.Cef(presmooth="loglinear", link=link),
    "2pl": lambda link: ss.Kernel(presmooth="2pl", link=link),
}


@pytest.mark.parametrize("name", BLOCKED)
@pytest.mark.parametrize(
    ("layout", "link"), [("cb", None), ("external", "poststratified"), ("internal", "chained")]
)
def test_blocks_change_only_rounding(name, layout, link, monkeypatch):
    method, data = BLOCKED[name](link), data_for(layout, replications=3, n=4000)
    whole = results(method, data.take(slice(None)))

    for module in (observed, expfamily):
        monkeypatch.setattr(module, "POINTS_AT_ONCE", 31)
    monkeypatch.setattr(estimate, "_MANY_NORMALS", 10)
    blocked = results(method, data.take(slice(None)))
    assert_allclose(blocked, whole, rtol=1e-8, atol=1e-9)

    # Neither the batch nor what is kept changes a bit.
    monkeypatch.setattr(blocks, "_KEPT_BYTES", 0)
    assert_array_equal(results(method, data.take(slice(1, 2))), blocked[:, 1:2])
