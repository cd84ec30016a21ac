"""A design's data from one file, table or array for each group."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from simstudy.equating.designs import DESIGNS, Design
from simstudy.equating.scale import Scale
from simstudy.errors import InputError
from simstudy.faults import Faults, did_you_mean
from simstudy.scorefiles import ranges
from simstudy.scorefiles.formats import read_sheet
from simstudy.scorefiles.layout import Layout
from simstudy.scorefiles.response_columns import ResponseColumns, response_columns
from simstudy.scorefiles.score_columns import KNOWN_NAMES, ScoreColumns, score_columns
from simstudy.scorefiles.sheet import Sheet, plain


def read(
    design: str, *sources: Any, internal: bool = False, real_scores: bool = False, **layout: Any
) -> Design:
    """The data of an "eg", "sg", "cb" or "neat" design. The first source has form X.

    Each source is a path, DataFrame, Series or array. The keywords are the options of
    `simstudy equate`, such as `range_x=(0, 40)`. The result's `notes` say how it was read.
    """
    faults = Faults()
    checked = faults.validate(Layout, layout)
    faults.raise_any("The call to read")
    return read_design(design, sources, checked or Layout(), internal, real_scores)


def read_design(
    name: str,
    sources: Sequence[Any],
    layout: Layout,
    internal: bool,
    real: bool = False,
    needs_items: bool = False,
) -> Design:
    if name not in DESIGNS:
        raise InputError(f'There is no design "{name}"{did_you_mean(name, DESIGNS)}')
    design = DESIGNS[name]
    if len(sources) != len(design.layout):
        wanted = "one file" if len(design.layout) == 1 else "two files, one for each group,"
        raise InputError(f"The {name} design needs {wanted} but has {len(sources)}.")
    if internal and name != "neat":
        raise InputError(f"The {name} design has no anchor, so none can be internal.")
    notes, groups = [], []
    known = KNOWN_NAMES | {plain(value) for key, value in layout if value and "column" in key}
    for (group, variables), source in zip(design.layout.items(), sources, strict=True):
        sheet = read_sheet(source, f"The data of group {group}", known, layout.sheet)
        empty = sheet.empty_rows()
        groups.append(columns := _columns(sheet.without(empty), variables, layout, needs_items))
        skipped = f"; {empty.sum():,} empty rows skipped" if empty.any() else ""
        notes.append(f"{sheet.source}: {columns.describe()}{skipped}.")

    samples, scales = {}, dict[str, Scale]()
    for place, (columns, variables) in enumerate(zip(groups, design.layout.values(), strict=True)):
        if isinstance(columns, ResponseColumns):
            samples[place], remarks = columns.sample(internal)
            notes += [f"{columns.sheet.source}: {remark}." for remark in remarks]
            for variable, scale in zip(variables, samples[place].scales, strict=True):
                _check_item_range(
                    scales.setdefault(variable, scale), scale, variable, columns, layout
                )
    scored = {place: one for place, one in enumerate(groups) if isinstance(one, ScoreColumns)}
    for variable in ("anchor", "x", "y"):  # an internal anchor's range bears on the forms'
        holders = [one for one in scored.values() if variable in one.scores]
        if holders and variable not in scales:
            scales[variable], note = _scale(variable, holders, layout, real, internal, scales)
            notes += note
    samples |= {place: one.sample(scales, internal, real) for place, one in scored.items()}
    data = design(*(samples[place] for place in range(len(groups))))
    data.notes = notes
    return data


def _columns(
    sheet: Sheet, variables: tuple[str, ...], layout: Layout, needs_items: bool
) -> ScoreColumns | ResponseColumns:
    """Scores, unless there are none or items are asked for."""
    if not len(sheet):
        raise InputError(f"{sheet.source} has no rows of data.")
    found: ScoreColumns | ResponseColumns | None = None
    if needs_items or layout.items or layout.anchor_items or layout.y_items:
        found = response_columns(sheet, variables, layout)
    found = found or score_columns(sheet, variables, layout)
    if (found := found or response_columns(sheet, variables, layout)) is not None:
        if (
            isinstance(found, ResponseColumns)
            and sheet.find("count", "freq", "frequency") is not None
        ):
            raise InputError(
                f"{sheet.source} has counts beside responses. Give a row per examinee."
            )
        return found
    wanted = variables if variables == ("x", "y") else ("score", *variables[1:])
    options = " and ".join(f"--{name}-column" for name in wanted)
    raise InputError(
        f"{sheet.source} needs a header with {' and '.join(wanted)}, or columns of 0/1 responses; "
        f"it has {sheet.listed()}. Rename the columns, or name them with {options}."
    )


def _check_item_range(
    first: Scale, scale: Scale, variable: str, columns: ResponseColumns, layout: Layout
) -> None:
    given = layout.range_of(variable)
    if (expected := Scale(*given) if given else first) != scale:
        raise InputError(
            f"{columns.sheet.source} has {scale.high:g} items for {variable}, but its range is "
            f"{expected} {'as given' if given else 'in the other file'}. Check the item columns."
        )


def _scale(
    variable: str,
    holders: list[ScoreColumns],
    layout: Layout,
    real: bool,
    internal: bool,
    settled: dict[str, Scale],
) -> tuple[Scale, list[str]]:
    """The variable's scale, with a note on whatever was inferred."""
    given, option = layout.range_of(variable), f"--range-{variable}"
    if given and (len(given) == 3 or real):
        return Scale(*given), []
    values = ranges.distinct([one.scores[variable] for one in holders], real)
    step = 1.0 if real else ranges.evident_step(values)
    if given:
        note = f"The step of {variable}, {step:g}, is inferred from the data."
        return Scale(given[0], given[1], step), [note] * (step != 1)
    if not values.size:
        raise holders[0].sheet.fault(0, holders[0].columns[variable], "there are no scores.")
    if (odd := ranges.stray(values, step)) is not None:
        one = next(one for one in holders if odd in one.scores[variable])
        complaint = (
            f"the score {odd:g} is far from the rest. Correct it, or confirm it with {option}."
        )
        raise one.sheet.fault(
            int(np.argmax(one.scores[variable] == odd)), one.columns[variable], complaint
        )
    if internal:  # impossible cells are counted from the ends, so allow for unobserved ones
        ends = [0.0]
        if variable != "anchor":
            rest = np.nanmax(holders[0].scores[variable] - holders[0].scores["anchor"])
            ends += [max(rest, step) + settled["anchor"].high]
        values = np.union1d(values, ends)
    scale = ranges.observed_scale(values, step)
    return scale, [
        f"The range of {variable}, {scale}, is inferred from the data; {option} sets it."
    ]
