"""Options of `simstudy equate` against the same request made in Python."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import simstudy as ss

X, Y = [3, 14, 37, 52, 41, 20, 4], [6, 25, 48, 39, 27, 19, 12, 7, 5]
COMMAND = (
    "equate x.csv y.csv --design eg --range-x 20:50:5 --range-y 1:5:0.5 "
    "--method linear --presmooth none"
)


@pytest.fixture
def result(here):
    data = ss.EquivalentGroups(ss.from_counts(X, (20, 50, 5)), ss.from_counts(Y, (1, 5, 0.5)))
    for form, counts in ("x", X), ("y", Y):
        table = pd.DataFrame({"score": data.scales[form].points, "count": counts})
        table.to_csv(f"{form}.csv", index=False)
    return ss.equate(data, ss.Linear(presmooth="none"))


def test_the_bootstrap_takes_its_size_and_seed(cli, result):
    cli(*COMMAND.split(), "--bootstrap", 12, "--seed", 7, "--out", "out.csv")
    expected = result.bootstrapped(12, seed=7).resampled.se
    assert_allclose(pd.read_csv("out.csv").bootstrap_se, expected)


def test_a_study_of_the_data_keeps_their_scales(cli, result):
    cli(*COMMAND.split(), "--scenario", "mine.toml")
    truth = ss.run(ss.Scenario("mine.toml", replications=1), jobs=1, progress=False).stored("truth")
    assert_allclose(truth[["score", "equated"]].T, [result.scores, result.equated], atol=1e-7)
