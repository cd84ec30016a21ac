"""Scenarios with polytomous items: what is drawn, what is stored, and what is refused."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import brentq
from scipy.stats import chisquare

import simstudy as ss
from simstudy.analysis.paragraph import methods_paragraph
from simstudy.generation.sampler import Sampler

from item_support import answers, plain_probabilities
from support import stored

MIXED = {
    "design": "neat",
    "n": 400,
    "replications": 3,
    "items": {
        "model": "gpcm",
        "count": 9,
        "polytomous": 2,
        "c": 0.2,
        "D": 1.3,
        "b": {"normal": [0, 0.5]},
    },
    "y": {"items": 11, "model": "grm", "categories": 3, "shift": 0.3},
    "anchor": {"categories": [2, 5, 2], "internal": True},
    "q": {"mean": 0.5, "sd": 1.2},
    "criterion_weight": 0.3,
}
FITTED = {"model": "3pl", "polytomous": "gpcm", "guessing": 0.2}


def sampler(**settings):
    (condition,) = ss.Scenario(methods={"mean": {}}, **settings).conditions
    return Sampler(condition.blueprint)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    methods = {"true-score": {"presmooth": FITTED}, "linear": {}}
    folder = tmp_path_factory.mktemp("mixed") / "run"
    return ss.run(MIXED | {"methods": methods}, folder, jobs=1, progress=False)


def stored_items(run, *tests):
    """From the run folder alone, as `item_support` describes items."""
    items = run.stored("items").set_index(["test", "item"])
    return [
        (rows.model.iloc[0], items.a[key], rows.b.to_numpy(), items.c[key])
        for test in tests
        for key, rows in run.stored("thresholds").query("test == @test").groupby(["test", "item"])
    ]


def test_the_stored_items_are_as_described(run):
    x, y, anchor = (stored_items(run, test) for test in ("x", "y", "anchor"))
    assert [(name, len(b), c) for name, _, b, c in x] == [("3pl", 1, 0.2)] * 4 + [
        ("gpcm", 3, 0)
    ] * 2
    assert [(name, len(b)) for name, _, b, _ in y] == [("3pl", 1)] * 6 + [("grm", 2)] * 2
    assert [len(b) for _, _, b, _ in anchor] == [1, 4, 1]
    assert all(np.all((np.diff(b) > 0.3) & (np.diff(b) < 0.9)) for _, _, b, _ in x + y + anchor)
    assert_allclose(run.stored("items").b, [b.mean() for _, _, b, _ in x + y + anchor])


def test_the_population_against_a_sample_made_by_other_code(run):
    rng = np.random.default_rng(1)
    abilities = np.where(rng.random(200_000) < 0.3, 0, 0.5), rng.normal(size=200_000)
    abilities = abilities[0] + np.where(abilities[0] == 0, 1, 1.2) * abilities[1]
    for form, rows in run.stored("populations").groupby("form"):
        scores = answers(rng, stored_items(run, form, "anchor"), abilities).sum(axis=1)
        counts = np.bincount(scores, minlength=len(rows))
        assert chisquare(counts, rows.probability * len(scores)).pvalue > 0.001


@pytest.mark.parametrize("population", ["responses", "irt-scores"])
def test_samples_follow_the_expected_counts(population):
    source = sampler(**MIXED | {"n": 100_000, "population": population})
    for drawn, expected in zip(source.draw([1]).samples, source.expected().samples, strict=True):
        common = expected.counts > 5
        found = [
            np.append(one[common], one[~common].sum()) for one in (drawn.counts, expected.counts)
        ]
        assert chisquare(*found).pvalue > 0.001


def test_the_true_score_criterion_against_a_plain_root_search(run):
    def true_score(form, ability):
        curves = [
            plain_probabilities(*item, [ability]) for item in stored_items(run, form, "anchor")
        ]
        return sum(np.arange(len(curve)) @ curve[:, 0] for curve in curves)

    summary = run.with_options(criterion="true-score").summary().query("method == 'linear'")
    truth = summary.set_index("score").truth
    for score in (2, 9, 15):
        root = brentq(lambda t, score=score: true_score("x", t) - score, -20, 20)
        assert truth[score] == pytest.approx(true_score("y", root), abs=1e-8)
    assert truth[[0, 1, 16]].tolist() == pytest.approx([0, 8 / 6, 16])


@pytest.mark.parametrize("calibration", ["separate", "concurrent", "fixed-anchor"])
@pytest.mark.parametrize("model", ["gpcm", "grm"])
def test_a_methods_own_value_is_the_criterion_if_its_model_is_right(model, calibration, tmp_path):
    fitted = {"model": model, "calibration": calibration}
    observed = {"presmooth": fitted, "link": "poststratified", "weight": 0.3}
    study = MIXED | {"items": {"model": model, "count": 6}, "y": {"items": 7}, "replications": 1}
    study["methods"] = {"true-score": {"presmooth": fitted}, "equipercentile": observed}
    ss.run(study, tmp_path, jobs=1, progress=False)
    own = stored(tmp_path, "truth").set_index("method").equated
    assert_allclose(own["true-score"], stored(tmp_path, "true_scores").criterion, atol=1e-7)
    common = stored(tmp_path, "populations").query("form == 'x'").criterion
    assert_allclose(own["equipercentile"], common, atol=1e-5)


def test_replayed_data_give_the_stored_results_through_the_command(run, here, cli):
    cli("replay", run.folder.path, "--replication", 2, "--out", "again")
    cli(
        *[
            "equate",
            "again/data_p.csv",
            "again/data_q.csv",
            "--design",
            "chained",
            "--anchor",
            "internal",
        ],
        *[
            "--method",
            "true-score",
            "--presmooth",
            "3pl",
            "--polytomous",
            "gpcm",
            "--guessing",
            "0.2",
            "--out",
            "t.csv",
        ],
    )
    expected = run.stored().query("method == 'true-score' and replication == 2")
    assert_allclose(
        pd.read_csv("t.csv")[["equated", "asee"]], expected[["equated", "asee"]], atol=1e-7
    )
    estimates = pd.read_csv("again/item_estimates.csv").query("group == 'p'")
    assert estimates.filter(regex=r"b\d").count(axis=1).tolist() == [1, 1, 1, 1, 3, 3, 1, 4, 1]
    assert set(run.quantities().query("method == 'true-score'").quantity) > {"A", "B"}


def test_the_paragraph_tells_of_the_items(run):
    text = methods_paragraph(run)
    for words in (
        "X had 2 generalized partial credit items with 4 categories",
        "Y had 2 graded response items with 3 categories",
        "right-or-wrong items followed the three-parameter",
        "gaps between them were drawn from a uniform distribution from 0.3 to 0.9",
        "guessing fixed at 0.2",
    ):
        assert words in text


def test_two_categories_draw_the_data_of_the_2pl():
    plain, graded = (sampler(items=items) for items in ({}, {"model": "grm", "categories": 2}))
    assert_array_equal(*(one.draw([1])["x"].responses.matrix(0) for one in (plain, graded)))


def test_the_item_model_can_be_a_factor_over_binary_and_polytomous_models():
    grid = {"items.model": ["2pl", "3pl", "gpcm", "grm"], "items.spacing": [{"uniform": [0.5, 1]}]}
    study = ss.Scenario(items={"count": 5, "categories": 3}, grid=grid, methods={"mean": {}})
    tops = [Sampler(one.blueprint).outline().scales["x"].high for one in study.conditions]
    assert tops == [5, 5, 10, 10]


FILES = {
    "difficulty": """item,model,a,g,b1,b2,b3
