"""A study: its conditions and methods, all checked before anything runs."""

import json
import platform
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from simstudy import __version__
from simstudy.files import slug
from simstudy.results.manifest import ConditionRecord, Manifest
from simstudy.scenario_files import find_scenario, read_scenario
from simstudy.simulation.conditions import Condition, Loader
from simstudy.simulation.method_specs import method_record
from simstudy.simulation.user_methods import UserMethod

_LIBRARIES = ("numpy", "scipy", "numba", "pyarrow", "joblib")


class Scenario:
    """A study's conditions, each with its settings and methods, and notes on how it was read."""

    def __init__(self, source: str | Path | Mapping[str, Any] | None = None, /, **settings: Any):
        """From a TOML file, a bundled name or a dict; keywords add or replace settings."""
        path = find_scenario(source) if isinstance(source, str | Path) else None
        given = read_scenario(path) if path else dict(source if isinstance(source, Mapping) else {})
        loader = Loader(_plain(given | settings), path.resolve().parent if path else Path.cwd())
        factors, conditions = loader.conditions(settings.get("replications"))
        for key in factors.keys() & settings.keys():
            loader.faults.add(key, "is a factor; give its levels in grid or cases instead")
        loader.faults.raise_any(str(source) if path else "The scenario")
        self.name: str = loader.document.get("name") or (path.stem if path else "study")
        self.description: str = loader.document.get("description", "")
        self.factors, self.conditions = factors, conditions
        self.methods: list[str] = list(loader.document["methods"])
        self.notes, self._code = loader.notes, loader.code

    def __repr__(self) -> str:
        return (
            f"<Scenario {self.name}: {len(self.conditions)} conditions; {', '.join(self.methods)}>"
        )

    @property
    def default_folder(self) -> Path:
        return Path("runs", slug(self.name))

    def manifest(self) -> Manifest:
        def record(one: Condition) -> ConditionRecord:
            methods = {name: method_record(method) for name, method in one.methods.items()}
            as_stored = json.loads(json.dumps(methods, default=repr))
            wanted = dict.fromkeys(methods, one.replications)
            settings = one.settings.model_dump(mode="json")
            return ConditionRecord(one.levels, wanted, settings, one.written, one.scales, as_stored)

        versions = {"simstudy": __version__, "python": platform.python_version()}
        versions |= {library: version(library) for library in _LIBRARIES}
        versions["machine"] = f"{platform.system()} {platform.machine()}"
        conditions = list(map(record, self.conditions))
        methods = (method for one in self.conditions for method in one.methods.values())
        references = {
            m.reference for m in methods if isinstance(m, UserMethod) and m.target is None
        }
        digests = filter(None, map(self._code.digest, sorted(references)))
        sources = dict.fromkeys(digests, self._code.sources)
        return Manifest(
            self.name, self.description, self.factors, self.methods, conditions, sources, [versions]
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
