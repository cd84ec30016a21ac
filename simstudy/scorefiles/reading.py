"""A design's data from one file, table or array for each group."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simstudy.common.errors import InputError
from simstudy.common.faults import Faults
from simstudy.equating.designs import DESIGNS, Design, Role
from simstudy.equating.input_checks import check_is_flag
from simstudy.equating.sample import Sample
from simstudy.scorefiles.anchors import check_no_anchor, check_no_anchor_items
from simstudy.scorefiles.formats import read_sheet
from simstudy.scorefiles.given_items import GivenItems, given_items, has_parameters
from simstudy.scorefiles.item_columns import item_columns
from simstudy.scorefiles.layout import Layout, ReadKeywords, ReadOptions
from simstudy.scorefiles.response_columns import ResponseColumns
from simstudy.scorefiles.samples import GroupColumns, samples_of
from simstudy.scorefiles.score_columns import KNOWN_NAMES, score_columns
from simstudy.scorefiles.sheet import Sheet, parse, plain

_ROW_NUMBER_NAMES = ("X", "...1", "Unnamed: 0")  # as base R, readr and pandas name them
_ROW_NUMBERS_CHECKED = 50


def read(
    design: str,
    *sources: str | Path | pd.DataFrame | ArrayLike,
    internal: bool | None = None,
    real_scores: bool = False,
    **options: Unpack[ReadKeywords],
) -> Design:
    """A design's data, from files, DataFrames or arrays.

    A source holds scores with a row per examinee, scores with their counts, item responses, or
    item parameters. The result's `notes` say how each was read. By default ranges are inferred from
    the data, and columns are found by their usual names.

    For `sheet`, `score_column`, `anchor_column` and `count_column`, "A,B" means A for the first
    group and B for the second.

    Args:
        design: "eg" (equivalent groups), "sg" (single group), "cb" (counterbalanced) or "neat"
            (anchor test).
        *sources: A path, DataFrame, Series or array for each group. The first group took form X
            or, in "cb", took X first.
        internal: Whether the anchor counts towards the total. By default it is external, but
            `Levine` needs to be told.
        real_scores: Whether scores may lie between the steps; False by default.
        range_x: The possible scores on X, as (low, high) or (low, high, step). `CircleArc` needs
            this and `range_y`, unless the data show the whole scale.
        range_y: Likewise for Y.
        range_anchor: Likewise for the anchor.
        x_column: The column of scores on X; "x" by default.
        y_column: The column of scores on Y; "y" by default.
        score_column: The column of scores on whichever form a source holds; "score" by default.
        anchor_column: The column of anchor scores; "anchor" by default.
        count_column: The column of frequencies, or "none" for one row per examinee; by default
            "count" or "freq", if there is one.
        items: The columns of responses, as patterns such as "q*,extra1"; by default those of zeros
            and ones, and numbered ones of small scores.
        anchor_items: The columns of anchor items, likewise; by default those like a1 or anchor1.
        y_items: The columns of Y's items, where a source has both forms; by default those like y1.
        categories: The number of categories of every item, or of some, as in "q9=4,essay*=7". By
            default an item's highest score shows it.
        sheet: The sheet to read from a workbook; by default the only one that has data.
        missing: Whether a missing response is "wrong", the default; or "not-given", and left out
            of an item response model's likelihood.
        scaling: For item parameters, the constant D that multiplies their slopes; 1 by default.
        abilities: For item parameters, a file of "theta" and "weight" for each group; by default
            abilities are standard normal.

    Example:
        >>> files = ["docs/data/new-form.csv", "docs/data/old-form.csv"]
        >>> data = ss.read("neat", *files, internal=True, range_x=(0, 24), range_y=(0, 24))
        >>> print(data.notes[-1])
        The range of anchor, 0:8, is inferred from the data; --range-anchor sets it.
    """
    check_is_flag("internal", internal)
    faults = Faults()
    layout = faults.validate(ReadOptions, options)
    faults.raise_any("The call to read")
    assert layout is not None
    return read_design(design, sources, layout, internal, real_scores)


def read_design(
    name: str,
    sources: Sequence[object],
    layout: ReadOptions,
    internal: bool | None,
    real: bool = False,
    needs_items: bool = False,
    polytomous: str | None = None,
    design_is_assumed: bool = False,
) -> Design:
    """Like `read`, with the layout already checked.

    With `needs_items`, responses are preferred to scores where a file has both. With
    `design_is_assumed`, a file that seems to have an anchor is refused. `polytomous` is the model
    that such items are expected to follow.
    """
    design = _checked_design(name, len(sources), internal)
    abilities = iter(layout.abilities or ())
    known_names = _known_names(layout)
    groups: list[GroupColumns] = []
    notes = []
    for place, (group_name, variables) in enumerate(design.layout.items()):
        group_layout = layout.of_group(place)
        label = f"The data of group {group_name}"
        sheet = read_sheet(sources[place], label, known_names, group_layout.sheet)
        empty = sheet.empty_rows()
        sheet = _tidied(sheet.without(empty))
        group: GroupColumns
        if not (real or group_layout.names_scores) and has_parameters(sheet):
            group = given_items(sheet, variables, group_layout, next(abilities, None), polytomous)
            if design_is_assumed:
                check_no_anchor_items(sheet, group.items.names, len(sources))
        else:
            if design_is_assumed:
                check_no_anchor(sheet, group_layout, len(sources))
            group = _columns(sheet, variables, group_layout, real, needs_items, bool(polytomous))
        groups.append(group)
        description = group.describe()
        if empty.any():
            description += f"; {empty.sum():,} empty rows skipped"
        notes.append(f"{sheet.source}: {description}.")
    share_a_file = len(groups) == 2 and groups[0].sheet.source == groups[1].sheet.source
    if share_a_file and layout == layout.of_group(0):
        notes.append("Both groups are read from all the rows of the same file.")

    given = sum(isinstance(group, GivenItems) for group in groups)
    if (layout.scaling or layout.abilities) and not given:
        raise InputError("--scaling and --abilities are for files of item parameters. Drop them.")
    if layout.abilities and len(layout.abilities) != given:
        raise InputError("Give --abilities one file for each file of item parameters.")

    samples, sample_notes = samples_of(design, groups, layout, internal, real)
    data = design(*samples)
    data.notes = notes + sample_notes
    if data.has(Role.ANCHOR) and (needs_items or given) and _have_other_names(*samples):
        data.notes.append(
            "The anchor's items have other names in each group, so go by their order."
        )
    return data


def _have_other_names(p: Sample, q: Sample) -> bool:
    first = p.anchor_by_name
    second = q.anchor_by_name
    return bool(first and second) and first.keys().isdisjoint(second)


def _checked_design(name: str, files: int, internal: bool | None) -> type[Design]:
    if name not in DESIGNS:
        raise InputError(
            f'There is no design "{name}"; choose from {", ".join(DESIGNS)}. With "neat", the '
            "method's link is chained or poststratified."
        )
    design = DESIGNS[name]
    if design.has(Role.COVARIATE):
        raise InputError(f"A file's covariate cannot be read. Make the {name} design from samples.")
    if files != len(design.layout):
        wanted = "one file" if len(design.layout) == 1 else "two files, one for each group,"
        raise InputError(f"The {name} design needs {wanted} but has {files}.")
    if internal and not design.has(Role.ANCHOR):
        raise InputError(f"The {name} design has no anchor, so none can be internal.")
    return design


def _known_names(layout: Layout) -> set[str]:
    """The names by which a header is recognised: the usual ones, and those the user gave."""
    names = set(KNOWN_NAMES)
    for key, value in layout:
        if value and key.endswith("_column"):
            names.update(plain(name) for name in value.split(","))
    return names


def _tidied(sheet: Sheet) -> Sheet:
    """A sheet that has data and no summaries, with no name over a column of row numbers."""
    if len(sheet) == 0:
        raise InputError(f"{sheet.source} has no rows of data.")
    sheet.check_no_summaries()
    if _starts_with_row_numbers(sheet):
        return replace(sheet, names=["", *sheet.names[1:]])
    return sheet


def _starts_with_row_numbers(sheet: Sheet) -> bool:
    """R and pandas turn row numbers into a column X or "Unnamed: 0", which is no score."""
    if sheet.names[0] not in _ROW_NUMBER_NAMES or len(sheet.names) == 1:
        return False
    if sheet.find("count") is not None:  # the scores of a frequency table also rise by 1
        return False
    numbers = parse(sheet.cells[0].head(_ROW_NUMBERS_CHECKED)).numbers
    return bool(np.all(np.diff(numbers) == 1))


def _columns(
    sheet: Sheet,
    variables: tuple[str, ...],
    layout: ReadOptions,
    real: bool,
    needs_items: bool,
    polytomous: bool,
) -> GroupColumns:
    """Scores, unless there are none or items are asked for."""

    def response_columns() -> ResponseColumns | None:
        found = item_columns(sheet, variables, layout, polytomous)
        return found and ResponseColumns(sheet, found.items, found.second, layout)

    columns: GroupColumns | None = None
    if needs_items or layout.items or layout.anchor_items or layout.y_items:
        columns = response_columns()
    if columns is None:
        columns = score_columns(sheet, variables, layout, real)
    if columns is None:
        columns = response_columns()
    if columns is None:
        wanted = variables if variables == ("x", "y") else ("score", *variables[1:])
        options = " and ".join(f"--{name}-column" for name in wanted)
        raise InputError(
            f"{sheet.source} needs a header with {' and '.join(wanted)}, or columns of item "
            f"responses; it has {sheet.listed()}. Rename the columns, or name them with {options}."
        )
    are_responses = isinstance(columns, ResponseColumns)
    if are_responses and sheet.find("count", "freq", "frequency") is not None:
        raise InputError(f"{sheet.source} has counts beside responses. Give a row per examinee.")
    return columns
