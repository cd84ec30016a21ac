"""A group that is given as item parameters, already estimated on its own scale."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from simstudy.common.errors import InputError
from simstudy.equating.response_inputs import from_items
from simstudy.equating.sample import Sample
from simstudy.irt.grids import Grid
from simstudy.irt.items import Items
from simstudy.irt.models import model_of
from simstudy.scorefiles.formats import read_sheet
from simstudy.scorefiles.item_columns import USUAL_SECOND, matching
from simstudy.scorefiles.item_table import NAMES, ItemTable, item_table, threshold_columns
from simstudy.scorefiles.layout import ReadOptions
from simstudy.scorefiles.sheet import Sheet, parse, plain

_ITEM_NAMES = ("item", "item_id", "name", "id", "label")
_STANDARD_ERROR = re.compile(r"se(_|[a-dg]\d*$)|.*_se$")
_MOST_ITEMS = 2000
_MOST_NODES = 1001
_ROUNDING = 0.05  # within which a printed intercept is -a b


@dataclass(frozen=True, eq=False)
class GivenItems:
    sheet: Sheet
    items: Items
    second: list[int]  # the items of the anchor, or of Y
    scaling: float
    abilities: Grid | None
    unused: list[str]

    def sample(self, internal: bool | None) -> Sample:
        try:
            return from_items(self.items, self.second or None, internal, self.abilities)
        except InputError as error:
            raise InputError(f"{self.sheet.source}: {error}") from None

    def describe(self) -> str:
        models = ", ".join(dict.fromkeys(model.name.upper() for model in self.items.models))
        text = f"the parameters of {len(self.items)} items ({models})"
        if self.second:
            text += f", {len(self.second)} of them in the second score"
        text += f"; taken as known, with the scaling constant {self.scaling:g} (--scaling sets it)"
        if self.unused:
            text += f"; not used: {', '.join(self.unused)}"
        return text


def has_parameters(sheet: Sheet) -> bool:
    """It has fractions under names like a and b, and no scores."""
    if any(plain(name) in ("score", "total", "x", "y") for name in sheet.names[1:]):
        return False
    if plain(sheet.names[0]) in ("score", "total"):
        return False
    thresholds = [*threshold_columns(sheet, "b").values(), *threshold_columns(sheet, "d").values()]
    if not thresholds:
        return False
    slope = sheet.find(*NAMES["a"])
    if slope is None and sheet.find("item", "model") is None:
        return False
    columns = thresholds if slope is None else [slope, *thresholds]
    cells = sheet.cells[columns].head(_MOST_ITEMS).to_numpy().ravel()
    return bool(np.any(parse(cells).numbers % 1 > 0))


def given_items(
    sheet: Sheet,
    variables: tuple[str, ...],
    options: ReadOptions,
    abilities: Path | None,
    model: str | None,
) -> GivenItems:
    """`model` is that of the polytomous items, if the sheet does not say."""
    if len(sheet) > _MOST_ITEMS:
        raise InputError(f"{sheet.source} has {len(sheet):,} items; the limit is {_MOST_ITEMS:,}.")
    letter = "b" if threshold_columns(sheet, "b") else "d"
    table = item_table(sheet, letter, model, "set --presmooth")
    name_column = _name_column(sheet)
    unused = [
        column for column in range(len(sheet.names)) if column not in (*table.columns, name_column)
    ]
    for column in unused:
        _check_unused(sheet, column, table, options.scaling)

    model_column = sheet.find("model")
    labels = [] if model_column is None else map(plain, sheet.cells[model_column])
    if table.c is None and "3pl" in labels:
        raise InputError(f'{sheet.source} has 3PL items but no guessing. Add a column "c".')

    names = [f"item {row + 1}" for row in range(len(sheet))]
    if name_column is not None:
        names = [str(name).strip() for name in sheet.cells[name_column]]
    (name, times), *_ = Counter(names).most_common()
    if times > 1:
        raise InputError(f'{sheet.source} has two items named "{name}". Remove or rename one.')
    scaling = options.scaling or 1.0
    a = np.ones(len(sheet)) if table.a is None else table.a
    c = np.zeros(len(sheet)) if table.c is None else table.c
    categories = [len(each) + 1 for each in table.thresholds]
    polytomous = table.models or [""] * len(sheet)
    models = tuple(map(model_of, categories, polytomous, (c > 0).tolist(), strict=True))
    items = Items(scaling * a, np.concatenate(table.thresholds), c, models, tuple(names))

    second = []
    if len(variables) == 2:
        second = _second_items(sheet, names, variables[1], options)
    if options.items:
        kept = sorted(
            {*second, *matching(names, options.items, "--items", f"{sheet.source} has no item")}
        )
        second = [kept.index(item) for item in second]
        items = items[np.array(kept)]
    grid = _abilities(abilities) if abilities else None
    return GivenItems(sheet, items, second, scaling, grid, list(map(sheet.label, unused)))


def _name_column(sheet: Sheet) -> int | None:
    """R writes the items' names as row names, under no heading or under X."""
    if (column := sheet.find(*_ITEM_NAMES)) is not None:
        return column
    return 0 if plain(sheet.names[0]) in ("", "x", "unnamed:_0") else None


