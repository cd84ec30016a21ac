"""Checking the ranges, scores and counts of one real data set."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simstudy.common.errors import BadValueError, InputError
from simstudy.equating.sample import can_coincide
from simstudy.equating.scale import ON_STEP, Scale
from simstudy.numerics.arrays import Bools, Floats, Ints

MAX_CELLS = 250_000


def checked_scales(ranges: Any, variables: int) -> tuple[Scale, ...]:
    """A scale for each variable, from one range or a sequence of them."""
    try:
        is_single = isinstance(ranges, Scale) or np.isscalar(ranges[0])
        listed = [ranges] if is_single else ranges
        scales = tuple(_as_scale(score_range) for score_range in listed)
    except TypeError, IndexError:
        raise InputError(f"A range is (low, high) or (low, high, step), not {ranges!r}.") from None
    if len(scales) != variables:
        raise InputError(f"Give a range for each of the {variables} scores, not {len(scales)}.")
    cells = np.prod([scale.size for scale in scales])
    if cells > MAX_CELLS:
        raise InputError(
            f"The table of the two scores has {cells:,} cells, and the limit is {MAX_CELLS:,}. "
            "Use larger steps."
        )
    return scales


def _as_scale(score_range: Any) -> Scale:
    if isinstance(score_range, Scale):
        return score_range
    return Scale(*score_range)


def check_is_flag(name: str, value: object) -> None:
    """Any text would count as true, "external" included."""
    if value not in (None, True, False):
        raise InputError(f"`{name}` is True or False, not {value!r}.")


def check_axis_labels(counts: object, scales: tuple[Scale, ...]) -> None:
    """Counts go by position, so those of a Series or DataFrame must not be of other scores."""
    for labels, scale in zip(getattr(counts, "axes", ()), scales, strict=False):
        if labels.dtype.kind not in "iuf":
            continue
        are_positions = np.array_equal(labels, np.arange(scale.size))
        if not (are_positions or np.allclose(labels, scale.points)):
            raise InputError(
                f"The counts are labelled {labels[0]:g}, {labels[1]:g}, ..., {labels[-1]:g}, which "
                f"are not the scores {scale} in order. If the labels are scores, use "
                "from_scores(counts.index, counts=counts, ranges=...), or reindex with "
                "fill_value=0. If not, pass counts.to_numpy()."
            )


def checked_numbers(values: ArrayLike, kind: str) -> Floats:
    """`kind` is what a message calls one of the values."""
    try:
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"Every {kind} must be a number: {error}.") from None


def checked_counts(values: ArrayLike) -> Floats:
    counts = checked_numbers(values, "count").ravel()
    whole = np.isfinite(counts) & (counts >= 0) & (counts == np.rint(counts))
    if not whole.all():
        row = int(np.argmin(whole))
        raise BadValueError("count", row, 0, counts[row], "must be a whole number, 0 or more")
    return counts


def checked_steps(scores: Floats, scale: Scale, real: bool, rows: Ints, column: int) -> Floats:
    """Scores as numbers of steps above the lowest, which are whole unless the scores are `real`.

    `rows` and `column` say where the scores are in the user's data.
    """

    def refuse(faulty: Bools, remedy: str) -> None:
        if faulty.any():
            first = faulty.argmax()
            raise BadValueError("score", int(rows[first]), column, scores[first], remedy)

    steps = scale.steps(scores)
    inside = (steps >= -ON_STEP) & (steps <= scale.size - 1 + ON_STEP)  # false for NaN
    refuse(~inside, f"is outside the range {scale}. Correct it, or widen the range")
    if real:
        return steps
    nearest = np.rint(steps)
    refuse(
        np.abs(steps - nearest) > ON_STEP,
        f"is not a step of the range {scale}. Correct it, give a finer step, or allow real scores",
    )
    return nearest


def check_internal_anchor(
    scales: tuple[Scale, ...], steps: list[Floats], scores: list[Floats], rows: Ints
) -> None:
    """Each anchor score must be one that can be part of the total beside it."""
    if len(scales) != 2 or scales[1].size >= scales[0].size:
        raise InputError("An internal anchor is a second score with fewer steps than the total.")
    possible = can_coincide(scales, *steps)
    if possible.all():
        return
    first = possible.argmin()
    total = scores[0][first]
    anchor = scores[1][first]
    relation = "is above" if anchor > total else "cannot be part of"
    remedy = (
        f"{relation} the total {total:g}, if all the possible scores are {scales[0]} and, on the "
        f"internal anchor, {scales[1]}. Correct it, give those ranges in full, or make the anchor "
        "external"
    )
    raise BadValueError("score", int(rows[first]), 1, anchor, remedy, "the anchor")
