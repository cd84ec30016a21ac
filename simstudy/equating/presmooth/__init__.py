"""Presmoothers, which turn a sample into an estimate of its score distribution."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field

from simstudy.equating.presmooth.fit import Presmoother
from simstudy.equating.presmooth.irt import Irt
from simstudy.equating.presmooth.irt_fit import IrtFit
from simstudy.equating.presmooth.loglinear import LogLinear
from simstudy.equating.presmooth.observed import Unsmoothed

_Known = Unsmoothed | LogLinear | Irt

PRESMOOTHERS: dict[str, type[Presmoother]] = {
    model: kind for kind in get_args(_Known) for model in kind.models()
}


def _expand(setting: object) -> object:
    """A bare name stands for that model's defaults, and a table with no model is log-linear."""
    if isinstance(setting, str):
        return {"model": setting}
    if isinstance(setting, dict):
        return {"model": "loglinear"} | setting
    if not isinstance(setting, Presmoother | Mapping):
        raise ValueError(f"should be one of {', '.join(PRESMOOTHERS)}, or a table of settings")
    return setting


AnyPresmoother = Annotated[_Known, Field(discriminator="model"), BeforeValidator(_expand)]

if TYPE_CHECKING:  # what may be given, and then what it becomes
    Presmoothing = (
        Presmoother
        | Literal["none", "loglinear", "rasch", "2pl", "3pl", "gpcm", "grm"]
        | Mapping[str, Any]
    )
else:
    Presmoothing = AnyPresmoother

__all__ = [
    "PRESMOOTHERS",
    "AnyPresmoother",
    "Irt",
    "IrtFit",
    "LogLinear",
    "Presmoothing",
    "Unsmoothed",
]
