"""Sheets of scores: one row per examinee, or per score with its count."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from simstudy.equating.inputs import from_scores
from simstudy.equating.sample import Sample
from simstudy.equating.scale import Scale
from simstudy.errors import BadValueError, InputError
from simstudy.numerics.arrays import Floats
from simstudy.scorefiles.layout import Layout
from simstudy.scorefiles.sheet import Sheet, parse, plain

_OWN_FORM = ("score", "scores", "total", "total_score", "raw_score", "sum_score")
_ANCHOR = ("anchor", "anchor_score", "anchors", "a")
_COUNT = ("count", "counts", "frequency", "frequencies", "freq")
_PERHAPS_COUNT = ("n", "f", "examinees")
KNOWN_NAMES = {*_OWN_FORM, *_ANCHOR, *_COUNT, "x", "y", "id"}


@dataclass(frozen=True, eq=False)
class ScoreColumns:
    sheet: Sheet
    columns: dict[str, int]  # of each variable
    scores: dict[str, Floats]
    count_column: int | None
    counts: Floats | None

    def describe(self) -> str:
        named = [f'{v} from "{self.sheet.names[c] or c + 1}"' for v, c in self.columns.items()]
        if self.count_column is None:
            return f"one row per examinee, {', '.join(named)}"
        return f'counts from "{self.sheet.names[self.count_column]}", {", ".join(named)}'

    def sample(self, scales: dict[str, Scale], internal: bool, real: bool) -> Sample:
        ranges = [scales[variable] for variable in self.scores]
        try:
            return from_scores(
                *self.scores.values(),
                ranges=ranges,
                counts=self.counts,
                internal=internal,
                real=real,
            )
        except BadValueError as error:
            column = self.count_column if error.kind == "count" else None
            column = list(self.columns.values())[error.column] if column is None else column
            raise self.sheet.fault(error.row, column, error.complaint) from None
        except InputError as error:
            raise InputError(f"{self.sheet.source}: {error}") from None


def score_columns(sheet: Sheet, variables: tuple[str, ...], layout: Layout) -> ScoreColumns | None:
    """None if the sheet lacks a column for one of the variables."""
    found = {variable: _column(sheet, variable, variables, layout) for variable in variables}
    columns = {variable: column for variable, column in found.items() if column is not None}
    if len(sheet.names) == len(variables) and (len(variables) == 1 or not any(sheet.names)):
        if plain(sheet.names[0]) in _COUNT:
            raise InputError(f"{sheet.source} has counts but no scores. Add a column named score.")
        columns = {variable: column for column, variable in enumerate(variables)}
    if len(set(columns.values())) < len(variables):
        return None
    scores = {variable: sheet.numbers(column) for variable, column in columns.items()}
    count = _count_column(sheet, columns, scores, layout)
    return ScoreColumns(
        sheet, columns, scores, count, None if count is None else sheet.counts(count)
    )


def _column(sheet: Sheet, variable: str, variables: tuple[str, ...], layout: Layout) -> int | None:
    own_form = variable != "anchor" and variables != ("x", "y")
    if named := getattr(layout, f"{variable}_column") or (own_form and layout.score_column):
        return _named(sheet, named)
    if variable == "anchor":
        return sheet.find(*_ANCHOR)
    spellings = variable, f"score_{variable}", f"{variable}_score", f"form_{variable}"
    return sheet.find(*_OWN_FORM, *spellings) if own_form else sheet.find(*spellings)


def _named(sheet: Sheet, name: str) -> int:
    if (column := sheet.find(name)) is None:
        raise InputError(
            f'{sheet.source} has no column "{name}". Its columns are {sheet.listed()}.'
        )
    return column


def _count_column(
    sheet: Sheet, columns: dict[str, int], scores: dict[str, Floats], layout: Layout
) -> int | None:
    if layout.count_column:
        return None if plain(layout.count_column) == "none" else _named(sheet, layout.count_column)
    if (column := sheet.find(*_COUNT)) is not None:
        return column
    # Where no score is repeated, the rows are probably not examinees.
    if len(sheet) < 4 or pd.DataFrame({v: s[:5000] for v, s in scores.items()}).duplicated().any():
        return None
    if (column := sheet.find(*_PERHAPS_COUNT)) is not None:
        return column
    for column, name in enumerate(sheet.names):
        numbers = parse(sheet.cells[column].head(5000))[0]
        could_be_id = len(np.unique(numbers)) == len(numbers) and np.all(np.diff(numbers) > 0)
        if column not in columns.values() and np.isfinite(numbers).all() and not could_be_id:
            raise InputError(
                f'{sheet.source} lists each score once, so "{name}" may hold counts. Give '
                f'--count-column "{name}", or --count-column none for one row per examinee.'
            )
    return None
