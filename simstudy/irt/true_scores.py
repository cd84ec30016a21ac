"""True-score equating (Lord 1980; Kolen & Brennan 2014, chapter 6)."""

import numpy as np

from simstudy.common.status import Status
from simstudy.irt.curves import Curves
from simstudy.irt.item_set import ItemSet
from simstudy.numerics.arrays import Floats, Ints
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

    No ability has a true score below C, the sum of the chances of guessing, so there the function
    is the line from (0, 0) to (C_X, C_Y) (Kolen 1981). An item with a negative slope leaves further
    scores out of reach, at both ends. The lines then run to the lowest T_X on a ladder of
    abilities, and from the highest to the top scores; that rule is simstudy's own. Past the ends
    the slope is 1.
    """
    source_top = source[0][1].layout.top_score
    target_top = target[0][1].layout.top_score
    heights = _TrueScores(source, np.tile(_LADDER, (len(source[0][1].values), 1))).value
    lowest = heights.argmin(axis=1, keepdims=True)
    highest = len(_LADDER) - 1 - heights[:, ::-1].argmax(axis=1, keepdims=True)
    is_end = (scores < _AT_AN_END) | (scores > source_top - _AT_AN_END)
    is_low = scores <= np.maximum(heights.min(axis=1, keepdims=True), _AT_AN_END)
    is_solved = ~is_end & ~is_low & (scores < heights.max(axis=1, keepdims=True))

    roots = _abilities_at(source, np.where(is_solved, scores, np.nan), heights)
    abilities = np.where(is_solved, roots, _LADDER[np.where(is_low, lowest, highest)])
    x = _TrueScores(source, abilities)
    y = _TrueScores(target, abilities)
    x_end = np.where(is_low, 0, source_top)
    y_end = np.where(is_low, 0, target_top)
    # On a line, x is this share of the way from its end. At a root the ability moves to keep T_X.
    share = np.select([is_end, is_solved], [0.0, 1.0], (scores - x_end) / (x.value - x_end))
    slope = np.select(
        [is_end, is_solved], [0.0, y.rise / x.rise], (y.value - y_end) / (x.value - x_end)
    )
    equated = np.where(is_end, scores - x_end + y_end, y_end + share * (y.value - y_end))
    estimate = propagate(equated, *x.terms(-share * slope), *y.terms(share))
    return estimate.flagged((lowest > highest)[:, 0], Status.NO_TRUE_SCORE)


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


def _abilities_at(form: Form, scores: Floats, heights: Floats) -> Floats:
    """The abilities at which T is each of the (R, m) scores. `heights` are T on the ladder.

    Each root is bracketed before Newton's method is let loose. If negative slopes give T several
    rising stretches, the one nearest the mean ability is taken.
    """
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
