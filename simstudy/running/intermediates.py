"""Tables of one replication's data and fits."""

import numpy as np
import pandas as pd
from scipy.special import expit

from simstudy.equating.designs import Design
from simstudy.equating.methods import Recipe
from simstudy.equating.presmooth.irt import IrtFit
from simstudy.equating.sample import Group


def examinees(group: Group) -> pd.DataFrame:
    """A row per examinee, with the column names that `simstudy equate` reads."""
    sample = group.sample
    names = group.variables if "y" in group.variables[1:] else ("score", "anchor")
    table = pd.DataFrame(dict(zip(names, sample.scores().reshape(sample.size, -1).T, strict=False)))
    if sample.responses is None:
        return table
    items = [f"{group.variables[0]}{j + 1}" for j in range(sample.responses.items)]
    for variable, chosen in zip(group.variables[1:], sample.item_sets[1:], strict=True):
        items[chosen[0] :] = [f"{variable}{j + 1}" for j in range(len(chosen))]
    return table.join(pd.DataFrame(sample.responses.matrix(0), columns=items))


def probabilities(data: Design, methods: dict[str, Recipe]) -> pd.DataFrame:
    """The presmoothed distribution of each margin that a method links."""
    rows = []
    for name, method in methods.items():
        for margin in (margin for leg in method.legs(data) for margin in leg):
            estimate = margin.probabilities(method.presmooth)
            columns = margin.scale.points, estimate.value[0], estimate.se[0]
            rows += [(name, margin.name, *row) for row in np.transpose(columns)]
    return pd.DataFrame(rows, columns=["method", "margin", "score", "probability", "se"])


def fitted_items(data: Design, methods: dict[str, Recipe]) -> pd.DataFrame:
    rows = []
    for name, method in methods.items():
        for group in data.groups.values():
            if isinstance(fit := method.presmooth.fit(group), IrtFit):
                a, d, *guessing = (kind.value[0] for kind in fit.parameters)
                columns = a, -d / a, expit(guessing[0]) if guessing else 0 * a
                rows += [(name, group.name, j, *p) for j, p in enumerate(np.transpose(columns), 1)]
    return pd.DataFrame(rows, columns=["method", "group", "item", "a", "b", "c"])
