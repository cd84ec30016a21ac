"""Tables of item parameters, with a row for each item."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from simstudy.common.errors import InputError
from simstudy.numerics.arrays import Bools, Floats
from simstudy.scorefiles.formats import read_sheet
from simstudy.scorefiles.sheet import Sheet, parse, plain

NAMES = {
    "a": ("a", "a1", "slope", "discrimination", "dscrmn"),
    "b": ("b", "difficulty", "dffclt"),
    "d": ("d", "intercept"),
    "c": ("c", "g", "guessing", "gussng"),
    "u": ("u",),
}
KNOWN_NAMES = {"b1", "d1", *(name for names in NAMES.values() for name in names)}
_LETTERS = {"difficulty": "b", "intercept": "d"}
_MODELS = {"gpcm": "gpcm", "pcm": "gpcm", "gpc": "gpcm", "grm": "grm", "graded": "grm", "gr": "grm"}
_STEPS = re.compile(r"(tau|step|cat|category|threshold|delta|d|c)_?2")  # a second, by another name
_OWN_DIFFICULTIES = "Give each threshold's own difficulty as b1, b2, ..., and remove the rest"
_ROUNDING = 0.02
_NO_GUESSING = ("1pl", "2pl", "rasch")


class ItemTable(NamedTuple):
    """A table's items. What it has no column for is None."""

    a: Floats | None
    thresholds: list[Floats]  # each item's difficulties
    c: Floats | None
    models: list[str] | None  # "gpcm" or "grm" for each item; idle for one with two categories
    columns: list[int]  # those that were read


def read_items(path: Path, test: str, parameterisation: str, model: str | None) -> ItemTable:
    """A scenario's file. A `form` or `test` column picks out the rows."""
    sheet = read_sheet(path, "", KNOWN_NAMES)
    sheet = _rows_of_test(sheet.without(sheet.empty_rows()), test)
    wanted = _LETTERS[parameterisation]
    if not threshold_columns(sheet, wanted) or len(sheet) == 0:
        ((alternative, other),) = (pair for pair in _LETTERS.items() if pair[1] != wanted)
        raise InputError(
            f'{path} needs rows under a column "{wanted}", but has {sheet.listed()}. If it has '
            f'"{other}" instead, set items.parameterisation = "{alternative}"'
        )
    return item_table(sheet, wanted, model, "set items.model")


def threshold_columns(sheet: Sheet, letter: str) -> dict[int, int]:
    """The columns b1, b2, ... by their numbers, and under 0 a plain b; or likewise of d."""
    columns = {}
    if (single := sheet.find(*NAMES[letter])) is not None:
        columns[0] = single
    for column, name in enumerate(sheet.names):
        if numbered := re.fullmatch(rf"{letter}_?([1-9]\d*)", plain(name)):
            sheet.find(name)  # refuses two of one name
            columns[int(numbered[1])] = column
    return dict(sorted(columns.items()))


def item_table(sheet: Sheet, letter: str, model: str | None, how_to_name_it: str) -> ItemTable:
    """With difficulties "b" or intercepts "d". `model` serves if there is no column of models."""
    of_thresholds = threshold_columns(sheet, letter)
    thresholds = _thresholds(sheet, of_thresholds)
    is_polytomous = np.array([len(each) > 1 for each in thresholds])
    found = {name: sheet.find(*NAMES[name]) for name in "acu"} | {"model": sheet.find("model")}
    labels = [""] * len(sheet)
    if found["model"] is not None:
        labels = [plain(label) for label in sheet.cells[found["model"]]]
    _check_no_other_steps(sheet, letter, labels, is_polytomous, model)
    models = None
    if is_polytomous.any():
        models = _models(sheet, found["model"], labels, is_polytomous, model, how_to_name_it)

    a = _slopes(sheet, found["a"])
    c = _chances(sheet, found["c"], is_polytomous, np.isin(labels, _NO_GUESSING))
    if found["u"] is not None:
        is_lower = (sheet.numbers(found["u"]) != 1) & ~is_polytomous
        _refuse(sheet, found["u"], is_lower, "there is no upper asymptote but 1. Remove it")
    if letter == "d":
        if a is None:
            raise InputError(f'{sheet.source} has intercepts but no slopes. Add a column "a"')
        for item, intercepts in enumerate(thresholds):
            if models and models[item] == "gpcm":  # as in mirt, they are of P(k) / P(0)
                intercepts = np.diff(intercepts, prepend=0)
            thresholds[item] = -intercepts / a[item]
    for item in np.flatnonzero(is_polytomous).tolist():
        slope = 1 if a is None else a[item]
        if models and models[item] == "grm" and np.any(slope * np.diff(thresholds[item]) <= 0):
            complaint = "a graded item's thresholds must be in order. Correct them, or the model"
            raise sheet.fault(item, of_thresholds[2], complaint)
    columns = [*of_thresholds.values(), *(each for each in found.values() if each is not None)]
    return ItemTable(a, thresholds, c, models, columns)


