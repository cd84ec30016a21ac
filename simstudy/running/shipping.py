"""A task as bytes, with users' functions as they are now and not as their files would make them."""

import pickle
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from simstudy.running.tasks import Task
from simstudy.simulation.user_methods import UserMethod

_INSTALLED = {"site-packages", "dist-packages"}


def shipped(task: Task) -> bytes:
    """Pickle names an imported function, so a worker would miss what has been set since.

    Functions of the user's own modules therefore go whole, with the globals that they use, as
    those of a notebook do. If one of those cannot be pickled, the name has to do.
    """
    modules = set(_own_modules(task)) - _already_whole()
    if modules:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            with suppress(Exception):
                names = [module.__name__ for module in modules]
                return pickle.dumps(_AfterImporting(names, cloudpickle.dumps(task)))
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)
    return bytes(cloudpickle.dumps(task))


class _AfterImporting:
    """Importing a module may set things up for its functions, so a worker does that if it can."""

    def __init__(self, modules: list[str], task: bytes) -> None:
        self.arguments = modules, task

    def __reduce__(self) -> tuple[Any, ...]:
        return _load, self.arguments


def _load(modules: list[str], task: bytes) -> Any:
    for module in modules:
        with suppress(ImportError):
            import_module(module)
    return pickle.loads(task)


def _already_whole() -> set[ModuleType]:
    names = ["__main__", *cloudpickle.list_registry_pickle_by_value()]
    return {sys.modules[name] for name in names if name in sys.modules}


def _own_modules(task: Task) -> Iterator[ModuleType]:
    for named in task.methods:
        target = named.method.target if isinstance(named.method, UserMethod) else None
        while isinstance(target, partial):
            target = target.func
        module = sys.modules.get(getattr(target, "__module__", None) or "")
        if module and getattr(module, "__file__", None) and _is_users(module):
            yield module


def _is_users(module: ModuleType) -> bool:
    path = Path(str(module.__file__))
    is_library = _INSTALLED & set(path.parts) or path.is_relative_to(sysconfig.get_path("stdlib"))
    return not is_library and module.__name__.partition(".")[0] != "simstudy"
