"""How many replications to work on at once."""

from collections.abc import Iterable
from math import prod

import numpy as np

from simstudy.equating.designs import Design
from simstudy.equating.methods import MarginMethod, Method
from simstudy.equating.polynomials import Polynomial
from simstudy.equating.presmooth import Irt, LogLinear
from simstudy.equating.sample import Group

_BATCH_BYTES = 200e6  # for each of the rough counts below
_LARGEST_BATCH = 64


def batch_size(data: Design, methods: Iterable[Method] = ()) -> int:
    """As many replications as fit a memory budget. It affects speed, never a result.

    Without `methods`, it allows for a few methods with the default degrees.
    """
    points = max(scale.size for scale in data.scales.values())
    on_margins = [method for method in methods if isinstance(method, MarginMethod)]
    usual = 0.0
    working = 0.0
    kept = 0.0
    for group in data.groups.values():
        usual += _usual_bytes(group, points)
        working += max((_working_bytes(method, group) for method in on_margins), default=0)
        kept += sum(_kept_bytes(method, group, points) for method in on_margins)
    return int(np.clip(_BATCH_BYTES // max(usual, working, kept), 1, _LARGEST_BATCH))


def _usual_bytes(group: Group, points: int) -> float:
    """For one replication of a group, and the work of an ordinary method."""
    sample = group.sample
    cells = _cells(group)
    cost = 60.0 * points * (points + min(cells, sample.size)) + 300 * cells
    if sample.responses is not None:
        cost += sample.size * (16 + 4 * sample.responses.width) + 45 * _item_parameters(group) ** 2
    return cost


def _working_bytes(method: MarginMethod, group: Group) -> float:
    """For the work that grows with the number of polynomial terms."""
    cost = 0.0
    if isinstance(method.presmoother, LogLinear):
        terms = _terms(method.presmoother, group)
        candidates = len(method.presmoother.candidates(group))
        cost += 20 * terms * _cells(group) + (50 + 2 * candidates) * terms**2
    if isinstance(method, Polynomial):
        terms = _terms(method, group)
        nodes = 13 * max(40, *(scale.size for scale in group.sample.scales))  # of an integral
        observed = _cells(group) if group.sample.real_scores is None else group.sample.size
        cost += 15 * terms * (nodes + observed) + 50 * terms**2
    return cost


def _kept_bytes(method: MarginMethod, group: Group, points: int) -> float:
    """For a method's fits and results, which are kept until the batch is finished."""
    if isinstance(method.presmoother, Irt) and group.sample.responses is not None:
        parameters = _item_parameters(group)
        if method.presmoother.calibration != "separate":  # loadings on both groups' normals
            parameters *= 2
        return 8 * parameters * (parameters + 4 * points)
    columns = points
    if isinstance(method.presmoother, LogLinear):
        columns = _terms(method.presmoother, group)
    if isinstance(method, Polynomial):
        columns += _terms(method, group)
    return 8 * columns * (_cells(group) + 4 * points)


def _item_parameters(group: Group) -> int:
    """At most: an item has one for each category, or three if it can be guessed."""
    return sum(max(3, categories) for categories in group.sample.categories)


def _cells(group: Group) -> int:
    return prod(scale.size for scale in group.sample.scales)


def _terms(polynomial: Polynomial, group: Group) -> int:
    return len(polynomial.terms(polynomial.degrees(group)))
