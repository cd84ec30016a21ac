"""Concurrent and fixed-anchor calibration: what they tend to, and their errors."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import simstudy as ss
from simstudy.common.errors import UnknownCovarianceError
from simstudy.equating.sample import Sample
from simstudy.irt.responses import Responses

from item_support import answers, random_items

CALIBRATIONS = ["separate", "concurrent", "fixed-anchor"]
CATEGORIES = {"x": [2, 3, 2, 4], "y": [3, 2, 2], "a": [2, 4, 3]}


def tables(sizes, mean=0.5, sd=1.25, seed=1):
    rng = np.random.default_rng(seed)
    items = {
        test: random_items(rng, ["gpcm"] * len(each), each) for test, each in CATEGORIES.items()
    }
    frames = []
    for form, abilities in ("x", rng.normal(size=sizes[0])), ("y", rng.normal(mean, sd, sizes[1])):
        names = [f"{test}{j}" for test in (form, "a") for j in range(len(items[test]))]
        frames.append(
            pd.DataFrame(answers(rng, items[form] + items["a"], abilities), columns=names)
        )
    return frames


def design(p, q):
    return ss.Neat(*(ss.from_responses(one, ["a0", "a1", "a2"]) for one in (p, q)))


def true_score(calibration, **options):
    return ss.TrueScore(presmooth={"model": "gpcm", "calibration": calibration} | options)


@pytest.mark.parametrize("calibration", CALIBRATIONS)
@pytest.mark.parametrize(("mean", "sd"), [(-2.0, 1.8), (1.0, 0.5)])
def test_the_second_groups_abilities_are_recovered(calibration, mean, sd):
    data = design(*tables((20_000, 12_000), mean, sd))
    found = ss.equate(data, true_score(calibration)).quantities.loc[["A", "B"]]
    assert np.all(np.abs(found.value - [sd, mean]) < 3.5 * found.se)
    assert found.se.max() < 0.06


@pytest.mark.parametrize("calibration", CALIBRATIONS[1:])
def test_the_errors_match_monte_carlo_under_a_wrong_model(calibration):
    """One slope for all is wrong, and the small first group makes the anchor's error count."""
    replications, sizes = 500, (300, 900)
    samples = []
    for table, form in zip(tables([replications * n for n in sizes]), "xy", strict=True):
        scores = table.to_numpy().reshape(replications, -1, table.shape[1])
        responses = Responses.from_matrices(scores, (), (*CATEGORIES[form], *CATEGORIES["a"]))
        sets = np.split(np.arange(table.shape[1]), [-3])
        samples.append(Sample.of_responses(responses, tuple(sets)))
    method = true_score(calibration, model="rasch", polytomous="gpcm")
    found = method.apply(ss.Neat(*samples), np.array([2.0, 5.0]))
    for name in ("equated", "A", "B"):
        assert_allclose(found[name].se.mean(axis=0), found[name].value.std(axis=0), rtol=0.1)


def test_a_fixed_anchor_passes_on_the_change_that_refitting_shows():
    p, q = tables((700, 500))
    data, scores = design(p, q), np.arange(1.0, 7)
    fit = true_score("fixed-anchor").presmooth.fit(data.groups["p"]).calibrated.items
    (source,) = fit.slopes.loadings
    direction = np.random.default_rng(1).normal(size=fit.layout.size)

    def refitted(step):
        a, d = (
            kind.value[0] + step * kind.loadings[source][0] @ direction
            for kind in (fit.slopes, fit.intercepts)
        )
        rows = np.split(-d / a[fit.layout.threshold_items], fit.layout.first_thresholds[1:])
        bank = (
            pd.DataFrame([dict(enumerate(row)) for row in rows])
            .rename(columns=lambda k: f"b{k + 1}")
            .assign(item=p.columns, a=a, model="GPCM")
        )
        return ss.equate(ss.read("neat", bank, q), true_score("fixed-anchor"), scores).equated

    found = true_score("fixed-anchor").apply(data, scores).equated
    assert_allclose(found.value[0], refitted(0), atol=1e-7)
    expected = (refitted(1e-3) - refitted(-1e-3)) / 2e-3
    assert_allclose(found.loadings[source][0] @ direction, expected, atol=2e-5)


@pytest.mark.parametrize("calibration", CALIBRATIONS)
def test_anchor_items_are_paired_by_name(calibration):
    p, q = tables((600, 500))
    method = true_score(calibration, scale_linking="haebara")
    shuffled = q[["a2", "y1", "a0", "y0", "y2", "a1"]]
    one, other = (ss.equate(design(p, each), method) for each in (q, shuffled))
    assert_allclose(other.equated, one.equated, atol=1e-6)
    assert_allclose(other.asee, one.asee, atol=1e-6)


def test_concurrent_calibration_is_the_same_whichever_group_is_first():
    p, q = tables((600, 900))
    forward = ss.equate(design(p, q), true_score("concurrent"))
    backward = ss.equate(design(q, p).reversed(), true_score("concurrent"))
    assert_allclose(backward.equated, forward.equated, atol=1e-6)
    assert_allclose(backward.asee, forward.asee, atol=1e-6)


def test_an_anchor_category_that_one_group_lacks_stops_only_a_separate_calibration():
    p, q = tables((600, 500))
    q["a1"] = q["a1"].clip(upper=2)
    data = ss.read("neat", p, q)
    with pytest.raises(ss.EquatingError, match="In group q: 3 on a1"):
        ss.equate(data, true_score("separate"))
    assert {ss.equate(data, true_score(name)).status for name in CALIBRATIONS[1:]} == {"ok"}


def test_linkings_share_a_fit_and_so_have_a_seed_but_calibrations_do_not():
    data = design(*tables((600, 500)))
    separate, concurrent, fixed = (ss.equate(data, true_score(name)) for name in CALIBRATIONS)
    haebara = ss.equate(data, true_score("separate", scale_linking="haebara"))
    seed = separate.difference(haebara).seed[1:-1]
    assert np.all((seed > 0) & (seed < separate.asee[1:-1] / 2))
    for one, other in (separate, concurrent), (separate, fixed), (concurrent, fixed):
        with pytest.raises(UnknownCovarianceError):
            one.difference(other)
