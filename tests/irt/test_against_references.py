"""Against R's mirt and equateIRT, and Equating Recipes. See reference/README.md."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import simstudy as ss

from support import cases

GRIDS = {"gauss-hermite": "gauss-hermite", "normal": "abilities", "equal": (-4, 4, 40)}


def linking(link):
    grid = GRIDS[link.get("grid", {}).get("rule", "gauss-hermite")]
    symmetric = link.get("symmetric", False)
    return {"scale_linking": link["method"], "linking_grid": grid, "symmetric_linking": symmetric}


def as_in_mirt(items, names):
    """Each parameter under its name there, where a partial credit item's intercepts add up."""
    layout, named = items.layout, {}
    for j, (name, model) in enumerate(zip(names, layout.models, strict=True)):
        named[f"a_{name}"] = items.slopes[j]
        own = items.intercepts[np.flatnonzero(layout.threshold_items == j)]
        if model.name == "gpcm":
            own = own.transformed(np.tri(model.categories - 1))
        named |= {f"d{k + 1}_{name}": own[k] for k in range(model.categories - 1)}
        if model.guesses:
            named[f"logit_g_{name}"] = items.guessing[int(layout.guesses[:j].sum())]
    return named


def assert_items_match(named, table, limit):
    table = table.rename(columns={"d": "d1"}).set_index("item")
    table["logit_g"] = np.log(table.g.where(table.g > 0) / (1 - table.g))
    expected = table.drop(columns=["model", "g"], errors="ignore").stack().dropna()
    assert len(expected) == sum(name.split("_")[-1] in table.index for name in named)
    found = [named[f"{kind}_{item}"].value.item() for item, kind in expected.index]
    assert_allclose(found, expected, atol=limit, rtol=0)


def assert_covariance_matches(named, table, limit):
    estimates = [named[name.replace("d_", "d1_")] for name in table]
    root = np.vstack([np.hstack([each[0] for each in e.loadings.values()]) for e in estimates])
    scale = np.sqrt(np.outer(np.diag(table), np.diag(table)))
    assert np.abs((root @ root.T - table.to_numpy()) / scale).max() < limit


def abilities_of_q(fit):
    stretch, shift = fit.link()
    return {"mean_q": shift, "variance_q": stretch**2}


def assert_population_matches(named, case, limit):
    for moment, expected in case["population_q"].items():
        assert named[f"{moment}_q"].value.item() == pytest.approx(expected, abs=limit)


@pytest.mark.parametrize("case", [c for c in cases("irt_fit") if not c.get("weights")], ids=str)
def test_one_group(case):
    limits = case["tolerance"]["peer_conventions"]
    sample = ss.from_responses(case.table("x"))
    fit = case.item_model().fit(ss.EquivalentGroups(sample, sample).groups["x"])
    named = as_in_mirt(fit.calibrated.items, sample.item_names)
    assert_items_match(named, case.table("items_x"), limits["item_parameters"])
    assert_covariance_matches(named, case.table("covariance"), limits["covariance_scaled"])
    expected = pytest.approx(case["fits"]["x"]["log_likelihood"], abs=limits["log_likelihood"])
    assert fit.statistics["log_likelihood"].value.item() == expected
    probabilities = case.table("expected").probability
    assert_allclose(fit.margin(0).value[0], probabilities, atol=limits["probability"], rtol=0)


@pytest.mark.parametrize("case", cases("irt_fit_concurrent"), ids=str)
def test_concurrent_calibration(case):
    limits, data = case["tolerance"]["peer_conventions"], case.data()
    model = case.item_model(calibration="concurrent")
    p, q = (model.fit(group) for group in data.groups.values())
    named = abilities_of_q(q)
    for fit, form in (p, "x"), (q, "y"):
        names = [form + name if name[0] == "i" else name for name in fit.sample.item_names]
        named |= as_in_mirt(fit.calibrated.items, names)
    assert_items_match(named, case.table("items"), limits["item_parameters"])
    assert_population_matches(named, case, limits["population"])
    assert_covariance_matches(named, case.table("covariance"), limits["covariance_scaled"])
    margins = {"xp": p.margin(0), "xq": p.poststratified(q, 0)}
    margins |= {"yq": q.margin(0), "yp": q.poststratified(p, 0)}
    for name, rows in case.table("expected").groupby("margin"):
        assert_allclose(
            margins[name].value[0], rows.probability, atol=limits["probability"], rtol=0
        )

    textbook = case.table("textbook")
    observed = ss.Equipercentile(presmooth=model, link="poststratified")
    for column, method in (
        ("true_score", ss.TrueScore(presmooth=model)),
        ("observed_score", observed),
    ):
        result = ss.equate(data, method)
        assert_allclose(result.equated, textbook[column], atol=1e-4, rtol=0)
        assert_allclose(result.asee, textbook[f"se_{column}"], rtol=1e-4)
    expected = pytest.approx(case["fits"]["joint"]["log_likelihood"], abs=limits["log_likelihood"])
    assert result.quantities.value["log_likelihood"] == expected


