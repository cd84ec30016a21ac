"""What a run folder is a run of."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, TypeAlias

from simstudy.errors import InputError

FORMAT = 1

Level: TypeAlias = bool | int | float | str


@dataclass(frozen=True)
class ConditionRecord:
    levels: dict[str, Level]
    replications: dict[str, int]  # wanted of each method
    settings: dict[str, Any]  # how the data are generated, resolved
    written: dict[str, Any]  # the same, as the scenario put it
    scales: dict[str, list[float]]  # each score's low, high and step
    methods: dict[str, dict[str, Any]]

    @property
    def key(self) -> tuple[tuple[str, Level], ...]:
        return tuple(sorted(self.levels.items()))


@dataclass(frozen=True)
class Manifest:
    """Files name conditions and methods by their place here, so the lists only ever grow."""

    name: str
    description: str
    factors: dict[str, str]  # each one's type: "bool", "int", "float" or "str"
    methods: list[str]
    conditions: list[ConditionRecord]
    sources: dict[str, dict[str, str]] = field(default_factory=dict)  # users' modules, by digest
    environments: list[dict[str, str]] = field(default_factory=list)  # library versions

    def to_json(self) -> str:
        return json.dumps({"simstudy_format": FORMAT, **asdict(self)}, indent=1)

    @classmethod
    def from_json(cls, text: bytes, where: str) -> "Manifest":
        try:
            stored = json.loads(text)
            version = stored.pop("simstudy_format")
            if version == FORMAT:
                conditions = [ConditionRecord(**one) for one in stored["conditions"]]
                return cls(**stored | {"conditions": conditions})
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError(
                f"{where} is not a simstudy manifest, or is damaged. Restore it, or use another "
                "folder."
            ) from None
        raise InputError(
            f"{where} has format {version}, from a later simstudy. Upgrade to read it."
        )

    @property
    def planned(self) -> int:
        """The number of replications, counting each once for each method."""
        return sum(sum(one.replications.values()) for one in self.conditions)

    def places(self, other: "Manifest") -> list[int]:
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
            if all(_is_level(condition.levels[name], level) for name, level in where.items())
        ]
        if not chosen:
            levels = {
                name: list(dict.fromkeys(c.levels[name] for c in self.conditions)) for name in where
            }
            raise InputError(f"No condition has {describe(dict(where))}. The levels are {levels}.")
        return chosen

    def find(self, where: Mapping[str, Any]) -> int:
        """The one condition that has the given levels."""
        first, *others = self.select(where)
        if others:
            example = describe(self.conditions[first].levels)
            raise InputError(f"{len(others) + 1} conditions match. Name one, such as {example}.")
        return first

    def extended(self, new: "Manifest") -> "Manifest":
        """This run with the new one's extra conditions, methods and replications."""
        conditions = {condition.key: condition for condition in self.conditions}
        for added in new.conditions:
            kept = conditions.get(added.key, added)
            most = dict(Counter(kept.replications) | Counter(added.replications))
            conditions[added.key] = replace(
                kept, replications=most, methods=kept.methods | added.methods
            )
        return replace(
            new,
            factors=self.factors,
            methods=list(dict.fromkeys(self.methods + new.methods)),
            conditions=list(conditions.values()),
            sources=new.sources | self.sources,
            environments=self.environments
            + [one for one in new.environments if one not in self.environments],
        )


def _is_level(level: Level, given: Any) -> bool:
    wanted = given if isinstance(given, list | tuple) else [given]
    return any(one in (level, level_text(level), str(level)) for one in wanted)


def describe(levels: dict[str, Level]) -> str:
    """A condition in words."""
    shown = (f"{name} = {level_text(level)}" for name, level in levels.items())
    return ", ".join(shown) or "the only condition"


def level_text(level: Level) -> str:
    if isinstance(level, bool):
        return str(level).lower()
    return f"{level:.10g}" if isinstance(level, float) else str(level)
