"""Which of a sheet's columns hold item responses, among IDs and whatever else."""

import re
from collections import Counter
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np

from simstudy.common.errors import InputError
from simstudy.scorefiles.layout import Layout
from simstudy.scorefiles.sheet import Sheet, listed_names, parse, plain

USUAL_SECOND = {"anchor": re.compile(r"(?i)a[_.]?\d|anchor"), "y": re.compile("(?i)y")}
_PREVIEW = 200  # rows, by which a column is judged to hold responses
_MOST_ITEMS = 2000
_HIGHEST_APPARENT = 20  # item score, in a column that nobody has named as an item
_FEWEST_POLYTOMOUS = 3  # columns, where none is of zeros and ones


class ItemColumns(NamedTuple):
    items: list[int]  # the columns of all the items
    second: list[int]  # those among them of the anchor, or of Y


class _Apparent(NamedTuple):
    items: list[int]
    doubtful: list[int]  # of small whole numbers, beside items that are all right-or-wrong


def item_columns(
    sheet: Sheet, variables: tuple[str, ...], layout: Layout, expects_polytomous: bool
) -> ItemColumns | None:
    """None if the sheet does not hold item responses."""
    items, doubtful = _apparent_items(sheet)
    apparent = sorted(items + doubtful)
    if expects_polytomous:
        items = apparent
    if layout.items:
        items = matching(sheet.names, layout.items, "--items", f"{sheet.source} has no column")
    if len(items) < 2:
        return None
    second: list[int] = []
    if len(variables) == 2:
        second = _second_items(sheet, variables[1], apparent, layout)
    items = sorted({*items, *second})
    if len(items) > _MOST_ITEMS:
        raise InputError(f"{sheet.source} has {len(items):,} items; the limit is {_MOST_ITEMS:,}.")
    if not layout.items:
        _check_none_left(sheet, items, [column for column in doubtful if column not in items])
        _check_alike(sheet, [column for column in items if column not in second], "--items")
    return ItemColumns(items, second)


def usual_anchor_items(sheet: Sheet) -> list[int]:
    """The items named like an anchor's, unless all are, as on a form A with a1, a2 and so on."""
    pattern = USUAL_SECOND["anchor"]
    if not any(pattern.match(name) for name in sheet.names):
        return []
    certain, doubtful = _apparent_items(sheet)
    items = sorted(certain + doubtful)
    anchors = [column for column in items if pattern.match(sheet.names[column])]
    if len(anchors) == len(items):
        return []
    return anchors


def matching(names: list[str], patterns: str, option: str, lacking: str) -> list[int]:
    """The places of the names that match any of the patterns, which are like "q*,extra1".

    `lacking` begins the message if one matches none.
    """
    places: set[int] = set()
    for pattern in map(str.strip, patterns.split(",")):
        matched = {
            place for place, name in enumerate(names) if fnmatchcase(name.lower(), pattern.lower())
        }
        if not matched:
            raise InputError(
                f'{lacking} matching "{pattern}"; it has {listed_names(names)}. Correct {option}.'
            )
        places |= matched
    return sorted(places)


def _second_items(sheet: Sheet, variable: str, apparent: list[int], layout: Layout) -> list[int]:
    """The items of the anchor or of Y: those that the layout names, or else with usual names."""
    option = f"--{variable}-items"
    if patterns := getattr(layout, f"{variable}_items"):
        matched = matching(sheet.names, patterns, option, f"{sheet.source} has no column")
        # "a*" is not to mean "age", but "essay" is an item if it is named in full.
        named = {pattern.strip().lower() for pattern in patterns.split(",")}
        likely = [c for c in matched if c in apparent or sheet.names[c].lower() in named]
        return likely or matched
    usual = USUAL_SECOND[variable]
    items = [column for column in apparent if usual.match(sheet.names[column])]
    if not items:
        raise InputError(
            f"{sheet.source} has no items that are plainly of {variable}; its columns are "
            f"{sheet.listed()}. Say which with {option}."
        )
    _check_alike(sheet, items, option)
    return items


def _stem(name: str) -> str | None:
    """A name without its number; None if it has no number."""
    if not re.search(r"\d", name):
        return None
    return re.sub(r"\d+", "", plain(name))


def _family(name: str) -> str | None:
    """What items' names have in common: "math" for math_a, and "q" for q12."""
    prefix, _, _ = plain(name).rpartition("_")
    return prefix or _stem(name)


def _apparent_items(sheet: Sheet) -> _Apparent:
    """Columns mostly of zeros and ones, and any named like them, which must not be overlooked.

    Numbered columns of other small scores are items too, unless those are all right-or-wrong.
    """
    preview = sheet.cells.iloc[:: max(1, len(sheet) // _PREVIEW)]
    binary = []
    scored = []  # mostly of small whole numbers
    exceeding = set()
    for column in range(len(sheet.names)):
        numbers, is_word = parse(preview[column])
        half = np.count_nonzero(np.isfinite(numbers) | is_word) / 2
        if np.isin(numbers, (0, 1)).sum() > half:
            binary.append(column)
        if np.isin(numbers, range(_HIGHEST_APPARENT + 1)).sum() > half:
            scored.append(column)
        if np.any(numbers > 1):
            exceeding.add(column)

    stems = [_stem(name) for name in sheet.names]
    binary_stems = {stems[column] for column in binary} - {None}
    if binary and not binary_stems:  # the names are no guide, so take all from first to last
        items = list(range(binary[0], binary[-1] + 1))
    else:
        items = [c for c, stem in enumerate(stems) if c in binary or stem in binary_stems]
    sizes = Counter(stems[column] for column in scored if stems[column] is not None)
    others = [c for c, stem in enumerate(stems) if c not in items and sizes[stem] > 1]
    if not sizes and not (items and exceeding.isdisjoint(items)):
        others = [column for column in scored if column not in items and not sheet.names[column]]
    if items and exceeding.isdisjoint(items):
        return _Apparent(items, others)
    if not items and len(others) < _FEWEST_POLYTOMOUS:
        return _Apparent([], [])
    return _Apparent(sorted(items + others), [])


def _check_none_left(sheet: Sheet, items: list[int], doubtful: list[int]) -> None:
    if doubtful:
        certain = ",".join(_patterns(sheet, items))
        every = ",".join(_patterns(sheet, items + doubtful))
        raise InputError(
            f'{sheet.source}: "{sheet.names[doubtful[0]]}" may be a polytomous item, but is not '
            f'named like the others. Give --items "{every}" if it is, or else --items "{certain}".'
        )


def _patterns(sheet: Sheet, columns: list[int]) -> list[str]:
    """For a message: the columns' names, with * for their numbers."""
    return list(dict.fromkeys(re.sub(r"\d+", "*", sheet.names[column]) for column in columns))


def _check_alike(sheet: Sheet, items: list[int], option: str) -> None:
    """A 0/1 column named unlike the items may be something else, such as sex or a pass mark."""
    names = [sheet.names[column] for column in items]
    families = {name: _family(name) for name in names}
    sizes = Counter(families[name] for name in names)
    odd = [name for name in names if families[name] is None or sizes[families[name]] == 1]
    if 0 < len(odd) < len(names) / 2:
        usual = next(family for family, _ in sizes.most_common() if family is not None)
        raise InputError(
            f'{sheet.source}: "{odd[0]}" holds zeros and ones but is not named like the items. '
            f'Say which columns are items, as in {option} "{usual}*".'
        )
    repeated = [name for name, times in Counter(names).items() if times > 1]
    if repeated and any(names):
        raise InputError(f'{sheet.source} has two columns named "{repeated[0]}". Rename one.')
