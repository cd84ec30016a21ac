"""A table of cells that remembers where it came from, so that every complaint can say where."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from simstudy.common.errors import InputError
from simstudy.numerics.arrays import Bools, Floats, Ints

MISSING = {"", "na", "n/a", "nan", "#n/a", "null", "none", "<na>", "."}
_TRUTH = {"true": "1", "false": "0"}
_SUMMARIES = {"mean", "average", "median", "sd", "sum", "total", "maximum", "minimum", "key"}
_SUMMARIES_OR_NAMES = {"max", "min"}  # among words, Max and Min may be people
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_MOST_LISTED = 12  # columns, in a message


def plain(name: object) -> str:
    """A column's name without regard to case, stray spaces or the way words are joined."""
    return re.sub(r"[\s_.-]+", "_", str(name).strip().lower())


def listed_names(names: list[str]) -> str:
    """The first few, for a message."""
    shown = [name or "(no name)" for name in names[:_MOST_LISTED]]
    if len(names) > _MOST_LISTED:
        shown.append("...")
    return ", ".join(shown)


class ParsedCells(NamedTuple):
    numbers: Floats  # NaN where a cell is missing or a word
    is_word: Bools  # neither a finite number nor missing


def parse(cells: Iterable[object]) -> ParsedCells:
    """Cells as numbers, allowing for decimal commas and for TRUE and FALSE."""
    texts = [str(cell).strip().strip('"').lower() for cell in cells]
    spelled = [
        _TRUTH.get(text, text).replace(",", ".").replace("\N{MINUS SIGN}", "-") for text in texts
    ]
    converted = pd.to_numeric(np.array(spelled, dtype=object), errors="coerce")
    numbers = np.asarray(converted, dtype=float)
    missing = np.array([text in MISSING for text in texts], dtype=bool)
    return ParsedCells(numbers, is_word=~np.isfinite(numbers) & ~missing)