@pytest.mark.parametrize("case", cases("irt_fit_fixed"), ids=str)
def test_fixed_anchor_calibration(case):
    limits, fixed = case["tolerance"]["peer_conventions"], case.table("fixed_items")
    bank = pd.concat([fixed.head(1).assign(item="i1"), fixed])  # a form X needs an item
    q = ss.read("neat", bank, case.table("q")).groups["q"]
    fit = case.item_model(calibration="fixed-anchor").fit(q)
    named = as_in_mirt(fit.calibrated.items, q.sample.item_names) | abilities_of_q(fit)
    assert_items_match(named, case.table("items"), limits["item_parameters"])
    assert_population_matches(named, case, limits["population"])
    assert_covariance_matches(named, case.table("covariance"), limits["covariance_scaled"])
    probabilities = case.table("expected").probability
    assert_allclose(fit.margin(0).value[0], probabilities, atol=limits["probability"], rtol=0)
    expected = pytest.approx(case["fits"]["q"]["log_likelihood"], abs=limits["log_likelihood"])
    assert fit.statistics["log_likelihood"].value.item() == expected


@pytest.mark.parametrize("case", cases("irt_link"), ids=str)
def test_linking_constants_and_their_errors(case):
    limits, data = case["tolerance"]["peer_conventions"], case.data()
    for link, expected in zip(case["links"], case.table("expected").itertuples(), strict=True):
        method = ss.TrueScore(presmooth=case.item_model(**linking(link)))
        numbers = method.apply(data, np.zeros(1))
        a, b = numbers["A"], numbers["B"]
        found = [a.value.item(), b.value.item()]
        assert_allclose(found, [expected.A, expected.B], atol=limits["constants"], rtol=0)
        sum_se = np.sqrt(expected.se_A**2 + expected.se_B**2 + 2 * expected.cov_AB)
        errors = [one.se.item() for one in (a, b, a + b)]
        assert_allclose(errors, [expected.se_A, expected.se_B, sum_se], rtol=limits["se_relative"])


@pytest.mark.parametrize("case", cases("irt_score"), ids=str)
def test_true_and_observed_scores(case):
    limits, model = (
        case["tolerance"]["peer_conventions"],
        case.item_model(**linking(case["linking"])),
    )
    if case["method"] == "true-score":
        method = ss.TrueScore(presmooth=model)
    else:
        method = ss.Equipercentile(presmooth=model, link="poststratified", weight=case["weight_p"])
    result = ss.equate(case.data(), method)
    for table in case.table("expected"), case.table("textbook"):
        assert_allclose(result.equated, table.equated, atol=limits["equated"], rtol=0)
        has_error = table.se.notna()
        assert_allclose(result.asee[has_error], table.se[has_error], rtol=limits["se_relative"])
    for name, expected in case["constants"].items():
        assert result.quantities.value[name] == pytest.approx(expected, abs=limits["constants"])


def given(case, **options):
    files = [case.folder / f"items_{group}.csv" for group in "pq"]
    internal = case["anchor"] == "internal"
    return ss.read("neat", *files, internal=internal, scaling=case["scaling_constant"], **options)


def constants(data, **options):
    quantities = ss.equate(data, ss.TrueScore(presmooth=ss.Irt(**options))).quantities
    assert quantities.se.isna().all()
    return quantities.value[["A", "B"]].to_numpy()


def assert_scores_match(case, data, model, limit):
    expected = case.table("expected")
    observed = ss.Equipercentile(presmooth=model, link="poststratified", weight=case["weight_p"])
    for column, method in (
        ("true_score", ss.TrueScore(presmooth=model)),
        ("observed_score", observed),
    ):
        result = ss.equate(data, method)
        assert_allclose(result.equated, expected[column], atol=limit, rtol=0)
        assert np.isnan(result.asee).all()


@pytest.mark.parametrize("case", [c for c in cases("irt_given") if c.get("links")], ids=str)
def test_given_parameters(case):
    limits, data = case["tolerance"]["peer_conventions"], given(case)
    for link, expected in zip(case["links"], case.table("links").itertuples(), strict=True):
        found = constants(data, **linking(link))
        assert_allclose(found, [expected.A, expected.B], atol=limits["constants"], rtol=0)
    assert_scores_match(case, data, ss.Irt(**linking(case["linking"])), limits["equated"])


@pytest.mark.parametrize("case", [c for c in cases("irt_given") if c.has("ability_p")], ids=str)
def test_kolen_and_brennan_chapter_6(case):
    """Their A and B lead from P's scale to Q's. These data are not distributed with the tests."""
    limits, names = case["tolerance"], case.table("items_p").item
    abilities = [case.folder / f"ability_{group}.csv" for group in "pq"]
    kept = [name for name in names if name[0] == "a" and name not in case["linking"]["leave_out"]]
    data = {
        12: given(case, abilities=abilities),
        11: given(case, abilities=abilities, anchor_items=",".join(kept)),
    }
    for link in case.table("links").itertuples():
        options = {"linking_grid": "abilities", "symmetric_linking": True}
        a, b = constants(data[link.anchors], scale_linking=link.method, **options)
        assert_allclose([1 / a, -b / a], [link.A, link.B], atol=limits["constants"], rtol=0)
    model = ss.Irt(scale_linking=case["linking"]["method"])
    assert_scores_match(case, data[11], model, limits["equated"])