def _check_no_other_steps(
    sheet: Sheet, letter: str, labels: list[str], is_polytomous: Bools, model: str | None
) -> None:
    """Steps that are given as distances from a location must not leave an item right-or-wrong."""
    for column, name in enumerate(map(plain, sheet.names)):
        is_numbered = bool(re.fullmatch(r"\D+2", name)) and not name.startswith(("se", "ak"))
        if not is_numbered or name in (f"{letter}2", f"{letter}_2"):
            continue
        has_step = (parse(sheet.cells[column]).numbers % 1 > 0) & ~is_polytomous
        if not (model or _STEPS.fullmatch(name)):
            has_step &= np.isin(labels, list(_MODELS))
        _refuse(sheet, column, has_step, f"this may be a step of the item. {_OWN_DIFFICULTIES}")


def _thresholds(sheet: Sheet, columns: dict[int, int]) -> list[Floats]:
    """Each row's numbered thresholds, up to its first blank; or else its plain one."""
    values = np.full((len(sheet), min(max(columns), len(columns)) + 2), np.nan)
    for number, column in columns.items():
        if number > 1 and number - 1 not in columns:
            raise sheet.fault(0, column, f"there is no column for threshold {number - 1}. Add it")
        values[:, number] = sheet.numbers(column)
        _refuse(sheet, column, np.isinf(values[:, number]), "the value is missing. Fill it in")
    is_filled = ~np.isnan(values)
    for number, column in columns.items():
        if number:
            is_gap = ~is_filled[:, number] & is_filled[:, number + 1]
            _refuse(sheet, column, is_gap, "the value is missing, but not the next. Fill it in")
    first = next(iter(columns.values()))
    _refuse(sheet, first, ~is_filled.any(axis=1), "the value is missing. Fill it in")
    counts = is_filled[:, 1:].sum(axis=1)
    means = np.nansum(values[:, 1:], axis=1) / np.maximum(counts, 1)
    gaps = np.minimum(np.abs(values[:, 0] - means), np.abs(values[:, 0] - values[:, 1]))
    complaint = f"this is not the mean of the item's thresholds. {_OWN_DIFFICULTIES}"
    _refuse(sheet, first, gaps > _ROUNDING, complaint)
    return [
        row[1 : count + 1] if count else row[:1] for row, count in zip(values, counts, strict=True)
    ]


def _models(
    sheet: Sheet,
    column: int | None,
    labels: list[str],
    is_polytomous: Bools,
    model: str | None,
    how_to_name_it: str,
) -> list[str]:
    if column is None:
        if model is None:
            raise InputError(
                f"{sheet.source} has items with several thresholds, but does not say of which "
                f'model. Add a column "model" with GPCM or GRM, or {how_to_name_it} to gpcm or grm'
            )
        return [model] * len(sheet)
    is_unknown = is_polytomous & ~np.isin(labels, list(_MODELS))
    if is_unknown.any():
        complaint = "an item with several thresholds needs the model GPCM or GRM. Correct it"
        raise sheet.fault(int(is_unknown.argmax()), column, complaint)
    usual = _MODELS[labels[is_polytomous.argmax()]]
    return [_MODELS.get(label, usual) for label in labels]


def _slopes(sheet: Sheet, column: int | None) -> Floats | None:
    if column is None:
        return None
    a = sheet.numbers(column)
    _refuse(sheet, column, ~np.isfinite(a), "the value is missing. Fill it in")
    _refuse(sheet, column, a == 0, "a slope of 0 leaves no difficulty. Correct it")
    return a


def _chances(
    sheet: Sheet, column: int | None, is_polytomous: Bools, is_unguessed: Bools
) -> Floats | None:
    """It may be blank for an item whose model has no guessing."""
    if column is None:
        return None
    c = sheet.numbers(column)
    c = np.where(np.isnan(c) & (is_polytomous | is_unguessed), 0.0, c)
    _refuse(sheet, column, ~np.isfinite(c), "the value is missing. Fill it in")
    _refuse(sheet, column, (c < 0) | (c >= 1), "guessing must be a probability below 1")
    _refuse(sheet, column, (c > 0) & is_polytomous, "a polytomous item has no guessing. Remove it")
    return c


def _refuse(sheet: Sheet, column: int, faulty: Bools, complaint: str) -> None:
    if faulty.any():
        row = int(faulty.argmax())
        raise sheet.fault(row, column, f"{sheet.numbers(column)[row]:g}: {complaint}")


def _rows_of_test(sheet: Sheet, test: str) -> Sheet:
    column = sheet.find("form", "test")
    if column is None:
        return sheet
    labels = np.array([plain(label) for label in sheet.cells[column]])
    if len(set(labels)) < 2:
        return sheet
    if test not in labels:
        raise InputError(
            f"{sheet.source} lists the tests {', '.join(sorted(set(labels)))}, and none is "
            f'"{test}". Relabel its rows, or give it a file of its own'
        )
    return sheet.without(labels != test)
