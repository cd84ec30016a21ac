"""What the groups of two data sets have in common, as far as their scores can show it."""

import numpy as np

from simstudy.equating.sample import Group, Sample
from simstudy.numerics.arrays import Floats


def are_the_same(one: Sample, other: Sample) -> bool:
    """Whether the samples hold the same data in the same way, so that a model fits both alike."""
    if one is other:
        return True
    if one.is_given or other.is_given:
        return False
    if one.scales != other.scales or one.internal != other.internal:
        return False
    if one.responses is not None and other.responses is not None:
        own_totals = np.nansum(one.responses.matrix(0), axis=0)
        their_totals = np.nansum(other.responses.matrix(0), axis=0)
        if not np.array_equal(own_totals, their_totals):
            return False
    if one.real_scores is not None and other.real_scores is not None:
        return np.array_equal(one.real_scores, other.real_scores)
    if one.real_scores is None and other.real_scores is None:
        return np.array_equal(one.table, other.table)
    return False


def may_be_nested(one: Group, other: Group) -> bool:
    """Whether the smaller group could be part of the larger, or at equal sizes all of it.

    It could if they took the same form, and no score on any test that both took is more frequent in
    the smaller group.
    """
    common = set(one.variables) & set(other.variables)
    if common.isdisjoint(("x", "y")) or one.sample.is_given or other.sample.is_given:
        return False
    smaller, larger = sorted([one, other], key=lambda group: group.sample.size)
    for variable in common:
        available = _frequencies(larger, variable)
        for score, count in _frequencies(smaller, variable).items():
            if count > available.get(score, 0):
                return False
    return True


def _frequencies(group: Group, variable: str) -> dict[float, float]:
    sample = group.sample
    axis = group.variables.index(variable)
    counts: Floats
    if sample.real_scores is None:
        scores = sample.scales[axis].points
        counts = sample.frequencies(axis)[0]
    else:
        scores, times = np.unique(sample.real_scores[0, :, axis].round(12), return_counts=True)
        counts = times.astype(float)
    return dict(zip(scores.tolist(), counts.tolist(), strict=True))
