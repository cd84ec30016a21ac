"""Sheets of item responses, perhaps with IDs and other columns beside them."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from simstudy.common.errors import BadValueError, EquatingWarning, InputError
from simstudy.equating.response_inputs import from_responses
from simstudy.equating.sample import Sample
from simstudy.numerics.arrays import Bools, any_in_row
from simstudy.scorefiles.item_columns import matching
from simstudy.scorefiles.layout import ReadOptions
from simstudy.scorefiles.sheet import Sheet, listed_names

_MISSING_BY_DESIGN = 0.1  # the share of the items which, if everyone lacks it, is no accident


@dataclass(frozen=True, eq=False)
class ResponseColumns:
    """Where one group's responses are in a sheet."""

    sheet: Sheet
    items: list[int]  # the columns of all the items
    second: list[int]  # those among them of the anchor, or of Y
    options: ReadOptions

    @property
    def names(self) -> list[str]:
        return [self.sheet.names[column] or f"column {column + 1}" for column in self.items]

    def sample(self, internal: bool | None, categories: dict[str, int]) -> tuple[Sample, list[str]]:
        """The sample, and notes on its missing responses and doubtful items."""
        sheet, matrix, notes = self._responses()
        second = [self.items.index(column) for column in self.second] or None
        try:
            with warnings.catch_warnings(record=True) as remarks:
                warnings.simplefilter("always", EquatingWarning)
                sample = from_responses(
                    matrix,
                    second,
                    internal=internal,
                    names=self.names,
                    categories={
                        name: categories[name] for name in self.names if name in categories
                    },
                    missing=self.options.missing or "wrong",
                )
        except BadValueError as error:
            raise sheet.fault(error.row, self.items[error.column], error.complaint) from None
        except InputError as error:
            raise InputError(f"{sheet.source}: {error}") from None
        if max(sample.categories) > 2:
            self._check_no_total(matrix)
            notes.append(_ranges_note(sample))
        return sample, notes + [str(remark.message).rstrip(".") for remark in remarks]

    def _responses(self) -> tuple[Sheet, NDArray[np.float32], list[str]]:
        """The rows that have any response; their matrix; and any note."""
        sheet = self.sheet
        matrix = np.empty((len(sheet), len(self.items)), dtype=np.float32, order="F")
        for place, column in enumerate(self.items):
            matrix[:, place] = sheet.numbers(column, np.float32)
        missing = np.isnan(matrix)
        if not missing.any():
            return sheet, matrix, []
        unanswered = missing.all(axis=0)
        if unanswered.any():
            complaint = "nobody answered this item. Remove it, or choose others with --items."
            raise sheet.fault(0, self.items[int(unanswered.argmax())], complaint)
        absent = ~any_in_row(~missing)
        if absent.any():
            sheet = sheet.without(absent)
            matrix = matrix[~absent]
            missing = missing[~absent]
        note = (
            f"{np.count_nonzero(missing):,} missing responses in {missing.any(axis=1).sum():,} "
            f"rows count as {self._meaning(missing)}; {absent.sum():,} rows with no responses are "
            "left out"
        )
        return sheet, matrix, [note]

    def _meaning(self, missing: Bools) -> str:
        if self.options.missing:
            return self.options.missing.replace("-", " ")
        if missing.mean(axis=1).min() >= _MISSING_BY_DESIGN:
            raise InputError(
                f"{self.sheet.source}: every examinee lacks {missing.sum(axis=1).min()} or more "
                "responses, as if not given those items. Give --missing not-given with an item "
                "response model, or --missing wrong to score them 0."
            )
        return "wrong"

    def _check_no_total(self, matrix: NDArray[np.float32]) -> None:
        highest = int(np.nanmax(matrix, axis=0).argmax())
        if len(self.items) > 2 and np.all(2 * matrix[:, highest] == np.nansum(matrix, axis=1)):
            complaint = "this is the sum of the other items. Remove it, or name those with --items."
            raise self.sheet.fault(0, self.items[highest], complaint)

    def describe(self) -> str:
        names = self.sheet.names
        text = f"responses to {len(self.items)} items"
        if any(names):
            text += f" ({self._span(self.items)})"
        if self.second:
            text += f", {len(self.second)} of them in the second score ({self._span(self.second)})"
        unused = [name for column, name in enumerate(names) if name and column not in self.items]
        if unused:
            text += f", not using {', '.join(unused)}"
        return text

    def _span(self, columns: list[int]) -> str:
        return f"{self.sheet.names[columns[0]]} to {self.sheet.names[columns[-1]]}"


def stated_categories(groups: list[ResponseColumns], setting: int | str | None) -> dict[str, int]:
    """By the items' names, from one number for all or from text like "q9=4,essay*=7"."""
    names = [name for group in groups for name in group.names]
    if setting is None or not names:
        return {}
    if isinstance(setting, int):
        return dict.fromkeys(names, setting)
    categories = {}
    for part in setting.split(","):
        pattern, _, count = part.rpartition("=")
        if not count.strip().isdecimal():
            raise InputError(f'--categories is a number, or like "q9=4,essay*=7"; not "{setting}".')
        for item in matching(names, pattern or "*", "--categories", "The test has no item"):
            categories[names[item]] = int(count)
    return categories


def _ranges_note(sample: Sample) -> str:
    by_top: dict[int, list[str]] = {}
    for name, categories in zip(sample.item_names, sample.categories, strict=True):
        if categories > 2:
            by_top.setdefault(categories - 1, []).append(name)
    parts = [f"0 to {top} on {listed_names(names)}" for top, names in sorted(by_top.items())]
    return f"item scores run from {'; '.join(parts)}"
