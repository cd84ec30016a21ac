"""Figures of a run. Each function returns a matplotlib figure.

They share their options. `where` picks conditions by their levels and `methods` picks methods.
`width` is "single" or "double" column, or inches. A figure has at most twelve panels; if there are
more, it shows twelve spread evenly through the grid, and says so.
"""

from simstudy.analysis.figures.by_score import (
    bias,
    conversion,
    coverage,
    differences,
    rmse,
    standard_error_ratio,
    standard_errors,
)
from simstudy.analysis.figures.overview import overview
from simstudy.analysis.figures.sampling import bandwidths
from simstudy.display.facets import facets, finish
from simstudy.display.figure_style import line, styled

__all__ = [
    "bandwidths",
    "bias",
    "conversion",
    "coverage",
    "differences",
    "facets",
    "finish",
    "line",
    "overview",
    "rmse",
    "standard_error_ratio",
    "standard_errors",
    "styled",
]
