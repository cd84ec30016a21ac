"""Laws that every method obeys in every design for which it exists."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import simstudy as ss
from simstudy.equating.methods import METHODS
from simstudy.equating.presmooth import Unsmoothed
from simstudy.equating.scale import Scale
from simstudy.numerics.estimate import Estimate

from item_support import moved_along
from support import numerical_jacobian, simulated

LAYOUTS = [("eg", None), ("sg", None), ("cb", None)] + [
    (anchor, link) for anchor in ("external", "internal") for link in ("chained", "poststratified")
]
VARIANTS = {name: {"method": name} for name in METHODS} | {
    "kernel-raw": {"presmooth": "none"},
    "kernel-bic": {"presmooth": {"select": "bic", "degree": 3}},
    "kernel-cross": {"presmooth": {"degree": 3, "cross": [[1, 1], [2, 2]]}},
    "kernel-sandwich": {"presmooth": {"covariance": "sandwich"}},
    "kernel-model": {"presmooth": {"covariance": "model"}},
    "kernel-rasch": {"presmooth": "rasch"},
    "kernel-2pl": {"presmooth": "2pl"},
    "kernel-3pl": {"presmooth": "3pl"},
    "kernel-mean-mean": {"presmooth": {"model": "3pl", "scale_linking": "mean-mean"}},
    "kernel-concurrent": {"presmooth": {"model": "2pl", "calibration": "concurrent"}},
    "kernel-gpcm": {"presmooth": {"model": "gpcm", "scale_linking": "mean-sigma"}},
    "true-score-3pl": {
        "method": "true-score",
        "presmooth": {"model": "3pl", "calibration": "fixed-anchor"},
    },
    "true-score-grm": {
        "method": "true-score",
        "presmooth": {"model": "grm", "scale_linking": "haebara", "symmetric_linking": True},
    },
    "true-score-mixed": {
        "method": "true-score",
        "presmooth": {
            "model": "3pl",
            "polytomous": "gpcm",
            "guessing": 0.1,
            "calibration": "concurrent",
        },
    },
    "equipercentile-pcm": {
        "method": "equipercentile",
        "presmooth": {"model": "rasch", "polytomous": "gpcm", "calibration": "fixed-anchor"},
    },
    "kernel-logistic": {"kernel": "logistic"},
    "kernel-uniform": {"kernel": "uniform", "bandwidth": "silverman"},
    "kernel-uniform-pen1": {"kernel": "uniform"},
    **{
        f"kernel-{rule}": {"bandwidth": rule}
        for rule in ("pen1+pen2", "silverman", "double-smoothing", "leave-one-out", "linear")
    },
    "equipercentile-raw": {"method": "equipercentile", "presmooth": "none"},
    "equipercentile-2pl": {"method": "equipercentile", "presmooth": "2pl"},
    "linear-2pl": {"method": "linear", "presmooth": "2pl"},
    "cef-full": {"method": "cef", "degree": 2, "cross": "full"},
    "cef-sandwich": {"method": "cef", "degree": 3, "covariance": "sandwich"},
    "cef-smoothed": {"method": "cef", "presmooth": {"degree": 3}},
    "tucker-smoothed": {"method": "tucker", "presmooth": "loglinear"},
}
cached_data = cache(simulated)


def presmoother_of(method):
    return getattr(method, "presmooth", Unsmoothed())


def data_for(layout, method, **options):
    """With polytomous items, if the method has a model for them."""
    model = presmoother_of(method)
    if model.model in ("gpcm", "grm") or getattr(model, "polytomous", None):
        options["polytomous"] = True
    return cached_data(layout, **options)


def combinations(quick_layouts=LAYOUTS):
    """Every method in every layout; but a variant is slow outside the `quick_layouts`."""
    for name, settings in VARIANTS.items():
        for layout, link in LAYOUTS:
            kind = METHODS[settings.get("method", "kernel")]
            if link == "chained" and name.startswith(("tucker", "levine", "true-score")):
                continue
            method = kind(**kind.settings_from({"weight": 0.35}, link) | settings)
            if not list(method.problems(data_for(layout, method))):
                is_quick = name in METHODS or (layout, link) in quick_layouts
                marks = [] if is_quick else [pytest.mark.slow]
                yield pytest.param(layout, method, id=f"{name}-{layout}-{link}", marks=marks)


everywhere = pytest.mark.parametrize(("layout", "method"), list(combinations()))


def equated(method, data, scores=None):
    return method.apply(data, data.source_scale.points if scores is None else scores)["equated"]


def rebuilt(data, change):
    return type(data)(*(change(group) for group in data.groups.values()))


@everywhere
def test_monotone_and_invertible(layout, method):
    data = data_for(layout, method)
    scores = np.linspace(0, 12, 49)
    forward = equated(method, data, scores).value[0]
    assert np.all(np.diff(forward) > 0)
    if not isinstance(method, ss.CircleArc):
        assert_allclose(equated(method, data.reversed(), forward).value[0], scores, atol=1e-8)


@everywhere
@pytest.mark.parametrize(("low", "step"), [(200, 10), (-3, 0.5)])
def test_shifting_and_rescaling_the_scores(layout, method, low, step):
    def moved(group):
        scales = tuple(Scale(low, low + step * s.high, step) for s in group.sample.scales)
        return replace(group.sample, scales=scales)

    data = data_for(layout, method)
    plain, scaled = equated(method, data), equated(method, rebuilt(data, moved))
    assert_allclose(scaled.value, low + step * plain.value, atol=1e-8)
    assert_allclose(scaled.se, step * plain.se, rtol=1e-7, atol=1e-10)
    assert_allclose(scaled.untuned().se, step * plain.untuned().se, rtol=1e-7, atol=1e-10)


@everywhere
def test_batching_changes_no_bit(layout, method):
    data = data_for(layout, method, replications=5, n=300)
    whole = equated(method, data)
    for rows in slice(0, 1), slice(1, 3), slice(4, 5):
        part = equated(method, data.take(rows))
        assert_array_equal(part.value, whole.value[rows])
        assert_array_equal(part.se, whole.se[rows])
        assert_array_equal(part.status, whole.status[rows])


def finite_difference_se(method, data):
    """Move each group's counts, or for an item response model its parameters, and equate again."""
    if isinstance(presmoother_of(method), ss.Irt):
        return _by_moving_the_items(method, data)
    variance = 0
    for moving in data.groups.values():
        point, covariance = _point_and_covariance(method, moving)

        def equate_at(points, moving=moving):
            def batch(group):
                own = _point_and_covariance(method, group)[0]
                at = points if group is moving else np.tile(own, (len(points), 1))
                return _sample_at(group, at)

            return equated(method, rebuilt(data, batch)).value

        varying = np.diag(covariance) > 0

        def at_varying(points, point=point, varying=varying, equate_at=equate_at):
            full = np.tile(point, (len(points), 1))
            full[:, varying] = points
            return equate_at(full)

        # Small steps avoid kinks; but leave-one-out's flat optimum is found only to about 1e-10.
        step = 1e-5 if getattr(method, "bandwidth", None) == "leave-one-out" else 1e-6
        jacobian = numerical_jacobian(at_varying, point[varying], step)
        variance += np.vecdot(jacobian @ covariance[np.ix_(varying, varying)], jacobian)
    return np.sqrt(np.abs(variance))


