"""Presmoothers, which turn a sample into an estimate of its score distribution."""

from typing import Annotated, TypeAlias

from pydantic import BeforeValidator, Field

from simstudy.equating.presmooth.irt import Irt
from simstudy.equating.presmooth.loglinear import LogLinear
from simstudy.equating.presmooth.observed import Unsmoothed


def _expand(setting: object) -> object:
    """A bare name stands for that model's defaults, and a table with no model is log-linear."""
    if isinstance(setting, str):
        return {"model": setting}
    return {"model": "loglinear"} | setting if isinstance(setting, dict) else setting


Presmoothing: TypeAlias = Annotated[
    Unsmoothed | LogLinear | Irt, Field(discriminator="model"), BeforeValidator(_expand)
]

__all__ = ["Irt", "LogLinear", "Presmoothing", "Unsmoothed"]
