"""A table as text, Markdown, LaTeX and CSV. Whatever a user wrote stays text in each."""

import csv
import io
import math
import re
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import pandas as pd

_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': "''",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}
_PAGE_ROWS = 40
_PAGE_CHARACTERS = 92  # that fit across a page in a small font


class Column(NamedTuple):
    name: str
    cells: list[str]
    spanner: str = ""  # a heading over neighbouring columns
    is_text: bool = False


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[Column]
    note: str = ""

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))

    @property
    def spanners(self) -> list[tuple[str, int]]:
        """Each heading with the number of columns under it; none if there are no headings."""
        spans = [(text, len(list(same))) for text, same in groupby(c.spanner for c in self.columns)]
        return spans if any(text for text, _ in spans) else []

    def text(self) -> str:
        lines = [[c.spanner for c in self.columns]] * bool(self.spanners)
        lines += [[c.name for c in self.columns], *map(list, self.rows)]
        widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
        aligned = (
            "  ".join(
                cell.ljust(width) if column.is_text else cell.rjust(width)
                for cell, width, column in zip(line, widths, self.columns, strict=True)
            ).rstrip()
            for line in lines
        )
        return "\n".join(filter(None, [self.title, *aligned, self.note]))

    def markdown(self) -> str:
        def line(cells: list[str] | tuple[str, ...]) -> str:
            return f"| {' | '.join(map(_markdown, cells))} |"

        names = [f"{c.spanner}: {c.name}" if c.spanner else c.name for c in self.columns]
        rule = "|" + "".join(":---|" if column.is_text else "---:|" for column in self.columns)
        body = "\n".join([line(names), rule, *map(line, self.rows)])
        parts = [self.title and f"**{_markdown(self.title)}**", body, _markdown(self.note)]
        return "\n\n".join(filter(None, parts)) + "\n"

    def latex(self) -> str:
        """Needs the booktabs package and, past a page of rows, longtable."""
        widths = [max(map(len, [*c.name.split(), *c.cells])) + 2 for c in self.columns]
        texts = [width for width, c in zip(widths, self.columns, strict=True) if c.is_text]
        room = max(_PAGE_CHARACTERS - sum(widths) + sum(texts), 12 * len(texts))
        kinds, share = "", room / max(1, sum(texts)) / _PAGE_CHARACTERS
        for width, column in zip(widths, self.columns, strict=True):
            wrapped = rf"p{{{width * share:.2f}\linewidth}}" if sum(texts) > room else "l"
            kinds += wrapped if column.is_text else "r"
        head = [r"\toprule", *self._latex_spanners(widths)]
        head += [_latex_row(tuple(c.name for c in self.columns)), r"\midrule"]
        body = [*map(_latex_row, self.rows), r"\bottomrule"]
        caption = rf"\caption{{{_latex(self.title)}}}"
        note = [rf"\par\smallskip\noindent\parbox{{\linewidth}}{{{_latex(self.note)}}}"] * bool(
            self.note
        )
        size = r"\footnotesize\setlength{\tabcolsep}{4pt}"
        if len(self.rows) > _PAGE_ROWS:
            start = [rf"\begingroup{size}", rf"\begin{{longtable}}{{{kinds}}}", rf"{caption}\\"]
            lines = [*start, *head, r"\endfirsthead", *head, r"\endhead", *body]
            lines += [r"\end{longtable}", *note, r"\par\endgroup"]
        else:
            start = [r"\begin{table}[htbp]", caption, rf"\smallskip\centering{size}"]
            lines = [*start, rf"\begin{{tabular}}{{{kinds}}}", *head, *body]
            lines += [r"\end{tabular}", *note, r"\end{table}"]
        return "\n".join(lines) + "\n"

    def _latex_spanners(self, widths: list[int]) -> list[str]:
        cells, rules, first = [], "", 0
        for text, span in self.spanners:
            room = sum(widths[first : first + span])
            kind = "c" if len(text) <= room else rf"p{{{room / _PAGE_CHARACTERS:.2f}\linewidth}}"
            cells.append(rf"\multicolumn{{{span}}}{{{kind}}}{{{_latex(text)}}}")
            rules += rf"\cmidrule(lr){{{first + 1}-{first + span}}}" if text else ""
            first += span
        return [" & ".join(cells) + r" \\", rules] if cells else []


def number(value: float, digits: int, error: float | None = None) -> str:
    """A number, with any simulation error in parentheses; empty if there is none."""
    if not math.isfinite(value):
        return ""
    text = f"{value:z.{digits}{'f' if abs(value) < 1e7 else 'e'}}"
    return (
        text if error is None or not math.isfinite(error) else f"{text} ({number(error, digits)})"
    )


def csv_text(frame: "pd.DataFrame") -> str:
    """With a quotation mark before any text that a spreadsheet would take for a formula."""

    def harmless(text: str) -> str:
        is_formula = text.startswith(("=", "+", "-", "@", "\t", "\r"))
        return f"'{text}" if is_formula and not re.fullmatch(r"[+-][\d.]+", text) else text

    def cells(column: "pd.Series") -> list[str]:
        if column.dtype.kind == "f":
            return ["" if value != value else f"{value:.12g}" for value in column.tolist()]
        return [harmless(str(value)) for value in column.to_numpy(object, na_value="")]

    writer = csv.writer(buffer := io.StringIO(), lineterminator="\n")
    writer.writerow(harmless(str(name)) for name in frame.columns)
    for first in range(0, len(frame), 10_000):
        part = frame.iloc[first : first + 10_000]
        writer.writerows(zip(*(cells(column) for _, column in part.items()), strict=True))
    return buffer.getvalue()


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", " ".join(text.split()))


def _latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in " ".join(text.split()))


def _latex_row(cells: tuple[str, ...]) -> str:
    return " & ".join(re.sub(r"^-(?=[\d.])", "$-$", _latex(cell)) for cell in cells) + r" \\"
