"""A table as LaTeX for a 12pt article with 6.5 inches of text, needing booktabs and longtable.

Each line of a wrapped cell is a row of the tabular, so its height is known without running TeX.
Lengths are in points.
"""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from simstudy.display.columns import Column, group_starts, repeated_stubs
from simstudy.display.latex_fit import FOOTNOTE, NORMAL, TEXT_WIDTH, Fitted, Part, Size, fit
from simstudy.display.latex_text import escaped, label_key, letter_latex
from simstudy.display.latex_widths import fragments, width, wrapped
from simstudy.display.numerals import Numeral, paddings

_PAGE = 530  # a little under the article class's own text height, which is less than most
_TALLEST_BLOCK = 260  # of rows that a page break may not part
_TALLEST_NOTE = 120  # that is kept with the last rows of a long table
_NARROWEST_NOTE = 0.55 * TEXT_WIDTH  # if it wraps
_WIDEST_WORD = 12  # ems, that a caption or a note leaves unbroken
_SPACE = 6  # that a rule or the gap between groups takes
_CONTINUED = r"\tablename~\thetable{} (continued)"


class _Paragraph(NamedTuple):
    latex: str
    height: float


class _Rows:
    """A part's head and body."""

    def __init__(self, part: Part) -> None:
        self.part = part
        self.cells = [_cells(column) for column in part.columns]
        self.repeats = repeated_stubs([fitted.column for fitted in part.columns])
        self.starts = group_starts(self.repeats)

    def lines(self, row: int, blanks: int) -> list[str]:
        """A row with so many of its stubs left blank."""
        shown = [column[row] for column in self.cells[blanks:]]
        lines = list(zip_longest(*shown, fillvalue="")) or [()]
        return [" & ".join([""] * blanks + list(cells)) for cells in lines]

    def height(self, row: int, blanks: int) -> float:
        height = _height(self.lines(row, blanks), self.part.size)
        if row in self.starts:
            return height + _SPACE
        return height

    def head_height(self) -> float:
        head = _head(self.part, is_long=False)
        lines = [line for line in head if line.endswith(r"\\")]
        return _height(lines, self.part.size) + _SPACE * (len(head) - len(lines) + 1)

    def total_height(self) -> float:
        return self.head_height() + sum(
            map(self.height, range(len(self.repeats)), self.repeats, strict=False)
        )


def latex_table(title: str, columns: Sequence[Column], note: str, label: str) -> str:
    """Floats, or longtables if any part is taller than a page."""
    least_width = min(width(note) * FOOTNOTE.em, _NARROWEST_NOTE)
    parts = [_Rows(part) for part in fit(columns or [Column("", [])], least_width)]
    heading = _paragraph(title, TEXT_WIDTH - 5 * NORMAL.em, NORMAL)
    caption = rf"\caption{{{heading.latex}}}"
    if label:
        caption += rf"\label{{{label_key(label)}}}"
    captions = [_Paragraph(caption, heading.height + 2 * NORMAL.line)]
    captions += [_Paragraph("", 3 * NORMAL.line)] * (len(parts) - 1)
    notes = [_Paragraph("", 0)] * (len(parts) - 1)
    notes.append(_paragraph(note, _note_width(parts[-1].part), FOOTNOTE))
    pieces = list(zip(parts, captions, notes, strict=True))
    tallest = max(rows.total_height() + top.height + end.height for rows, top, end in pieces)
    environment = _float
    if tallest > _PAGE:
        environment = _longtable
    return "\n".join("\n".join(environment(*piece)) + "\n" for piece in pieces)


def _float(rows: _Rows, caption: _Paragraph, note: _Paragraph) -> list[str]:
    part = rows.part
    lines = [
        r"\begin{table}[!htbp]",
        r"\centering\linespread{1}\normalsize",
        caption.latex or rf"{_CONTINUED}\par",
        rf"\medskip{_type(part.size)}",
        rf"\begin{{tabular}}{{{_alignments(part)}}}",
        *_head(part, is_long=False),
    ]
    for row, blanks in enumerate(rows.repeats):
        if row in rows.starts:
            lines.append(r"\addlinespace")
        lines += [rf"{line} \\" for line in rows.lines(row, blanks)]
    lines.append(r"\bottomrule")
    if note.latex:
        lines += [r"\addlinespace[3pt]", _full_row(part, _note_box(part, note))]
    return [*lines, r"\end{tabular}", r"\end{table}"]


