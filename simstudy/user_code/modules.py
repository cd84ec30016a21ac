"""Users' modules. Those beside the scenario travel to workers as source, and are never stored."""

import ast
import builtins
import hashlib
import importlib
import inspect
import linecache
import sys
from dataclasses import dataclass, field
from functools import cache, reduce
from pathlib import Path
from tokenize import open as open_source
from types import ModuleType
from typing import Any

from simstudy.common.errors import SimstudyError


@dataclass(frozen=True)
class UserCode:
    """The code beside a scenario that its methods need."""

    folder: str = ""  # the scenario's, as text, since a worker may be of another system
    sources: dict[str, str] = field(default_factory=dict)  # the text of each single-file module
    packages: dict[str, str] = field(default_factory=dict)  # a digest of each package folder

    def collect(self, module: str) -> None:
        """Add the module, if it lies beside the scenario, and those beside it that it imports."""
        top = _top_level(module)
        if not self.folder or not top or self._has(top):
            return
        path = Path(self.folder, f"{module}.py")
        package = Path(self.folder, top)
        if path.is_file():
            with open_source(path) as file:
                self.sources[module] = file.read()
            for imported in _imports(ast.parse(self.sources[module], path.name)):
                self.collect(imported)
        elif any(package.glob("**/*.py")):
            self.packages[top] = _package_digest(package)

    def load(self, reference: str) -> Any:
        """The object that "module:object" names."""
        module, _, name = reference.partition(":")
        if self.packages:
            _offer(self.folder, tuple(self.packages.items()))
        return reduce(getattr, name.split("."), self._module(module))

    def digest(self, reference: str) -> str:
        """Changes with any of the code beside the scenario, but not with its comments.

        For an installed object, it changes with the source of its module.
        """
        module, _, _ = reference.partition(":")
        if not self._has(_top_level(module)):
            return text_digest(source_of(inspect.getmodule(self.load(reference))))
        texts = [ast.unparse(ast.parse(source)) for _, source in sorted(self.sources.items())]
        texts += sorted(self.packages.values())
        return text_digest("\n".join(texts))

    def _has(self, name: str) -> bool:
        return name in self.sources or name in self.packages

    def _module(self, name: str) -> ModuleType:
        if name in self.sources:
            return self._from_source(name)
        return importlib.import_module(name)

    def _from_source(self, name: str) -> ModuleType:
        """Run the source under a private name, which can clash with no other module or version."""
        private = f"_simstudy_{text_digest(repr(self))}_{name}"
        if private not in sys.modules:
            source = self.sources[name]
            file = str(Path(self.folder, f"{name}.py"))
            module = ModuleType(private)
            module.__file__ = file
            # So that a traceback shows these lines, even where the file is absent or has changed.
            linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
            vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
            sys.modules[private] = module
            try:
                exec(compile(source, file, "exec"), vars(module))
            except BaseException:
                del sys.modules[private]
                raise
        return sys.modules[private]

    def _import(self, name: str, *arguments: Any, **options: Any) -> ModuleType:
        """What `import` does in these modules, so that they find one another."""
        if name in self.sources:
            return self._from_source(name)
        return __import__(name, *arguments, **options)


def text_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def source_of(thing: Any) -> str:
    try:
        return inspect.getsource(thing)
    except OSError, TypeError:
        return ""


@cache
def _offer(folder: str, packages: tuple[tuple[str, str], ...]) -> None:
    """Make the package folders importable, if this machine has them as they were read."""
    for name, digest in packages:
        path = Path(folder, name)
        if path.is_dir() and _package_digest(path) != digest:
            raise SimstudyError(f"{path} has been edited since the scenario was read")
    if folder in sys.path:
        sys.path.remove(folder)
    sys.path.insert(0, folder)


def _package_digest(path: Path) -> str:
    return text_digest(repr([file.read_bytes() for file in sorted(path.glob("**/*.py"))]))


def _top_level(module: str) -> str:
    return module.partition(".")[0]


def _imports(tree: ast.AST) -> set[str]:
    """The modules that a source imports, anywhere in it."""
    modules: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            modules.add(node.module)
    return modules
