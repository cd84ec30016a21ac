"""A study: its conditions and methods, all checked before anything runs."""

import json
import platform
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from simstudy import __version__
from simstudy.equating.methods import Method
from simstudy.errors import SettingError
from simstudy.faults import Faults
from simstudy.files import slug
from simstudy.options import Options, Whole
from simstudy.results.manifest import ConditionRecord, Level, Manifest
from simstudy.scenario_files import find_scenario, read_scenario
from simstudy.simulation import grid
from simstudy.simulation.inlining import Inliner
from simstudy.simulation.item_sets import item_sources
from simstudy.simulation.method_specs import build_method, method_problems, method_record
from simstudy.simulation.sampler import Sampler
from simstudy.simulation.settings import Settings
from simstudy.simulation.user_code import UserCode
from simstudy.simulation.user_methods import UserMethod

MAX_REPLICATIONS = 10_000_000  # in one condition
MAX_IN_ALL = 1_000_000_000
_LIBRARIES = ("numpy", "scipy", "numba", "pyarrow", "joblib")


class Plan(Options):
    name: str = ""
    """Names the run and its default folder. The default is the file's name."""
    description: str = ""
    """One line on what the study asks."""
    replications: Annotated[Whole, Field(ge=1, le=MAX_REPLICATIONS)] = 1000
    """The number in each condition."""
    grid: dict[str, Any] = Field(default_factory=dict)
    """Dotted settings, each with a list of levels. They are crossed."""
    cases: list[dict[str, Any]] = Field(default_factory=list)
    """Conditions listed one by one, each crossed with the grid."""
    exclude: list[dict[str, Any]] = Field(default_factory=list)
    """Levels of factors. A condition that has all those in one table is left out."""
    methods: dict[str, Any] = Field(default_factory=dict)
    """A table for each method."""


class Document(Settings, Plan):
    """Everything that a scenario file may hold."""


class Condition(NamedTuple):
    levels: dict[str, Level]
    replications: int
    settings: Settings
    methods: dict[str, Method | UserMethod]
    outline: dict[str, Any]


@dataclass(frozen=True, init=False, repr=False)
class Scenario:
    name: str
    description: str
    factors: dict[str, str]
    conditions: list[Condition]
    code: UserCode
    notes: list[str]

    def __init__(self, source: str | Path | Mapping[str, Any] | None = None, /, **settings: Any):
        """From a TOML file, a bundled name or a dict; keywords add or replace settings."""
        path = find_scenario(source) if isinstance(source, str | Path) else None
        given = read_scenario(path) if path else dict(source if isinstance(source, Mapping) else {})
        loader = _Loader(_plain(given | settings), path.resolve().parent if path else Path.cwd())
        factors, conditions = loader.conditions(settings.get("replications"))
        loader.faults.raise_any(str(source) if path else "The scenario")
        name = loader.document.get("name") or (path.stem if path else "study")
        description, notes = loader.document.get("description", ""), loader.inline.notes
        vars(self).update(name=name, description=description, factors=factors, notes=notes)
        vars(self).update(conditions=conditions, code=loader.code)

    def __repr__(self) -> str:
        return (
            f"<Scenario {self.name}: {len(self.conditions)} conditions; {', '.join(self.methods)}>"
        )

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(name for one in self.conditions for name in one.methods))

    @property
    def default_folder(self) -> Path:
        return Path("runs", slug(self.name))

    def manifest(self) -> Manifest:
        def record(one: Condition) -> ConditionRecord:
            methods = {name: method_record(method) for name, method in one.methods.items()}
            as_stored = json.loads(json.dumps(methods, default=repr))
            settings = one.settings.model_dump(mode="json")
            return ConditionRecord(one.levels, one.replications, settings, as_stored, one.outline)

        versions = {"simstudy": __version__, "python": platform.python_version()}
        versions |= {library: version(library) for library in _LIBRARIES}
        versions["machine"] = f"{platform.system()} {platform.machine()}"
        conditions, sources = list(map(record, self.conditions)), self.code.sources
        return Manifest(
            self.name, self.description, self.factors, self.methods, conditions, sources, [versions]
        )


