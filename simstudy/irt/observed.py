"""One group's responses, ready to be calibrated: their likelihood, and where to start from."""

import numpy as np

from simstudy.irt.curves import Curves
from simstudy.irt.grids import normal_grid
from simstudy.irt.layout import ItemLayout
from simstudy.irt.likelihood import AnyItemsLikelihood, Likelihood
from simstudy.irt.likelihood_2pl import Likelihood2pl
from simstudy.irt.likelihood_3pl import Likelihood3pl
from simstudy.irt.models import Guessing, Logistic
from simstudy.irt.patterns import Patterns
from simstudy.irt.posterior_sums import classical_sums
from simstudy.irt.responses import NOT_GIVEN, Responses
from simstudy.irt.specification import Specification
from simstudy.numerics.arrays import Bools, Floats

_LEAST_SHARED_VARIANCE = 1e-3
_LEAST_SHARE = 1e-3  # of a category, for starting values
_EXAMINEES_FOR_STARTING = 5000
_AS_IF_FIXED = 1e9  # a prior's precision


class Observed:
    """Complete right-or-wrong responses under one model have a faster likelihood of their own."""

    def __init__(self, responses: Responses, layout: ItemLayout) -> None:
        self.layout = layout
        self.examinees = responses.examinees
        patterns = Patterns.of(responses)
        summarise = _binary_summaries if responses.is_binary else _summaries
        self._shares, self._with_rest = summarise(patterns)  # (R, cells) and (R, J)
        self._given = np.add.reduceat(self._shares, layout.first_cells, axis=1)  # the share asked
        self.likelihood = self._fastest(patterns)

    @property
    def is_occupied(self) -> Bools:
        """(R, cells): the categories that somebody is in."""
        return self._shares > 0.5 / self.examinees

    def start(self, specification: Specification) -> Floats:
        """(R, parameters). An item's covariance with ability comes from that with the others."""
        layout = self.layout
        inflation = layout.items / (layout.items - 1)
        shared_variance = self._with_rest.sum(axis=1, keepdims=True)
        true_score_sd = np.sqrt(np.maximum(shared_variance, _LEAST_SHARED_VARIANCE) * inflation)
        with_ability = self._with_rest * inflation / true_score_sd
        start = np.empty((len(with_ability), layout.size))
        for model, items, columns, cells in layout.blocks:
            given = np.maximum(self._given.take(items, axis=1), _LEAST_SHARE)[..., None]
            shares = np.maximum(self._shares.take(cells, axis=1) / given, _LEAST_SHARE)
            shares /= shares.sum(axis=2, keepdims=True)
            covariances = with_ability.take(items, axis=1)
            start[:, columns] = model.start(shares, covariances, specification.likely_guessing)
        if isinstance(self.likelihood, Likelihood3pl):
            return self._warmed_up(self.likelihood, start, specification)
        return start

    def rough_hessian(self, start: Floats) -> Floats | None:
        """An approximate information, where the exact one takes many times as long.

        It is that with abilities known, less what is lost to their posterior variance 1 / (1 + I).
        I is the test's information on ability, and F that between ability and the parameters.
        """
        if not isinstance(self.likelihood, AnyItemsLikelihood):
            return None
        nodes, weights = normal_grid(self.layout.top_score)
        curves = Curves(self.layout, start, nodes)
        expected = (
            curves.probabilities * self._given.take(self.layout.cell_items, axis=1)[..., None]
        )
        f = curves.gradient(np.gradient(expected, nodes[1] - nodes[0], axis=2))
        hessian = -(f * (weights / (1 + curves.rise(f)))[:, None]) @ f.mT
        curves.add_hessian(hessian, -expected * weights)
        return hessian

    def _warmed_up(
        self, likelihood: Likelihood3pl, start: Floats, specification: Specification
    ) -> Floats:
        centre, precision = specification.priors(self.layout)
        precision /= self.examinees
        if specification.guessing is not None:
            centre[self.layout.guessing] = start[0, self.layout.guessing]
            precision[self.layout.guessing] = _AS_IF_FIXED
        can_be_fitted = self.is_occupied.all(axis=1)[:, None]
        warm = likelihood.warm_up(np.where(can_be_fitted, start, np.nan), centre, precision)
        return np.where(can_be_fitted, warm, start)

    def _fastest(self, patterns: Patterns) -> Likelihood:
        grid = normal_grid(self.layout.top_score)
        if patterns.responses.is_binary:
            match self.layout.blocks:
                case [(Logistic(), *_)]:
                    return Likelihood2pl(patterns, self._shares[:, 1::2].copy(), grid)
                case [(Guessing(squared=squared), *_)]:
                    return Likelihood3pl(patterns, grid, squared)
        return AnyItemsLikelihood(patterns, self.layout, grid)


def _summaries(patterns: Patterns) -> tuple[Floats, Floats]:
    """The proportion in each cell, and each item's covariance with the sum of the others.

    The covariance is among those who were given the item, as if they had been given the others.
    """
    responses = patterns.responses
    shares = []
    with_rest = []
    for row, packed in enumerate(responses.packed):
        counts = responses.category_counts(row)
        shares.append(np.concatenate(counts) / responses.examinees)
        scores = packed[:, :: 1 + responses.examinees // _EXAMINEES_FOR_STARTING]
        is_given = scores != NOT_GIVEN
        given = np.maximum(is_given.sum(axis=1, keepdims=True), 1)
        centred = (scores - np.sum(scores * is_given, axis=1, keepdims=True) / given) * is_given
        inflation = (responses.items - 1) / np.maximum(is_given.sum(axis=0) - 1, 1)
        rest = (centred.sum(axis=0) - centred) * inflation
        with_rest.append(np.vecdot(centred, rest) / given[:, 0])
    return np.array(shares), np.array(with_rest)


def _binary_summaries(patterns: Patterns) -> tuple[Floats, Floats]:
    """`_summaries`, from the means of each response and of its product with the number correct."""
    packed = patterns.responses.packed
    sums = classical_sums(
        packed, patterns.first_examinees, patterns.shares, patterns.distinct, patterns.items
    )
    correct = sums[:, 0]
    with_total = sums[:, 1] - correct * correct.sum(axis=1, keepdims=True)
    shares = np.stack([1 - correct, correct], axis=2).reshape(len(sums), -1)
    return shares, with_total - correct * (1 - correct)