def _longtable(rows: _Rows, caption: _Paragraph, note: _Paragraph) -> list[str]:
    """What spans columns has no width, or TeX's first pass would make the last of them too wide."""
    part = rows.part
    head = _head(part, is_long=True)
    continued = rf"\caption*{{{_CONTINUED}}}\\"
    last_foot = [r"\bottomrule"]
    foot_height = 0.0
    after = []
    if note.height > _TALLEST_NOTE:
        after.append(rf"\noindent\footnotesize\raggedright {note.latex}")
    elif note.latex:
        last_foot += [r"\addlinespace[3pt]", _full_row(part, rf"\rlap{{{_note_box(part, note)}}}")]
        foot_height = note.height + _SPACE
    top_height = caption.height + rows.head_height()
    tallest = min(_TALLEST_BLOCK, _PAGE - top_height - foot_height)
    body, first_block_height = _long_body(rows, tallest)
    start_height = min(top_height + first_block_height + 2 * NORMAL.line, _PAGE)
    lines = [
        rf"\par\penalty0{_reserved(start_height)}",
        rf"\begingroup\linespread{{1}}{_type(part.size)}\setlength{{\LTcapwidth}}{{\linewidth}}",
    ]
    if caption.latex:
        top = rf"{caption.latex}\\"
    else:
        lines.append(r"\addtocounter{table}{-1}")
        top = continued
    lines += [rf"\begin{{longtable}}{{{_alignments(part)}}}", top, *head, r"\endfirsthead"]
    lines += [continued, *head, r"\endhead"]
    lines += [r"\bottomrule", r"\endfoot", *last_foot, r"\endlastfoot", *body]
    if body and foot_height:
        lines[-1] += rf"*\noalign{{{_reserved(foot_height)}}}"
    return [*lines, r"\end{longtable}", *after, r"\par\endgroup"]


def _long_body(rows: _Rows, tallest: float) -> tuple[list[str], float]:
    """The lines, and their height up to the first place where a page may break.

    It may break only before a row that shows every stub.
    """
    lines: list[str] = []
    unbroken_heights = []
    for block in _blocks(rows, tallest):
        used = 0.0
        for row in block:
            blanks = 0 if row == block.start else rows.repeats[row]
            if row in rows.starts:
                lines.append(r"\addlinespace")
            for line in rows.lines(row, blanks):
                height = _height([line], rows.part.size)
                if used > 0 and used + height > tallest:  # in a row of very many lines
                    _allow_break(lines)
                    unbroken_heights.append(used)
                    used = 0
                lines.append(rf"{line} \\*")
                used += height
        _allow_break(lines)
        unbroken_heights.append(used + _SPACE * len(rows.starts.intersection(block)))
    return lines, next(iter(unbroken_heights), 0)


def _allow_break(lines: list[str]) -> None:
    lines[-1] = lines[-1].removesuffix("*")


def _blocks(rows: _Rows, tallest: float) -> list[range]:
    """The outermost groups of rows. One that is too tall is cut where the most stubs change."""
    blocks = []
    count = len(rows.repeats)
    start = 0
    while start < count:
        stop = start + 1
        used = rows.height(start, 0)
        while stop < count and rows.repeats[stop] > 0:
            used += rows.height(stop, rows.repeats[stop])
            if used > tallest:
                stop = min(range(stop, start, -1), key=lambda row: rows.repeats[row])
                break
            stop += 1
        blocks.append(range(start, stop))
        start = stop
    return blocks


def _reserved(height: float) -> str:
    """Makes the page break earlier, unless it has this much room left."""
    return rf"\vskip{height:.0f}pt\penalty9999\vskip-{height:.0f}pt\relax"


def _type(size: Size) -> str:
    return rf"{size.command}\setlength{{\tabcolsep}}{{{size.gap / 2:g}pt}}"


