"""Where a guess about real data would move the result, the user is asked."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import simstudy as ss

from support import responses

P, Q = responses(np.random.default_rng(1), (2, 200), 12).astype(int)
NAMES = [f"q{j}" for j in range(1, 9)] + ["a1", "a2", "a3", "a4"]
FILES = ["p.csv", "q.csv"]


def totals(matrix, anchor="anchor"):
    return pd.DataFrame({"score": matrix.sum(axis=1), anchor: matrix[:, 8:].sum(axis=1)})


def write(shape):
    shape(P).to_csv("p.csv", index=False)
    shape(Q).to_csv("q.csv", index=False)


@pytest.mark.parametrize(
    "shape",
    [
        totals,
        lambda matrix: totals(matrix, "A"),
        lambda matrix: totals(matrix, "Anchor total"),
        lambda matrix: totals(matrix).value_counts().reset_index(),
        lambda matrix: pd.DataFrame(matrix, columns=NAMES),
    ],
)
def test_files_with_an_anchor_need_a_design(cli, here, shape):
    write(shape)
    said = cli("equate", *FILES, code=2).err
    assert "p.csv has" in said
    assert "--design chained" in said
    assert "--design sg" in cli("equate", "p.csv", code=2).err
    options = ["--design", "eg", "--method", "mean", "--out", "out.csv"]
    cli("equate", *FILES, *options)
    table = pd.read_csv("out.csv")
    assert_allclose(table.equated - table.score, (Q.sum() - P.sum()) / 200)


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        (lambda matrix: pd.DataFrame({"A": matrix.sum(axis=1)}), []),
        (lambda matrix: totals(matrix, "A"), ["--score-column", "A"]),
        (lambda matrix: pd.DataFrame(matrix).add_prefix("a"), []),
    ],
)
def test_a_form_called_a_is_no_anchor(cli, here, shape, options):
    write(shape)
    assert "equivalent groups" in cli("equate", *FILES, "--method", "mean", *options).err


def test_levine_needs_the_kind_of_anchor(cli, here):
    write(totals)
    command = ["equate", *FILES, "--design", "chained", "--method"]
    assert "--anchor internal or --anchor external" in cli(*command, "levine", code=2).err
    assert "(external)" in cli(*command, "levine", "--anchor", "external").out
    assert "(taken as external)" in cli(*command, "tucker").out


@pytest.mark.parametrize(
    "make",
    [
        lambda m, **said: ss.read("neat", totals(m), totals(m), **said)["p"],
        lambda m, **said: ss.from_scores(*totals(m).T.values, ranges=[(0, 12), (0, 4)], **said),
        lambda m, **said: ss.from_counts(pd.crosstab(*totals(m).T.values), **said),
        lambda m, **said: ss.from_responses(m, [8, 9, 10, 11], **said),
    ],
)
def test_levine_needs_it_in_python_too(make):
    with pytest.raises(ss.InputError, match="internal=True or internal=False"):
        ss.equate(ss.Neat(make(P, internal=False), make(Q)).reversed(), ss.Levine())
    ss.equate(ss.Neat(make(P, internal=False), make(Q, internal=False)), ss.Levine())


def test_circle_arc_needs_the_ranges_of_scores_but_not_of_items(cli, here):
    command = ["equate", *FILES, "--design", "eg", "--method", "circle-arc", "--out", "out.csv"]
    write(totals)
    assert "--range-x LO:HI and --range-y LO:HI" in cli(*command, code=2).err
    assert "give --range-y LO:HI (" in cli(*command, "--range-x", "0:12", code=2).err
    cli(*command, "--range-x", "0:12", "--range-y", "0:12")
    from_scores = pd.read_csv("out.csv")
    write(lambda matrix: pd.DataFrame(matrix, columns=NAMES))
    cli(*command)
    assert_allclose(pd.read_csv("out.csv").equated, from_scores.equated)


@pytest.mark.parametrize(
    ("low", "counts", "is_known"),
    [
        (0, [3, 9, 14, 8, 2, 0], True),
        (10, [0, 9, 14, 8, 2, 0], True),
        (10, [3, 9, 14, 8, 2, 0], False),
        (0, [0, 9, 14, 8, 0, 2], False),
    ],
)
def test_a_table_gives_its_range_only_by_going_beyond_the_data(low, counts, is_known):
    table = pd.DataFrame({"score": low + np.arange(6), "count": counts})
    designs = [ss.read("eg", table, table)]
    if low == 0:
        designs.append(ss.EquivalentGroups(ss.from_counts(counts), ss.from_counts(counts)))
    for data in designs:
        if is_known:
            assert_allclose(ss.equate(data, ss.CircleArc()).equated, table.score, atol=1e-9)
        else:
            with pytest.raises(ss.InputError, match="only inferred"):
                ss.equate(data, ss.CircleArc())


def test_a_table_population_and_its_replay_are_not_questioned(here):
    write(totals)
    study = {"design": "neat", "replications": 2, "table": {"files": FILES}}
    ss.run(study | {"methods": {"levine": {}, "circle-arc": {}}}, "run", jobs=1, progress=False)
    data = ss.replay("run", 1).data
    assert ss.equate(data, ss.Levine()).status == "ok"
    assert ss.equate(data, ss.CircleArc()).status == "ok"
