"""Polynomial log-linear presmoothing of a table of one or two scores."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import xlogy

from simstudy.common.status import Status
from simstudy.equating.polynomials import Degree, Polynomial, too_few_scores
from simstudy.equating.presmooth import sandwich
from simstudy.equating.presmooth.fit import Presmoother
from simstudy.equating.presmooth.sandwich import ERRORS_IN_WORDS, Covariance
from simstudy.equating.presmooth.smoothed_table import SmoothedTable
from simstudy.equating.sample import Group, Sample
from simstudy.equating.words import (
    AFTER_SELECTION,
    DEGREES_AS_GIVEN,
    LARGEST_CANDIDATE,
    Clauses,
    Layout,
)
from simstudy.numerics import statuses
from simstudy.numerics.arrays import Bools, Floats, Ints
from simstudy.numerics.blocks import POINTS_AT_ONCE, Blocks, slices
from simstudy.numerics.estimate import Estimate, Source
from simstudy.numerics.expfamily import Family
from simstudy.numerics.linalg import square_roots
from simstudy.numerics.minimize import Minimum


class LogLinear(Presmoother, Polynomial):
    """Polynomial log-linear presmoothing (Holland & Thayer 2000).

    The logarithm of a cell's probability is a polynomial in its scores, fitted by multinomial
    maximum likelihood. An internal anchor's impossible cells are left out.

    Args:
        degree (default 4): The number of moments of each score that the model keeps.
        degree_y (default None): The degree for Y, if it differs.
        degree_anchor (default None): The degree for the anchor, if it differs.
        cross (default [[1, 1]]): Cross terms, as powers of a group's two scores; "full" is every
            pair up to the degrees.
        select (default None): "aic" or "bic", to choose each score's degree in every replication,
            from `min_degree` up to its `degree`.
        min_degree (default 2): The lowest degree that `select` considers.
        covariance (default "corrected"): The textbook's "model"; the "sandwich", for misfit; or
            that "corrected" for small samples.

    Example:
        >>> data = ss.read("eg", "docs/data/new-form.csv", "docs/data/old-form.csv")
        >>> method = ss.Kernel(presmooth=ss.LogLinear(degree=6, select="bic"))
        >>> ss.equate(data, method).quantities.loc[["degree_x", "degree_y"], "value"].tolist()
        [4.0, 2.0]
    """

    model: Literal["loglinear"] = "loglinear"
    select: Literal["aic", "bic"] | None = None
    min_degree: Degree = 2
    covariance: Covariance = "corrected"

    def problems(self, group: Group) -> Iterator[str]:
        if group.sample.real_scores is not None:
            yield 'log-linear presmoothing needs scores on the steps; use presmooth = "none"'
        yield from self.degree_problems(group, self.candidates(group)[0])

    def candidates(self, group: Group) -> list[tuple[int, ...]]:
        """The degrees of each model that is fitted."""
        if self.select is None:
            return [self.degrees(group)]
        ranges = (range(min(self.min_degree, top), top + 1) for top in self.degrees(group))
        return list(product(*ranges))

    def for_errors(self) -> LogLinear:
        """The textbook takes the chosen degrees as given, which understates the errors."""
        if self.select is None or self.covariance == "model":
            return self
        return _LargestCandidate(**dict(self))

    def clauses(self, layout: Layout, link: str | None) -> Clauses:
        if self.select:
            highest = max(self.degree, self.degree_y or 0, self.degree_anchor or 0)
            settings = {
                "select": f"degrees chosen by {self.select.upper()}",
                "min_degree": f"lowest degree {min(self.min_degree, highest)}",
            }
            settings |= self.terms_in_words(layout, "highest degree")
        else:
            settings = self.terms_in_words(layout)
        details = {f"presmooth.{name}": words for name, words in settings.items()}
        return {"presmooth": "log-linear presmoothing"} | details

    def error_clauses(self) -> Clauses:
        clauses = {"presmooth.covariance": ERRORS_IN_WORDS[self.covariance]}
        if self.select:
            is_textbook = self.covariance == "model"
            clauses[AFTER_SELECTION] = DEGREES_AS_GIVEN if is_textbook else LARGEST_CANDIDATE
        return clauses

    def _choose(self, fits: list[Minimum], examinees: int) -> Ints:
        """Each replication's candidate with the least AIC (Akaike 1974) or BIC (Schwarz 1978)."""
        price = 2 if self.select == "aic" else np.log(examinees)
        criteria = [2 * examinees * fit.value + price * fit.point.shape[1] for fit in fits]
        chosen: Ints = np.argmin(np.nan_to_num(criteria, nan=np.inf), axis=0)
        return chosen

    def _fit(self, group: Group, source: Source) -> SmoothedTable:
        sample = group.sample
        candidates = self.candidates(group)
        fits = [_maximum_likelihood(sample, self.terms(degrees)) for degrees in candidates]
        chosen = self._choose(fits, sample.size)

        value = np.empty((sample.replications, sample.possible.size))
        status = statuses.all_ok(sample.replications)
        models = []
        for index in np.unique(chosen):
            rows = chosen == index
            fit = fits[index]
            family = _family(sample, self.terms(candidates[index]))
            _, fitted = family.probabilities(fit.point[rows])
            table = fitted.reshape(-1, value.shape[1])
            value[rows] = table
            status[rows] = fit.status[rows]
            features = family.features()
            root = self._covariance_root(sample, rows, family, fit.root[rows])
            models.append(_Chosen(rows, features, _means(table, features), root))
        loadings = _cell_loadings(value, models, len(self.terms(candidates[-1])))

        numbers = {"deviance": _deviance(sample, value)}
        if self.select:
            numbers |= _named_degrees(group, np.array(candidates, dtype=float)[chosen])
        statistics = {
            name: Estimate(number[:, None], {}, status) for name, number in numbers.items()
        }
        return SmoothedTable(sample, statistics, source, value, loadings, status)

    def _covariance_root(self, sample: Sample, rows: Bools, family: Family, root: Floats) -> Floats:
        """A root of the coefficients' covariance, in some replications.

        With C the fitted covariance of the terms, and `root` a root of its inverse, that is
        C^-1 / n under the model (Holland & Thayer 2000). The sandwich is C^-1 D C^-1 / n, with D
        the examinees' own (White 1982).
        """
        if self.covariance == "model":
            return root / math.sqrt(sample.size)
        cells = sample.occupied.cells[rows]
        shares = sample.occupied.shares[rows]
        parts = slices(cells.shape[1], POINTS_AT_ONCE)
        features = Blocks(parts, lambda part: family.features_at(cells[:, part]))
        loadings = sandwich.deviations(features, _means(shares, features), shares, sample.size)
        if self.covariance == "corrected":
            loadings = sandwich.corrected(loadings, shares, sample.size, root)

        def standardised_covariance(_: slice, block: Floats) -> Floats:
            standardised = root.mT @ block
            return standardised @ standardised.mT

        return root @ square_roots(loadings.total(standardised_covariance))


