"""Exact population values: the target population's score probabilities, and the criteria."""

from typing import NamedTuple

import numpy as np

from simstudy.equating.continuize.continuous import equipercentile
from simstudy.equating.continuize.percentile import PercentileRanks
from simstudy.generation.sampler import Sampler
from simstudy.irt.true_scores import equated_true_scores
from simstudy.numerics.arrays import Floats
from simstudy.numerics.estimate import Estimate


class Target(NamedTuple):
    scores: dict[str, Floats]  # of "x" and "y"
    probabilities: dict[str, Floats]
    criterion: dict[str, Floats]  # each form's scores on the other's scale


@np.errstate(all="ignore")
def target_population(sampler: Sampler) -> Target:
    """The criterion is the percentile-rank equating of the two forms in a blend of the groups.

    That is the population's equipercentile function (Kolen & Brennan 2014).
    """
    blueprint = sampler.blueprint
    expected = sampler.expected()
    probabilities = blueprint.mechanism.target_probabilities(expected, blueprint.criterion_weight)
    scores = {}
    ranks = {}
    for form in ("x", "y"):
        scale = expected.scales[form]
        scores[form] = scale.points
        ranks[form] = PercentileRanks(scale, Estimate.exact(probabilities[form][None]))
    criterion = {}
    for source, target in (("x", "y"), ("y", "x")):
        equated = equipercentile(ranks[source], ranks[target], Estimate.exact(scores[source][None]))
        criterion[source] = equated.value[0]
    return Target(scores, probabilities, criterion)


def true_score_function(sampler: Sampler) -> Floats | None:
    """Y's true score at the ability where X's is each of its scores; None if there are no items."""
    x = sampler.blueprint.mechanism.whole_form("x")
    y = sampler.blueprint.mechanism.whole_form("y")
    if x is None or y is None:
        return None
    scores = np.arange(x.layout.top_score + 1.0)
    equated: Floats = equated_true_scores([(1, x.exact())], [(1, y.exact())], scores).value[0]
    return equated
