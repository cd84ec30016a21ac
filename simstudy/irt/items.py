"""Known items, in the form in which scenarios, files and textbooks give them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from simstudy.irt.curves import Curves
from simstudy.irt.item_set import ItemSet
from simstudy.irt.layout import ItemLayout
from simstudy.irt.models import Guessing, ItemModel, Logistic
from simstudy.numerics.arrays import Floats, Ints
from simstudy.numerics.estimate import Estimate


@dataclass(frozen=True, eq=False)
class Items:
    """J items with slopes a and guessing c, and a difficulty b for each threshold of each in turn.

    A threshold's predictor is a (ability - b), as in Kolen & Brennan (2014) but with no factor 1.7.
    """

    a: Floats
    b: Floats
    c: Floats
    models: tuple[ItemModel, ...]
    names: tuple[str, ...] = ()

    @classmethod
    def binary(cls, a: Floats, b: Floats, c: Floats) -> Items:
        return cls(a, b, c, tuple(Guessing() if chance else Logistic() for chance in c))

    def __len__(self) -> int:
        return len(self.a)

    def __add__(self, other: Items) -> Items:
        a = np.r_[self.a, other.a]
        b = np.r_[self.b, other.b]
        c = np.r_[self.c, other.c]
        return Items(a, b, c, self.models + other.models)

    def __getitem__(self, items: Ints) -> Items:
        part, columns = self.layout.part(items)
        thresholds = columns[part.intercepts] - len(self)
        names = tuple(self.names[item] for item in items if self.names)
        return Items(self.a[items], self.b[thresholds], self.c[items], part.models, names)

    @property
    def layout(self) -> ItemLayout:
        return ItemLayout.of(self.models)

    @property
    def categories(self) -> tuple[int, ...]:
        return tuple(model.categories for model in self.models)

    @property
    def is_binary(self) -> bool:
        return len(self.b) == len(self.a)

    @property
    def locations(self) -> Floats:
        """Each item's mean difficulty."""
        return self.layout.by_item(self.b) / (self.layout.categories - 1)

    def curves(self, abilities: Floats) -> Curves:
        return Curves(self.layout, self.exact().values, abilities)

    def exact(self) -> ItemSet:
        """As a batch of one with no error, so that truths and estimates share their code."""
        layout = self.layout
        intercepts = -self.a[layout.threshold_items] * self.b
        values = np.concatenate([self.a, intercepts, logit(self.c[layout.guesses])])
        return ItemSet.of(layout, Estimate.exact(values[None]))
