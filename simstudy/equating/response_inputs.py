"""One real group's item responses, or its item parameters, as a sample."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from simstudy.common.errors import BadValueError, EquatingWarning, InputError
from simstudy.equating.input_checks import check_is_flag, checked_numbers, checked_scales
from simstudy.equating.inputs import finished
from simstudy.equating.sample import Sample, summed_scales
from simstudy.irt.grids import Grid
from simstudy.irt.items import Items
from simstudy.irt.responses import MOST_CATEGORIES, NOT_GIVEN, Responses
from simstudy.numerics.arrays import Ints

_ROUNDING = 1e-12  # within which a covariance is taken as 0
_RARE = 0.01  # the share of scores above 1 that may be slips, among right-or-wrong items


def from_responses(
    responses: ArrayLike,
    second: Iterable[int | str] | None = None,
    *,
    internal: bool | None = None,
    names: Iterable[str] | None = None,
    categories: int | Sequence[int] | Mapping[str, int] | None = None,
    missing: Literal["wrong", "not-given"] | None = None,
) -> Sample:
    """One group's sample, from its item scores: 0 or 1, or 0, 1, 2, ... for a polytomous item.

    Warns of items that everyone answered alike and of items that seem to be keyed in reverse.

    Args:
        responses: A matrix or DataFrame, with a row for each examinee and a column for each item.
        second: The items of a second score, by name, by position from 0 or as a mask: the anchor,
            or form Y in a single group. The first score is the sum of the other items. By default
            there is one score, the sum of all.
        internal: Whether the second score is an anchor whose items count towards the first too.
            By default an anchor is external, but `Levine` needs to be told.
        names: The items' names; by default a DataFrame's columns, or "item 1", "item 2", ...
        categories: The number of categories of every item, of each, or of some by name. By default
            an item's highest score shows it, provided that somebody has every lower one.
        missing: Whether NaN is "wrong", and scored 0; or "not-given", and left out of an item
            response model's likelihood. By default it is refused.

    Example:
        >>> responses = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [1, 1, 1]]
        >>> ss.from_responses(responses, second=[2], internal=True).scores().tolist()
        [[0.0, 0.0], [1.0, 0.0], [2.0, 0.0], [3.0, 1.0]]
    """
    check_is_flag("internal", internal)
    if missing not in (None, "wrong", "not-given"):
        raise InputError(f'`missing` is "wrong" or "not-given", not {missing!r}.')
    matrix = np.asarray(responses)
    if matrix.dtype.kind not in "biuf":  # Boolean, integer, unsigned or float
        matrix = checked_numbers(matrix, "response")
    if matrix.ndim != 2 or len(matrix) < 2:
        raise InputError("Responses are a matrix with a row for each of two or more examinees.")
    names = _names(names if names is not None else getattr(responses, "columns", None), matrix)
    scores = _item_scores(matrix, missing, names)
    stated = _stated_categories(categories, names)
    counts = _categories(scores, stated, names)
    item_sets = _item_sets(names, second, bool(internal))
    checked_scales(summed_scales(counts, item_sets), len(item_sets))  # refuses too many cells
    packed = Responses.from_matrices(scores[None], tuple(names), counts)
    is_inferred = (np.array(counts) > 2) & (stated == 0)  # nobody may have reached the top score
    _check_top_scores_are_best(packed, scores, np.flatnonzero(is_inferred).tolist())
    for remark in _item_remarks(packed, scores):
        warnings.warn(remark, EquatingWarning, stacklevel=2)
    inferred = tuple(axis for axis, items in enumerate(item_sets) if is_inferred[items].any())
    sample = replace(Sample.of_responses(packed, item_sets), inferred_ranges=inferred)
    return finished(sample, internal)


def from_items(
    items: Items, second: list[int] | None, internal: bool | None, abilities: Grid | None
) -> Sample:
    """`second` and `internal` are as in `from_responses`."""
    item_sets = _item_sets(list(items.names), second, bool(internal))
    checked_scales(summed_scales(items.categories, item_sets), len(item_sets))
    sample = finished(Sample.of_items(items, item_sets, abilities=abilities), internal)
    return replace(sample, identity=object())


def _names(given: Iterable[object] | None, matrix: np.ndarray) -> list[str]:
    items = matrix.shape[1]
    if given is None:
        return [f"item {j + 1}" for j in range(items)]
    names = [str(name) for name in given]
    if len(names) != items:
        raise InputError(f"There are {items} items and {len(names)} names. Name each item.")
    return names


def _item_scores(matrix: np.ndarray, missing: str | None, names: list[str]) -> Ints:
    """As bytes, with `NOT_GIVEN`."""
    with np.errstate(invalid="ignore"):
        scores = matrix.astype(np.uint8)
    invalid = (scores != matrix) | (scores >= MOST_CATEGORIES)
    if missing and invalid.any():
        is_missing = np.isnan(matrix)
        invalid &= ~is_missing
        scores[is_missing] = 0 if missing == "wrong" else NOT_GIVEN
        if (unanswered := is_missing.all(axis=0)).any():
            raise InputError(f"Nobody answered {names[unanswered.argmax()]}. Remove it.")
    if invalid.any():
        row, item = np.argwhere(invalid)[0].tolist()
        remedy = f"is not 0 or 1, or a whole score up to {MOST_CATEGORIES - 1}. Correct it"
        if np.isnan(matrix[row, item]):
            remedy += ', or give missing="wrong" or missing="not-given"'
        else:
            remedy += ", or leave it blank if it means missing"
        raise BadValueError("response", row, item, matrix[row, item], remedy, names[item])
    return scores


def _stated_categories(
    given: int | Sequence[int] | Mapping[str, int] | None, names: list[str]
) -> Ints:
    """For each item, or 0 where it is left to the data."""
    stated = np.zeros(len(names), dtype=int)
    if given is None:
        return stated
    if isinstance(given, Mapping):
        items = [_position(name, names) for name in given]
        given = list(given.values())
    else:
        items = list(range(len(names)))
    numbers = checked_numbers(given, "number of categories")
    if numbers.shape not in ((), (len(items),)):
        raise InputError(f"Give one number of categories, or one for each of {len(names)} items.")
    if not np.isin(numbers, range(2, MOST_CATEGORIES + 1)).all():
        raise InputError(f"An item has a whole number of categories, from 2 to {MOST_CATEGORIES}.")
    stated[items] = numbers
    return stated


def _categories(scores: Ints, stated: Ints, names: list[str]) -> tuple[int, ...]:
    """A code for a missing answer, or a slip, must not pass for an item's top score."""
    seen = np.maximum((scores + 1).max(axis=0), 2)  # NOT_GIVEN + 1 wraps round to 0
    are_mostly_binary = np.count_nonzero(seen == 2) > len(seen) / 2
    for item in np.flatnonzero(seen > 2).tolist():
        top = int(seen[item]) - 1
        counts = np.bincount(scores[:, item])[: top + 1]
        is_rare = counts[2:].sum() <= max(1, _RARE * counts.sum())
        if stated[item] > top:
            continue
        if stated[item]:
            fault = f"is too high for an item with {stated[item]} categories. Correct either"
        elif counts.all() and not (is_rare and are_mostly_binary):
            continue
        else:
            doubt = "hardly anyone has more" if counts.all() else f"nobody has {counts.argmin()}"
            fault = (
                f"is not 0 or 1, and {doubt}, so it may be a code or a slip. Correct it; or, if "
                f'the item is scored 0 to {top}, give --categories "{names[item]}={top + 1}"'
            )
        row = int(np.argmax(scores[:, item] == top))
        raise BadValueError("response", row, item, top, fault, names[item])
    return tuple(np.maximum(seen, stated).tolist())