def _by_moving_the_items(method, data, step=1e-4):
    """Along each of the standard normals that their error is made of."""
    fits = [method.presmooth.fit(group) for group in data.groups.values()]
    normals = {s: each.shape[2] for fit in fits for s, each in fit.parameters[0].loadings.items()}

    def moved(estimate):
        size = estimate.value.shape[1]
        loadings = [estimate.loadings.get(s, np.zeros((1, size, k)))[0] for s, k in normals.items()]
        changes = step * np.hstack(loadings).T
        return Estimate.exact(estimate.value + np.vstack([changes, -changes]))

    up, down = np.split(equated(method, moved_along(data, method.presmooth, moved)).value, 2)
    return np.linalg.norm(up - down, axis=0) / (2 * step)


def _point_and_covariance(method, group):
    fit, sample = presmoother_of(method).fit(group), group.sample
    observed = sample.counts.ravel() / sample.size
    is_unsmoothed = presmoother_of(method).model == "none"
    model = method if is_unsmoothed else presmoother_of(method)
    covariance = getattr(model, "covariance", "sandwich")
    p = fit.table.ravel() if covariance == "model" else observed
    weights = p * (1 + _leverages(model, group, p)) if covariance == "corrected" else p
    centred = np.eye(len(p)) - p
    return observed, (centred.T * weights) @ centred / sample.size


def _leverages(model, group, p):
    """The diagonal of a regression's hat matrix, with plain powers of the scores as its terms."""
    scores = group.sample.cells / 10
    powers = model.terms(model.degrees(group))[:, : scores.shape[1]]
    design = np.c_[np.ones(len(p)), np.prod(scores[:, None] ** powers, axis=2)]
    triangle = np.linalg.qr(np.sqrt(group.sample.size * p)[:, None] * design, mode="r")
    return np.sum(np.linalg.solve(triangle.T, design.T) ** 2, axis=0)


def _sample_at(group, points):
    sample, shape = group.sample, (len(points), *group.sample.counts.shape[1:])
    shares = points / points.sum(axis=1, keepdims=True)
    return replace(sample, counts=sample.size * shares.reshape(shape))


@pytest.mark.parametrize(
    ("layout", "method"),
    list(combinations([("eg", None), ("external", "chained"), ("internal", "poststratified")])),
)
def test_standard_errors_equal_a_finite_difference_delta_method(layout, method):
    data = data_for(layout, method)
    named = method.apply(data, data.source_scale.points)
    if getattr(presmoother_of(method), "select", None):  # it has the largest candidate's errors
        method = method.model_copy(update={"presmooth": ss.LogLinear(degree=3)})
    if named["equated"].status[0] == 0:
        numerical = finite_difference_se(method, data)
        assert_allclose(named["equated"].se[0], numerical, rtol=1e-5, atol=1e-8)
    else:  # only a bandwidth with no smooth optimum may lack one
        assert method.bandwidth in ("leave-one-out", "double-smoothing")
        assert np.isnan(named["equated"].se).all()
    if isinstance(method, ss.Kernel):
        margins = [f"h_{name}" for name in ("x", "y", "anchor_p", "anchor_q")]
        fitted = method.apply(data, data.source_scale.points)
        known = tuple(fitted[h].value.item() for h in margins if h in fitted)
        numerical = finite_difference_se(method.model_copy(update={"bandwidth": known}), data)
        assert_allclose(named["equated"].untuned().se[0], numerical, rtol=1e-5)
