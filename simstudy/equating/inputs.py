"""One real data set as a sample. Data are checked here, once; the rest of the code trusts them."""

import warnings
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from simstudy.common.errors import BadValueError, EquatingWarning, InputError
from simstudy.equating.input_checks import (
    check_axis_labels,
    check_internal_anchor,
    check_is_flag,
    checked_counts,
    checked_numbers,
    checked_scales,
    checked_steps,
)
from simstudy.equating.sample import Sample
from simstudy.equating.scale import ON_STEP, Scale
from simstudy.irt.responses import Responses
from simstudy.numerics.arrays import Bools, Floats, Ints

type ScoreRange = Scale | Sequence[float] | Floats | Ints
"""(low, high) or (low, high, step)."""

MAX_EXAMINEES = 10**12
_ROUNDING = 1e-12  # within which a covariance is taken as 0


def from_counts(
    counts: ArrayLike,
    ranges: ScoreRange | Sequence[ScoreRange] | None = None,
    *,
    internal: bool | None = None,
) -> Sample:
    """One group's sample, from the frequencies of its scores.

    Args:
        counts: A vector of frequencies; or for two scores a table, with a row for each score on
            the first and a column for each on the second.
        ranges: The possible scores, as (low, high) or (low, high, step); for a table, one such
            range for each score. By default scores are 0, 1, 2, ... A last count above 0 may then
            be only the highest score observed, so `CircleArc` needs the ranges.
        internal: Whether the second score is an anchor that counts towards the first. By default
            an anchor is external, but `Levine` needs to be told.

    Example:
        >>> x = ss.from_counts([4, 11, 25, 31, 20, 9])
        >>> y = ss.from_counts([9, 19, 30, 24, 13, 5], ranges=(10, 20, 2))
        >>> data = ss.EquivalentGroups(x, y)
        >>> x.size
        100
    """
    table = checked_numbers(counts, "count")
    if table.ndim not in (1, 2):
        raise InputError(f"Counts are a vector or a table, but these have the shape {table.shape}.")
    if ranges is None:
        scales = checked_scales([(0, points - 1) for points in table.shape], table.ndim)
    else:
        scales = checked_scales(ranges, table.ndim)
    shape = tuple(scale.size for scale in scales)
    if shape != table.shape:
        raise InputError(f"The ranges need counts of shape {shape}, but these have {table.shape}.")
    check_axis_labels(counts, scales)
    grids = np.meshgrid(*(scale.points for scale in scales), indexing="ij")
    scores = [grid.ravel() for grid in grids]
    sample = from_scores(*scores, ranges=scales, counts=table.ravel(), internal=internal)
    if ranges is not None:
        return sample
    inferred = [
        axis
        for axis, scale in enumerate(scales)
        if not lists_whole_range(scale, scores[axis], table.ravel())
    ]
    return replace(sample, inferred_ranges=tuple(inferred))


def lists_whole_range(scale: Scale, scores: Floats, counts: Floats) -> bool:
    """Whether a frequency table shows where the scale ends, and not just where the data do.

    It does if it lists a top score that nobody has, and starts at 0 or at a score that nobody has.
    Zeros in between show nothing: tabulating the observed scores gives those too.
    """

    def is_listed_empty(end: float) -> bool:
        at_end = np.abs(scores - end) <= ON_STEP * scale.step
        return bool(at_end.any() and not counts[at_end].any())

    return is_listed_empty(scale.high) and (scale.low == 0 or is_listed_empty(scale.low))


def from_scores(
    *scores: ArrayLike,
    ranges: ScoreRange | Sequence[ScoreRange],
    counts: ArrayLike | None = None,
    internal: bool | None = None,
    real: bool = False,
) -> Sample:
    """One group's sample, from its scores.

    Args:
        *scores: A vector of scores, with an entry for each examinee; or two vectors, for a form
            and its anchor or for X and Y.
        ranges: The possible scores, as (low, high) or (low, high, step); for two vectors, one
            such range for each.
        counts: The number of examinees that each entry stands for; one by default.
        internal: Whether the second score is an anchor that counts towards the first. By default
            an anchor is external, but `Levine` needs to be told.
        real: Whether scores may lie between the steps; False by default.

    Example:
        >>> total = [7, 4, 9, 6, 5]
        >>> anchor = [3, 1, 4, 2, 2]
        >>> ss.from_scores(total, anchor, ranges=[(0, 10), (0, 4)], internal=True).size
        5
    """
    check_is_flag("internal", internal)
    columns = [checked_numbers(column, "score") for column in scores]
    shapes = {column.shape for column in columns}
    weights = None
    if counts is not None:
        weights = checked_counts(counts)
        shapes.add(weights.shape)
    if len(columns) not in (1, 2) or len(shapes) > 1 or columns[0].ndim != 1:
        raise InputError("Give one or two vectors of scores, and any counts, all of one length.")
    scales = checked_scales(ranges, len(columns))

    if weights is None:
        size = len(columns[0])
        rows = np.arange(size)
    else:  # nobody has a score whose count is 0, so it need not be possible
        rows = np.flatnonzero(weights)
        columns = [column[rows] for column in columns]
        weights = weights[rows]
        size = int(weights.sum())
    if not 2 <= size <= MAX_EXAMINEES:
        raise InputError(f"A sample needs 2 to {MAX_EXAMINEES:.0e} examinees; this has {size}.")
    steps = [
        checked_steps(column, scales[axis], real, rows, axis) for axis, column in enumerate(columns)
    ]
    if internal:
        check_internal_anchor(scales, steps, columns, rows)

    if real:
        points = np.stack(columns, axis=1)
        if weights is not None:
            points = np.repeat(points, weights.astype(int), axis=0)
        return _finished(Sample(scales, size, real_scores=points[None]), internal)
    shape = tuple(scale.size for scale in scales)
    cells = np.ravel_multi_index([step.astype(np.intp) for step in steps], shape)
    table = np.bincount(cells, weights, minlength=int(np.prod(shape))).astype(float)
    return _finished(Sample(scales, size, table.reshape(1, *shape)), internal)