@dataclass(frozen=True, eq=False)
class Sheet:
    """The rows below a header. Its methods take rows and columns by position, from 0."""

    source: str
    names: list[str]  # empty where a column has none
    cells: pd.DataFrame  # its columns are 0, 1, ... and its index is the row's number in the file

    def __len__(self) -> int:
        return len(self.cells)

    def find(self, *names: str) -> int | None:
        """The column with the first of these names that any has."""
        for name in names:
            matches = [i for i, heading in enumerate(self.names) if plain(heading) == plain(name)]
            if len(matches) > 1:
                raise InputError(f'{self.source} has two columns named "{name}". Rename one.')
            if matches:
                return matches[0]
        return None

    def listed(self) -> str:
        """The first columns' names, for a message."""
        return listed_names(self.names)

    def label(self, column: int) -> str:
        """A column's name, or else its number."""
        return self.names[column] or str(column + 1)

    def numbers(self, column: int, dtype: type = float) -> Floats:
        """NaN where a value is missing. Anything else that is not a number is refused."""
        cells = self.cells[column]
        if pd.api.types.is_numeric_dtype(cells):
            return cells.to_numpy(dtype=dtype, na_value=np.nan)
        codes, texts = self._coded(column)
        numbers, is_word = parse([*texts, ""])  # the last is for an empty cell's code, -1
        if is_word.any() and is_word[codes].any():
            row = int(is_word[codes].argmax())
            complaint = f'"{cells.iloc[row]}" is not a number. Correct or remove it.'
            raise self.fault(row, column, complaint)
        return numbers.astype(dtype)[codes]

    def counts(self, column: int) -> Floats:
        """Like `numbers`, but 1,000 and 1.000 could each be one or a thousand."""

        def is_doubtful(texts: list[str]) -> bool:
            all_have_zero_decimals = all(text.endswith("000") and len(text) > 4 for text in texts)
            return not all_have_zero_decimals

        return self._unambiguous(column, is_doubtful)

    def scores(self, column: int, real: bool) -> Floats:
        """Like `counts`, unless the other scores show that the mark is a decimal one."""

        def is_doubtful(texts: list[str]) -> bool:
            marked = [text for text in texts if not text.lstrip("-").isdecimal()]
            if not all(map(_THOUSANDS.fullmatch, marked)):
                return False
            has_hundreds = any(text.isdecimal() and len(text) == 3 for text in texts)
            are_halves = all(text.endswith(("000", "500")) for text in marked)
            return has_hundreds or not (real or are_halves)

        return self._unambiguous(column, is_doubtful)

    def _unambiguous(self, column: int, is_doubtful: Callable[[list[str]], bool]) -> Floats:
        """The numbers. If one is like 1,000, `is_doubtful` judges the column's distinct texts."""
        numbers = self.numbers(column)
        if pd.api.types.is_numeric_dtype(self.cells[column]):
            return numbers
        codes, cells = self._coded(column)
        texts = [cell.strip() if isinstance(cell, str) else "" for cell in cells]
        suspect = next(filter(_THOUSANDS.fullmatch, texts), None)
        if suspect is not None and is_doubtful([text for text in texts if text]):
            row = int(np.argmax(codes == texts.index(suspect)))
            complaint = f'"{suspect}" is ambiguous. Save it with no thousands mark.'
            raise self.fault(row, column, complaint)
        return numbers

    def check_no_summaries(self) -> None:
        """A row of means or maxima, at the top or the foot, must not pass for an examinee."""
        rows = range(len(self))
        for row in {*rows[:3], *rows[-6:]}:
            for column, cell in enumerate(self.cells.iloc[row, :3]):
                word = plain(cell)
                if word in _SUMMARIES or (
                    word in _SUMMARIES_OR_NAMES and not self._has_words(column)
                ):
                    raise self.fault(row, column, f'"{cell}" labels a summary. Remove the row.')

    def _has_words(self, column: int) -> bool:
        """To judge by its middle cell."""
        middle = len(self) // 2
        return bool(parse(self.cells[column].iloc[middle : middle + 1]).is_word.any())

    def blank(self, column: int, rows: Ints | slice = slice(None)) -> Bools:
        """Which cells are empty, or have only spaces."""
        cells = self.cells[column].iloc[rows]
        if pd.api.types.is_numeric_dtype(cells):
            return cells.isna().to_numpy()
        if isinstance(cells.dtype, pd.CategoricalDtype):
            texts = [*cells.cat.categories, ""]  # the last is for an empty cell's code, -1
            is_blank = np.array([not str(text).strip() for text in texts])
            return is_blank[cells.cat.codes.to_numpy()]
        return (cells.isna() | (cells.astype(str).str.strip() == "")).to_numpy()

    def empty_rows(self) -> Bools:
        empty = np.ones(len(self), dtype=bool)
        for column in reversed(range(len(self.names))):
            if empty.all():
                empty[:] = self.blank(column)
            else:  # only the rows still in doubt are looked at
                empty[empty] = self.blank(column, np.flatnonzero(empty))
        return empty

    def without(self, rows: Bools) -> Sheet:
        if not rows.any():
            return self
        return replace(self, cells=self.cells[~rows])

    def fault(self, row: int, column: int, complaint: str) -> InputError:
        """An error to raise, which names the cell as the user sees it."""
        where = f"{self.source}, row {self.cells.index[row]}, column {self.label(column)}"
        return InputError(f"{where}: {complaint}")

    def _coded(self, column: int) -> tuple[Ints, list[object]]:
        """Each cell's place among the column's distinct values, or -1 if empty; and the values."""
        cells = self.cells[column]
        if isinstance(cells.dtype, pd.CategoricalDtype):
            return cells.cat.codes.to_numpy(), list(cells.cat.categories)
        codes, values = pd.factorize(cells)
        return codes, list(values)
