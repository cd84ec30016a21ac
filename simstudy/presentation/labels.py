"""The names and order in which a run's methods, factors, levels and measures are shown.

Every name that this module gives is marked-up text, for `display.markup` to render.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from simstudy.common.faults import Faults, did_you_mean
from simstudy.display.markup import marked
from simstudy.presentation.catalogue import EVERYTHING_DRAWN, MEASURES
from simstudy.presentation.setting_names import (
    capitalised,
    level_words,
    setting_name,
    uncapitalised,
    value_text,
)
from simstudy.results.manifest import Level, Manifest, is_level, level_text
lazy from simstudy.presentation.method_names import method_names

METHOD = "method"
MEASURE = "measure"
SCORE = "score"

_OTHER_NAMES = {METHOD: "Method", MEASURE: "Measure", SCORE: "Score"}
_LONGEST = 200  # characters in a label


@dataclass
class Labels:
    """The method, the measure and the score count as factors here."""

    manifest: Manifest
    names: dict[str, str] = field(default_factory=dict)  # the user's, of factors
    level_names: dict[str, dict[Level, str]] = field(default_factory=dict)  # in the user's order

    @classmethod
    def stored(cls, manifest: Manifest, presentation: Mapping[str, Any]) -> Labels:
        """A scenario's. They were checked with it, but may name what the run does not show."""
        labels = cls(manifest)
        labels.update(presentation.get("labels", {}), Faults())
        return labels

    def updated(self, table: Mapping[str, Any]) -> Labels:
        """A copy with further labels, which are checked."""
        labels = Labels(self.manifest, dict(self.names), dict(self.level_names))
        faults = Faults()
        if isinstance(table, Mapping):
            labels.update(table, faults)
        else:
            faults.add("labels", "should be a dict of names", table)
        faults.raise_any("The dict of labels")
        return labels

    def update(self, table: Mapping[str, Any], faults: Faults) -> None:
        """Take in a [labels] table. What it has wrong goes to `faults`, and the rest counts."""
        given: dict[str, dict[Level, str]] = {}
        for key, text in dotted(table):
            label = _checked(f"labels.{key}", text, faults)
            place = self._place_of(key, faults)
            if label is None or place is None:
                continue
            factor, level = place
            if level is None:
                self.names[factor] = label
            else:
                given.setdefault(factor, {})[level] = label
        for factor, labels in given.items():
            earlier = self.level_names.get(factor, {})
            if labels.keys() >= earlier.keys():  # so their order is the new one
                earlier = {}
            self.level_names[factor] = earlier | labels
            self._check_distinct(factor, faults)

    def name(self, factor: str) -> str:
        """A factor's, as for an axis or a column's heading."""
        if factor in self.names:
            return self.names[factor]
        return _OTHER_NAMES.get(factor) or self._factor_names[factor]

    def level(self, factor: str, level: Level) -> str:
        """A level's, where its factor's name is near."""
        return self._words(factor, level) or value_text(level)

    def phrase(self, factor: str, level: Level) -> str:
        """A level's where it stands alone, as in "N = 500" or "Internal anchor"."""
        if words := self._words(factor, level):
            return words
        if isinstance(level, str) and not level_text(level)[-1:].isdecimal():
            return f"{self.name(factor)}: {value_text(level)}"
        return f"{self.name(factor)} = {value_text(level)}"

    def method(self, name: str) -> str:
        return self.level(METHOD, name)

    def measure(self, name: str) -> str:
        return self.level(MEASURE, name)

    def condition(self, levels: Mapping[str, Level]) -> str:
        return ", ".join(self.phrase(factor, level) for factor, level in levels.items())

    def order(self, factor: str) -> list[Level]:
        """As in the scenario, but the levels that have labels trade places to follow those."""
        levels = self._levels(factor)
        labelled = self.level_names.get(factor, {})
        in_turn = iter(labelled)
        return [next(in_turn) if level in labelled else level for level in levels]

    def _levels(self, factor: str) -> list[Level]:
        if factor == METHOD:
            return list(self.manifest.methods)
        if factor == MEASURE:
            return list(EVERYTHING_DRAWN)
        return self.manifest.levels(factor)

    def _words(self, factor: str, level: Level) -> str | None:
        if level in self.level_names.get(factor, {}):
            return self.level_names[factor][level]
        if factor == METHOD:
            return self._method_names[str(level)]
        if factor == MEASURE:
            return EVERYTHING_DRAWN[str(level)].label
        words = level_words(factor, level)
        return capitalised(words) if words else None

    @cached_property
    def _method_names(self) -> dict[str, str]:

        return method_names(self.manifest)

    @cached_property
    def _factor_names(self) -> dict[str, str]:
        """A method's setting is named after the method only if another factor has its name."""
        names = {}
        owners = {}
        for factor in self.manifest.factors:
            key = factor
            if method := self.manifest.method_of(factor):
                owners[factor] = method
                key = factor.removeprefix(f"methods.{method}.")
            names[factor] = setting_name(key)
        if "q.mean" in names and all(
            not condition.settings["p"]["mean"] for condition in self.manifest.conditions
        ):
            names["q.mean"] = "Ability gap"
        every = list(names.values())
        for factor, method in owners.items():
            if every.count(names[factor]) > 1:
                names[factor] += f" ({uncapitalised(self._method_names[method])})"
        return names

    def _place_of(self, key: str, faults: Faults) -> tuple[str, Level | None] | None:
        """The factor that a label's key names, and the level if it names one."""
        if key in self.manifest.methods:
            return METHOD, key
        factors = [*self.manifest.factors, *_OTHER_NAMES]
        if key in factors:
            return key, None
        if key in MEASURES:
            return MEASURE, key
        for factor in sorted(set(factors) - {SCORE}, key=len, reverse=True):
            prefix = f"levels.{factor}."
            if key.startswith(prefix):
                return self._level_named(factor, key.removeprefix(prefix), faults)
        if key.startswith("levels."):
            fault = f"names no factor{did_you_mean(key.split('.')[1], factors)}"
        else:
            choices = [*self.manifest.methods, *self.manifest.factors, *MEASURES]
            fault = f"is not a method, factor or measure{did_you_mean(key, choices)}"
            if any(key.startswith(f"{factor}.") for factor in factors):
                fault = f"should be labels.levels.{key}, if it names a level"
        faults.add(f"labels.{key}", fault)
        return None

    def _level_named(self, factor: str, text: str, faults: Faults) -> tuple[str, Level] | None:
        levels = self._levels(factor)
        for level in levels:
            if is_level(level, text):
                return factor, level
        choices = ", ".join(level_text(level) for level in levels)
        faults.add(f"labels.levels.{factor}.{text}", f"is not a level; choose from {choices}")
        return None

    def _check_distinct(self, factor: str, faults: Faults) -> None:
        """Two lines or rows with one name could not be told apart."""
        seen: dict[str, Level] = {}
        for level in self._levels(factor) if factor != MEASURE else ():
            other = seen.setdefault(self.level(factor, level), level)
            if other != level:
                both = f"{level_text(other)} and {level_text(level)}"
                faults.add("labels", f"give {both} the same name; change one")


def dotted(table: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Nested tables as dotted keys, which is how they were written if TOML split them."""
    for name, value in table.items():
        key = f"{prefix}{level_text(name)}"
        if isinstance(value, Mapping):
            yield from dotted(value, f"{key}.")
        else:
            yield key, value


def _checked(key: str, text: object, faults: Faults) -> str | None:
    if not (isinstance(text, str) and text.strip() and len(text) <= _LONGEST):
        faults.add(key, f"should be text, of 1 to {_LONGEST} characters", text)
        return None
    try:
        return marked(text)
    except ValueError as error:
        faults.add(key, f"cannot be typeset: {error}", text)
        return None
