"""Users' modules, carried as source so that workers and later replays need none of their files."""

import ast
import builtins
import hashlib
import importlib
import linecache
import sys
from dataclasses import dataclass, field
from functools import lru_cache, reduce
from pathlib import Path
from tokenize import open as open_source
from types import ModuleType
from typing import Any


@dataclass(frozen=True)
class UserCode:
    sources: dict[str, str] = field(default_factory=dict)
    folder: Path | None = None  # where the scenario is, if it is on this machine

    def collect(self, module: str) -> None:
        """Add the module, if it lies beside the scenario, and those beside it that it imports."""
        if self.folder is None or module in self.sources:
            return
        if (path := self.folder / f"{module}.py").is_file():
            with open_source(path) as file:
                self.sources[module] = file.read()
            for imported in _imports(ast.parse(self.sources[module], path.name)):
                self.collect(imported)

    def load(self, reference: str) -> Any:
        """The object that "module:object" names."""
        module, _, name = reference.partition(":")
        if module in self.sources:
            return reduce(getattr, name.split("."), self._module(module))
        if self.folder and (self.folder / module.split(".")[0]).is_dir():  # a package of the user's
            sys.path += [str(self.folder)] if str(self.folder) not in sys.path else []
        return reduce(getattr, name.split("."), importlib.import_module(module))

    def digest(self, reference: str) -> str | None:
        """Changes with the code that the object can reach, but not with comments or other code."""
        module, _, name = reference.partition(":")
        if module not in self.sources:
            return None
        return _digest(module, name, tuple(sorted(self.sources.items())))

    def _module(self, name: str) -> ModuleType:
        """Run the source under a private name, which can clash with no other module or version."""
        private = f"_simstudy_{text_digest(repr(sorted(self.sources.items())))}_{name}"
        if private not in sys.modules:
            module, source = ModuleType(private), self.sources[name]
            module.__file__ = file = str((self.folder or Path()) / f"{name}.py")
            linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
            vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
            sys.modules[private] = module
            try:
                exec(compile(source, file, "exec"), vars(module))
            except BaseException:
                del sys.modules[private]
                raise
        return sys.modules[private]

    def _import(self, name: str, *arguments: Any, **options: Any) -> ModuleType:
        return (
            self._module(name) if name in self.sources else __import__(name, *arguments, **options)
        )


def text_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@lru_cache
def _digest(module: str, name: str, modules: tuple[tuple[str, str], ...]) -> str:
    sources = dict(modules)
    reached = _reachable(ast.parse(sources[module]), name.split(".")[0])
    helpers = sorted({m for node in reached for m in _imports(node)} & sources.keys())
    for helper in helpers:  # the list grows as it is read
        reached.append(ast.parse(sources[helper]))
        helpers += sorted(_imports(reached[-1]) & sources.keys() - {*helpers})
    own = [node for node in reached if not isinstance(node, ast.Import | ast.ImportFrom)]
    return text_digest("\n".join(map(ast.unparse, own)))


def _imports(tree: ast.AST) -> set[str]:
    nodes = list(ast.walk(tree))
    plain = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    return plain | {node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)}


def _reachable(tree: ast.Module, name: str) -> list[ast.AST]:
    """The top-level statements that bear on `name`, directly or through one another."""
    wanted, size = {name}, 0
    while size < len(wanted):
        size = len(wanted)
        reached: list[ast.AST] = [node for node in tree.body if _bound(node) & {*wanted, "*"}]
        wanted = wanted.union(*map(_names, reached))
    return reached


def _bound(statement: ast.stmt) -> set[str]:
    """The names that a statement may define or alter."""
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return {name}
        case ast.Import(names=names) | ast.ImportFrom(names=names):
            return {(alias.asname or alias.name).split(".")[0] for alias in names}
        case ast.Assign(targets=targets):
            return set().union(*map(_names, targets))
        case ast.If(test=ast.Compare(left=ast.Name(id="__name__"))):
            return set()
    parts = (part for part in ast.walk(statement) if isinstance(part, ast.stmt))
    return _names(statement).union(*(_bound(part) for part in parts if part is not statement))


def _names(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
