"""The likelihood of groups that differ in ability and answer some of the same items."""

from dataclasses import dataclass

import numpy as np

from simstudy.irt.layout import ItemLayout
from simstudy.irt.likelihood import Likelihood
from simstudy.numerics.arrays import Floats, Ints
from simstudy.numerics.minimize import Evaluation


@dataclass(frozen=True, eq=False)
class ShiftedLikelihood:
    """A group whose abilities are N(B, A^2), in its items' parameters followed by A and B.

    That is the likelihood for standard normal abilities at the rescaled parameters a A and d + a B.
    The nodes therefore move with the group, however far it lies from the first.
    """

    standard: Likelihood
    layout: ItemLayout

    def __call__(self, parameters: Floats, rows: Ints, with_hessian: bool) -> Evaluation:
        value, gradient, hessian = self.standard(self._rescaled(parameters), rows, with_hessian)
        if hessian is not None:
            hessian = self._chained(self._chained(hessian, parameters).mT, parameters)
            slopes = self.layout.slopes
            by_shift = self.layout.by_item(gradient[:, self.layout.intercepts])
            mixed = np.stack([gradient[:, slopes], by_shift], axis=2)  # from a A and from a B
            hessian[:, slopes, -2:] += mixed
            hessian[:, -2:, slopes] += mixed.mT
        return Evaluation(value, self._chained(gradient[:, None], parameters)[:, 0], hessian)

    def score_covariances(self, parameters: Floats, rows: Ints) -> Floats:
        covariances = self.standard.score_covariances(self._rescaled(parameters), rows)
        return self._chained(self._chained(covariances, parameters).mT, parameters)

    def _rescaled(self, parameters: Floats) -> Floats:
        return self.layout.rescaled(parameters[:, :-2], parameters[:, -2:])

    def _chained(self, derivatives: Floats, parameters: Floats) -> Floats:
        return self.layout.before_rescaling(derivatives, parameters[:, :-2], parameters[:, -2:])


@dataclass(frozen=True, eq=False)
class JointLikelihood:
    """The mean over several groups' examinees (Bock & Zimowski 1997)."""

    groups: list[Likelihood]
    columns: list[Ints]  # of each group's parameters, among those of all
    shares: list[float]  # of the examinees

    def __call__(self, parameters: Floats, rows: Ints, with_hessian: bool) -> Evaluation:
        count, size = parameters.shape
        value = np.zeros(count)
        gradient = np.zeros((count, size))
        hessian = np.zeros((count, size, size)) if with_hessian else None
        for group, columns, share in zip(self.groups, self.columns, self.shares, strict=True):
            own = group(parameters.take(columns, axis=1), rows, with_hessian)
            value += share * own.value
            gradient[:, columns] += share * own.gradient
            if hessian is not None and own.hessian is not None:
                hessian[:, columns[:, None], columns] += share * own.hessian
        return Evaluation(value, gradient, hessian)

    def score_covariances(self, parameters: Floats, rows: Ints) -> Floats:
        """Within groups, since each group's size is fixed."""
        count, size = parameters.shape
        covariances = np.zeros((count, size, size))
        for group, columns, share in zip(self.groups, self.columns, self.shares, strict=True):
            own = group.score_covariances(parameters.take(columns, axis=1), rows)
            covariances[:, columns[:, None], columns] += share * own
        return covariances
