"""Presmoothing by an item response model: the score distribution that the fitted items imply."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self, cast

from pydantic import Field, model_validator

from simstudy.common.errors import InputError
from simstudy.common.options import Positive, Real, Whole
from simstudy.equating.presmooth import irt_words
from simstudy.equating.presmooth.calibration import (
    CALIBRATIONS,
    Calibrator,
    Pair,
    common_items,
    unmatched_names,
)
from simstudy.equating.presmooth.fit import Presmoother
from simstudy.equating.presmooth.irt_fit import IrtFit
from simstudy.equating.presmooth.sandwich import ERRORS_IN_WORDS
from simstudy.equating.sample import Group, Sample
from simstudy.equating.words import Clauses, Layout, series
from simstudy.irt.grids import Grid, even_grid, gauss_hermite, normal_grid
from simstudy.irt.item_set import Calibrated, ScaleLink
from simstudy.irt.linking import LINKINGS, Abilities
from simstudy.irt.models import POLYTOMOUS, ItemModel, Logistic
from simstudy.irt.specification import NormalPrior, Specification
from simstudy.numerics.arrays import Ints
from simstudy.numerics.estimate import Estimate, Source

if TYPE_CHECKING:  # what may be given, and then what it becomes
    PriorSetting = Sequence[float] | Literal["none"]
    EvenGrid = Sequence[float]
else:
    PriorSetting = tuple[Real, Positive] | Literal["none"]
    _Ability = Annotated[Real, Field(ge=-20, le=20)]
    EvenGrid = tuple[_Ability, _Ability, Annotated[Whole, Field(ge=2, le=1001)]]

_PRIORS_3PL = {
    "slope_prior": (1.2, 1.0),
    "intercept_prior": (0.0, 3.0),
    "guessing_prior": (-1.4, 0.5),
}
_FEWEST_ITEMS = {"rasch": 2, "2pl": 3, "3pl": 4}  # with fewer, parameters outnumber patterns
_OF_LINKING = {"scale_linking", "linking_grid", "symmetric_linking"}
_LINKING_NODES = 30


class Irt(Presmoother):
    """Presmoothing by an item response model (Andersson & Wiberg 2017).

    It needs item responses. Or it takes item parameters as they are given, whatever its `model`.

    Args:
        model (default "2pl"): "rasch", "2pl" or "3pl"; or "gpcm" (generalized partial credit) or
            "grm" (graded response), under which an item with two categories is a 2PL item.
        polytomous (default None): "gpcm" or "grm", for items with more than two categories among
            Rasch, 2PL or 3PL items. "rasch" with "gpcm" is the partial credit model.
        guessing (default None): Fixes the 3PL's c at this chance. By default it is estimated.
        slope_prior (default "none"): The mean and SD of a normal prior on each slope. For the 3PL
            the default is [1.2, 1].
        intercept_prior (default "none"): Likewise on each intercept, -a b. For the 3PL with a slope
            prior the default is [0, 3].
        guessing_prior (default "none"): The mean and SD of a normal prior on logit(c). For the 3PL
            the default is [-1.4, 0.5].
        covariance (default "sandwich"): The "sandwich" holds under misfit and priors. "model" is
            the inverse of the information.
        calibration (default "separate"): With an anchor, the groups may be fitted "separate",
            "concurrent", or with Q's "fixed-anchor" items held at P's estimates.
        scale_linking (default "stocking-lord"): How separate calibrations are put on one scale:
            "stocking-lord", "haebara", "mean-mean" or "mean-sigma". A chained link needs none.
        linking_grid (default "gauss-hermite"): Where the first two compare curves: on 30
            "gauss-hermite" nodes for a standard normal; over the group's own "abilities"; or with
            equal weights at [lowest, highest, number of points].
        symmetric_linking (default false): Whether they compare on Q's scale as well as on P's.

    Example:
        >>> model = ss.Irt(model="3pl", polytomous="gpcm", scale_linking="haebara")
        >>> method = ss.Kernel(presmooth=model, link="poststratified")
        >>> model.slope_prior
        (1.2, 1.0)
    """

    has_joint_table: ClassVar[bool] = False
    needs_responses: ClassVar[bool] = True

    model: Literal["rasch", "2pl", "3pl", "gpcm", "grm"] = "2pl"
    polytomous: Literal["gpcm", "grm"] | None = None
    guessing: Annotated[Real, Field(gt=0, lt=1)] | None = None
    slope_prior: PriorSetting = "none"
    intercept_prior: PriorSetting = "none"
    guessing_prior: PriorSetting = "none"
    covariance: Literal["model", "sandwich"] = "sandwich"
    calibration: Literal["separate", "concurrent", "fixed-anchor"] = "separate"
    scale_linking: Literal["stocking-lord", "haebara", "mean-mean", "mean-sigma"] = "stocking-lord"
    linking_grid: Literal["gauss-hermite", "abilities"] | EvenGrid = "gauss-hermite"
    symmetric_linking: bool = False

    @model_validator(mode="before")
    @classmethod
    def _default_priors(cls, given: Any) -> Any:
        if not (isinstance(given, dict) and given.get("model") == "3pl"):
            return given
        priors = dict(_PRIORS_3PL)
        if given.get("slope_prior") == "none":
            del priors["intercept_prior"]
        if given.get("guessing") is not None:
            del priors["guessing_prior"]
        return priors | given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        has_prior = self.guessing_prior != "none"
        if self.model != "3pl" and (has_prior or self.guessing):
            option = "guessing_prior" if has_prior else "guessing"
            raise ValueError(f'the {self.model} has no guessing; drop {option} or use "3pl"')
        if has_prior and self.guessing:
            raise ValueError("guessing is fixed, so has no prior; drop one of the two")
        if self.model in POLYTOMOUS and self.polytomous not in (None, self.model):
            raise ValueError(f"the {self.model} is itself polytomous; drop polytomous")
        if not isinstance(self.linking_grid, str) and self.linking_grid[0] >= self.linking_grid[1]:
            raise ValueError("linking_grid is [lowest, highest, number of points]")
        return self

    @classmethod
    def useful_options(cls, model: str, link: str | None) -> set[str]:
        options = super().useful_options(model, link)
        if model != "3pl":
            options -= {"guessing_prior", "guessing"}
        if model in POLYTOMOUS:
            options.remove("polytomous")
        if link is None:
            options.remove("calibration")
        if link != "poststratified":
            options -= _OF_LINKING
        return options

    @property
    def specification(self) -> Specification:
        """What is fitted."""
        is_polytomous = self.model in POLYTOMOUS
        return Specification(
            binary="2pl" if is_polytomous else self.model,
            slope_prior=_normal_prior(self.slope_prior),
            guessing_prior=_normal_prior(self.guessing_prior),
            intercept_prior=_normal_prior(self.intercept_prior),
            polytomous=self.model if is_polytomous else self.polytomous or "gpcm",
            guessing=self.guessing,
        )

    @property
    def calibrator(self) -> Calibrator:
        """How it is fitted."""
        return Calibrator(self.specification, self.covariance == "sandwich")

    def fit(self, group: Group) -> IrtFit:
        sample = group.sample
        if sample.responses is None and sample.many_responses is None and not sample.known_items:
            raise InputError(f"No fit: {next(self.problems(group))}.")
        return cast(IrtFit, super().fit(group))

    def statistics(self, groups: list[Group], link: str | None) -> dict[str, Estimate]:
        """The log-likelihoods and, where the groups are put on one scale, A and B."""
        numbers = super().statistics(groups, link)
        second = self.fit(groups[-1])
        if self.calibration == "concurrent" and numbers:  # there is only one
            numbers = {"log_likelihood": second.statistics["log_likelihood"]}
        if second.link and (link == "poststratified" or self.calibration != "separate"):
            numbers["A"], numbers["B"] = second.link()
        return numbers

    def clauses(self, layout: Layout, link: str | None) -> Clauses:
        return irt_words.clauses(self, link)

    def error_clauses(self) -> Clauses:
        return {"presmooth.covariance": ERRORS_IN_WORDS[self.covariance]}

    def procedures(self) -> list[str]:
        return irt_words.procedures(self.calibration)

    def problems(self, group: Group) -> Iterator[str]:
        sample = group.sample
        if sample.responses is None and not sample.is_given:
            yield (
                f"{self.model} presmoothing needs item responses, and these data are scores; "
                'use "loglinear" or "none"'
            )
            return
        if not sample.is_given:
            yield from self._problems_of_fitting(sample)
        if group.linked:
            yield from self._problems_of_linking(*group.linked)
        elif self.calibration != "separate":
            yield f'{self.calibration} calibration needs an anchor; drop it, or use design = "neat"'

    def _problems_of_fitting(self, sample: Sample) -> Iterator[str]:
        fewest = _FEWEST_ITEMS[self.specification.binary]
        if len(sample.categories) < fewest:
            yield f'the {self.model} needs {fewest} items or more; use "none"'
        if max(sample.categories) > 2 and not (self.polytomous or self.model in POLYTOMOUS):
            yield (
                f"the {self.model} is for right-or-wrong items, and some have more categories; "
                'use "gpcm" or "grm", or name one of them as polytomous'
            )

    def _problems_of_linking(self, p: Sample, q: Sample) -> Iterator[str]:
        if not (p.categories and q.categories):  # a group of scores has its own problem
            return
        in_p, in_q = common_items(p, q)
        anchor = self._formats(p, in_p)
        if unmatched := unmatched_names(p, q):
            yield (
                f"only one group has the anchor's {series(unmatched)}; give each anchor item one "
                "name, or choose those in common with --anchor-items"
            )
        elif anchor != self._formats(q, in_q):
            yield (
                "the anchor's items must have the same categories and polytomous models in P and "
                "Q; give them the same names or order"
            )
        if self.calibration == "separate":
            if self.scale_linking == "mean-sigma" and anchor == [Logistic()]:
                yield 'mean-sigma linking needs two anchor items or more; use "stocking-lord"'
        elif q.is_given and not p.is_given and self.calibration == "fixed-anchor":
            yield "the fixed parameters must be the first group's; swap the files and add --reverse"
        elif q.is_given or (p.is_given and self.calibration == "concurrent"):
            yield f'{self.calibration} calibration needs responses, not parameters; use "separate"'

    def _formats(self, sample: Sample, items: Ints) -> list[ItemModel]:
        """Some items' models, whether or not they can be guessed."""
        models = self.specification.models(sample.categories)
        if sample.is_given and sample.known_items:
            models = sample.known_items.models
        return [Logistic() if models[item].guesses else models[item] for item in items]

    def _fit(self, group: Group, source: Source) -> IrtFit:
        sample = group.sample
        calibrator = self.calibrator
        if not group.linked:
            calibrated = calibrator.alone(sample)
            return IrtFit(sample, _statistics(calibrated), calibrated)
        p, q = group.linked
        calibrate = partial(CALIBRATIONS[self.calibration], calibrator, p, q)
        pair = p.shared((calibrator, self.calibration, q), calibrate)
        link = partial(p.shared, (self, q), partial(self._link, p, q, pair))
        calibrated = pair[sample is q]
        return IrtFit(sample, _statistics(calibrated), calibrated, link, is_second=sample is q)

    def _link(self, p: Sample, q: Sample, pair: Pair) -> ScaleLink:
        first, second = pair
        if second.link:
            return second.link
        in_p, in_q = common_items(p, q)
        abilities = Abilities(self._grid(p), self._grid(q) if self.symmetric_linking else None)
        return LINKINGS[self.scale_linking](first.items[in_p], second.items[in_q], abilities)

    def _grid(self, sample: Sample) -> Grid:
        match self.linking_grid:
            case "abilities":
                return sample.abilities or normal_grid(sample.scales[1].size - 1)
            case [lowest, highest, points]:
                return even_grid(lowest, highest, int(points))
        return gauss_hermite(_LINKING_NODES)


def _normal_prior(setting: PriorSetting) -> NormalPrior:
    if setting == "none":
        return None
    mean, sd = setting
    return mean, sd


def _statistics(calibrated: Calibrated) -> dict[str, Estimate]:
    if calibrated.log_likelihood is None:
        return {}
    status = calibrated.items.slopes.status
    return {"log_likelihood": Estimate(calibrated.log_likelihood[:, None], {}, status)}
