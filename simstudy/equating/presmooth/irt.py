"""Presmoothing by an item response model: the score distribution that the fitted items imply."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, cast

import numpy as np
from pydantic import model_validator
from scipy.special import logit

from simstudy.common.errors import InputError
from simstudy.common.options import Positive, Real
from simstudy.equating.presmooth.fit import Presmoother
from simstudy.equating.presmooth.irt_fit import IrtFit
from simstudy.equating.presmooth.sandwich import ERRORS_IN_WORDS
from simstudy.equating.sample import Group, Sample
from simstudy.equating.words import Clauses, Layout
from simstudy.irt.items import Items
from simstudy.irt.responses import Responses
from simstudy.numerics.estimate import Estimate, Source
lazy from simstudy.irt.calibrate import Calibration, calibrate

if TYPE_CHECKING:
    # What may be given, and then what it becomes.
    PriorSetting = Sequence[float] | Literal["none"]
else:
    PriorSetting = tuple[Real, Positive] | Literal["none"]

_PRIORS_3PL = {
    "slope_prior": (1.2, 1.0),
    "intercept_prior": (0.0, 3.0),
    "guessing_prior": (-1.4, 0.5),
}
_FEWEST_ITEMS = {"rasch": 2, "2pl": 3, "3pl": 4}  # with fewer, parameters outnumber patterns
_IN_PRINT = {"rasch": "Rasch", "2pl": "2PL", "3pl": "3PL", "stocking-lord": "Stocking-Lord"}


class Irt(Presmoother):
    """Presmoothing by an item response model (Andersson & Wiberg 2017). It needs item responses.

    Each group is calibrated on its own, on all the items it took, with standard normal abilities.

    Args:
        model (default "2pl"): "rasch", "2pl" or "3pl".
        slope_prior (default "none"): The mean and SD of a normal prior on each slope. For the 3PL
            the default is [1.2, 1].
        intercept_prior (default "none"): Likewise on each intercept, -a b. For the 3PL with a slope
            prior the default is [0, 3].
        guessing_prior (default "none"): The mean and SD of a normal prior on logit(c). For the 3PL
            the default is [-1.4, 0.5].
        covariance (default "sandwich"): The "sandwich" holds under misfit and priors. "model" is
            the inverse of the information.
        scale_linking (default "stocking-lord"): How post-stratification puts the two groups on one
            scale, through the anchor's items: "stocking-lord" or "mean-mean".

    Example:
        >>> model = ss.Irt(model="3pl", guessing_prior=(-1.4, 0.3))
        >>> method = ss.Kernel(presmooth=model)
        >>> model.slope_prior
        (1.2, 1.0)
    """

    has_joint_table: ClassVar[bool] = False
    needs_responses: ClassVar[bool] = True

    model: Literal["rasch", "2pl", "3pl"] = "2pl"
    slope_prior: PriorSetting = "none"
    intercept_prior: PriorSetting = "none"
    guessing_prior: PriorSetting = "none"
    covariance: Literal["model", "sandwich"] = "sandwich"
    scale_linking: Literal["stocking-lord", "mean-mean"] = "stocking-lord"

    @model_validator(mode="before")
    @classmethod
    def _default_priors(cls, given: Any) -> Any:
        if not (isinstance(given, dict) and given.get("model") == "3pl"):
            return given
        if given.get("slope_prior") == "none":
            return {"guessing_prior": _PRIORS_3PL["guessing_prior"]} | given
        return _PRIORS_3PL | given

    @model_validator(mode="after")
    def _only_3pl_guesses(self) -> Self:
        if self.model != "3pl" and self.guessing_prior != "none":
            raise ValueError(f'the {self.model} has no guessing; drop guessing_prior or use "3pl"')
        return self

    @classmethod
    def useful_options(cls, model: str, link: str | None) -> set[str]:
        options = super().useful_options(model, link)
        if model != "3pl":
            options.remove("guessing_prior")
        if link != "poststratified":
            options.remove("scale_linking")
        return options

    def fit(self, group: Group) -> IrtFit:
        sample = group.sample
        if sample.responses is None and sample.many_responses is None and not sample.true_items:
            raise InputError(f"No fit: {next(self.problems(group))}.")
        return cast(IrtFit, super().fit(group))

    def clauses(self, layout: Layout, link: str | None) -> Clauses:
        clauses = {"presmooth": f"{_IN_PRINT[self.model]} presmoothing"}
        priors = {
            "slope_prior": ("slopes", self.slope_prior),
            "intercept_prior": ("intercepts", self.intercept_prior),
            "guessing_prior": ("the logit of guessing", self.guessing_prior),
        }
        for name, (parameters, setting) in priors.items():
            if prior := _normal_prior(setting):
                moments = f"mean {prior[0]:.10g} and SD {prior[1]:.10g}"
                clauses[f"presmooth.{name}"] = f"a normal prior on {parameters} with {moments}"
        if len(clauses) == 1:
            clauses["presmooth.priors"] = "no priors"
        if link == "poststratified":
            linking = _IN_PRINT.get(self.scale_linking, self.scale_linking)
            clauses["presmooth.scale_linking"] = f"{linking} linking"
        return clauses

    def error_clauses(self) -> Clauses:
        return {"presmooth.covariance": ERRORS_IN_WORDS[self.covariance]}

    def procedures(self) -> list[str]:
        return [
            "Item response models were fitted to each group separately by marginal maximum "
            "likelihood (with priors, by the posterior mode), with standard normal abilities on 61 "
            "equally spaced quadrature nodes from -6 to 6, and on more for over 60 items"
        ]

    def problems(self, group: Group) -> Iterator[str]:
        if group.sample.responses is None:
            yield (
                f"{self.model} presmoothing needs item responses, and these data are scores; "
                'use "loglinear" or "none"'
            )
        elif group.sample.responses.items < _FEWEST_ITEMS[self.model]:
            yield f'the {self.model} needs {_FEWEST_ITEMS[self.model]} items or more; use "none"'

    def _fit(self, group: Group, source: Source) -> IrtFit:
        sample = group.sample
        statistics = {}
        if sample.responses is None:
            parameters = self._population_values(sample)
        else:
            found = self._calibrate(sample.responses, sandwich=self.covariance == "sandwich")
            together = Estimate(found.parameters, {source: found.root}, found.status)
            parameters = _by_kind(together, sample.responses.items)
            statistics["log_likelihood"] = Estimate(found.log_likelihood[:, None], {}, found.status)
        took_x = group.variables[0] == "x"
        return IrtFit(sample, statistics, parameters, self.scale_linking, took_x)

    def _calibrate(self, responses: Responses, sandwich: bool) -> Calibration:

        return calibrate(
            responses,
            self.model,
            _normal_prior(self.slope_prior),
            _normal_prior(self.guessing_prior),
            _normal_prior(self.intercept_prior),
            sandwich,
        )

    def _population_values(self, sample: Sample) -> list[Estimate]:
        """What the fit tends to in large samples: the true items, if the model includes them."""
        items = sample.true_items
        if items is not None and self._includes(items):
            kinds = [items.a, -items.a * items.b]
            if self.model == "3pl":
                kinds.append(logit(items.c))
            return [Estimate.exact(kind[None]) for kind in kinds]

        def fit_many() -> list[Estimate]:
            assert sample.many_responses is not None
            responses = sample.many_responses(_examinees_for_the_limit(self.model, sample))
            found = self._calibrate(responses, sandwich=False)
            return _by_kind(Estimate(found.parameters, {}, found.status), responses.items)

        priors = self.slope_prior, self.guessing_prior, self.intercept_prior
        return sample.shared((self.model, priors), fit_many)

    def _includes(self, items: Items) -> bool:
        if self.model == "3pl":
            return True
        return not items.c.any() and (self.model == "2pl" or np.ptp(items.a) == 0)


def _normal_prior(setting: PriorSetting) -> tuple[float, float] | None:
    if setting == "none":
        return None
    mean, sd = setting
    return mean, sd


def _by_kind(parameters: Estimate, items: int) -> list[Estimate]:
    firsts = range(0, parameters.value.shape[1], items)
    return [parameters[first : first + items] for first in firsts]


def _examinees_for_the_limit(model: str, sample: Sample) -> int:
    """Enough for the fit's own error to be small beside that of one replication.

    The 3PL and long tests cost more for each examinee, so start from fewer.
    """
    examinees = 2**18
    if model == "3pl":
        examinees //= 4
    if max(indices.max() for indices in sample.item_sets) >= 100:
        examinees //= 4
    while examinees < min(32 * sample.size, 2**20):
        examinees *= 2
    return examinees
