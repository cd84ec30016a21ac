"""Marginal densities of fitted continuous exponential families, as designs combine them."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from simstudy.equating.continuize.cef_fit import CefFit, family
from simstudy.numerics.arrays import Floats, Ints
from simstudy.numerics.estimate import Estimate
from simstudy.numerics.quadrature import softmax
from simstudy.numerics.sharing import Shared

_CELLS_AT_ONCE = 2**16  # small enough to stay in the processor's cache


class Density(Protocol):
    """A density on [-1, 1] that depends on the concatenation of some estimates."""

    @property
    def parameters(self) -> list[Estimate]: ...

    def __call__(self, at: Floats, rows: Ints, gradient: bool) -> tuple[Floats, Floats]:
        """log f at (n, m) points, and its (n, m, k) gradient; k is 0 unless `gradient`."""


@dataclass(frozen=True, eq=False)
class Marginal:
    """One score's density, the other being integrated out (Haberman & Yan 2011, section 1).

    The gradient of its logarithm is E[u | score] - E[u]. Given `other`, the anchor is reweighted by
    c(a) = share + (1 - share) g_other(a) / g_own(a), which is post-stratification; the gradient
    then gains the conditional mean of the gradient of log c.
    """

    fit: CefFit
    axis: int
    other: CefFit | None = None
    share: float = 1.0
    shared: Shared = field(default_factory=Shared, init=False)

    @property
    def parameters(self) -> list[Estimate]:
        return [fit.theta for fit in (self.fit, self.other) if fit]

    def __call__(self, at: Floats, rows: Ints, gradient: bool) -> tuple[Floats, Floats]:
        size = sum(theta.value.shape[1] for theta in self.parameters) if gradient else 0
        log_density, score = np.empty(at.shape), np.empty((*at.shape, size))
        needed = np.maximum(self.fit.points, (self.other or self.fit).points)[rows]
        for points in map(int, np.unique(needed)):
            alike = np.flatnonzero(needed == points)
            inner = len(self.fit.model.rule(1 - self.axis, points)[0])
            at_once = max(1, _CELLS_AT_ONCE // (at.shape[1] * inner))
            for first in range(0, len(alike), at_once):
                some = alike[first : first + at_once]
                log_density[some], score[some] = self._on_rule(at[some], rows[some], points, size)
        return log_density, score

    def _on_rule(self, at: Floats, rows: Ints, points: int, size: int) -> tuple[Floats, Floats]:
        fit, model, axis = self.fit, self.fit.model, self.axis
        nodes, log_weights = model.rule(1 - axis, points)
        own_basis, other_basis = model.basis(axis, at), model.basis(1 - axis, nodes)
        coefficients = family(model, points).coefficients(fit.theta.value[rows])
        by_node = (coefficients.mT if axis else coefficients) @ other_basis.T
        by_node[:, 0] += log_weights - fit.log_total[rows, None]
        if self.other:
            log_c, c_gradient = self.shared(points, lambda: self._anchor_weights(points))
            by_node[:, 0] += log_c[rows]
        joint = own_basis @ by_node
        joint += model.log_weight(*((nodes, at[..., None]) if axis else (at[..., None], nodes)))
        log_density, conditional = softmax(joint)
        score = np.zeros((*at.shape, size))
        if size:
            own, other = np.transpose(model.terms)[[axis, 1 - axis]]
            expected = own_basis[..., own] * (conditional @ other_basis)[..., other]
            score[..., : len(own)] = expected - fit.means[rows, None]
            if self.other:
                score += conditional @ c_gradient[rows]
        return log_density, score

    def _anchor_weights(self, points: int) -> tuple[Floats, Floats]:
        """log c at the anchor's nodes, and its gradient."""
        assert self.other is not None
        rows = np.arange(len(self.fit.points))
        nodes = np.tile(self.fit.model.rule(1, points)[0], (len(rows), 1))
        own, own_score = Marginal(self.fit, 1)(nodes, rows, True)
        theirs, their_score = Marginal(self.other, 1)(nodes, rows, True)
        borrowed = np.log(1 - self.share) + theirs - own
        log_c = np.logaddexp(np.log(self.share), borrowed)
        scores = np.concatenate([-own_score, their_score], axis=2)
        return log_c, np.exp(borrowed - log_c)[..., None] * scores


@dataclass(frozen=True, eq=False)
class Mixture:
    parts: list[tuple[float, Density]]

    @property
    def parameters(self) -> list[Estimate]:
        return [theta for _, part in self.parts for theta in part.parameters]

    def __call__(self, at: Floats, rows: Ints, gradient: bool) -> tuple[Floats, Floats]:
        logs, scores = zip(*(part(at, rows, gradient) for _, part in self.parts), strict=True)
        log_density, shares = softmax(np.stack(logs, axis=2) + np.log([s for s, _ in self.parts]))
        weighted = [shares[..., i, None] * score for i, score in enumerate(scores)]
        return log_density, np.concatenate(weighted, axis=2)
