"""What a run folder is a run of."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from simstudy.common.errors import InputError

FORMAT = 2
NO_METHOD = -1  # in place of a method's place, for what is the same for all methods

Level = bool | int | float | str


@dataclass(frozen=True)
class ConditionRecord:
    """One condition as the manifest stores it. The fields' names are part of the format."""

    levels: dict[str, Level]
    replications: dict[str, int]  # wanted of each method
    settings: dict[str, Any]  # how the data are generated, resolved
    written: dict[str, Any]  # the same, as the scenario put it
    scales: dict[str, list[float]]  # each score's low, high and step
    methods: dict[str, dict[str, Any]]
    stream_key: str = ""  # seeds its data; format 1 left it to be worked out from the settings
    retired: list[str] = field(default_factory=list)  # methods that the analysis leaves out

    @property
    def active(self) -> list[str]:
        """The methods that are not retired."""
        return [name for name in self.methods if name not in self.retired]

    @property
    def rows(self) -> int:
        """The number of rows in its results, once it is complete."""
        return self.points("x") * sum(self.replications.values())

    @property
    def population_sets(self) -> list[str]:
        """The data sets in which it has a file that belongs to no method."""
        data_sets = ["populations", "items"]
        if any(self.settings[test].get("categories") for test in ("x", "y", "anchor")):
            data_sets.append("thresholds")
        if self.settings["population"] != "table":
            data_sets.append("true_scores")
        return data_sets

    @property
    def key(self) -> tuple[tuple[str, Level], ...]:
        return key_of(self.levels)

    def points(self, variable: str) -> int:
        """The number of possible scores."""
        low, high, step = self.scales[variable]
        return round((high - low) / step) + 1


def key_of(levels: Mapping[str, Level]) -> tuple[tuple[str, Level], ...]:
    """What identifies a condition, whatever the order of its factors."""
    return tuple(sorted(levels.items()))


@dataclass(frozen=True)
class Manifest:
    """Files name conditions and methods by their place here, so the lists only ever grow."""

    name: str
    description: str
    factors: dict[str, str]  # each one's type: "bool", "int", "float" or "str"
    methods: list[str]
    conditions: list[ConditionRecord]
    order: list[str] = field(default_factory=list)  # the methods of the last scenario that was run
    environments: list[dict[str, str]] = field(default_factory=list)  # library versions
    code: dict[str, list[str]] = field(default_factory=dict)  # digests of each method's versions
    homes: dict[str, str] = field(default_factory=dict)  # where users' methods' modules lay
    sources: dict[str, dict[str, str]] = field(default_factory=dict)  # from format 1; never run
    presentation: dict[str, Any] = field(default_factory=dict)  # labels, figures and tables

    def to_json(self) -> str:
        conditions = [vars(condition) for condition in self.conditions]
        stored = {"simstudy_format": FORMAT, **vars(self), "conditions": conditions}
        return json.dumps(stored, indent=1)

    @classmethod
    def from_json(cls, text: bytes, where: str) -> Manifest:
        """From today's format or an earlier one. `where` names the file in a message."""
        try:
            stored = json.loads(text)
            version = stored.pop("simstudy_format")
            if version == 1:
                stored = _from_format_1(stored)
            if version in (1, FORMAT):
                conditions = [ConditionRecord(**fields) for fields in stored["conditions"]]
                stored["conditions"] = conditions
                return cls(**stored)
        except ValueError, KeyError, TypeError, AttributeError:
            raise InputError(
                f"{where} is not a simstudy manifest, or is damaged. Restore it; or, if this is a "
                "run, move it away and run the scenario again, which keeps the results."
            ) from None
        raise InputError(
            f"{where} has format {version}, from a later simstudy. Upgrade to read it."
        )

    def has(self, condition: int, method: int) -> bool:
        """Whether the places name a condition and one of its methods, or `NO_METHOD`."""
        if not (0 <= condition < len(self.conditions) and method < len(self.methods)):
            return False
        if method == NO_METHOD:
            return True
        return self.methods[method] in self.conditions[condition].methods

    def label(self, condition: int, method: int) -> str:
        """A method and condition in words."""
        levels = describe(self.conditions[condition].levels)
        if method == NO_METHOD:
            return levels
        return f"{self.methods[method]} ({levels})"

    def places(self, other: Manifest) -> list[int]:
        """Where each of the other's conditions is in this manifest."""
        place = {condition.key: i for i, condition in enumerate(self.conditions)}
        return [place[condition.key] for condition in other.conditions]

    def select(self, where: Mapping[str, Any]) -> list[int]:
        """The conditions that have the given levels, which may be text or lists of levels."""
        if unknown := sorted(where.keys() - self.factors.keys()):
            raise InputError(
                f'"{unknown[0]}" is not a factor of this run, which has {list(self.factors)}.'
            )
        chosen = [
            place
            for place, condition in enumerate(self.conditions)
            if all(is_level(condition.levels[name], level) for name, level in where.items())
        ]
        if not chosen:
            levels = {name: self.levels(name) for name in where}
            raise InputError(f"No condition has {describe(dict(where))}. The levels are {levels}.")
        return chosen

    def levels(self, factor: str) -> list[Level]:
        """In order, without repeats."""
        return list(dict.fromkeys(condition.levels[factor] for condition in self.conditions))

    def method_of(self, factor: str) -> str | None:
        """The method whose setting a factor is, if it is a method's. Names may have dots."""
        owners = [name for name in self.methods if factor.startswith(f"methods.{name}.")]
        return max(owners, key=len, default=None)

    def find(self, where: Mapping[str, Any]) -> int:
        """The one condition that has the given levels."""
        first, *others = self.select(where)
        if others:
            example = describe(self.conditions[first].levels)
            raise InputError(f"{len(others) + 1} conditions match. Name one, such as {example}.")
        return first

    def extended(self, new: Manifest) -> Manifest:
        """This run with the new one's extra conditions, methods and replications."""
        conditions = {condition.key: condition for condition in self.conditions}
        for added in new.conditions:
            kept = conditions.get(added.key, added)
            conditions[added.key] = _extended_condition(kept, added)
        return replace(
            new,
            factors=self.factors,
            methods=_joined(self.methods, new.methods),
            conditions=list(conditions.values()),
            environments=_joined(self.environments, new.environments),
            code={
                name: _joined(self.code.get(name, []), new.code.get(name, []))
                for name in self.code | new.code
            },
            homes=self.homes | new.homes,
            sources=self.sources | new.sources,
        )


