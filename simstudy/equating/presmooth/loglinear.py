"""Polynomial log-linear presmoothing of a table of one or two scores."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any, Literal

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import xlogy

from simstudy.equating.polynomials import Degree, Polynomial, too_few_scores
from simstudy.equating.presmooth.fit import Function, JointFit, Presmoother
from simstudy.equating.sample import Group, Sample
from simstudy.numerics import status as statuses
from simstudy.numerics.arrays import Floats, Ints
from simstudy.numerics.estimate import Estimate, Source
from simstudy.numerics.expfamily import Family
from simstudy.numerics.minimize import Minimum
from simstudy.numerics.status import Status


class LogLinear(Presmoother, Polynomial):
    """Multinomial maximum likelihood. An internal anchor's impossible cells are left out."""

    model: Literal["loglinear"] = "loglinear"
    select: Literal["aic", "bic"] | None = None
    """Choose each score's degree in every replication, from `min_degree` up to its `degree`."""
    min_degree: Degree = 2
    """The lowest degree that `select` considers."""

    covariance: Literal["model", "sandwich"] = "model"
    """The textbook's errors assume that the model is true. The sandwich's hold if it is not."""

    def problems(self, group: Group) -> Iterator[str]:
        if group.sample.real_scores is not None:
            yield 'log-linear presmoothing needs scores on the steps; use presmooth = "none"'
        yield from self.degree_problems(group, self._candidates(group)[0])

    def _candidates(self, group: Group) -> list[tuple[int, ...]]:
        if self.select is None:
            return [self.degrees(group)]
        ranges = (range(min(self.min_degree, top), top + 1) for top in self.degrees(group))
        return list(product(*ranges))

    def _fit(self, group: Group, source: Source) -> "LogLinearFit":
        sample, candidates = group.sample, self._candidates(group)
        families = [_family(sample, self.terms(degrees)) for degrees in candidates]
        fits = [_maximum_likelihood(sample, family) for family in families]
        price = 2 if self.select == "aic" else np.log(sample.size)
        criteria = [2 * sample.size * fit.value + price * fit.point.shape[1] for fit in fits]
        chosen = np.argmin(np.nan_to_num(criteria, nan=np.inf), axis=0)

        value = np.empty((sample.replications, sample.possible.size))
        loadings = np.zeros((*value.shape, len(families[-1].terms)))
        status = statuses.all_ok(sample.replications)
        for index in np.unique(chosen):
            rows, family, fit = chosen == index, families[index], fits[index]
            table = family.probabilities(fit.point[rows])[1].reshape(-1, value.shape[1])
            centred = family.features - np.vecmat(table, family.features)[:, None]
            root = fit.root[rows]
            if self.covariance == "sandwich":
                root = root @ root.mT @ _observed_root(sample.table[rows] / sample.size, family)
            error = table[..., None] * (centred @ (root / np.sqrt(sample.size)))
            value[rows], status[rows] = table, fit.status[rows]
            loadings[rows, :, : len(family.terms)] = error

        counts = sample.table.reshape(value.shape)
        deviance = 2 * np.sum(xlogy(counts, counts / sample.size) - xlogy(counts, value), axis=1)
        numbers = {"deviance": deviance}
        if self.select:
            names = (
                [f"degree_{v}" for v in group.variables] if len(sample.scales) > 1 else ["degree"]
            )
            numbers |= zip(names, np.array(candidates, dtype=float)[chosen].T, strict=True)
        statistics = {name: Estimate(x[:, None], {}, status) for name, x in numbers.items()}
        return LogLinearFit(sample, statistics, Estimate(value, {source: loadings}, status))


def _maximum_likelihood(sample: Sample, family: Family) -> Minimum:
    shares = sample.table.reshape(sample.replications, -1) / sample.size
    means, too_few = np.vecmat(shares, family.features), too_few_scores(sample, family.terms)
    fit = family.fit(means, np.where(too_few[:, None], np.nan, np.zeros_like(means)))
    status = statuses.first(statuses.where(too_few, Status.TOO_FEW_SCORES), fit.status)
    return fit._replace(status=status)


def _observed_root(shares: Floats, family: Family) -> Floats:
    """A square root of the covariance of the model's terms among the examinees."""
    shares = shares.reshape(len(shares), -1)
    centred = family.features - np.vecmat(shares, family.features)[:, None]
    root: Floats = np.linalg.qr(np.sqrt(shares)[..., None] * centred).R.mT
    return root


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
    columns = terms + plain[:, None] * highest
    return Family(bases[0], bases[1], columns, np.where(sample.possible, 0.0, -np.inf))


@dataclass(frozen=True, eq=False)
class LogLinearFit(JointFit):
    cells: Estimate  # the flattened table

    @property
    def table(self) -> Floats:
        return self.cells.value.reshape(self.sample.table.shape)

    def expect(self, function: Function) -> Estimate:
        return self.cells.transformed(function(self.sample.cells).mT)

    def margin(self, axis: int) -> Estimate:
        return self._summed(2 - axis, np.ones((1, self.table.shape[2 - axis])))

    def weighted_margin(self, weights: Floats) -> Estimate:
        return self._summed(2, weights)

    def _summed(self, axis: int, weights: Floats) -> Estimate:
        def total(cells: Floats) -> Floats:
            table = cells.reshape(*self.table.shape, -1).swapaxes(axis, 2)
            sums: Floats = np.vecmat(weights[:, None], table, order="C")
            return sums

        loadings = {source: total(x) for source, x in self.cells.loadings.items()}
        return Estimate(total(self.cells.value)[..., 0], loadings, self.cells.status)
