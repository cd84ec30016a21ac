"""Files of polytomous or incomplete responses, and of item parameters."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import simstudy as ss

DATA = Path(__file__).parents[2] / "docs" / "data"
NEW, OLD = (pd.read_csv(DATA / f"{form}-responses.csv") for form in ("new", "old"))
ITEMS = [pd.read_csv(DATA / f"{form}-items.csv") for form in ("new", "old")]
OWN = NEW.iloc[:, :12]
BINARY = NEW.iloc[:, :10]


def scores(table, **options):
    return ss.read("eg", table, table.copy(), **options)["x"].scores()


def with_cell(table, column, value):
    changed = table.copy()
    changed.loc[7, column] = value
    return changed


@pytest.mark.parametrize(
    "table",
    [
        OWN,
        NEW[["i11", "i12", "a5"]].set_axis(["task1", "task2", "task3"], axis=1),
        NEW.iloc[:, 8:12].to_numpy(),
    ],
    ids=["mixed", "all-polytomous", "no-header"],
)
def test_item_scores_are_summed(table):
    expected = np.sum(np.asarray(table), axis=1)
    if isinstance(table, pd.DataFrame):
        table = table.assign(id=np.arange(len(table)) + 100)
    assert_array_equal(scores(table), expected)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (with_cell(BINARY, "i3", 9), "row 8, column i3: .*nobody has 2"),
        (with_cell(BINARY, "i3", 2), "column i3: .*hardly anyone has more"),
        (with_cell(OWN, "i11", 99), "column i11: .*nobody has 4"),
        (with_cell(OWN, "i11", -1), "column i11: .*not 0 or 1"),
        (with_cell(OWN.astype(float), "i11", 1.5), "column i11: .*whole score"),
        (with_cell(OWN, "i11", 257), "column i11: .*up to 100"),
        (BINARY + 1, "nobody has 0"),
        (BINARY.assign(bg1=NEW.a1, bg2=NEW.a5), '"bg1" may be an item'),
        (BINARY.mask(np.random.default_rng(1).random((500, 10)) < 0.03, 2), "omitted answer"),
        (OWN.assign(sub1=NEW.i11 + 3, sub2=NEW.i12 + 3), '"sub1" may be an item'),
        (
            NEW[["i1", "i2", "i3"]]
            .set_axis(["cat", "dog", "hen"], axis=1)
            .assign(grade=NEW.i11 + 2, owl=NEW.i4),
            '"grade" may be an item',
        ),
        (BINARY.iloc[:, :4].assign(i5=BINARY.iloc[:, :4].sum(axis=1)), "sum of the other items"),
    ],
)
def test_what_may_not_be_an_item_score_is_refused(table, message):
    with pytest.raises(ss.InputError, match=message):
        scores(table)


@pytest.mark.parametrize(
    ("table", "options", "top"),
    [
        (with_cell(BINARY, "i3", 3), [], 12),
        (BINARY.assign(essay1=NEW.i11 + 2 * NEW.a5, essay2=NEW.i12 + NEW.a5), [], 25),
        (BINARY.assign(essay=NEW.i11 + NEW.i12), ["--presmooth", "gpcm"], 16),
        (NEW.iloc[:, :11].assign(oral=NEW.i12.clip(upper=1)), [], 14),
        (BINARY.mask(np.arange(5000).reshape(500, 10) % 7 == 0), ["--presmooth", "2pl"], 10),
    ],
    ids=["a-gap", "another-family", "one-essay", "a-lone-item", "booklets"],
)
def test_the_advice_works_when_followed(table, options, top, here, cli):
    table.to_csv("x.csv", index=False)
    command = ["equate", "x.csv", "x.csv", *options]
    advice = re.search(r"[Gg]ive (--\w+ \S*[^\s.])", cli(*command, code=2).err)[1]
    assert f"x 0:{top}," in cli(*command, *shlex.split(advice)).out


def test_a_stated_top_score_widens_the_scale_and_an_empty_category_has_a_status():
    data = ss.read("neat", NEW, OLD, categories="i12=6")
    assert (data.scales["x"].high, data.scales["anchor"].high) == (18, 7)
    with pytest.raises(ss.EquatingError, match="In group p: 4 or 5 on i12"):
        ss.equate(data, ss.Kernel(presmooth="grm"))
    with pytest.raises(ss.InputError, match="too high for an item with 3 categories"):
        ss.read("neat", NEW, OLD, categories="i12=3")


def test_circle_arc_does_not_trust_an_inferred_top_score():
    with pytest.raises(ss.InputError, match="range"):
        ss.equate(ss.read("neat", NEW, OLD), ss.CircleArc())
    for options in {"range_x": (0, 16), "range_y": (0, 16)}, {"categories": "i11=4,i12=4"}:
        assert ss.equate(ss.read("neat", NEW, OLD, **options), ss.CircleArc()).equated[-1] == 16


def test_a_response_that_was_not_given_is_left_out():
    """Blanks at random change the result by little, where counting them wrong changes it much."""
    gaps = NEW.mask(np.random.default_rng(1).random(NEW.shape) < np.r_[[0.3] * 12, [0] * 5])
    method = ss.TrueScore(presmooth="gpcm")
    whole, left_out, wrong = (
        ss.equate(ss.read("neat", table, OLD, missing=missing), method)
        for table, missing in [(NEW, None), (gaps, "not-given"), (gaps, "wrong")]
    )
    assert np.abs(left_out.equated - whole.equated).max() < 0.3
    assert np.abs(wrong.equated - whole.equated).max() > 2
    assert_allclose(left_out.bootstrapped(150).resampled.se, left_out.asee, rtol=0.2)
    assert "examinees" not in left_out.table()
    assert_array_equal(left_out.data["p"].responses.matrix(0), gaps)
    for other in ss.Kernel(), ss.Linear(), ss.Cef():
        with pytest.raises(ss.InputError, match="not given every item"):
            ss.equate(left_out.data, other)


@pytest.mark.parametrize("method", [ss.TrueScore, ss.Equipercentile, ss.Kernel, ss.Linear])
@pytest.mark.parametrize("link", ["chained", "poststratified"])
def test_given_parameters_equate_as_the_responses_behind_them_do(method, link):
    both = ss.read("neat", *ITEMS), ss.read("neat", NEW, OLD)
    given, fitted = (ss.equate(data, method(presmooth="gpcm", link=link)) for data in both)
    assert_allclose(given.equated, fitted.equated, atol=5e-3)  # the parameters have three decimals
    assert np.isnan([given.asee, given.asee_mod]).all()


def test_the_command_takes_parameters_in_either_metric(here, cli):
    for name, items in zip("pq", ITEMS, strict=True):
        items.to_csv(f"{name}.csv", index=False)
        items.assign(a=items.a / 1.7).to_csv(f"{name}17.csv", index=False, sep=";", decimal=",")
    rest = ["--design", "poststratified", "--method", "equipercentile,true-score", "--out"]
    cli("equate", "p.csv", "q.csv", *rest, "one.csv", "--figure", "one.svg")
    cli("equate", "p17.csv", "q17.csv", "--scaling", 1.7, *rest, "other.csv")
    assert_allclose(pd.read_csv("one.csv").equated, pd.read_csv("other.csv").equated, atol=1e-8)
    assert "cannot be assumed" in cli("equate", "p.csv", "q.csv", code=2).err
    for more in ["--bootstrap", 9], ["--calibration", "concurrent"], ["--presmooth", "loglinear"]:
        assert "parameters" in cli("equate", "p.csv", "q.csv", *rest[:2], *more, code=2).err


@pytest.mark.parametrize(
    ("items", "message"),
    [
        (ITEMS[0].drop(columns="model"), "does not say of which model"),
        (ITEMS[0].replace("GPCM", "nominal"), "needs the model GPCM or GRM"),
        (ITEMS[0].replace("GPCM", "GRM").assign(b2=ITEMS[0].b3 + 1), "must be in order"),
        (ITEMS[0].assign(b2=np.nan), "missing, but not the next"),
        (ITEMS[0].assign(c=0.2), "a polytomous item has no guessing"),
        (ITEMS[0].rename(columns={"a": "discrim"}), '"discrim", and no slopes'),
        (ITEMS[0].assign(guess=0.2), '"guess", and no guessing'),
        (ITEMS[0].assign(D=1.7), "--scaling 1.7"),
        (ITEMS[0].assign(b=0.7), "not the mean of the item's thresholds"),
        (ITEMS[0].set_axis(["item", "model", "a", "b", "tau1", "tau2"], axis=1), "may be a step"),
        (ITEMS[0].replace("2PL", "3PL"), "3PL items but no guessing"),
        (ITEMS[0].replace("a2", "a1"), 'two items named "a1"'),
        (ITEMS[0].assign(a2=0.3), "one dimension"),
        (ITEMS[0].drop(columns="item"), "--anchor-items"),
    ],
)
def test_a_doubtful_table_of_parameters_is_refused(items, message):
    with pytest.raises(ss.InputError, match=message):
        ss.read("neat", items, ITEMS[1])


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (ITEMS[1].replace("a2", "a02"), "only one group has the anchor's a02 and a2"),
        (
            ITEMS[1]
            .replace("GPCM", "GRM")
            .assign(b2=ITEMS[1].b1 + 1, b3=ITEMS[1].b1 + 2)
            .mask(ITEMS[1].isna()),
            "polytomous models",
        ),
    ],
)
def test_anchors_that_differ_are_refused(second, message):
    with pytest.raises(ss.InputError, match=message):
        ss.equate(ss.read("neat", ITEMS[0], second), ss.TrueScore())


def test_anchor_items_go_by_their_order_if_names_count_the_columns_or_all_differ():
    expected = ss.equate(
        ss.read("neat", NEW, OLD.drop(columns="i1")), ss.TrueScore(presmooth="grm")
    )
    p, q = NEW.to_numpy(), OLD.to_numpy()[:, 1:]
    counted = ss.Neat(ss.from_responses(p, range(12, 17)), ss.from_responses(q, range(11, 16)))
    renamed = OLD.drop(columns="i1").rename(columns=lambda name: name.replace("a", "anchor"))
    differing = ss.read("neat", NEW, renamed)
    for data in counted, differing:
        assert_allclose(ss.equate(data, expected.method).equated, expected.equated)


def test_given_slopes_that_are_negative_have_a_caveat():
    reversed_item = ITEMS[1].assign(a=ITEMS[1].a.mask(ITEMS[1].item == "a1", -0.5))
    with pytest.warns(ss.EquatingWarning, match="slope is negative"):
        ss.equate(ss.read("neat", ITEMS[0], reversed_item), ss.TrueScore())


def test_the_constant_columns_of_mirts_partial_credit_table_are_no_parameters():
    with_constants = ITEMS[0].assign(ak0=0, ak1=1, d0=0)
    both = (ss.read("neat", first, ITEMS[1]) for first in (with_constants, ITEMS[0]))
    assert_array_equal(*(ss.equate(data, ss.TrueScore()).equated for data in both))


def test_what_does_not_suit_parameters_says_what_would():
    with pytest.raises(ss.InputError, match="this method needs scores"):
        ss.equate(ss.read("neat", *ITEMS), ss.Tucker())
    fixed = ss.TrueScore(presmooth={"model": "gpcm", "calibration": "fixed-anchor"})
    with pytest.raises(ss.InputError, match="swap the files and add --reverse"):
        ss.equate(ss.read("neat", NEW, ITEMS[1]), fixed)
    assert ss.equate(ss.read("neat", ITEMS[1], NEW).reversed(), fixed).status == "ok"
