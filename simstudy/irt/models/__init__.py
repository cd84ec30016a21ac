"""Item response models. Each gives one item's category probabilities, and their derivatives."""

from simstudy.irt.models.base import ItemModel
from simstudy.irt.models.graded import Graded
from simstudy.irt.models.logistic import Guessing, Logistic
from simstudy.irt.models.partial_credit import PartialCredit

POLYTOMOUS: dict[str, type[Graded | PartialCredit]] = {
    model.name: model for model in (PartialCredit, Graded)
}


def model_of(categories: int, polytomous: str, guesses: bool) -> ItemModel:
    """The model named `polytomous`, unless the item is right-or-wrong."""
    if categories > 2:
        return POLYTOMOUS[polytomous](categories)
    if guesses:
        return Guessing()
    return Logistic()


__all__ = ["POLYTOMOUS", "Graded", "Guessing", "ItemModel", "Logistic", "PartialCredit", "model_of"]
