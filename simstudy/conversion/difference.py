"""The standard error of the difference between two equatings, where it can be known.

It is the SEED of von Davier, Holland & Thayer (2004): the length of the difference of the loadings.
"""

import warnings
from collections.abc import Hashable
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from simstudy.common.errors import EquatingWarning, InputError, UnknownCovarianceError
from simstudy.conversion.overlap import are_the_same, may_be_nested
from simstudy.equating.designs import Design
from simstudy.equating.sample import Group
from simstudy.numerics.arrays import Floats
from simstudy.numerics.estimate import Estimate
lazy from simstudy.conversion.result import Equating


class DifferenceErrors(NamedTuple):
    plain: Floats  # with bandwidths treated as known
    modified: Floats  # NaN if neither equating has a bandwidth


def seed_between(first: Equating, second: Equating, independent: bool) -> DifferenceErrors:
    """`independent` is the user's word that groups whose data differ share no examinees."""
    own = first.estimates.equated
    theirs = second.estimates.equated
    if own is theirs:
        return _seed_of(own - theirs)
    for equating in first, second:
        if not equating.estimates.equated.loadings:
            raise UnknownCovarianceError(
                f"{type(equating.method).__name__} gives no standard error"
            )
    if not (own.has_error and theirs.has_error):  # the identity is correlated with nothing
        return _seed_of(own - theirs)

    shared = _shared_samples(first.data, second.data)
    own_groups = _others(first.data, set(shared.values()))
    their_groups = _others(second.data, set(shared))
    nested = [pair for pair in product(own_groups, their_groups) if may_be_nested(*pair)]
    _refuse_if_equal(nested)
    if shared:
        seed = _seed_of(own - _relabelled(theirs, shared))
    else:
        seed = _seed_of_independent(own, theirs)
    if own_groups and their_groups and not independent:
        warnings.warn(_caveat(own_groups, bool(shared), nested), EquatingWarning, stacklevel=3)
    return seed


def _seed_of(gap: Estimate) -> DifferenceErrors:
    return DifferenceErrors(gap.untuned().se[0], gap.modified_se[0])


def _seed_of_independent(own: Estimate, theirs: Estimate) -> DifferenceErrors:
    """The variances add, however each was worked out."""
    plain = np.hypot(own.untuned().se[0], theirs.untuned().se[0])
    if own.is_tuned or theirs.is_tuned:
        return DifferenceErrors(plain, np.hypot(own.se[0], theirs.se[0]))
    return DifferenceErrors(plain, np.full_like(plain, np.nan))


def _shared_samples(first: Design, second: Design) -> dict[Hashable, Hashable]:
    """For each of the second design's samples that the first has too, its identity in the first."""
    shared: dict[Hashable, Hashable] = {}
    for own, theirs in product(first.groups.values(), second.groups.values()):
        is_taken = theirs.sample.identity in shared or own.sample.identity in shared.values()
        if not is_taken and are_the_same(own.sample, theirs.sample):
            shared[theirs.sample.identity] = own.sample.identity
    return shared


def _others(data: Design, identities: set[Hashable]) -> list[Group]:
    return [group for group in data.groups.values() if group.sample.identity not in identities]


def _relabelled(estimate: Estimate, shared: dict[Hashable, Hashable]) -> Estimate:
    loadings = {
        source._replace(sample=shared.get(source.sample, source.sample)): loading
        for source, loading in estimate.loadings.items()
    }
    return replace(estimate, loadings=loadings)


def _refuse_if_equal(nested: list[tuple[Group, Group]]) -> None:
    for own, theirs in nested:
        if own.sample.size == theirs.sample.size:
            raise InputError(
                f"{_both(own, theirs)} have the same scores, but were read in different ways (as "
                "with another range, anchor or design), so the covariance of the equatings is "
                "unknown. Read the data once, and equate them by both methods."
            )


def _both(own: Group, theirs: Group) -> str:
    return f"Group {own.name} of this equating and group {theirs.name} of the other"


def _caveat(
    own_groups: list[Group], shares_a_sample: bool, nested: list[tuple[Group, Group]]
) -> str:
    if shares_a_sample:
        assumption = (
            f"allows for the sample that both equatings have, but takes group {own_groups[0].name} "
            "as independent of the other equating's data"
        )
    else:
        assumption = "takes the two data sets as independent"
    caveat = (
        f"The SEED {assumption}. It is wrong if any examinees are in both; give independent=True "
        "if none are."
    )
    if nested:  # which a small group can also be by chance
        caveat += (
            f" {_both(*nested[0])} may share examinees, since no score is more frequent in the "
            "smaller. Compare a subgroup with the rest of its group."
        )
    return caveat
