"""Resolving which of a test's items have more than two categories, and their thresholds."""

from collections.abc import Callable
from typing import Any

from simstudy.common.errors import SettingError
from simstudy.irt.models import POLYTOMOUS
from simstudy.scenario.settings import MOST_CATEGORIES, USUAL_ITEMS

type Take = Callable[..., Any]
"""Gives the first of some dotted settings that has a value, and notes that it had an effect."""


def category_sources(test: str, take: Take) -> dict[str, Any]:
    """The test's `thresholds` or its `categories`, if it has either. A list fixes its length."""
    if thresholds := take(f"{test}.thresholds", f"column thresholds of {test}.file"):
        return {"thresholds": thresholds}
    model = take(f"{test}.model", "items.model")
    if take(f"column b of {test}.file"):  # one for each item
        return {}
    if isinstance(model, str) and model not in POLYTOMOUS:
        return {}
    usual = USUAL_ITEMS["categories"] if model else None
    if categories := take(f"{test}.categories", "items.categories", otherwise=usual):
        return {"categories": categories}
    return {}


def polytomous_settings(test: str, sources: dict[str, Any], own: int, take: Take) -> dict[str, Any]:
    """For a test of `own` items. There are none if all are right-or-wrong."""
    settings = {}
    if thresholds := sources.get("thresholds"):
        categories = tuple(len(each) + 1 for each in thresholds)
        if max(categories) > MOST_CATEGORIES:
            fault = f"an item has {max(categories)} categories; the limit is {MOST_CATEGORIES}"
            raise SettingError(f"{test}.thresholds", fault)
        settings["thresholds"] = thresholds
    else:
        categories = _of_each_item(test, sources.get("categories", 2), own, take)
    if max(categories) == 2:
        return {}
    if not thresholds:
        usual = USUAL_ITEMS["spacing"]
        settings["spacing"] = take(f"{test}.spacing", "items.spacing", otherwise=usual)
    return settings | {"categories": categories, "model": _model(test, own, take)}


def _of_each_item(
    test: str, categories: int | tuple[int, ...], own: int, take: Take
) -> tuple[int, ...]:
    if isinstance(categories, tuple):
        return categories
    if categories == 2:
        return (2,) * own
    count: int = take(f"{test}.polytomous", "items.polytomous", otherwise=own)
    if count > own:
        fault = f"{count} items cannot be polytomous in a test with {own} of its own; give fewer"
        raise SettingError(f"{test}.polytomous", fault)
    return (2,) * (own - count) + (categories,) * count


def _model(test: str, own: int, take: Take) -> str | tuple[str, ...]:
    model = take(f"{test}.model", f"column model of {test}.file", "items.model", otherwise="gpcm")
    if isinstance(model, str):
        if model not in POLYTOMOUS:
            fault = f'"{model}" items have one threshold, but {test} has more; use "gpcm" or "grm"'
            raise SettingError("items.model", fault)
        return model
    if len(model) != own:
        raise SettingError(f"{test}.model", f"give one model, or one for each of the {own} items")
    return str(model[0]) if len(set(model)) == 1 else tuple(model)
