"""What is fitted to a test's responses: the models, their constraints and their priors."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from simstudy.irt.items import Items
from simstudy.irt.layout import ItemLayout
from simstudy.irt.models import Guessing, ItemModel, model_of
from simstudy.numerics.arrays import Floats

type NormalPrior = tuple[float, float] | None  # the mean and standard deviation of a normal

_FLAT_PRIOR = (0.0, np.inf)
_TYPICAL_GUESSING = -1.4  # on the logit scale


@dataclass(frozen=True)
class Specification:
    """The "rasch" model has one slope for all items, which amounts to a free ability variance."""

    binary: str = "2pl"  # or "rasch" or "3pl"
    slope_prior: NormalPrior = None
    guessing_prior: NormalPrior = None  # on its logit
    intercept_prior: NormalPrior = None
    polytomous: str = "gpcm"
    guessing: float | None = None  # c, if it is fixed

    @property
    def likely_guessing(self) -> float:
        if self.guessing is not None:
            return self.guessing
        return float(expit(self.guessing_prior[0] if self.guessing_prior else _TYPICAL_GUESSING))

    def models(self, categories: tuple[int, ...]) -> tuple[ItemModel, ...]:
        """Each item's model, as its parameters are reported."""
        models = {n: model_of(n, self.polytomous, self.binary == "3pl") for n in set(categories)}
        return tuple(models[n] for n in categories)

    def working_models(self, categories: tuple[int, ...]) -> tuple[ItemModel, ...]:
        """As they are fitted. With no prior on it c may be 0, which has no logit."""
        models = self.models(categories)
        if self.guessing_prior or self.guessing is not None:
            return models
        return tuple(Guessing(squared=True) if model.guesses else model for model in models)

    def priors(self, layout: ItemLayout) -> tuple[Floats, Floats]:
        """Each parameter's prior mean and precision."""
        priors = [self.slope_prior, self.intercept_prior, self.guessing_prior]
        sizes = [layout.items, layout.top_score, int(layout.guesses.sum())]
        centre, sd = np.repeat([prior or _FLAT_PRIOR for prior in priors], sizes, axis=0).T
        return centre, 1 / sd**2

    def includes(self, items: Items) -> bool:
        """Whether the items follow this model."""
        is_binary = items.layout.categories == 2
        if any(model.categories > 2 and model.name != self.polytomous for model in items.models):
            return False
        if self.binary == "3pl":
            return self.guessing is None or bool(np.all(items.c[is_binary] == self.guessing))
        return not items.c.any() and (self.binary == "2pl" or bool(np.ptp(items.a) == 0))
