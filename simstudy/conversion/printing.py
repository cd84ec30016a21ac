"""Conversion tables for a terminal or a notebook."""

from html import escape
from typing import Any

lazy import pandas as pd

from simstudy.display.typeset import Column, Table, number
from simstudy.equating.designs import Design, Role
from simstudy.equating.methods import BuiltIn, Method

FEW_EXAMINEES = 5
_SHARED = ["score", "examinees", "data"]
_MARKS_EXPLAINED = (
    f"sparse: fewer than {FEW_EXAMINEES} examinees have the score. extrapolated: it is beyond all "
    "their scores."
)


def conversion_table(tables: dict[str, pd.DataFrame]) -> Table:
    """The tables side by side under their names, leaving out columns that are empty."""
    first = next(iter(tables.values()))
    columns = [Column("score", [f"{score:.10g}" for score in first["score"]])]
    for name, table in tables.items():
        for key, values in (
            table.drop(columns=_SHARED, errors="ignore").dropna(axis=1, how="all").items()
        ):
            columns.append(Column(str(key), [number(value, 4) for value in values], name))
    if "examinees" not in first:
        return Table("", columns, "")
    columns.append(Column("examinees", [f"{count:,}" for count in first["examinees"]]))
    marks = ["" if mark == "ok" else mark for mark in first["data"]]
    columns.append(Column("data", marks, is_text=True))
    return Table("", columns, _MARKS_EXPLAINED if any(marks) else "")


def heading(data: Design, method: Method, name: str) -> list[str]:
    """A line on the data and, if it has any to show, one on the method's settings."""
    name = name or getattr(method, "method", type(method).__name__)
    direction = f"{data.source_form.upper()} to {data.target_form.upper()}"
    lines = [f"{name}: {direction}, {data.name} design, {data.sizes}; {_ranges(data)}"]
    if isinstance(method, BuiltIn):
        settings = method.summary(type(data))
    else:
        settings = method.model_dump(mode="json", exclude_defaults=True)
    if data.is_given and "presmooth" in settings:
        of_linking = {key: value for key, value in settings["presmooth"].items() if "link" in key}
        settings["presmooth"] = {"model": "as given"} | of_linking
    if settings:
        lines.append(_settings_text(settings))
    return lines


def _ranges(data: Design) -> str:
    ranges = ", ".join(f"{variable} {scale}" for variable, scale in data.scales.items())
    if not data.has(Role.ANCHOR):
        return ranges
    if data.samples[0].internal:
        return f"{ranges} (internal)"
    if data.anchor_is_assumed:
        return f"{ranges} (taken as external)"
    return f"{ranges} (external)"


def _settings_text(settings: dict[str, Any]) -> str:
    return ", ".join(f"{key} {_value_text(value)}" for key, value in settings.items())


def _value_text(value: Any) -> str:
    """A presmoother is its model, with any other settings in brackets."""
    if not (isinstance(value, dict) and "model" in value):
        return str(value)
    others = {key: setting for key, setting in value.items() if key != "model"}
    if others:
        return f"{value['model']} ({_settings_text(others)})"
    return str(value["model"])


def html(details: str, table: Table) -> str:
    return f"<pre>{escape(details)}</pre>{table.html()}<p>{escape(table.note)}</p>"
