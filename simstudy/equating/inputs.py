"""One real group's scores as a sample. They are checked here, once; other code trusts them."""

import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from simstudy.common.errors import InputError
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
from simstudy.numerics.arrays import Floats, Ints

type ScoreRange = Scale | Sequence[float] | Floats | Ints
"""(low, high) or (low, high, step)."""

MAX_EXAMINEES = 10**12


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
        return finished(Sample(scales, size, real_scores=points[None]), internal)
    shape = tuple(scale.size for scale in scales)
    cells = np.ravel_multi_index([step.astype(np.intp) for step in steps], shape)
    table = np.bincount(cells, weights, minlength=int(np.prod(shape))).astype(float)
    return finished(Sample(scales, size, table.reshape(1, *shape)), internal)


def finished(sample: Sample, internal: bool | None) -> Sample:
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