class _Loader:
    def __init__(self, document: dict[str, Any], folder: Path) -> None:
        self.document, self.faults = document, Faults()
        self.code, self.inline = UserCode(folder=folder), Inliner(folder)

    def conditions(self, replications: int | None) -> tuple[dict[str, str], list[Condition]]:
        outline = {
            key: self.document[key] for key in ("grid", "cases", "exclude") if key in self.document
        }
        plan = self.faults.validate(Plan, outline) or Plan()
        assignments = grid.assignments(plan.grid, plan.cases, plan.exclude, self.faults)
        factors = [
            key for key in dict.fromkeys(k for a in assignments for k in a) if key != "replications"
        ]
        override = {} if replications is None else {"replications": replications}
        built = [self._condition(values | override, factors) for values in assignments]
        conditions = [one for one in built if one]
        if len(conditions) < len(built):
            return {}, []
        kinds = {}
        for factor in factors:
            kinds[factor], levels = grid.column([one.levels[factor] for one in conditions])
            for one, level in zip(conditions, levels, strict=True):
                one.levels[factor] = level
        levels_seen, times = Counter(tuple(one.levels.items()) for one in conditions).most_common(
            1
        )[0]
        if times > 1:
            self.faults.add("grid", "lists a condition twice; remove one", dict(levels_seen))
        if (total := sum(one.replications for one in conditions)) > MAX_IN_ALL:
            self.faults.add("replications", f"come to {total:,} in all; keep to {MAX_IN_ALL:,}")
        return kinds, conditions

    def _condition(self, values: dict[str, Any], factors: list[str]) -> Condition | None:
        raw = grid.assigned(self.document, values)
        document, methods = self.faults.validate(Document, raw), self._methods(raw, values)
        if document is None:
            return None
        try:
            own = {name: getattr(document, name) for name in Settings.model_fields}
            settings = self.inline(Settings.model_construct(**own))
            outline = Sampler(settings).outline()
        except SettingError as error:
            self.faults.add(error.key, error.fault)
            return None
        for name, method in methods.items():
            for problem in method_problems(method, outline):
                self.faults.add(f"methods.{name}", problem)
        checked = dict(document) | {"methods": methods}
        levels = {key: _level(grid.path_of(key, raw), raw, checked) for key in factors}
        facts = {
            "population": settings.kind,
            "items": item_sources(settings),
            "sizes": [group.sample.size for group in outline.groups.values()],
            "scales": {name: [s.low, s.high, s.step] for name, s in outline.scales.items()},
        }
        return Condition(levels, document.replications, settings, methods, facts)

    def _methods(
        self, raw: dict[str, Any], values: dict[str, Any]
    ) -> dict[str, Method | UserMethod]:
        specs, declared = raw.get("methods"), self.document.get("methods")
        if not (isinstance(declared, Mapping) and isinstance(specs, Mapping) and specs):
            self.faults.add("methods", "needs a table for each method, such as [methods.kernel]")
            return {}
        for key in values:
            if key.startswith("methods.") and grid.path_of(key, self.document)[1] not in declared:
                self.faults.add(f"grid.{key}", f"names no method; there are {', '.join(declared)}")
        built = {
            name: build_method(name, spec, self.code, self.faults) for name, spec in specs.items()
        }
        return {name: method for name, method in built.items() if method}


def _level(path: list[str], raw: Any, checked: Any) -> Any:
    """A setting as the user wrote it; but a number, or a default, as it was understood."""
    for part in path:
        checked = checked.options if isinstance(checked, UserMethod) else checked
        raw, checked = (
            dict(n).get(part) if isinstance(n, Mapping | BaseModel) else None
            for n in (raw, checked)
        )
    level = checked if raw is None or isinstance(checked, int | float) else raw
    return (
        level.model_dump(mode="json", exclude_none=True) if isinstance(level, BaseModel) else level
    )


def _plain(value: Any) -> Any:
    """numpy's numbers and arrays, and paths, as a TOML file would give them."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Path):
        return str(value)
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value
