"""Conversion tables for a terminal or a notebook."""

from html import escape
from typing import TYPE_CHECKING, Any

from simstudy.display.typeset import Column, Table, number

if TYPE_CHECKING:
    import pandas as pd

FEW_EXAMINEES = 5
_SHARED = ["score", "examinees", "data"]


def conversion_table(tables: dict[str, "pd.DataFrame"]) -> Table:
    """The tables side by side under their names, leaving out columns that are empty."""
    first = next(iter(tables.values()))
    columns = [Column("score", [f"{score:.10g}" for score in first["score"]])]
    for name, table in tables.items():
        for key, values in table.drop(columns=_SHARED).dropna(axis=1, how="all").items():
            columns.append(Column(str(key), [number(value, 4) for value in values], name))
    columns.append(Column("examinees", [f"{count:,}" for count in first["examinees"]]))
    columns.append(Column("data", [mark.replace("ok", "") for mark in first["data"]], is_text=True))
    note = (
        f"sparse: fewer than {FEW_EXAMINEES} examinees have the score. extrapolated: it is beyond "
        "all their scores."
    )
    return Table("", columns, note * bool((first["data"] != "ok").any()))


def settings_text(settings: dict[str, Any]) -> str:
    def shown(value: Any) -> str:
        if isinstance(value, dict):
            rest = settings_text({key: item for key, item in value.items() if key != "model"})
            return str(value["model"]) + (rest and f" ({rest})")
        return str(value)

    return ", ".join(f"{key} {shown(value)}" for key, value in settings.items())


def html(details: str, table: Table) -> str:
    def row(tag: str, cells: Any) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    spans = "".join(f'<th colspan="{span}">{escape(text)}</th>' for text, span in table.spanners)
    head = f"<thead><tr>{spans}</tr>{row('th', (column.name for column in table.columns))}</thead>"
    body = "".join(row("td", cells) for cells in table.rows)
    return f"<pre>{escape(details)}</pre><table>{head}{body}</table><p>{escape(table.note)}</p>"
