"""A table as text, Markdown, LaTeX, HTML and CSV. Whatever a user wrote stays text in each."""

import csv
import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

lazy import pandas as pd

from simstudy.display import markup
from simstudy.display.columns import Column, span_rows
from simstudy.display.maths import Formula
from simstudy.display.numerals import numerals_among
lazy from simstudy.display.html_table import html_table
lazy from simstudy.display.latex import latex_table

__all__ = ["Column", "Table", "csv_text", "number"]

# An underscore between letters or digits is plain text already.
_MARKDOWN_SPECIAL = re.compile(r"([\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_]))")
_TAG_OR_LINK = re.compile(r"(<(?=[A-Za-z/!])|\](?=[(\[]))")
_SIGNED_NUMBER = re.compile(r"[+-][\d.]+")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_CSV_ROWS_AT_ONCE = 10_000
_LARGEST_PLAIN = 1e7  # from which a number gets an exponent


@dataclass(frozen=True)
class Table:
    """Cells that are already text, ready to be typeset. Any of it may be marked up."""

    title: str
    columns: list[Column]
    note: str = ""
    label: str = ""  # for references to it in LaTeX

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))

    @property
    def spanners(self) -> list[tuple[str, int]]:
        """Each outermost heading with the number of columns under it; none if there are none."""
        rows = span_rows(self.columns)
        if not rows:
            return []
        return [(heading, len(places)) for heading, places in rows[0]]

    def text(self) -> str:
        grid: list[Sequence[str]] = []
        for spans in span_rows(self.columns):
            grid.append([markup.plain(heading) for heading, places in spans for _ in places])
        grid.append([markup.plain(column.name) for column in self.columns])
        grid += zip(*map(_plain_cells, self.columns), strict=True)
        widths = [max(map(len, cells)) for cells in zip(*grid, strict=True)]
        aligned = [self._aligned(cells, widths) for cells in grid]
        lines = [markup.plain(self.title), *aligned, markup.plain(self.note)]
        return "\n".join(line for line in lines if line)

    def _aligned(self, cells: Sequence[str], widths: list[int]) -> str:
        padded = []
        for cell, width, column in zip(cells, widths, self.columns, strict=True):
            if column.is_text:
                padded.append(cell.ljust(width))
            else:
                padded.append(cell.rjust(width))
        return "  ".join(padded).rstrip()

    def markdown(self) -> str:
        names = []
        rule = "|"
        for column in self.columns:
            names.append(": ".join(filter(None, [*column.headings, column.name])))
            if column.is_text:
                rule += ":---|"
            else:
                rule += "---:|"
        paragraphs = []
        if self.title:
            paragraphs.append(f"**{markdown_text(self.title)}**")
        paragraphs.append("\n".join([_markdown_row(names), rule, *map(_markdown_row, self.rows)]))
        if note := markdown_text(self.note):
            paragraphs.append(note)
        return "\n\n".join(paragraphs) + "\n"

    def latex(self) -> str:
        """Fits 6.5 inches in a 12pt article. Needs the booktabs and longtable packages."""
        return latex_table(self.title, self.columns, self.note, self.label)

    def html(self, most_rows: int | None = None) -> str:
        """A <table> without the title and the note."""
        return html_table(self.columns, most_rows)


def number(value: float, digits: int, error: float | None = None) -> str:
    """A number, with any simulation error in parentheses; empty if there is none."""
    if not math.isfinite(value):
        return ""
    notation = "f" if abs(value) < _LARGEST_PLAIN else "e"
    text = f"{value:z.{digits}{notation}}"
    if error is None or not math.isfinite(error):
        return text
    return f"{text} ({number(error, digits)})"


def csv_text(frame: pd.DataFrame) -> str:
    """With a quotation mark before any text that a spreadsheet would take for a formula."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(_not_a_formula(str(name)) for name in frame.columns)
    for first in range(0, len(frame), _CSV_ROWS_AT_ONCE):
        rows = frame.iloc[first : first + _CSV_ROWS_AT_ONCE]
        columns = [_csv_cells(column) for _, column in rows.items()]
        writer.writerows(zip(*columns, strict=True))
    return buffer.getvalue()


def _csv_cells(column: pd.Series) -> list[str]:
    if column.dtype.kind == "f":
        return ["" if math.isnan(value) else f"{value:.12g}" for value in column.tolist()]
    return [_not_a_formula(str(value)) for value in column.to_numpy(object, na_value="")]


def _not_a_formula(text: str) -> str:
    if text.startswith(_FORMULA_STARTS) and not _SIGNED_NUMBER.fullmatch(text):
        return f"'{text}"
    return text


def _plain_cells(column: Column) -> list[str]:
    """Numbers are padded so that, aligned to the right, they line up on the decimal point."""
    cells = [markup.plain(cell) for cell in column.cells]
    if column.is_text:
        return cells
    numerals = numerals_among(cells)
    fraction_width = max((len(found.fraction) for found in numerals.values()), default=0)
    error_width = max((len(found.error) for found in numerals.values()), default=0)
    padded = {
        cell: whole + fraction.ljust(fraction_width) + error.ljust(error_width)
        for cell, (whole, fraction, error) in numerals.items()
    }
    return [padded.get(cell, cell) for cell in cells]


def markdown_text(text: str) -> str:
    return markup.rendered(" ".join(text.split()), _markdown_escaped, _markdown_maths)


def _markdown_escaped(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\1", text)


def _markdown_maths(maths: Formula) -> str:
    """With nothing that could end a cell, or be a tag or a link where $ means nothing."""
    tex = maths.tex.replace("|", r"\vert{}").replace("*", r"\ast{}")
    return "$" + _TAG_OR_LINK.sub(r"\1 ", tex) + "$"


def _markdown_row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(markdown_text, cells))} |"