def from_responses(
    responses: ArrayLike,
    second: Iterable[int | str] | None = None,
    *,
    internal: bool | None = None,
    names: Iterable[str] | None = None,
) -> Sample:
    """One group's sample, from its right-or-wrong responses.

    Warns of items that everyone answered alike and of items that seem to be keyed in reverse.

    Args:
        responses: A matrix or DataFrame of zeros and ones, with a row for each examinee and a
            column for each item.
        second: The items of a second score, by name, by position from 0 or as a mask: the anchor,
            or form Y in a single group. The first score is the sum of the other items. By default
            there is one score, the sum of all.
        internal: Whether the second score is an anchor whose items count towards the first too.
            By default an anchor is external, but `Levine` needs to be told.
        names: The items' names; by default a DataFrame's columns, or "item 1", "item 2", ...

    Example:
        >>> responses = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [1, 1, 1]]
        >>> ss.from_responses(responses, second=[2], internal=True).scores().tolist()
        [[0.0, 0.0], [1.0, 0.0], [2.0, 0.0], [3.0, 1.0]]
    """
    check_is_flag("internal", internal)
    matrix = np.asarray(responses)
    if matrix.dtype.kind not in "biuf":  # Boolean, integer, unsigned or float
        matrix = checked_numbers(matrix, "response")
    if matrix.ndim != 2 or len(matrix) < 2:
        raise InputError("Responses are a matrix with a row for each of two or more examinees.")
    if names is None:
        numbered = [f"item {j + 1}" for j in range(matrix.shape[1])]
        names = getattr(responses, "columns", numbered)
    names = [str(name) for name in names]
    if len(names) != matrix.shape[1]:
        raise InputError(
            f"There are {matrix.shape[1]} items and {len(names)} names. Name each item."
        )
    correct = matrix == 1
    invalid = ~correct & (matrix != 0)
    if invalid.any():
        row, item = np.argwhere(invalid)[0].tolist()
        remedy = "is not 0 or 1. Score each response as right or wrong"
        raise BadValueError("response", row, item, matrix[row, item], remedy, names[item])
    item_sets = _item_sets(names, second, bool(internal))
    ranges = [(0, len(items)) for items in item_sets]
    checked_scales(ranges, len(ranges))  # refuses too many items
    packed = Responses.from_matrices(correct[None], tuple(names))
    for remark in _item_remarks(packed, correct):
        warnings.warn(remark, EquatingWarning, stacklevel=2)
    return _finished(Sample.of_responses(packed, item_sets), internal)


def _item_sets(
    names: list[str], second: Iterable[int | str] | None, internal: bool
) -> tuple[Ints, ...]:
    """The positions of the items that make up each score."""
    every = np.arange(len(names))
    if second is None:
        if internal:
            raise InputError("An internal anchor needs `second`, to say which items it has.")
        return (every,)
    listed: Sequence[int | str] = list(second)
    if any(isinstance(item, bool | np.bool_) for item in listed):
        if len(listed) != len(names):
            raise InputError(f"As a mask, `second` needs a value for each of {len(names)} items.")
        listed = np.flatnonzero(listed).tolist()
    chosen = np.unique([_position(item, names) for item in listed])
    if not 0 < len(chosen) < len(names):
        raise InputError("The second score must have some of the items, but not all of them.")
    if internal:
        return every, chosen
    return np.setdiff1d(every, chosen), chosen


def _position(item: int | str, names: list[str]) -> int:
    if isinstance(item, str):
        if item in names:
            return names.index(item)
    elif item in np.arange(len(names)):
        return item
    raise InputError(f"There is no item {item!r}. Positions count from 0.")


def _item_remarks(responses: Responses, correct: Bools) -> list[str]:
    """Cov(item, rest) = Cov(item, total) - p (1 - p), where p is the share who are correct."""
    total = responses.totals(np.arange(responses.items))[0].astype(float)
    p = np.count_nonzero(correct, axis=0) / len(total)
    with_total = np.einsum("i,ij->j", total - total.mean(), correct) / len(total)
    with_rest = with_total - p * (1 - p)
    varies = (p > 0) & (p < 1)
    reversed_items = [responses.names[j] for j in np.flatnonzero(varies & (with_rest < -_ROUNDING))]

    remarks = []
    if constant_items := responses.constant_items(0):
        remarks.append(f"Everyone answered {', '.join(constant_items)} alike.")
    if reversed_items:
        listed = ", ".join(reversed_items)
        remarks.append(f"The rest of the test correlates negatively with {listed}; check the key.")
    return remarks


def _finished(sample: Sample, internal: bool | None) -> Sample:
    """The sample with what was said of its anchor, and an identity that follows from its data.

    The same data, read twice, must not pass for two independent samples.
    """
    numbers = sample.table if sample.real_scores is None else sample.real_scores
    checksum = zlib.crc32(np.ascontiguousarray(numbers).data)
    return replace(
        sample,
        internal=bool(internal),
        anchor_is_assumed=internal is None,
        identity=(sample.scales, checksum, sample.size),
    )
