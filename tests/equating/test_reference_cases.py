"""Against R's kequate and equate, and separate implementations. See reference/README.md."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import simstudy as ss

from support import cases

MARGINS = {"x": "x", "y": "y", "ap": "anchor_p", "aq": "anchor_q"}
LINKS = {
    "chained": "chained",
    "poststratification": "poststratified",
    "frequency estimation": "poststratified",
}


def presmoothing(case):
    settings = case["presmoothing"]
    if settings["model"] == "none":
        return "none"
    if "item_curve" in settings:
        return case.item_model(scale_linking="mean-mean")
    first, last = (np.array(list(settings["terms"].values())[i]) for i in (0, -1))
    return ss.LogLinear(
        degree=first[:, 0].max(),
        degree_y=last[:, 1 if case["design"] in ("SG", "CB") else 0].max(),
        degree_anchor=first[:, -1].max(),
        cross=[term for term in first.tolist() if len(term) == 2 and min(term) > 0],
        covariance="model",
    )


def method_of(case, **changes):
    settings = {
        "presmooth": presmoothing(case),
        "link": LINKS.get(case.get("method")),
        "weight": case.get("weight_p", case.get("weight_first", 0.5)),
    }
    if case["family"] == "classical":
        kinds = {"mean": ss.Mean, "linear": ss.Linear, "circle-arc": ss.CircleArc}
        kinds |= {"equipercentile": ss.Equipercentile, "tucker": ss.Tucker, "levine": ss.Levine}
        return kinds.get(case.get("method"), kinds[case["type"]])(**settings)
    rule, given = case["bandwidth"]["rule"], case["bandwidth"]["h"]
    if rule in (
        "fixed",
        "pen1+pen2",
    ):  # kequate's PEN2 differs, so its bandwidths are taken as given
        rule = [given[margin] for margin in MARGINS if margin in given]
    return ss.Kernel(**settings | {"kernel": case["kernel"]["name"], "bandwidth": rule} | changes)


def assert_matches(result, table, limits):
    assert_allclose(result.equated, table.equated, rtol=0, atol=limits["equated"])
    if "se" in table:
        assert_allclose(result.asee, table.se, rtol=limits.get("se_relative", 1e-5))


@pytest.mark.parametrize("case", cases("kernel", "classical"), ids=str)
def test_equated_scores_and_errors(case):
    result, limits = ss.equate(case.data(), method_of(case)), case["tolerance"]
    strict = limits["peer_conventions"]
    assert_matches(result, case.table("expected"), limits.get("textbook", strict))
    if case.has("textbook"):
        textbook = case.table("textbook")
        assert_matches(result, textbook, strict)
        if "se_h_estimated" in textbook:
            assert_allclose(result.asee_mod, textbook.se_h_estimated, rtol=strict["se_relative"])


@pytest.mark.parametrize("case", cases("kernel"), ids=str)
def test_bandwidths_and_fit(case):
    rule, limits = case["bandwidth"]["rule"], case["tolerance"]["peer_conventions"]
    method = method_of(case) if rule == "fixed" else method_of(case, bandwidth=rule)
    found = {name: e.value.item() for name, e in method.apply(case.data(), np.zeros(1)).items()}
    for margin, h in case["bandwidth"]["h_textbook"].items():
        grid_step = 0.001 if rule == "pen1+pen2" else 0  # of the reference's own search
        assert found[f"h_{MARGINS[margin]}"] == pytest.approx(h, limits["h_relative"], grid_step)
    for group, deviance in case.get("deviance", {}).items():
        assert found[f"deviance_{group}"] == pytest.approx(deviance, rel=1e-8)
    for group, fit in case.get("fits", {}).items():
        expected = pytest.approx(fit["log_likelihood"], abs=limits["log_likelihood"])
        assert found[f"log_likelihood_{group}"] == expected


@pytest.mark.parametrize("case", [c for c in cases("kernel") if c.get("compare_with")], ids=str)
def test_standard_error_of_a_difference(case):
    data, change = case.data(), case["compare_with"]
    other = method_of(case, **{"bandwidth" if change == "linear" else "link": change})
    gap = ss.equate(data, method_of(case)).difference(ss.equate(data, other))
    for name, convention in ("textbook", "peer_conventions"), ("expected", "textbook"):
        limit = case["tolerance"][convention]["seed_relative"]
        assert_allclose(gap.seed, case.table(name).seed, rtol=limit)


@pytest.mark.parametrize("case", [c for c in cases("kernel") if c.get("pre")], ids=str)
def test_percent_relative_error(case):
    """kequate's variance has the factor n / (n - 1), so the bound follows from the scores' own."""
    found = ss.equate(case.data(), method_of(case)).percent_relative_error().set_index("moment")
    gap, lowest_mean = case["tolerance"]["textbook"]["equated"], 3
    for leg, expected in zip(found, case["pre"].values(), strict=True):
        assert np.all(np.abs(found[leg] - expected) < 100 * found.index * gap / lowest_mean)


@pytest.mark.parametrize("case", cases("cef"), ids=str)
def test_cef(case):
    data, degree = case.data(), max(next(iter(case["fits"].values()))["degrees"].values())
    method = ss.Cef(degree=degree, covariance="sandwich")
    runs = {"expected": (data, method), "expected_reverse": (data.reversed(), method)}
    if case.has("expected_pse"):
        runs["expected_pse"] = (
            data,
            ss.Cef(degree=degree, link="poststratified", covariance="sandwich"),
        )
    for name, run in runs.items():
        assert_matches(ss.equate(*run), case.table(name), {"equated": 1e-6, "se_relative": 1e-6})
    quantities = ss.equate(data, method).quantities
    for group, fit in zip(data.groups.values(), case["fits"].values(), strict=True):
        assert_allclose(method.fit(group).theta.value[0], fit["theta"], atol=1e-6)
        expected = [fit["log_penalty"], fit["log_penalty_se"]]
        assert_allclose(quantities.loc[f"log_penalty_{group.name}"], expected, rtol=1e-7)
