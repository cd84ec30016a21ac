"""From a scenario's grid, cases and exclusions to one document of settings per condition."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import product
from math import prod
from typing import Any

from pydantic import BaseModel

from simstudy.common.faults import Faults, did_you_mean
from simstudy.results.manifest import Level
from simstudy.scenario.plan import PRESENTATION, Plan
from simstudy.scenario.settings import ParameterDistribution

type Document = dict[str, Any]

type Usual = Callable[[str], Any]
"""Gives a factor's value in a case that does not set it."""

MAX_CONDITIONS = 10_000
_FIXED = {"name", "description", "grid", "cases", "exclude", "methods", "time_limit", *PRESENTATION}


def assignments(plan: Plan, usual: Usual, faults: Faults) -> list[Document]:
    """Each condition's values of the factors: every case, crossed with every cell of the grid.

    After a fault that leaves no condition, there is an empty one in which to look for others.
    """
    grid = dict(_flattened(plan.grid))
    cases = [dict(_flattened(case)) for case in plan.cases] or [{}]
    factors = set(grid).union(*cases)
    levels = _listed_levels(grid, cases, faults)
    if fixed := factors & _FIXED:
        faults.add(f"grid.{min(fixed)}", "cannot be a factor; vary the settings within it instead")
        return [{}]
    count = len(cases) * prod(len(values) for values in levels.values())
    if count > MAX_CONDITIONS:
        faults.add("grid", f"makes {count:,} conditions; split it into runs of {MAX_CONDITIONS:,}")
        return [{}]

    cells = [dict(zip(levels, cell, strict=True)) for cell in product(*levels.values())]
    crossed = [case | cell for case, cell in product(cases, cells)]
    excluded: set[int] = set()
    for rule in plan.exclude:
        if is_rule(rule, factors, "exclude", faults):
            excluded |= _matching(crossed, rule, usual, faults)
    if len(excluded) == len(crossed):
        faults.add("exclude", "leaves no condition; remove a rule")
        return [{}]
    return [values for place, values in enumerate(crossed) if place not in excluded]


def _listed_levels(grid: Document, cases: list[Document], faults: Faults) -> Document:
    levels = {}
    for key, values in grid.items():
        if not isinstance(values, list | tuple | range) or not values:
            faults.add(f"grid.{key}", "should be a list of one or more levels", values)
            continue
        if any(key in case for case in cases):
            faults.add(f"grid.{key}", "is also set in cases; keep it in one of the two")
        levels[key] = values
    return levels


def _matching(conditions: list[Document], rule: Document, usual: Usual, faults: Faults) -> set[int]:
    """The places of the conditions that a rule excludes. An empty rule excludes none."""
    places = set()
    if rule:
        places = {place for place, values in enumerate(conditions) if matches(values, rule, usual)}
    if not places:
        faults.add("exclude", "matches no condition; use levels of the factors", rule)
    return places


def is_rule(rule: Any, factors: Collection[str], where: str, faults: Faults) -> bool:
    """Whether it is a table of factors, each with a level or a list of levels."""
    if not isinstance(rule, Mapping):
        faults.add(where, 'should be a table of levels, such as { design = "neat" }', rule)
        return False
    unknown = [key for key, _ in _flattened(rule) if key not in factors]
    for key in unknown:
        faults.add(f"{where}.{key}", f"is not a factor{did_you_mean(key, factors)}")
    return not unknown


def matches(values: Document, rule: Document, usual: Usual) -> bool:
    for key, wanted in _flattened(rule):
        level = values[key] if key in values else usual(key)
        is_listed = isinstance(wanted, list) and level in wanted
        if level != wanted and not is_listed:
            return False
    return True


def assigned(document: Document, values: Document) -> Document:
    """A copy of the document with each dotted key set, outer tables before what is in them."""
    for key in sorted(values, key=lambda key: key.count(".")):
        document = _with(document, path_of(key, document), values[key])
    return document


def path_of(key: str, document: Document) -> list[str]:
    """A dotted key's parts. A method's name may itself contain dots."""
    methods = document.get("methods")
    if isinstance(methods, Mapping):
        for name in sorted(methods, key=len, reverse=True):
            prefix = f"methods.{name}."
            if key.startswith(prefix):
                return ["methods", name, *key.removeprefix(prefix).split(".")]
    return key.split(".")


def column(values: list[Any]) -> tuple[str, list[Level]]:
    """A factor's values as one type, which is text unless they are all numbers or all booleans."""
    types = {type(value) for value in values}
    if types == {bool}:
        return "bool", values
    if types == {int}:
        return "int", values
    if types <= {int, float}:
        return "float", [float(value) for value in values]
    return "str", [value if isinstance(value, str) else _text(value) for value in values]


def _text(value: Any) -> str:
    if value is None:
        return "default"
    if isinstance(value, Mapping):
        return ", ".join(f"{key} {_text(item)}" for key, item in value.items())
    return json.dumps(value, default=str).strip('"')


def _with(node: Any, path: list[str], value: Any) -> Any:
    if not path:
        return value
    if isinstance(node, str):  # a presmoother given by its name alone
        table = {"model": node}
    elif isinstance(node, Mapping | BaseModel):
        table = dict(node)
    else:
        table = {}
    key, *rest = path
    return table | {key: _with(table.get(key), rest, value)}


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads an unquoted dotted key as nested tables, and this makes them dotted again."""
    for name, value in table.items():
        key = f"{prefix}{name}"
        if isinstance(value, Mapping) and not _is_one_value(key, value):
            yield from _flattened(value, f"{key}.")
        else:
            yield key, value


def _is_one_value(key: str, table: Mapping[str, Any]) -> bool:
    """Whether the table is a distribution of item parameters, or a presmoothing model."""
    if key.rpartition(".")[2] in ("a", "b", "c", "spacing"):
        return any(family in table for family in ParameterDistribution.model_fields)
    return key.endswith("presmooth") and isinstance(table.get("model"), str)
