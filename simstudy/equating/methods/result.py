"""What a method returns."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from simstudy.common.status import Status
from simstudy.equating.designs import Design
from simstudy.numerics import statuses
from simstudy.numerics.arrays import Floats, any_in_row
from simstudy.numerics.estimate import Estimate

_ROUNDING = 1e-6  # a fall in the equated scores, in steps of the target scale, that is no fault


@dataclass(frozen=True, eq=False)
class MethodResult(Mapping[str, Estimate]):
    """A method's estimates for R replications at m scores. Each can also be had by its name.

    Args:
        equated: The (R, m) equated scores.
        numbers: Quantities with one value in each replication, (R, 1); none by default.
        curves: Quantities with a value at each score, (R, m); none by default.

    Example:
        >>> data = ss.read("eg", "docs/data/new-form.csv", "docs/data/old-form.csv")
        >>> result = ss.Kernel().apply(data, data.source_scale.points)
        >>> list(result.numbers)
        ['h_x', 'h_y', 'deviance_x', 'deviance_y']
        >>> result["h_x"].se.shape
        (1, 1)
    """

    equated: Estimate
    numbers: Mapping[str, Estimate] = field(default_factory=dict)
    curves: Mapping[str, Estimate] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, estimate in self.items():
            _check_type(name, estimate)

    @classmethod
    def of(cls, estimates: Mapping[str, Estimate]) -> MethodResult:
        """From a dict that has "equated". The others are numbers or curves by their shapes."""
        if isinstance(estimates, MethodResult):
            return estimates
        if "equated" not in estimates:
            raise ValueError('return a MethodResult, or a dict that has "equated"')
        numbers = {}
        curves = {}
        for name, estimate in estimates.items():
            if name == "equated":
                continue
            _check_type(name, estimate)
            if estimate.value.shape[1:] == (1,):
                numbers[name] = estimate
            else:
                curves[name] = estimate
        return cls(estimates["equated"], numbers, curves)

    def __getitem__(self, name: str) -> Estimate:
        return self._by_name[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_name)

    def __len__(self) -> int:
        return len(self._by_name)

    def __or__(self, others: Mapping[str, Estimate]) -> MethodResult:
        """With further estimates, or others in the place of its own."""
        return self.of({**self, **others})

    def __ror__(self, others: Mapping[str, Estimate]) -> MethodResult:
        return self.of({**others, **self})

    def checked(self, data: Design, scores: Floats) -> MethodResult:
        """With a status where the equated scores are not finite, or not monotone."""
        values = self.equated.value
        wanted = (data.replications, len(scores))
        if values.shape != wanted:
            raise ValueError(f"equated has the shape {values.shape}, not {wanted}")
        rises = np.diff(values[:, np.argsort(scores)], axis=1)
        falling = any_in_row(rises < -_ROUNDING * data.target_scale.step)
        undefined = any_in_row(~np.isfinite(values))
        equated = self.equated.flagged(undefined, Status.UNDEFINED)
        return replace(self, equated=equated.flagged(falling, Status.NOT_MONOTONE))

    def with_errors_of(self, other: MethodResult) -> MethodResult:
        """These values, with the errors of another method's estimates of the same things."""
        return self.of({name: with_error_of(other[name], self[name]) for name in self})

    def quantities(self, scores: Floats) -> dict[str, Floats]:
        """The (R, 2) value and standard error of each number, and of each curve at each score.

        A curve's are labelled as in `slope[12]`. An error that was not given is NaN.
        """
        self._check_shapes(*self.equated.value.shape)
        labelled = {}
        for name, estimate in self.numbers.items():
            labelled[name] = _beside_errors(estimate)[:, 0]
        for name, estimate in self.curves.items():
            pairs = _beside_errors(estimate)
            for place, score in enumerate(scores):
                labelled[f"{name}[{score:.10g}]"] = pairs[:, place]
        return labelled

    @cached_property
    def _by_name(self) -> dict[str, Estimate]:
        return {"equated": self.equated, **self.numbers, **self.curves}

    def _check_shapes(self, replications: int, scores: int) -> None:
        for quantities, columns in (self.numbers, 1), (self.curves, scores):
            for name, estimate in quantities.items():
                if estimate.value.shape != (replications, columns):
                    raise ValueError(
                        f'"{name}" has the shape {estimate.value.shape}; give each replication one '
                        f"number, or one for each of the {scores} scores"
                    )


def with_error_of(other: Estimate, estimate: Estimate) -> Estimate:
    """The estimate, with the error of another estimate of the same numbers."""
    caveats = np.where(statuses.failed(other.status), Status.NO_STANDARD_ERROR, other.status)
    status = statuses.first(estimate.status, caveats.astype(np.uint8))
    return Estimate(estimate.value, other.loadings, status).without_error(np.isnan(estimate.value))


def _check_type(name: str, estimate: object) -> None:
    if not isinstance(estimate, Estimate):
        raise ValueError(f'"{name}" is not an Estimate; for plain numbers, use Estimate.exact')


def _beside_errors(estimate: Estimate) -> Floats:
    se = estimate.se if estimate.loadings else np.full(estimate.value.shape, np.nan)
    return np.stack([estimate.value, se], axis=-1)