def _check_top_scores_are_best(responses: Responses, scores: Ints, items: list[int]) -> None:
    """Those with a top score outdo those just below it on the other items, unless it is a code."""
    if not items:
        return
    total = responses.totals(np.arange(responses.items))[0].astype(float)
    leads = []
    for item in items:
        top = responses.categories[item] - 1
        at_top = total[scores[:, item] == top]
        below = total[scores[:, item] == top - 1]
        leads.append(len(at_top) * (at_top.mean() - 1 - below.mean()))
    if sum(leads) < 0:
        item = items[np.argmin(leads)]
        top = responses.categories[item] - 1
        stated = ",".join(f"{responses.name(j)}={responses.categories[j]}" for j in items)
        fault = (
            "may be a code for an omitted answer, since top scores go with no better results on "
            "the other items. Leave it blank if so; or, if it is a score, give "
            f'--categories "{stated}"'
        )
        row = int(np.argmax(scores[:, item] == top))
        raise BadValueError("response", row, item, top, fault, responses.name(item))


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


def _item_remarks(responses: Responses, scores: Ints) -> list[str]:
    """Cov(item, rest) = Cov(item, total) - Var(item). An item not given counts at its mean."""
    counts = responses.category_counts(0)
    means = np.array([np.average(range(len(each)), weights=each) for each in counts])
    squares = [
        each @ (np.arange(len(each)) - mean) ** 2 for each, mean in zip(counts, means, strict=True)
    ]
    if responses.is_complete:
        filled = scores
        total = responses.totals(np.arange(responses.items))[0].astype(float)
    else:
        filled = np.where(scores == NOT_GIVEN, means, scores)
        total = filled.sum(axis=1)
    with_rest = (np.einsum("i,ij->j", total - total.mean(), filled) - squares) / len(total)
    is_reversed = (np.array(squares) > 0) & (with_rest < -_ROUNDING)

    remarks = []
    if constant_items := responses.constant_items(0):
        remarks.append(f"Everyone answered {', '.join(constant_items)} alike.")
    if is_reversed.any():
        listed = ", ".join(map(responses.name, np.flatnonzero(is_reversed).tolist()))
        remarks.append(f"The rest of the test correlates negatively with {listed}; check the key.")
    return remarks
