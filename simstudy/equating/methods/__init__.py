"""The built-in equating methods."""

from simstudy.equating.methods.base import Method, Recipe
from simstudy.equating.methods.cef import Cef
from simstudy.equating.methods.kernel import Equipercentile, Kernel
from simstudy.equating.methods.moments import CircleArc, Identity, Levine, Linear, Mean, Tucker

METHODS: dict[str, type[Recipe]] = {
    method.model_fields["method"].default: method
    for method in (Kernel, Cef, Equipercentile, Linear, Mean, Identity, Tucker, Levine, CircleArc)
}

__all__ = [
    "METHODS",
    "Cef",
    "CircleArc",
    "Equipercentile",
    "Identity",
    "Kernel",
    "Levine",
    "Linear",
    "Mean",
    "Method",
    "Recipe",
    "Tucker",
]
