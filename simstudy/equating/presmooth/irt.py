"""Presmoothing by an item response model: the score distribution that the fitted items imply."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from pydantic import model_validator
from scipy.special import logit

from simstudy.equating.presmooth.fit import Fit, Presmoother
from simstudy.equating.sample import Group, Sample
from simstudy.irt.items import normal_grid
from simstudy.numerics.estimate import Estimate, Source
from simstudy.options import Positive, Real

Prior: TypeAlias = tuple[Real, Positive] | Literal["none"]

_PRIORS_3PL = {"slope_prior": (1.2, 1.0), "guessing_prior": (-1.4, 0.5)}
_FEWEST_ITEMS = {"rasch": 2, "2pl": 3, "3pl": 4}  # with fewer, parameters outnumber patterns


class Irt(Presmoother):
    """Each group is calibrated on its own, on all the items it took, with normal abilities."""

    has_joint_table: ClassVar[bool] = False

    model: Literal["rasch", "2pl", "3pl"] = "2pl"
    slope_prior: Prior = "none"
    """The mean and SD of a normal prior on each slope. For the 3PL the default is [1.2, 1]."""
    guessing_prior: Prior = "none"
    """The mean and SD of a normal prior on logit(c). For the 3PL the default is [-1.4, 0.5]."""

    covariance: Literal["model", "sandwich"] = "model"
    """With priors, "model" is the posterior's spread and "sandwich" the estimate's over samples."""

    @model_validator(mode="before")
    @classmethod
    def _default_priors(cls, given: Any) -> Any:
        is_3pl = isinstance(given, dict) and given.get("model") == "3pl"
        return _PRIORS_3PL | given if is_3pl else given

    @model_validator(mode="after")
    def _only_3pl_guesses(self) -> Self:
        if self.model != "3pl" and self.guessing_prior != "none":
            raise ValueError(f'the {self.model} has no guessing; drop guessing_prior or use "3pl"')
        return self

    def problems(self, group: Group) -> Iterator[str]:
        if group.sample.responses is None:
            yield (
                f"{self.model} presmoothing needs item responses, and these data are scores; "
                'use "loglinear" or "none"'
            )
        elif group.sample.responses.items < _FEWEST_ITEMS[self.model]:
            yield f'the {self.model} needs {_FEWEST_ITEMS[self.model]} items or more; use "none"'

    def _fit(self, group: Group, source: Source) -> "IrtFit":
        from simstudy.irt.calibrate import calibrate  # numba is slow to import

        if group.sample.responses is None:
            return IrtFit(group.sample, {}, self._population_values(group.sample))
        items = group.sample.responses.items
        priors = (None if p == "none" else p for p in (self.slope_prior, self.guessing_prior))
        found = calibrate(group.sample.responses, self.model, *priors)
        root = found.sampling_root() if self.covariance == "sandwich" else found.root
        every = Estimate(found.parameters, {source: root}, found.status)
        kinds = [every[first : first + items] for first in range(0, every.value.shape[1], items)]
        statistics = {"log_likelihood": Estimate(found.log_likelihood[:, None], {}, found.status)}
        return IrtFit(group.sample, statistics, kinds)

    def _population_values(self, sample: Sample) -> list[Estimate]:
        """What the fit tends to in large samples. That is known if the model is the true one."""
        items, size = sample.true_items, max(items.max() for items in sample.item_sets) + 1
        kinds = np.full((2, size), np.nan)
        if items is not None:
            if self.model == "3pl":
                kinds = np.stack([items.a, -items.a * items.b, logit(items.c)])
            elif not items.c.any() and (self.model == "2pl" or np.ptp(items.a) == 0):
                kinds = np.stack([items.a, -items.a * items.b])
        return [Estimate.exact(kind[None]) for kind in kinds]


@dataclass(frozen=True, eq=False)
class IrtFit(Fit):
    parameters: list[Estimate]  # slopes, intercepts and, for the 3PL, logits of guessing

    def margin(self, axis: int) -> Estimate:
        return self.sample.shared((self, axis), lambda: self._probabilities(*self._items(axis)))

    def poststratified(self, other: Self, share: float) -> Estimate:
        """The other population is put on this scale by mean-mean linking of the anchor items."""
        if share == 1:
            return self.margin(0)
        (own_slope, own_place), (their_slope, their_place) = self._anchor(), other._anchor()
        stretch = their_slope / own_slope
        shift = own_place - stretch * their_place
        slopes, intercepts, *guessing = self._items(0)
        elsewhere = self._probabilities(slopes * stretch, intercepts + slopes * shift, *guessing)
        return share * self.margin(0) + (1 - share) * elsewhere

    def _items(self, axis: int) -> list[Estimate]:
        if len(self.sample.item_sets) == 1:
            return self.parameters
        return [kind[self.sample.item_sets[axis]] for kind in self.parameters]

    def _anchor(self) -> tuple[Estimate, Estimate]:
        """The anchor items' mean slope and mean difficulty."""
        slopes, intercepts, *_ = self._items(1)
        return slopes.mean(), (-1 * intercepts / slopes).mean()

    @staticmethod
    def _probabilities(*parameters: Estimate) -> Estimate:
        from simstudy.irt.summed_scores import score_probabilities

        grid = normal_grid(parameters[0].value.shape[1])
        return score_probabilities(grid, *parameters).compacted()
