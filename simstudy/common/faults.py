"""Gathering the faults in a document of settings, so that they can be reported all at once."""

import json
import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any, NamedTuple, get_args

from pydantic import BaseModel, ValidationError

from simstudy.common.errors import InputError

type Location = tuple[str | int, ...]

_ABSENT = object()
_MOST_SHOWN = 40
_LONGEST_VALUE = 59
_PLAIN_WORDS = {
    "valid tuple": "list",
    "Tuple": "the list",
    "valid dictionary": "table",
    "valid integer": "whole number",
    "valid ": "",
    " after validation": "",
}
_WRONG_KIND = re.compile(r"_type$|_parsing$|literal_error")
_JARGON = re.compile(r"^(Input|Value error,) |, unable to .*| or instance of .*")


class _Setting(NamedTuple):
    """A place in a document, with what pydantic found wrong there."""

    value: Any
    errors: list[Any]


class Faults:
    def __init__(self, as_options: bool = False) -> None:
        self.as_options = as_options  # whether to name settings as a command's options
        self.found: dict[str, None] = {}  # in order, without repeats

    def add(self, key: str, fault: str, value: Any = _ABSENT) -> None:
        """`key` is a dotted setting, or empty for a fault of the whole document."""
        if not key:
            self.found[fault] = None
            return
        if self.as_options:
            key = "--" + key.rpartition(".")[2].replace("_", "-")
        if value is not _ABSENT:
            key += f" = {_shown(value)}"
        self.found[f"{key}: {fault}"] = None

    def validate[Model: BaseModel](
        self, model: type[Model], document: Any, prefix: str = ""
    ) -> Model | None:
        """The validated model; or None, with its faults recorded."""
        try:
            return model.model_validate(document)
        except ValidationError as error:
            self.record(error, model, document, prefix)
            return None

    def record(
        self, error: ValidationError, model: type[BaseModel], document: Any, prefix: str = ""
    ) -> None:
        """One fault for each setting in pydantic's errors. `prefix` is the document's own key."""
        settings: dict[Location, _Setting] = {}
        for detail in error.errors():
            path, value = _locate(detail["loc"], document, detail["type"])
            settings.setdefault(path, _Setting(value, [])).errors.append(detail)
        for path, (value, errors) in settings.items():
            # A setting with several forms fails in each; the form that got furthest tells why.
            telling = [detail for detail in errors if not _WRONG_KIND.search(detail["type"])]
            fails_deeper = any(other[: len(path)] == path and other != path for other in settings)
            if fails_deeper and not telling:
                continue
            key = ".".join(part for part in (prefix, *path) if part and isinstance(part, str))
            fault = _explain(telling or errors, model, path, value)
            self.add(key, fault, value if path else _ABSENT)

    def message(self, where: str) -> str:
        count = len(self.found)
        lines = list(self.found)[:_MOST_SHOWN]
        if count > _MOST_SHOWN:
            lines.append(f"and {count - _MOST_SHOWN} more")
        problems = "problem" if count == 1 else "problems"
        return "\n  ".join([f"{where} has {count} {problems}:", *lines])

    def raise_any(self, where: str) -> None:
        if self.found:
            raise InputError(self.message(where))


def did_you_mean(word: object, choices: Iterable[str]) -> str:
    """The end of a message: the closest choice, or else all of them."""
    spelled = {choice.lower(): choice for choice in choices}
    if not spelled:
        return ""
    if close := get_close_matches(str(word).lower(), spelled, n=1):
        return f'; did you mean "{spelled[close[0]]}"?'
    return f"; choose from {', '.join(spelled.values())}"


def _shown(value: Any) -> str:
    text = json.dumps(value, default=str, ensure_ascii=False, skipkeys=True)
    if len(text) > _LONGEST_VALUE:
        return text[: _LONGEST_VALUE - 3] + " ..."
    return text


def _locate(location: Location, node: Any, kind: str) -> tuple[Location, Any]:
    """The part of an error's location that is in the document, and the value there."""
    path = []
    for part in location:
        in_list = isinstance(node, list | tuple) and isinstance(part, int) and part < len(node)
        in_table = isinstance(node, Mapping) and part in node
        if in_list or in_table:
            path.append(part)
            node = node[part]
    if kind == "missing" and isinstance(location[-1], str):
        return (*path, location[-1]), _ABSENT
    return tuple(path), node


def _explain(errors: list[Any], model: type[BaseModel], path: Location, value: Any) -> str:
    kind = errors[0]["type"]
    if kind == "extra_forbidden":
        others = [name for name in _settings_at(model, path[:-1]) if name != path[-1]]
        return f"is not a setting here{did_you_mean(path[-1], others)}"
    if kind == "missing":
        return "is missing; add it" if value is _ABSENT else "has too few entries"

    contexts = [error.get("ctx", {}) for error in errors]
    choices = []
    for context in contexts:
        expected = context.get("expected") or context.get("expected_tags", "")
        choices += re.findall(r"'([^']+)'", str(expected))
    if choices and isinstance(value, str | Mapping):
        given = contexts[0].get("tag", value)
        return f"is not a known choice{did_you_mean(given, choices)}"

    wanted = dict.fromkeys(_JARGON.sub("", error["msg"]) for error in errors)
    text = " or ".join(wanted).replace(" or should be ", " or ")
    for jargon, plain in _PLAIN_WORDS.items():
        text = text.replace(jargon, plain)
    return text


def _settings_at(model: type[BaseModel], path: Location) -> list[str]:
    """The names that a table at this place in a document may have."""
    models = [model]
    for part in path:
        inner = []
        for outer in models:
            if field := outer.model_fields.get(str(part)):
                inner += _models_in(field.annotation)
        models = inner
    return list(dict.fromkeys(name for table in models for name in table.model_fields))


def _models_in(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for argument in get_args(annotation) for model in _models_in(argument)]
