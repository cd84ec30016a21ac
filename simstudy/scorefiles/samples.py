"""From each group's columns to its sample, on scales that the groups share."""

from dataclasses import replace

from simstudy.common.errors import InputError
from simstudy.equating.designs import Design
from simstudy.equating.sample import Sample
from simstudy.equating.scale import Scale
from simstudy.scorefiles.given_items import GivenItems
from simstudy.scorefiles.layout import Layout
from simstudy.scorefiles.ranges import is_known, settled_scale
from simstudy.scorefiles.response_columns import ResponseColumns, stated_categories
from simstudy.scorefiles.score_columns import ScoreColumns
from simstudy.scorefiles.sheet import Sheet

type GroupColumns = ScoreColumns | ResponseColumns | GivenItems


def samples_of(
    design: type[Design],
    groups: list[GroupColumns],
    layout: Layout,
    internal: bool | None,
    real: bool,
) -> tuple[list[Sample], list[str]]:
    """Each group's sample, and notes on them. Items come first, since they fix a scale."""
    samples, notes = _of_items(design, groups, layout, internal)
    scales: dict[str, Scale] = {}
    for place, variables in enumerate(design.layout.values()):
        if place not in samples:
            continue
        sample = samples[place]
        for variable, scale in zip(variables, sample.scales, strict=True):
            scales.setdefault(variable, scale)
            _check_item_range(
                groups[place].sheet, sample, variable, scale, scales[variable], layout
            )
        axes = tuple(
            axis for axis in sample.inferred_ranges if not layout.range_of(variables[axis])
        )
        samples[place] = replace(sample, inferred_ranges=axes)

    scored = [group for group in groups if isinstance(group, ScoreColumns)]
    inferred = set()
    for variable in ("anchor", "x", "y"):  # an internal anchor's range bears on the forms'
        takers = [group for group in scored if variable in group.scores]
        if takers and variable not in scales:
            scales[variable], remarks = settled_scale(
                variable, takers, layout, real, scales.get("anchor"), bool(internal)
            )
            notes += remarks
            if not is_known(variable, scales[variable], takers, layout):
                inferred.add(variable)

    for place, group in enumerate(groups):
        if isinstance(group, ScoreColumns):
            axes = tuple(axis for axis, variable in enumerate(group.scores) if variable in inferred)
            samples[place] = replace(group.sample(scales, internal, real), inferred_ranges=axes)
    return [samples[place] for place in range(len(groups))], notes


def _of_items(
    design: type[Design], groups: list[GroupColumns], layout: Layout, internal: bool | None
) -> tuple[dict[int, Sample], list[str]]:
    """The samples that have items, by their groups' places."""
    answered = {i: group for i, group in enumerate(groups) if isinstance(group, ResponseColumns)}
    stated = stated_categories(list(answered.values()), layout.categories)
    samples = {}
    remarks = {}
    for place, group in enumerate(groups):
        if isinstance(group, ResponseColumns):
            samples[place], remarks[place] = group.sample(internal, stated)
        elif isinstance(group, GivenItems):
            samples[place] = group.sample(internal)
    if len(samples) == 2:
        for place, group in answered.items():
            if reached := _reached_by_the_other(design, samples[place], samples[1 - place]):
                samples[place], remarks[place] = group.sample(internal, reached | stated)
    notes = [f"{groups[i].sheet.source}: {remark}." for i in remarks for remark in remarks[i]]
    return samples, notes


def _reached_by_the_other(design: type[Design], own: Sample, other: Sample) -> dict[str, int]:
    """The categories of the common items whose top scores only the other group has."""
    theirs: dict[str, int] = {}
    for axis, (variable, other_variable) in enumerate(zip(*design.layout.values(), strict=True)):
        if variable == other_variable:
            theirs |= {other.item_names[j]: other.categories[j] for j in other.item_sets[axis]}
    return {
        name: theirs[name]
        for name, categories in zip(own.item_names, own.categories, strict=True)
        if theirs.get(name, 0) > categories
    }


def _check_item_range(
    sheet: Sheet, sample: Sample, variable: str, scale: Scale, first_scale: Scale, layout: Layout
) -> None:
    """The items' `scale` must be the range given, or else that of the first group to have one."""
    if given := layout.range_of(variable):
        expected = Scale(*given)
        origin = "as given"
    else:
        expected = first_scale
        origin = "in the other file"
    if scale != expected and max(sample.categories) > 2:
        raise InputError(
            f"{sheet.source} has {scale.high:g} points for {variable}, but its range is {expected} "
            f"{origin}. Check the items, or give --categories if nobody has one's top score."
        )
    if scale != expected:
        raise InputError(
            f"{sheet.source} has {scale.high:g} items for {variable}, but its range is "
            f"{expected} {origin}. Check the item columns."
        )
