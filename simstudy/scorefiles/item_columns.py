"""Which of a sheet's columns hold item responses, among IDs and whatever else."""

import fnmatch
import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from simstudy.common.errors import InputError
from simstudy.scorefiles.layout import Layout
from simstudy.scorefiles.score_columns import KNOWN_NAMES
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
    doubtful: list[int]  # numbered families of small scores, and small scores among the items
    lone: list[int]  # other columns of small scores
    exceeding: set[int]  # the columns that have numbers above 1


def item_columns(
    sheet: Sheet, variables: tuple[str, ...], layout: Layout, expects_polytomous: bool
) -> ItemColumns | None:
    """None if the sheet does not hold item responses."""
    items, doubtful, lone, exceeding = _apparent_items(sheet)
    apparent = sorted(items + doubtful)
    if layout.items:
        items = matching(sheet.names, layout.items, "--items", f"{sheet.source} has no column")
    if len(items if layout.items else apparent) < 2:
        return None
    second: list[int] = []
    if len(variables) == 2:
        second = _second_items(sheet, variables[1], apparent, layout)
    items = [column for column in items if column not in second]
    if not layout.items:
        doubtful = [column for column in doubtful if column not in second]
        if not items:  # none is mostly of zeros and ones
            items = _largest_family(sheet, doubtful)
        if expects_polytomous or layout.categories:
            doubtful += lone
        odd = _unlike_the_rest(sheet, items) + _other_polytomous(sheet, items, exceeding)
        usual = [column for column in items if column not in odd]
        _check_none_in_doubt(sheet, usual, sorted({*odd, *doubtful} - {*usual, *second}), "--items")
    items = sorted(items + second)
    if len(items) > _MOST_ITEMS:
        raise InputError(f"{sheet.source} has {len(items):,} items; the limit is {_MOST_ITEMS:,}.")
    return ItemColumns(items, second)


def usual_anchor_items(sheet: Sheet) -> list[int]:
    """The items named like an anchor's, unless all are, as on a form A with a1, a2 and so on."""
    pattern = USUAL_SECOND["anchor"]
    if not any(pattern.match(name) for name in sheet.names):
        return []
    certain, doubtful, *_ = _apparent_items(sheet)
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
            place
            for place, name in enumerate(names)
            if fnmatch.fnmatchcase(name.lower(), pattern.lower())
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
    odd = _unlike_the_rest(sheet, items)
    _check_none_in_doubt(sheet, [column for column in items if column not in odd], odd, option)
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
    """Columns mostly of zeros and ones, and any named like them, which must not be overlooked."""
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
    between = []
    if binary and not binary_stems:  # the names are no guide, so take all from first to last
        between = list(range(binary[0], binary[-1] + 1))
    if not any(sheet.names):
        if not between or exceeding.intersection(between):  # there are polytomous items
            between = sorted({*between, *scored})
        return _Apparent(
            between if binary or len(between) >= _FEWEST_POLYTOMOUS else [], [], [], exceeding
        )

    items = [c for c, stem in enumerate(stems) if c in binary or stem in binary_stems]
    items = sorted(items + [c for c in between if c not in scored])  # to be refused, with the cell
    sizes = Counter(stems[column] for column in scored if stems[column] is not None)
    others = [column for column in range(len(stems)) if column not in items]
    doubtful = [column for column in others if sizes[stems[column]] > 1 or column in between]
    if not items and len(doubtful) < _FEWEST_POLYTOMOUS:
        return _Apparent([], [], [], exceeding)
    lone = [
        c
        for c in others
        if c in scored
        and c not in doubtful
        and sheet.names[c]
        and plain(sheet.names[c]) not in KNOWN_NAMES
    ]
    return _Apparent(items, doubtful, lone, exceeding)


def _largest_family(sheet: Sheet, columns: list[int]) -> list[int]:
    families: dict[str | None, list[int]] = {}
    for column in columns:
        families.setdefault(_stem(sheet.names[column]), []).append(column)
    return max(families.values(), key=len, default=[])


def _other_polytomous(sheet: Sheet, items: list[int], exceeding: set[int]) -> list[int]:
    """Smaller families that have scores above 1, as background questions also do."""
    others = sorted(set(items) - set(_largest_family(sheet, items)))
    stems = {_stem(sheet.names[column]) for column in others if column in exceeding}
    return [column for column in others if _stem(sheet.names[column]) in stems]


def _unlike_the_rest(sheet: Sheet, items: list[int]) -> list[int]:
    """A 0/1 column named unlike the items may be something else, such as sex or a pass mark."""
    names = [sheet.names[column] for column in items]
    repeated = [name for name, times in Counter(names).items() if times > 1]
    if repeated and any(names):
        raise InputError(f'{sheet.source} has two columns named "{repeated[0]}". Rename one.')
    families = {column: _family(sheet.names[column]) for column in items}
    sizes = Counter(families.values())
    odd = [column for column, family in families.items() if family is None or sizes[family] == 1]
    return odd if len(odd) < len(items) / 2 else []


def _check_none_in_doubt(sheet: Sheet, items: list[int], doubtful: list[int], option: str) -> None:
    if doubtful:
        certain = _patterns(sheet, items)
        every = _patterns(sheet, items + doubtful)
        raise InputError(
            f'{sheet.source}: "{sheet.names[doubtful[0]]}" may be an item, but is not named like '
            f'the others. Give {option} "{every}" if it is, or else {option} "{certain}".'
        )


def _patterns(sheet: Sheet, columns: list[int]) -> str:
    """For a message: the columns' names, with * for their numbers if that matches no other."""
    others = [name.lower() for column, name in enumerate(sheet.names) if column not in columns]
    patterns = []
    for column in columns:
        name = sheet.names[column]
        general = [re.sub(r"\d+", wild, name) for wild in ("*", "[0-9]*")]
        apt = (each for each in general if not fnmatch.filter(others, each.lower()))
        patterns.append(next(apt, name))
    return ",".join(dict.fromkeys(patterns))