class _LargestCandidate(LogLinear):
    """In each replication, the candidate with the most terms among those that could be fitted."""

    def for_errors(self) -> LogLinear:
        return self

    def _choose(self, fits: list[Minimum], examinees: int) -> Ints:
        sizes = [np.where(fit.status == Status.OK, fit.point.shape[1], 0) for fit in fits]
        chosen: Ints = np.argmax(sizes, axis=0)
        return chosen


class _Chosen(NamedTuple):
    """A candidate model, in the n replications that chose it."""

    rows: Bools  # (R,)
    features: Blocks  # (cells, k)
    means: Floats  # (n, k): of the features, as fitted
    root: Floats  # (n, k, k): of the coefficients' covariance


def _deviance(sample: Sample, probabilities: Floats) -> Floats:
    """2 sum n log(observed / fitted), in each replication."""
    counts = sample.table.reshape(probabilities.shape)
    terms = xlogy(counts, counts / sample.size) - xlogy(counts, probabilities)
    deviance: Floats = 2 * np.sum(terms, axis=1)
    return deviance


def _named_degrees(group: Group, degrees: Floats) -> dict[str, Floats]:
    if len(group.variables) == 1:
        return {"degree": degrees[:, 0]}
    return {f"degree_{variable}": degrees[:, axis] for axis, variable in enumerate(group.variables)}


def _cell_loadings(probabilities: Floats, models: list[_Chosen], most_terms: int) -> Blocks:
    """(R, cells, most_terms): a cell's derivative in the coefficients is p (u - E[u])."""

    def loadings(cells: slice) -> Floats:
        fitted = probabilities[:, cells, None]
        block = np.zeros((*fitted.shape[:2], most_terms))
        for rows, features, means, root in models:
            centred = features[cells] - means[:, None]
            block[rows, :, : means.shape[1]] = fitted[rows] * (centred @ root)
        return block

    return Blocks(models[0].features.parts, loadings)


def _means(shares: Floats, features: Blocks) -> Floats:
    means: Floats = features.total(lambda cells, block: np.vecmat(shares[:, cells], block))
    return means


def _maximum_likelihood(sample: Sample, terms: Ints) -> Minimum:
    """It is found once, however many presmoothers have these terms among their candidates."""

    def solve() -> Minimum:
        family = _family(sample, terms)
        shares = sample.table.reshape(sample.replications, -1) / sample.size
        means = _means(shares, family.features())
        too_few = too_few_scores(sample, terms)
        fit = family.fit(means, np.where(too_few[:, None], np.nan, np.zeros_like(means)))
        status = statuses.first(statuses.where(too_few, Status.TOO_FEW_SCORES), fit.status)
        return fit._replace(status=status)

    return sample.shared(("loglinear", terms.tobytes()), solve)


def _family(sample: Sample, terms: Ints) -> Family:
    """Legendre polynomials, which span the same model as powers but are well conditioned.

    They do not span a cross term whose lower terms are absent, such as (2, 2) without (2, 1). Such
    a term is a product of plain powers of the scores above their lowest.
    """
    present = {(0, 0), *map(tuple, terms.tolist())}
    plain = np.array([not present.issuperset(np.ndindex(*term + 1)) for term in terms])
    highest = terms.max(axis=0)
    bases: list[Any] = [np.ones((1, 1))] * 2
    for axis, scale in enumerate(sample.scales):
        bases[axis] = legvander(scale.unit(scale.points), highest[axis])
        if plain.any():
            powers = np.linspace(0, 1, scale.size)[:, None] ** np.arange(1, highest[axis] + 1)
            bases[axis] = np.hstack([bases[axis], powers])
    columns = np.where(plain[:, None], terms + highest, terms)
    return Family(bases[0], bases[1], columns, np.where(sample.possible, 0.0, -np.inf))
