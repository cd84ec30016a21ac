"""One condition's settings in words, in which a factor is referred to and not spelled out."""

from typing import Any

from simstudy.analysis.paragraph_conditions import Conditions
from simstudy.analysis.wording import number
from simstudy.results.manifest import ConditionRecord

TESTS = {"x": "X", "y": "Y", "anchor": "the anchor"}

# The other place in which a scenario may give a test's or a group's setting.
_SHARED_KEYS = {
    "items": "items.count",
    "a": "items.a",
    "b": "items.b",
    "c": "items.c",
    "categories": "items.categories",
    "spacing": "items.spacing",
    "n": "n",
    "mean": "ability.mean",
    "sd": "ability.sd",
    "skewness": "ability.skewness",
    "mixture": "ability.mixture",
    "beta": "ability.beta",
}


class Described:
    """A condition, whose `tests` are those made of items."""

    def __init__(self, conditions: Conditions, record: ConditionRecord) -> None:
        self.conditions = conditions
        self.record = record
        self.settings = record.settings
        self.design: str = self.settings["design"]
        self.population: str = self.settings["population"]
        self.tests = [test for test in TESTS if self.settings[test]["items"]]
        self.groups = [group for group in ("p", "q") if self.settings[group]["n"]]
        self.has_item_model = self.population in ("responses", "irt-scores")
        self.is_internal: bool = self.settings["anchor"]["internal"]

    def value(self, key: str) -> Any:
        return _at(self.settings, key)

    def factor(self, key: str) -> str | None:
        """The factor whose level a resolved setting has, if there is one."""
        factors = self.conditions.levels
        shared = _SHARED_KEYS.get(key.rpartition(".")[2])
        if key in factors and self._agrees(key, key):
            return key
        is_inherited = shared in factors and _at(self.record.written, key) is None
        if shared and is_inherited and self._agrees(shared, key):
            return shared
        return None

    def varied(self, key: str, noun: str) -> str:
        """A reference to the setting's factor; empty if it has none."""
        if factor := self.factor(key):
            return self.conditions.varied(noun, factor)
        return ""

    def words(self, key: str, noun: str, template: str) -> str:
        """A number in its template, as in "an SD of {}", unless it is a factor."""
        return self.varied(key, noun) or template.format(number(self.value(key)))

    def _agrees(self, factor: str, key: str) -> bool:
        value = self.value(key)
        if value is None:
            return False
        return value in (self.record.levels[factor], _at(self.record.written, factor))


def _at(settings: dict[str, Any], key: str) -> Any:
    section, _, name = key.partition(".")
    if name:
        return settings[section].get(name)  # a run of format 1 lacks the later ones
    return settings[section]
