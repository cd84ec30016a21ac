"""A scenario's [methods.NAME] tables as methods."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError

from simstudy import __version__
from simstudy.equating.designs import Design
from simstudy.equating.methods import METHODS, Method
from simstudy.faults import Faults, did_you_mean
from simstudy.simulation.user_code import UserCode
from simstudy.simulation.user_methods import UserMethod


def as_table(spec: Any) -> dict[str, Any]:
    """In Python a method may be given by its name, as an object, or as a function."""
    is_table = isinstance(spec, Mapping) or type(spec) in METHODS.values()
    return dict(spec) if is_table else {"method": spec}


def build_method(
    name: str, table: dict[str, Any], code: UserCode, faults: Faults
) -> Method | UserMethod | None:
    """A table with no `method` is the built-in method of its name if there is one, else kernel."""
    key, options = f"methods.{name}", dict(table)
    if "method" not in options and (alike := _named_like(name)):
        faults.add(key, f'is named like {alike}; add method = "{alike}", or method = "kernel"')
        return None
    kind = options.pop("method", name if name in METHODS else "kernel")
    if isinstance(kind, Method) or callable(kind):
        return _loadable(UserMethod.of(kind, options), key, faults)
    if isinstance(kind, str) and ":" in kind:
        return _loadable(UserMethod(kind, options, code), key, faults)
    if not isinstance(kind, str) or kind not in METHODS:
        fault = f'is neither built in nor "module:object"{did_you_mean(kind, METHODS)}'
        faults.add(f"{key}.method", fault, kind)
        return None
    return faults.validate(METHODS[kind], options, key)


def _named_like(name: str) -> str | None:
    """The built-in method, other than kernel, that a name suggests but does not spell."""
    words = re.findall("[a-z]+", name.lower())
    if name in METHODS or "kernel" in words:
        return None
    close = (get_close_matches(word, METHODS, 1, 0.8) for word in ("-".join(words), *words))
    return next((match[0] for match in close if match and match != ["kernel"]), None)


def _loadable(method: UserMethod, key: str, faults: Faults) -> UserMethod | None:
    try:
        method.code.collect(method.reference.partition(":")[0])
        method.load()
    except ValidationError as error:
        faults.record(error, Method, method.options, key)
    except (Exception, SystemExit) as error:
        fault = (
            f"cannot be loaded ({type(error).__name__}: {error}); put the module beside the "
            "scenario, with a function of (data, scores) and the table's other settings"
        )
        faults.add(f"{key}.method", fault, method.reference)
    else:
        return method
    return None


def method_problems(method: Method | UserMethod, data: Design) -> list[str]:
    loaded = method.load() if isinstance(method, UserMethod) else method
    return list(loaded.problems(data)) if isinstance(loaded, Method) else []


def method_record(method: Method | UserMethod) -> dict[str, Any]:
    return method.record() if isinstance(method, UserMethod) else method.model_dump(mode="json")


def method_digest(method: Method | UserMethod) -> str:
    """Equal digests suggest the same code. They decide how hard its numbers are checked."""
    return method.digest() if isinstance(method, UserMethod) else __version__
