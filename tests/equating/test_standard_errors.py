"""Which standard error is given after selection, without data, and by a method that has none."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import simstudy as ss
from simstudy.common.status import Status
from simstudy.equating.bootstrap import bootstrap
from simstudy.equating.methods import Method
from simstudy.equating.methods.result import with_error_of
from simstudy.numerics.estimate import Estimate
from simstudy.numerics.linalg import square_roots

from item_support import fitted
from support import simulated, stored


@pytest.mark.parametrize("kind", [ss.Kernel, ss.Equipercentile, ss.CircleArc, ss.Cef])
@pytest.mark.parametrize("covariance", ["sandwich", "corrected"])
def test_after_selection_the_error_is_the_largest_candidates(kind, covariance):
    data = simulated("external", n=300)

    def result(**settings):
        return ss.equate(data, kind(presmooth={"degree": 5, "covariance": covariance} | settings))

    chosen, largest = result(select="bic"), result()
    conditional = result(select="bic", covariance="model")
    assert chosen.quantities.value["degree_x_p"] < 5
    assert_array_equal(chosen.equated, conditional.equated)
    assert_allclose(chosen.table()[["asee", "asee_mod"]], largest.table()[["asee", "asee_mod"]])
    with pytest.raises(ss.InputError, match="covariance"):
        chosen.difference(largest)
    if kind is not ss.CircleArc:
        medians = [one.distribution("y").quantile([0.5]) for one in (chosen, largest, conditional)]
        assert_allclose(medians[0], [medians[2].value, medians[1].se])


def test_the_textbook_takes_the_chosen_degrees_as_given():
    data = simulated("eg", n=300)
    chosen = ss.equate(data, ss.Kernel(presmooth={"select": "bic", "covariance": "model"}))
    x, y = (int(chosen.quantities.value[f"degree_{form}"]) for form in "xy")
    given = {"degree": x, "degree_y": y, "covariance": "model"}
    assert_allclose(chosen.asee, ss.equate(data, ss.Kernel(presmooth=given)).asee)


def test_a_candidate_that_cannot_be_fitted_lends_no_error():
    data = simulated("external", n=800, lengths=(12, 14, 4))  # the anchor has five scores
    chosen = ss.equate(data, ss.Kernel(presmooth={"select": "aic", "degree": 6}))
    largest = ss.equate(data, ss.Kernel(presmooth={"degree": 6, "degree_anchor": 4}))
    assert_allclose(chosen.asee, largest.asee)


def test_a_bootstrap_repeats_the_choice():
    data, scores = simulated("eg", n=300), np.arange(13.0)

    def resamples(**settings):
        return bootstrap(data, ss.Equipercentile(presmooth=settings), scores, 40, seed=1).equated

    chosen = resamples(select="aic")
    matches = {
        (x, y): np.abs(resamples(degree=x, degree_y=y) - chosen).max(axis=1) < 1e-9
        for x in (2, 3, 4)
        for y in (2, 3, 4)
    }
    assert_array_equal(sum(matches.values()), 1)
    assert sum(rows.any() for rows in matches.values()) >= 3


def test_without_the_largest_candidates_equating_there_is_no_error():
    lender = Estimate.exact(np.full((2, 3), 1.0)).flagged(np.array([True, False]), Status.UNDEFINED)
    lent = with_error_of(lender, Estimate.exact(np.zeros((2, 3))))
    assert lent.status.tolist() == [Status.NO_STANDARD_ERROR, Status.OK]
    assert_array_equal(lent.value, 0)


@pytest.mark.parametrize("model", ["rasch", "2pl", "3pl"])
def test_an_item_response_model_has_the_sandwich_by_default(model):
    data = simulated("eg", n=400)
    method = ss.Irt(model=model)
    priors = [None if p == "none" else p for p in (method.slope_prior, method.guessing_prior)]
    intercepts = (0, 3) if model == "3pl" else None
    root = fitted(data["x"].responses, model, *priors, intercepts, sandwich=True).root[0]
    found = np.hstack([kind.se[0] for kind in method.fit(data.groups["x"]).parameters])
    assert_allclose(found, np.linalg.norm(root, axis=1))


def two_groups(x, y):
    return ss.EquivalentGroups(*(ss.from_counts(one, ranges=(0, len(one) - 1)) for one in (x, y)))


def test_an_unsmoothed_kernel_has_no_error_beyond_the_data_or_in_a_gap():
    """Half of each group lies below a gap, so the middle of one gap maps into the other."""
    x = [0, 0, 3, 9, 8, 0, 0, 0, 0, 0, 7, 9, 4, 0]
    y = [2, 10, 8, 0, 0, 0, 0, 0, 0, 0, 0, 6, 9, 5]
    with pytest.warns(ss.EquatingWarning, match="no standard error"):
        result = ss.equate(two_groups(x, y), ss.Kernel(presmooth="none", bandwidth=0.45))
    assert result.status == "no_standard_error"
    assert np.flatnonzero(np.isnan(result.asee)).tolist() == [0, 1, 5, 6, 7, 8, 9, 13]
    assert np.isfinite(result.equated).all()
    assert (
        ss.equate(two_groups(x, y), ss.Kernel(presmooth="none", bandwidth="linear")).status == "ok"
    )


@pytest.mark.filterwarnings("ignore::simstudy.common.errors.EquatingWarning")
@pytest.mark.parametrize("bandwidth", [0.1, 0.2, 0.3, "pen1"])
@pytest.mark.parametrize("middle", [0, 1])
def test_a_narrow_kernel_gives_no_absurd_error(bandwidth, middle):
    data = two_groups([5, 10, 20, 10, 5], [10, 15 - middle, middle, 15, 10])
    result = ss.equate(data, ss.Kernel(presmooth="none", bandwidth=bandwidth))
    assert np.nanmax(result.asee) < 10  # the scale has five points


def test_presmoothed_cef_does_not_ignore_a_covariance():
    with pytest.raises(ss.InputError, match="move it there"):
        ss.equate(simulated("eg"), ss.Cef(presmooth="loglinear", covariance="sandwich"))


class Shifted(Method):
    """Reports no error, or one that is infinite at the lowest score."""

    infinite: bool = False

    def estimate(self, data, scores):
        values = np.tile(scores + 1, (data.replications, 1))
        if not self.infinite:
            return {"equated": Estimate.exact(values)}
        return {"equated": Estimate.reported(values, np.where(values == 1, np.inf, 0.5))}


def test_a_missing_error_is_null_and_the_identitys_is_zero():
    data = simulated("external", n=50)
    result = ss.equate(data, Shifted())
    assert result.status == "ok"
    assert result.table()[["asee", "asee_mod", "lower", "upper"]].isna().all(axis=None)
    assert_array_equal(ss.equate(data, ss.Identity()).asee, 0)


def test_no_stored_row_is_ok_without_a_finite_error(here):
    (here / "shifting.py").write_text(
        "import numpy as np\n"
        "from simstudy.equating.methods import Method\n"
        "from simstudy.numerics.estimate import Estimate\n"
        "class Silent(Method):\n"
        "    def estimate(self, data, scores):\n"
        "        return {'equated': Estimate.exact(np.tile(scores, (data.replications, 1)))}\n"
        "def wild(data, scores):\n"
        "    return {'equated': scores, 'asee': np.where(scores == 2, np.inf, 1)}\n"
        "def patchy(data, scores):\n"
        "    modified = np.where(scores == 3, np.nan, 1)\n"
        "    return {'equated': scores, 'asee': scores * 0 + 1, 'asee_mod': modified}\n"
        "def hollow(data, scores):\n"
        "    return {'equated': scores, 'asee': scores * np.nan}\n"
    )
    methods = {
        name: {"method": f"shifting:{name}"} for name in ("Silent", "wild", "patchy", "hollow")
    }
    methods |= {"kernel": {"presmooth": "none"}, "identity": {}}
    study = {"n": 50, "replications": 150, "population": "irt-scores", "methods": methods}
    run = ss.run(study, "run", jobs=1, progress=False)
    rows = stored("run").set_index("method")
    assert rows.asee["Silent"].isna().all()
    assert (rows.status["Silent"] == "ok").all()
    assert (rows.asee["identity"] == 0).all()
    patchy = rows.loc["patchy"]
    assert_array_equal(patchy.status == "ok", patchy.score != 3)
    others = rows.drop(["Silent", "patchy"])
    assert_array_equal(others.status == "ok", np.isfinite(others.asee))
    assert not np.isinf(rows.asee).any()
    assert rows.asee["kernel"].max() < 100
    caveats = run.failures().query("status == 'no_standard_error'").set_index("method")["count"]
    assert caveats["wild"] == caveats["hollow"] == 150


def test_an_infinite_error_is_null_with_a_caveat():
    with pytest.warns(ss.EquatingWarning):
        result = ss.equate(simulated("eg", n=50), Shifted(infinite=True))
    assert_array_equal(result.asee, [np.nan] + [0.5] * 12)


@pytest.mark.parametrize("rank", [0, 1, 5, 9])
def test_square_roots_of_singular_matrices(rank):
    columns = np.random.default_rng(rank).normal(size=(4, 9, rank)) * np.logspace(-3, 2, 9)[:, None]
    matrices = columns @ columns.mT
    matrices[2, 0, 0] = np.nan
    roots = square_roots(matrices.copy())
    assert np.isnan(roots[2]).all()
    assert_allclose((roots @ roots.mT)[[0, 1, 3]], matrices[[0, 1, 3]], atol=1e-10)
