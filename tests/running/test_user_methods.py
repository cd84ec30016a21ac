import numpy as np
import pytest
from numpy.testing import assert_allclose

import simstudy as ss

from support import assert_same_run, stored

MODULE = """
import numpy as np
import simstudy as ss
from helper import OFFSET

def shift(data, scores, times=1):
    x, y = data["x"].scores(), data["y"].scores()
    if x.sum() % 5 == 0:
        raise ValueError("a multiple of five")
    se = np.sqrt(x.var() / len(x) + y.var() / len(y))
    equated = scores + times * (y.mean() - x.mean()) + OFFSET
    return {"equated": equated, "asee": se + 0 * scores, "n": len(x)}

def noisy(data, scores, rng):
    return scores + rng.normal()

def wrapped(data, scores):
    return ss.equate(data, ss.Kernel())

def resampled(data, scores):
    return ss.equate(data, ss.Kernel()).bootstrapped(5)

def short(data, scores):
    return scores[1:]

def curve(data, scores, length=None):
    return {"equated": scores, "square": scores[:length] ** 2}

class Listed(ss.Method):
    shifts: list[float]

    def estimate(self, data, scores):
        same = ss.Estimate.exact(np.tile(scores, (data.replications, 1)))
        return {"equated": same + sum(self.shifts), "twice": 2 * same}

class Batched(ss.Method):
    limit: float = 0

    def estimate(self, data, scores):
        if np.any(data["x"].counts[:, 5] > self.limit):
            raise RuntimeError("too many fives")
        return ss.Mean().apply(data, scores)
"""


@pytest.fixture
def study(here):
    (here / "mine.py").write_text(MODULE)
    (here / "helper.py").write_text("OFFSET = 0\n")

    def run(out="run", jobs=1, replications=30, **methods):
        settings = {"n": 100, "items": {"count": 10}, "replications": replications}
        return ss.run(settings | {"methods": methods}, out, jobs=jobs, progress=False)

    return run


def test_functions_and_batched_methods(study, here):
    run = study(
        mean={},
        kernel={},
        shift={"method": "mine:shift"},
        batched={"method": "mine:Batched", "limit": 18},
        wrapped={"method": "mine:wrapped"},
        short={"method": "mine:short"},
    )
    results = stored("run").set_index(["method", "replication", "score"])
    for name in "shift", "batched":
        worked = results.status[name] == "ok"
        assert 0 < worked.mean() < 1
        assert set(results.status[name][~worked]) == {"error"}
        for column in "equated", "asee":
            assert_allclose(results[column][name][worked], results[column]["mean"][worked])
    assert results.loc["wrapped"].equals(results.loc["kernel"])
    assert set(stored("run", "quantities").query("method == 'shift'").value) == {100}
    errors = {tally.method: list(tally.errors) for tally in run.tallies}
    assert errors["shift"] == ["ValueError: a multiple of five"]
    assert errors["short"] == ["ValueError: equated has 10 values for 11 scores"]

    failed = results.status["shift"].eq("error").idxmax()[0]
    assert (
        'raise ValueError("a multiple'
        in ss.replay("run", failed, method="shift").tracebacks["shift"]
    )


def test_a_bootstrapped_result_stores_the_bootstraps_error(study):
    study(replications=2, resampled={"method": "mine:resampled"})
    rows = stored("run").query("replication == 2")
    result = ss.equate(ss.replay("run", 2).data, ss.Kernel())
    resamples = result.bootstrapped(5).resampled.equated
    assert_allclose(rows.equated, result.equated)
    assert_allclose(rows.asee, resamples.std(axis=0, ddof=1))
    assert rows.asee_mod.isna().all()


def test_a_functions_own_random_numbers_are_reproducible(study):
    study("one", replications=10, noisy={"method": "mine:noisy"})
    study("one", noisy={"method": "mine:noisy"})
    study("two", jobs=2, noisy={"method": "mine:noisy"})
    assert_same_run("one", "two")
    assert stored("one").query("score == 0").equated.nunique() == 30


def test_settings_that_the_method_lacks_are_refused_on_loading(study):
    with pytest.raises(ss.InputError, match=r"(?s)argument 'tims'.*methods\.b\.limit"):
        study(a={"method": "mine:shift", "tims": 2}, b={"method": "mine:Batched", "limit": "x"})


def test_objects_made_in_a_notebook(study):
    offset = 2.0
    study(
        jobs=2, mine=lambda data, scores: scores + offset, fixed=ss.Kernel(bandwidth=np.float64(1))
    )
    results = stored("run").set_index("method")
    assert_allclose(results.equated["mine"], results.score["mine"] + 2)
    assert results.asee["mine"].isna().all()
    assert results.asee["fixed"].equals(results.asee_mod["fixed"])


def test_a_function_keeps_its_place_under_a_factor_and_cannot_spoil_the_data(here):
    def vandal(data, scores, bandwidth=1.0):
        data["x"].counts[0] += 5
        return scores + 100 * bandwidth

    study = {"replications": 3, "grid": {"methods.mine.bandwidth": [0.5, 1]}}
    run = ss.run(study | {"methods": {"mine": vandal, "linear": {}}}, "a", jobs=1, progress=False)
    alone = ss.run({"replications": 3, "methods": {"linear": {}}}, "b", jobs=1, progress=False)
    first = run.summary().query("score == 0").groupby("method").equated
    assert first.get_group("mine").tolist() == [50, 100]
    assert first.get_group("linear").tolist() == [alone.summary().equated[0]] * 2
    where = {"methods.mine.bandwidth": 1}
    with pytest.warns(ss.RunWarning, match="mine is not replayed"):
        assert ss.replay("a", 1, where).unavailable == ["mine"]
    again = ss.replay("a", 1, where, scenario=study | {"methods": {"mine": vandal}})
    assert again.tables()["results"].equated[0] == 100


def test_a_list_setting_and_extras_at_each_score(study):
    run = study(
        replications=3,
        listed={"method": "mine:Listed", "shifts": [1, 2.5]},
        curve={"method": "mine:curve"},
        ragged={"method": "mine:curve", "length": 4},
    )
    results = run.stored().set_index("method")
    assert_allclose(results.equated["listed"], results.score["listed"] + 3.5)
    quantities = run.stored("quantities").set_index(["method", "quantity"]).sort_index()
    assert quantities.value["listed", "twice[7]"].tolist() == [14] * 3
    assert quantities.value["curve", "square[10]"].tolist() == [100] * 3
    (message,) = run.tallies[2].errors
    assert "one for each of the 11 scores" in message