def _alignments(part: Part) -> str:
    return "@{}" + "".join(map(_alignment, part.columns)) + "@{}"


def _alignment(fitted: Fitted) -> str:
    return "l" if fitted.column.is_text else "c"


def _head(part: Part, is_long: bool) -> list[str]:
    lines = [r"\toprule"]
    for row in part.headings:
        headings = []
        rules = ""
        for (heading, places), texts in row:
            alignment = "c"
            trim = "lr"
            if places.start == 0:
                alignment = "@{}c"
                trim = "r"
            if places.stop == len(part.columns):
                alignment += "@{}"
                trim = trim.removesuffix("r")
            if heading:
                rules += rf"\cmidrule({trim}){{{places.start + 1}-{places.stop}}}"
            cells = []
            for text in _lowered(texts, max(len(others) for _, others in row)):
                if text and is_long:
                    text = rf"\makebox[0pt]{{{text}}}"
                cells.append(rf"\multicolumn{{{len(places)}}}{{{alignment}}}{{{text}}}")
            headings.append(cells)
        lines += [" & ".join(cells) + r" \\" for cells in zip(*headings, strict=True)]
        lines.append(rules)
    names = []
    for fitted in part.columns:
        name = _lowered(fitted.name, max(len(other.name) for other in part.columns))
        if fitted.is_widened:
            name[-1] = rf"\makebox[{fitted.width:.1f}pt][{_alignment(fitted)}]{{{name[-1]}}}"
        names.append(name)
    lines += [" & ".join(cells) + r" \\" for cells in zip(*names, strict=True)]
    return [*lines, r"\midrule"]


def _lowered(lines: list[str], count: int) -> list[str]:
    """As the last of so many lines."""
    return [""] * (count - len(lines)) + [escaped(line) for line in lines]


def _cells(fitted: Fitted) -> list[list[str]]:
    """Numbers are padded to one width, so that centring them lines up their decimal points."""
    padding = paddings(line for cell in fitted.cells for line in cell if isinstance(line, Numeral))

    def latex(line: str | Numeral) -> str:
        if isinstance(line, str):
            return escaped(line)
        lacking = padding[line.shape()]
        value = _phantom(lacking.whole) + _glyphs(line.whole + line.fraction)
        return value + _phantom(lacking.fraction) + _glyphs(line.error) + _phantom(lacking.error)

    return [[latex(line) for line in cell] for cell in fitted.cells]


def _glyphs(characters: str) -> str:
    return "".join(map(letter_latex, characters)).replace(" ", "~")


def _phantom(characters: str) -> str:
    if not characters:
        return ""
    return rf"\phantom{{{_glyphs(characters).replace(',,', ',{},')}}}"


def _height(lines: Sequence[str], size: Size) -> float:
    """Fractions, roots, accents and scripts may stand out of their line."""
    count = 0.0
    for line in lines:
        count += 1
        if r"\frac" in line or r"\sqrt" in line:
            count += 0.5
        elif "^" in line or "_{" in line:
            count += 0.1
    return count * size.line


def _paragraph(text: str, room: float, size: Size) -> _Paragraph:
    """Text for TeX to wrap, with places to break in any word that could stick out."""
    if not text.strip():
        return _Paragraph("", 0)
    words = []
    for word in text.split():
        if width(word) > _WIDEST_WORD:
            words.append(r"\allowbreak{}".join(map(escaped, fragments(word, _WIDEST_WORD))))
        else:
            words.append(escaped(word))
    lines = wrapped(text, max(room / size.em, 1))
    return _Paragraph(" ".join(words), _height([escaped(line) for line in lines], size))


def _note_width(part: Part) -> float:
    """The table's own, less what its estimate is likely to be over by."""
    return max(0.97 * part.width, min(part.width, _NARROWEST_NOTE))


def _note_box(part: Part, note: _Paragraph) -> str:
    text = rf"\footnotesize\raggedright {note.latex}\strut"
    return rf"\parbox[t]{{{_note_width(part):.1f}pt}}{{{text}}}"


def _full_row(part: Part, latex: str) -> str:
    return rf"\multicolumn{{{len(part.columns)}}}{{@{{}}l@{{}}}}{{{latex}}} \\"