def _extended_condition(kept: ConditionRecord, added: ConditionRecord) -> ConditionRecord:
    """The methods of both, each with the more replications. One added again is not retired."""
    methods = kept.methods | added.methods
    replications = {
        name: max(kept.replications.get(name, 0), added.replications.get(name, 0))
        for name in methods
    }
    still_retired = [name for name in kept.retired if name not in added.methods]
    return replace(
        added, replications=replications, methods=methods, retired=still_retired + added.retired
    )


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had a digest among each user's method's settings, and every imported module."""
    code: dict[str, list[str]] = {name: [] for name in stored["methods"]}
    sources: dict[str, dict[str, str]] = {}
    for condition in stored["conditions"]:
        for name, method in condition["methods"].items():
            digest = method.pop("code_digest", None)
            module = method["method"].partition(":")[0]
            code[name] = _joined(code[name], [digest or "0.1.0"])  # ours go by the release
            if module in stored["sources"].get(digest, {}):
                sources[digest] = {module: stored["sources"][digest][module]}
    return stored | {"code": code, "sources": sources}


def _joined[T](first: list[T], second: list[T]) -> list[T]:
    return first + [entry for entry in second if entry not in first]


def is_level(level: Level, given: Any) -> bool:
    """Whether `given` is the level, or its text, or a list with either.

    A level that was itself written as a list, such as [5, 5], is that list too.
    """
    if isinstance(given, list | tuple):
        as_written = json.dumps(given, default=str)
        return as_written == level or any(is_level(level, choice) for choice in given)
    if isinstance(level, str) and type(given) in (int, float):  # a number among words
        return level in (json.dumps(given), json.dumps(float(given)), level_text(float(given)))
    return given in (level, level_text(level), str(level))


def describe(levels: dict[str, Level]) -> str:
    """A condition in words."""
    shown = (f"{name} = {level_text(level)}" for name, level in levels.items())
    return ", ".join(shown) or "the only condition"


def level_text(level: Level) -> str:
    if isinstance(level, bool):
        return str(level).lower()
    if isinstance(level, float):
        return f"{level:.10g}"
    return str(level)
