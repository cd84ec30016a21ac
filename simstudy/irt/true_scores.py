"""True-score equating (Lord 1980; Kolen & Brennan 2014, chapter 6)."""

from functools import reduce
from operator import add

import numpy as np

from simstudy.common.status import Status
from simstudy.irt.curves import Curves
from simstudy.irt.item_set import ItemSet
from simstudy.numerics.arrays import Floats, Ints, any_in_row
from simstudy.numerics.estimate import Estimate, Term, propagate
from simstudy.numerics.roots import solve_increasing

type Form = list[tuple[float, ItemSet]]
"""A form's items; or several estimates of them, each with its share of the form's true score."""

_DISTANCES = np.r_[0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 2.0 ** np.arange(3, 17, 2)]
_LADDER = np.r_[-_DISTANCES[::-1], 0.0, _DISTANCES]  # abilities between which a root is sought
_TOLERANCE = 1e-6  # on the last Newton step, which is taken
_AT_AN_END = 1e-9  # score points


@np.errstate(all="ignore")
def equated_true_scores(source: Form, target: Form, scores: Floats) -> Estimate:
    """T_Y(t) where T_X(t) = x, for each of the m scores x. T is a form's expected score.

    No ability has a true score at or below C, the sum of the chances of guessing, so there x goes
    to x C_Y / C_X (Kolen 1981). The top score goes to the top score. Past the ends the slope is 1.
    """
    source_top = source[0][1].layout.top_score
    target_top = target[0][1].layout.top_score
    source_chance = _sum_of_chances(source)
    is_inside = (scores > _AT_AN_END) & (scores < source_top - _AT_AN_END)
    is_guessed = is_inside & (scores <= source_chance.value)
    is_solved = is_inside & ~is_guessed

    abilities = _abilities_at(source, np.where(is_solved, scores, np.nan))
    unreached = any_in_row(is_solved & np.isnan(abilities))
    abilities = np.where(is_solved, abilities, 0.0)
    x = _TrueScores(source, abilities)
    y = _TrueScores(target, abilities)
    # The ability moves so as to keep T_X at x.
    terms = x.terms(np.where(is_solved, -y.rise / x.rise, 0.0)) + y.terms(is_solved.astype(float))

    ends = np.where(scores > source_top / 2, scores - source_top + target_top, scores)
    equated = np.where(is_solved, y.value, ends)
    if any(items.layout.guesses.any() for _, items in source):
        ratio = _sum_of_chances(target) / source_chance
        equated = np.where(is_guessed, scores * ratio.value, equated)
        terms.append((is_guessed * scores, ratio))
    return propagate(equated, *terms).flagged(unreached, Status.NO_TRUE_SCORE)


class _TrueScores:
    """T at (R, m) abilities, with its derivatives. `rows` picks some of the replications."""

    def __init__(self, form: Form, abilities: Floats, rows: Ints | slice = slice(None)) -> None:
        self.value = np.zeros_like(abilities)
        self.rise = np.zeros_like(abilities)
        self._gradients = []
        for share, items in form:
            curves = Curves(items.layout, items.values[rows], abilities)
            points = curves.probabilities * (share * items.layout.cell_scores[:, None])
            gradient = curves.gradient(points)
            self.value += points.sum(axis=1)
            self.rise += curves.rise(gradient)
            self._gradients.append((gradient.mT, items))

    def terms(self, factors: Floats) -> list[Term]:
        """For the error of T times (R, m) factors, at fixed abilities."""
        terms = []
        for gradient, items in self._gradients:
            terms += items.terms(np.multiply(factors[..., None], gradient, order="C"))
        return terms


def _abilities_at(form: Form, scores: Floats) -> Floats:
    """The abilities at which T is each of the (R, m) scores, or NaN if it never rises through one.

    Each root is bracketed before Newton's method is let loose. If negative slopes give T several
    rising stretches, the one nearest the mean ability is taken.
    """
    heights = _TrueScores(form, np.tile(_LADDER, (len(scores), 1))).value
    wanted = scores[..., None]
    crosses = (heights[:, None, :-1] <= wanted) & (wanted < heights[:, None, 1:])
    rung = np.where(crosses, np.abs(_LADDER[:-1] + _LADDER[1:]), np.inf).argmin(axis=2)
    lower = _LADDER[rung]
    upper = _LADDER[rung + 1]
    low = np.take_along_axis(heights, rung, axis=1)
    high = np.take_along_axis(heights, rung + 1, axis=1)
    start = np.where(
        crosses.any(axis=2), lower + (upper - lower) * (scores - low) / (high - low), np.nan
    )

    def gaps(abilities: Floats, rows: Ints) -> tuple[Floats, Floats]:
        true = _TrueScores(form, np.nan_to_num(abilities), rows)
        return true.value - scores[rows], true.rise

    return solve_increasing(gaps, start, lower, upper, _TOLERANCE)


def _sum_of_chances(form: Form) -> Estimate:
    sums = []
    for share, items in form:
        chances = items.chances
        sums.append(chances.transformed(np.full((1, chances.value.shape[1]), share)))
    return reduce(add, sums)
