"""From the equate command's options to methods."""

from typing import Any

from simstudy.cli.equate import EquateOptions
from simstudy.common.faults import Faults, did_you_mean
from simstudy.equating.designs import Link
from simstudy.equating.methods import METHODS, BuiltIn
from simstudy.equating.presmooth import PRESMOOTHERS


def build_methods(
    options: EquateOptions, link: Link | None, faults: Faults
) -> tuple[dict[str, BuiltIn], list[str]]:
    """An option goes to every method that has a use for it. Also lists those that none has."""
    given = {name: _parsed(name, value) for name, value in options.given(_settings()).items()}
    names = ",".join(options.method or ["kernel"]).split(",")
    methods = {}
    used = set()
    for name in map(str.strip, names):
        if name not in METHODS:
            faults.add("method", f"is not a known choice{did_you_mean(name, METHODS)}", name)
            return {}, []
        settings = METHODS[name].settings_from(given, link)
        used |= _names_in(settings)
        if method := faults.validate(METHODS[name], settings):
            methods[name] = method
    return methods, [name.replace("_", "-") for name in sorted(given.keys() - used)]


def _settings() -> list[str]:
    """The names that any method or presmoother has."""
    names = set[str]()
    for kind in (*METHODS.values(), *PRESMOOTHERS.values()):
        names.update(kind.model_fields)
    return sorted(names - {"method"})


def _names_in(settings: dict[str, Any]) -> set[str]:
    names = set(settings)
    for value in settings.values():
        if isinstance(value, dict):
            names.update(value)
    return names


def _parsed(name: str, value: Any) -> Any:
    """Comma-separated numbers as lists; the methods themselves check them."""
    if name == "cross":
        return _cross_terms(value)
    if name != "presmooth" and isinstance(value, str) and "," in value:
        return value.split(",")
    return value


def _cross_terms(terms: list[str]) -> str | list[list[str]]:
    if terms[0] == "none":
        return []
    if terms[0] == "full":
        return "full"
    return [term.split(",") for term in terms]
