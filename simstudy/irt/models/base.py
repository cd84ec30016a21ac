"""What every item response model offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import ndtri

from simstudy.numerics.arrays import Floats

_LARGEST_LOGIT = 300.0  # so that no probability is exactly 0
_LARGEST_LOADING = 0.85
_OGIVE_TO_LOGISTIC = 1.7


@dataclass(frozen=True)
class ItemModel(ABC):
    """An item scored 0, ..., K - 1, whose probabilities depend on M predictors z.

    Each of its K - 1 thresholds has the predictor a t + d, where t is ability, a the item's slope
    and d the threshold's intercept; its difficulty is b = -d / a. An item that `guesses` has its
    guessing parameter as a last predictor. So a change of scale is the same for every model.

    Below, z is (..., M, Q) for Q abilities. Probabilities p and `weights` are (..., K, Q).
    """

    name: ClassVar[str]
    guesses: ClassVar[bool] = False

    categories: int = 2

    @abstractmethod
    def probabilities(self, z: Floats) -> Floats:
        """Of each category."""

    @abstractmethod
    def gradient(self, z: Floats, p: Floats, weights: Floats) -> Floats:
        """(..., M, Q): the derivatives in z of the sum over categories of weights * log p."""

    @abstractmethod
    def hessian(self, z: Floats, p: Floats, weights: Floats) -> Floats:
        """(..., M, M, Q): the second derivatives of the same sum."""

    @abstractmethod
    def start(self, shares: Floats, with_ability: Floats, guessing: float) -> Floats:
        """(..., 1 + M): a rough slope and intercepts, and any guessing parameter.

        `shares` (..., K) are the proportions in each category, `with_ability` (...) is the score's
        covariance with ability, and `guessing` a likely chance of it.
        """


def logistic(z: Floats) -> tuple[Floats, Floats]:
    """logistic(z) and 1 - logistic(z), both precise in the tails."""
    odds = np.exp(np.clip(z, -_LARGEST_LOGIT, _LARGEST_LOGIT))
    complement = 1 / (1 + odds)
    return odds * complement, complement


def ogive_start(passing: Floats, with_ability: Floats) -> Floats:
    """The slope and intercepts of a normal ogive, by way of the polyserial correlation.

    `passing` (..., K - 1) are the proportions who pass each threshold.
    """
    thresholds = ndtri(passing)
    density = np.sum(np.exp(-(thresholds**2) / 2), axis=-1) / np.sqrt(2 * np.pi)
    loading = np.clip(with_ability / density, -_LARGEST_LOADING, _LARGEST_LOADING)[..., None]
    scale = _OGIVE_TO_LOGISTIC / np.sqrt(1 - loading**2)
    start: Floats = scale * np.concatenate([loading, thresholds], axis=-1)
    return start


def passing_each(by_category: Floats) -> Floats:
    """From (..., K, Q) to (..., K - 1, Q): the sums over the categories above each threshold."""
    categories = by_category.shape[-2]
    sums: Floats = np.triu(np.ones((categories - 1, categories)), 1) @ by_category
    return sums