def _check_unused(sheet: Sheet, column: int, table: ItemTable, scaling: float | None) -> None:
    """Refuse a column that would change the items if it means what it may."""
    name = plain(sheet.names[column])
    numbers, is_word = parse(sheet.cells[column])
    named = f'{sheet.source} has a column "{sheet.label(column)}"'
    if name in ("form", "test", "group") and sheet.cells[column].nunique() > 1:
        raise InputError(f"{named} with several labels. Give each group a file of its own.")
    if is_word.any() or _STANDARD_ERROR.match(name):
        return
    if scoring := re.fullmatch(r"(?:ak|d(?=0))(\d+)", name):  # constants of mirt's GPCM
        if np.any(np.abs(numbers - int(scoring[1])) > 0):
            raise InputError(f"{named} that is not all {scoring[1]}. Give partial credit items.")
    elif name in ("d", "scaling") and np.ptp(numbers) == 0:
        if numbers[0] != (scaling or 1):
            raise InputError(
                f"{named}, which seems to be the scaling constant. Give --scaling {numbers[0]:g}, "
                "or remove it."
            )
    elif name in NAMES["d"]:
        slopes = 1 if table.a is None else table.a
        intercepts = -slopes * np.array([each[0] for each in table.thresholds])
        if np.any(np.abs(numbers - intercepts) > _ROUNDING):
            raise InputError(f"{named}, which is not -a b. Keep difficulties or intercepts alone.")
    elif name in ("a2", "slope2"):
        raise InputError(f"{named}, but ability has one dimension here. Remove it.")
    elif table.a is None and np.any(numbers % 1 > 0):
        raise InputError(f'{named}, and no slopes. Name it "a" if it holds them, or remove it.')
    elif table.c is None and np.all((numbers >= 0) & (numbers < 1)):
        raise InputError(f'{named}, and no guessing. Name it "c" if it holds that, or remove it.')


def _second_items(sheet: Sheet, names: list[str], variable: str, options: ReadOptions) -> list[int]:
    option = f"--{variable}-items"
    if patterns := getattr(options, f"{variable}_items"):
        return matching(names, patterns, option, f"{sheet.source} has no item")
    items = [item for item, name in enumerate(names) if USUAL_SECOND[variable].match(name)]
    if not items:
        raise InputError(
            f"{sheet.source} has no items that are plainly of {variable}. Name its items in a "
            f'column "item", and say which with {option}.'
        )
    return items


def _abilities(path: Path) -> Grid:
    sheet = read_sheet(path, "", {"theta", "weight"})
    sheet = sheet.without(sheet.empty_rows())
    node_column = sheet.find("theta", "ability", "node")
    weight_column = sheet.find("weight", "density", "probability")
    if node_column is None or weight_column is None or not 2 <= len(sheet) <= _MOST_NODES:
        raise InputError(
            f'{path} needs 2 to {_MOST_NODES:,} rows under the columns "theta" and "weight", but '
            f"has {len(sheet):,} under {sheet.listed()}."
        )
    nodes = sheet.numbers(node_column)
    weights = sheet.numbers(weight_column)
    is_faulty = ~(np.isfinite(nodes) & np.isfinite(weights) & (weights >= 0))
    if is_faulty.any() or np.count_nonzero(weights) < 2:
        complaint = "each row needs an ability, and a weight of 0 or more; two must be above 0."
        raise sheet.fault(int(is_faulty.argmax()), weight_column, complaint)
    return Grid(nodes, weights / weights.sum())
