"""Calibrating items: in one group, in two at once, or in one whose anchor items are known.

The designs are those of Kolen & Brennan (2014, chapter 6). The first group's abilities are standard
normal, and a second's are N(B, A^2).
"""

import numpy as np

from simstudy.irt.item_set import Calibrated, ItemSet, ScaleLink
from simstudy.irt.joint import JointLikelihood, ShiftedLikelihood
from simstudy.irt.layout import ItemLayout
from simstudy.irt.linking import rough_link
from simstudy.irt.mode import Mode, Problem, find_mode
from simstudy.irt.observed import Observed
from simstudy.irt.responses import Responses
from simstudy.irt.specification import Specification
from simstudy.numerics.arrays import Floats, Ints
from simstudy.numerics.estimate import Estimate, Source, propagate


def calibrate(
    responses: Responses, specification: Specification, sandwich: bool, sources: list[Source]
) -> Calibrated:
    """`sources` has the key for the loadings, or is empty if no error is wanted."""
    layout = ItemLayout.of(specification.working_models(responses.categories))
    group = Observed(responses, layout)
    start = group.start(specification)
    problem = Problem(
        group.likelihood,
        layout,
        start,
        group.is_occupied,
        group.examinees,
        rough_hessian=group.rough_hessian(start),
    )
    mode = find_mode(problem, specification, sandwich)
    reported = ItemLayout.of(specification.models(responses.categories))
    return Calibrated(ItemSet.of(reported, _estimate(mode, sources)), mode.log_likelihood)


def calibrate_concurrently(
    responses: tuple[Responses, Responses],
    anchors: tuple[Ints, Ints],
    shares: tuple[float, float],
    specification: Specification,
    sandwich: bool,
    sources: list[Source],
) -> tuple[Calibrated, Calibrated]:
    """One likelihood for two groups, with `shares` of the examinees, whose `anchors` correspond."""
    first, second = responses
    own = np.setdiff1d(np.arange(second.items), anchors[1])
    categories = first.categories + tuple(second.categories[item] for item in own)
    layout = ItemLayout.of(specification.working_models(categories))
    in_first = np.arange(first.items)
    in_second = np.empty(second.items, dtype=int)  # the second group's items, among all
    in_second[anchors[1]] = anchors[0]
    in_second[own] = np.arange(first.items, layout.items)
    first_layout, first_columns = layout.part(in_first)
    second_layout, second_columns = layout.part(in_second)
    p = Observed(first, first_layout)
    q = Observed(second, second_layout)

    first_start = p.start(specification)
    _, anchor_columns = first_layout.part(anchors[0])
    second_start = _shifted_start(
        q, specification, anchors[1], first_start.take(anchor_columns, axis=1)
    )
    second_columns = np.append(second_columns, [layout.size, layout.size + 1])  # A and B
    start = np.zeros((len(first_start), layout.size + 2))
    times = np.zeros(layout.size + 2)
    for columns, values in (first_columns, first_start), (second_columns, second_start):
        start[:, columns] += values
        times[columns] += 1
    is_occupied = np.zeros((len(start), len(layout.cell_items)), dtype=bool)
    for group, places in (p, in_first), (q, in_second):
        cells = layout.first_cells[places][group.layout.cell_items] + group.layout.cell_scores
        is_occupied[:, cells] |= group.is_occupied

    groups = [p.likelihood, ShiftedLikelihood(q.likelihood, second_layout)]
    joint = JointLikelihood(groups, [first_columns, second_columns], list(shares))
    examinees = first.examinees + second.examinees
    problem = Problem(joint, layout, start / times, is_occupied, examinees)
    mode = find_mode(problem, specification, sandwich)
    parameters = _estimate(mode, sources)
    items = ItemSet.of(ItemLayout.of(specification.models(categories)), parameters)
    link = ScaleLink(parameters[-2], parameters[-1])
    return (
        Calibrated(items[in_first], mode.log_likelihood),
        Calibrated(items[in_second], mode.log_likelihood, link),
    )


def calibrate_to_anchor(
    responses: Responses,
    anchor: Ints,
    known: ItemSet,
    specification: Specification,
    sandwich: bool,
    sources: list[Source],
) -> Calibrated:
    """With the items `anchor` held at the `known` values, whose error is carried on (Kim 2006)."""
    working = list(specification.working_models(responses.categories))
    reported = list(specification.models(responses.categories))
    for item, model in zip(anchor, known.layout.models, strict=True):
        working[item] = model
        reported[item] = model
    layout = ItemLayout.of(tuple(working))
    group = Observed(responses, layout)
    start = _shifted_start(group, specification, anchor, known.values)
    _, columns = layout.part(anchor)
    start[:, columns] = known.values
    slope = known.slopes.mean()
    sharing_it = np.empty(0, dtype=int)
    if specification.binary == "rasch":  # the other items have the anchor's slope
        sharing_it = np.setdiff1d(np.arange(layout.items), anchor)
        start[:, sharing_it] = slope.value

    likelihood = ShiftedLikelihood(group.likelihood, layout)
    held = np.append(columns, sharing_it)
    problem = Problem(likelihood, layout, start, group.is_occupied, group.examinees, held)
    mode = find_mode(problem, specification, sandwich)
    by_anchor, by_slopes = np.split(mode.by_known, [len(columns)], axis=2)
    parameters = propagate(
        mode.parameters,
        *known.terms(by_anchor),  # first, so that a failure of theirs gives the status
        (by_slopes.sum(axis=2, keepdims=True), slope),
        (1.0, _estimate(mode, sources)),
    )
    items = ItemSet.of(ItemLayout.of(tuple(reported)), parameters)
    return Calibrated(items, mode.log_likelihood, ScaleLink(parameters[-2], parameters[-1]))


def _estimate(mode: Mode, sources: list[Source]) -> Estimate:
    """The error is all under the first source. A second only marks it as resting on that sample."""
    loadings = dict(zip(sources, [mode.root, mode.root[..., :0]], strict=False))
    return Estimate(mode.parameters, loadings, mode.status)


def _shifted_start(
    group: Observed, specification: Specification, anchor: Ints, first_values: Floats
) -> Floats:
    """A second group's starting values on the first scale, followed by A and B.

    `first_values` are the anchor's on that scale.
    """
    start = group.start(specification)
    part, columns = group.layout.part(anchor)
    stretch, shift = rough_link(part, first_values, start.take(columns, axis=1))
    inverse = np.stack([1 / stretch, -shift / stretch], axis=1)
    return np.column_stack([group.layout.rescaled(start, inverse), stretch, shift])
