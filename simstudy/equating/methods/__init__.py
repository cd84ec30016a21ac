"""The built-in equating methods."""

from simstudy.equating.methods.base import BuiltIn, Method
from simstudy.equating.methods.cef import Cef
from simstudy.equating.methods.circle_arc import CircleArc
from simstudy.equating.methods.equipercentile import Equipercentile
from simstudy.equating.methods.kernel import Kernel
from simstudy.equating.methods.moments import Identity, Linear, Mean
from simstudy.equating.methods.recipe import MarginMethod, Recipe
from simstudy.equating.methods.result import MethodResult
from simstudy.equating.methods.synthetic import Levine, Tucker
from simstudy.equating.methods.true_score import TrueScore

METHODS: dict[str, type[BuiltIn]] = {
    method.kind(): method
    for method in (
        Kernel,
        Cef,
        Equipercentile,
        Linear,
        Mean,
        Identity,
        Tucker,
        Levine,
        CircleArc,
        TrueScore,
    )
}

__all__ = [
    "METHODS",
    "BuiltIn",
    "Cef",
    "CircleArc",
    "Equipercentile",
    "Identity",
    "Kernel",
    "Levine",
    "Linear",
    "MarginMethod",
    "Mean",
    "Method",
    "MethodResult",
    "Recipe",
    "TrueScore",
    "Tucker",
]
