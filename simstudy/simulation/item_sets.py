"""The items of each test in a condition. They are drawn once, apart from the examinees."""

from typing import Any

import numpy as np

from simstudy.errors import SettingError
from simstudy.irt.items import Items
from simstudy.numerics.arrays import Floats
from simstudy.simulation.distributions import Distribution
from simstudy.simulation.settings import MAX_ITEMS, Form, Parameter, Settings
from simstudy.simulation.streams import NumpyStream, RStream, Stream

_DEFAULTS: dict[str, Parameter] = {
    "a": Distribution(lognormal=(0.0, 0.3)),
    "b": Distribution(normal=(0.0, 1.0)),
    "c": Distribution(uniform=(0.1, 0.25)),
}
_RANGES = {"a": (-50, 50), "b": (-100, 100), "c": (0, 0.99)}


def draw_items(settings: Settings) -> dict[str, Items]:
    """Each test's own items: a form's do not include an internal anchor's. Slopes include D."""
    lengths = {name: _own_length(settings, name) for name in settings.tests}
    return {name: _draw(settings, name, length) for name, length in lengths.items()}


def item_sources(settings: Settings) -> dict[str, dict[str, Any]]:
    """For each test, where a, b and c come from: a number, "listed", or a distribution."""

    def source(parameter: Parameter) -> Any:
        if isinstance(parameter, Distribution):
            return parameter.model_dump(mode="json", exclude_none=True)
        return "listed" if isinstance(parameter, tuple) else parameter

    return {
        name: {letter: source(given) for letter, given in _parameters(settings, test).items()}
        for name, test in settings.tests.items()
    }


def _parameters(settings: Settings, test: Form) -> dict[str, Parameter]:
    if settings.kind == "beta-binomial":  # like items, on the logit of the true proportion correct
        return {"a": 1 / settings.items.D, "b": 0.0, "c": 0.0}
    given = {
        name: value for source in (settings.items, test) for name, value in source
        if name in _DEFAULTS and value is not None
    }  # fmt: skip
    model = settings.items.model or ("3pl" if "c" in given else "2pl")
    parameters = _DEFAULTS | given
    if model == "rasch" and not isinstance(parameters["a"], float):
        parameters["a"] = 1.0
    return parameters if model == "3pl" else parameters | {"c": 0.0}


def _own_length(settings: Settings, name: str) -> int:
    test = settings.tests[name]
    borrowed = _own_length(settings, "anchor") if settings.internal and name != "anchor" else 0
    listed = {len(p) for p in _parameters(settings, test).values() if isinstance(p, tuple)}
    if test.items:
        listed.add(test.items - borrowed)
    if len(listed) > 1:
        raise SettingError(
            f"{name}.items",
            f"its length and lists of parameters disagree on how many items of its own it has "
            f"({' or '.join(map(str, sorted(listed)))}); make them agree",
        )
    usual = max(1, settings.items.count // 2) if name == "anchor" else settings.items.count
    length = listed.pop() if listed else usual - borrowed
    if length < 1 or length + borrowed > MAX_ITEMS:
        anchor = f"its internal anchor's {borrowed}" if borrowed else "0"
        raise SettingError(
            f"{name}.items",
            f"the test has {length + borrowed} items; give it more than {anchor} and at most "
            f"{MAX_ITEMS}",
        )
    return length


def _draw(settings: Settings, name: str, length: int) -> Items:
    test = settings.tests[name]
    in_turn = None
    if settings.generator == "r":  # slopes, then difficulties, then guessing, from one stream
        fallback = settings.seed - 1 - list(settings.tests).index(name)
        in_turn = RStream(fallback if test.seed is None else test.seed)
    labels = (settings.seed, name) if test.seed is None else (test.seed,)
    values = {}
    for letter, parameter in _parameters(settings, test).items():
        values[letter] = _values(
            parameter, in_turn or NumpyStream("items", *labels, letter), length
        )
        low, high = _RANGES[letter]
        if (outside := values[letter][(values[letter] < low) | (values[letter] > high)]).size:
            section = "items" if getattr(test, letter) is None else name
            raise SettingError(
                f"{section}.{letter}",
                f"gives an item the value {outside[0]:.3g}; keep it between {low} and {high}",
            )
    b = values["b"] + (test.spread - 1) * (values["b"] - values["b"].mean()) + test.shift
    return Items(settings.items.D * values["a"], b, values["c"])


def _values(parameter: Parameter, stream: Stream, length: int) -> Floats:
    if isinstance(parameter, Distribution):
        return parameter.draw(stream, length)
    return np.full(length, parameter, dtype=float)
