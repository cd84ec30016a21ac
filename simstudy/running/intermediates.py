"""Tables of one replication's results, data and fits."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from simstudy.equating.designs import Design
from simstudy.equating.methods import MarginMethod
from simstudy.equating.presmooth import IrtFit
from simstudy.equating.sample import Group
from simstudy.irt.item_set import ItemSet
from simstudy.running.replicate import Outcome


def results(data: Design, outcomes: dict[str, Outcome]) -> pd.DataFrame:
    if not outcomes:
        return pd.DataFrame()
    parts = []
    for name, outcome in outcomes.items():
        columns = {
            "method": name,
            "score": data.source_scale.points,
            "equated": outcome.equated[0],
            "asee": outcome.asee[0],
            "asee_mod": outcome.asee_mod[0],
        }
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)


def quantities(outcomes: dict[str, Outcome]) -> pd.DataFrame:
    rows = []
    for name, outcome in outcomes.items():
        for quantity, numbers in outcome.quantities.items():
            rows.append((name, quantity, *numbers[0]))
    return pd.DataFrame(rows, columns=["method", "quantity", "value", "se"])


def examinees(group: Group) -> pd.DataFrame:
    """A row per examinee, with the column names that `simstudy equate` reads."""
    sample = group.sample
    form, *others = group.variables
    names = group.variables if "y" in others else ("score", *others)
    table = pd.DataFrame(sample.scores().reshape(sample.size, -1), columns=list(names))
    if sample.responses is None:
        return table
    items = [f"{form}{j + 1}" for j in range(sample.responses.items)]
    for variable, chosen in zip(others, sample.item_sets[1:], strict=True):
        items[chosen[0] :] = [f"{variable}{j + 1}" for j in range(len(chosen))]
    return table.join(pd.DataFrame(sample.responses.matrix(0), columns=items))


def probabilities(data: Design, methods: dict[str, MarginMethod]) -> pd.DataFrame:
    """The presmoothed distribution of each margin that a method links."""
    rows = []
    for name, method in methods.items():
        margins = [margin for leg in method.legs(data) for margin in leg]
        for margin in margins:
            estimate = margin.probabilities(method.presmoother)
            for row in zip(margin.scale.points, estimate.value[0], estimate.se[0], strict=True):
                rows.append((name, margin.name, *row))
    return pd.DataFrame(rows, columns=["method", "margin", "score", "probability", "se"])


def fitted_items(data: Design, methods: dict[str, MarginMethod]) -> pd.DataFrame:
    """A row for each item. If any is polytomous, b is the mean of its thresholds b1, b2, ..."""
    rows = []
    for name, method in methods.items():
        for group in data.groups.values():
            fit = method.presmoother.fit(group)
            if isinstance(fit, IrtFit):
                labels = {"method": name, "group": group.name}
                rows += [labels | item for item in _item_rows(fit.calibrated.items)]
    if not rows:
        return pd.DataFrame(columns=["method", "group", "item", "a", "b", "c"])
    return pd.DataFrame(rows)


def _item_rows(items: ItemSet) -> Iterator[dict[str, float]]:
    layout = items.layout
    a = items.slopes.value[0]
    c = np.where(np.isnan(a), np.nan, 0.0)
    c[layout.guesses] = items.chances.value[0]
    thresholds = np.split(items.difficulties.value[0], layout.first_thresholds[1:])
    for item, b in enumerate(thresholds):
        row = {"item": item + 1, "a": a[item], "b": b.mean(), "c": c[item]}
        if layout.top_score > layout.items:
            row |= {f"b{category}": value for category, value in enumerate(b, start=1)}
        yield row