1,3PL,1.2,0.2,0.5,,
2,GPCM,0.8,,0.5,-1,1
3,GRM,2,0,-1,0.25,
""",
    "intercept": """a1,d,g,u,d1,d2,d3,model
1.2,-0.6,0.2,1,NA,NA,NA,3PL
0.8,NA,NA,NA,-0.4,0.4,-0.4,gpcm
2,NA,NA,NA,2,-0.5,NA,graded
""",
}


@pytest.mark.parametrize("parameterisation", FILES)
def test_an_item_file_gives_the_items_that_are_written_out(parameterisation, here):
    (here / "x.csv").write_text(FILES[parameterisation])
    from_file = sampler(items={"parameterisation": parameterisation}, x={"file": "x.csv"}).items[
        "x"
    ]
    thresholds = [[0.5], [0.5, -1, 1], [-1, 0.25]]
    x = {"a": [1.2, 0.8, 2], "c": 0.2, "thresholds": thresholds, "model": ["gpcm", "gpcm", "grm"]}
    written = sampler(x=x).items["x"]
    assert from_file.models == written.models
    assert_allclose(from_file.exact().values, written.exact().values, atol=1e-12)
    assert_allclose(written.b, np.concatenate(thresholds), atol=1e-12)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"items": {"model": "grm", "spacing": -0.5}}, "x.spacing.*rising thresholds"),
        ({"x": {"thresholds": [[1, 0], [0, 1]], "model": "grm"}}, "x.thresholds.*rising"),
        ({"items": {"model": "gpcm", "count": 200}}, "top score is 600"),
        ({"items": {"model": "gpcm", "count": 4, "polytomous": 5}}, "5 items cannot be polytomous"),
        ({"items": {"categories": 22}}, "items.categories"),
        ({"x": {"categories": [3, 3], "a": [1, 1, 1]}}, "disagree"),
        ({"items": {"model": "2pl"}, "x": {"thresholds": [[0, 1]]}}, 'use "gpcm" or "grm"'),
        ({"items": {"model": "gpcm"}, "methods": {"kernel": {"presmooth": "2pl"}}}, "polytomous"),
        ({"methods": {"true-score": {"presmooth": "loglinear"}}}, "need an item response model"),
        ({"population": "irt-scores", "methods": {"true-score": {}}}, "needs item responses"),
        (
            {"methods": {"kernel": {"presmooth": {"model": "2pl", "calibration": "concurrent"}}}},
            "needs an anchor",
        ),
        ({"methods": {"kernel": {"presmooth": {"model": "2pl", "guessing": 0.2}}}}, "no guessing"),
    ],
)
def test_what_is_refused(settings, message):
    with pytest.raises(ss.InputError, match=message):
        ss.Scenario({"methods": {"mean": {}}} | settings)
