"""A task as bytes, for a worker. A notebook's functions go whole, and imported ones by name."""

import io
import sys
import sysconfig
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from simstudy.running.tasks import Task

_INSTALLED = {"site-packages", "dist-packages"}
_IN_EVERY_TASK = ("simstudy", "cloudpickle")  # wherever they are installed


def shipped(task: Task) -> bytes:
    return bytes(cloudpickle.dumps(task))


def imported_modules(task: Task) -> list[str]:
    """The user's own modules that a worker will import in order to unpickle the task."""
    pickler = _NotingImports(io.BytesIO())
    pickler.names = set()
    pickler.dump(task)
    return sorted(name for name in pickler.names if _is_users(name))


class _NotingImports(cloudpickle.Pickler):  # type: ignore[misc]
    names: set[str]

    def reducer_override(self, thing: Any) -> Any:
        whole = super().reducer_override(thing)
        if isinstance(thing, ModuleType):
            self.names.add(thing.__name__)
        elif isinstance(thing, FunctionType | type) and whole is NotImplemented:
            self.names.add(thing.__module__)
        return whole


def _is_users(module: str) -> bool:
    file = getattr(sys.modules.get(module), "__file__", None)
    if file is None or module.partition(".")[0] in _IN_EVERY_TASK:
        return False
    path = Path(file)
    return not (_INSTALLED & set(path.parts) or path.is_relative_to(sysconfig.get_path("stdlib")))
