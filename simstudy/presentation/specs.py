"""What a figure or a table is to show. A scenario and the Python API give the same options."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field

from simstudy.common.options import Options, Positive, Real, Whole
from simstudy.display.markup import marked
from simstudy.presentation.labels import dotted

FigureKind = Literal[
    "plot",
    "standard_errors",
    "standard_error_ratio",
    "bias",
    "rmse",
    "mcse",
    "coverage",
    "conversion",
    "differences",
    "distributions",
    "bandwidths",
    "overview",
]
FileFormat = Literal["pdf", "svg", "png", "tiff", "eps"]


def _as_list(given: object) -> object:
    return [given] if isinstance(given, str) else given


def _typesets(text: str) -> str:
    marked(text)
    return text


def _rising(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] >= ends[1]:
        raise ValueError("should be [lowest, highest]")
    return ends


def _with_dotted_keys(where: object) -> object:
    if not isinstance(where, Mapping):
        return where
    return {factor: np.asarray(level, dtype=object).tolist() for factor, level in dotted(where)}


Names = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
Wording = Annotated[str, Field(max_length=2000), AfterValidator(_typesets)]
Interval = Annotated[tuple[Real, Real], AfterValidator(_rising)]
Inches = Annotated[Real, Field(ge=1, le=50)]


class ExhibitSpec(Options):
    """The options that figures and tables share."""

    measure: Names = ()
    """A measure, or a list of them. Several make "measure" a factor, as "method" is."""
    rows: Names | None = None
    """The factor, or list of factors, that goes down the page."""
    columns: Names | None = None
    """Likewise across it."""
    where: Annotated[dict[str, Any], BeforeValidator(_with_dotted_keys)] | None = None
    """A level, or a list of levels, for some factors. By default every condition is shown."""
    methods: Names | None = None
    """The methods to show, in order. By default all."""
    average: Names = ()
    """Factors over whose levels to take the mean."""
    scores: Interval | None = None
    """[lowest, highest]: the scores to show, or to average over."""
    weights: Any = "population"
    """Of the scores in a mean: "population", "equal", a list, or a table from scores to weights."""
    criterion: Literal["common", "own", "identity", "true-score"] | None = None
    """The truth, if not the report's."""
    reference: str | None = None
    """The method from which differences are taken, if not the report's."""
    across: str | None = None
    """A method's setting that is a factor. Differences are then taken from its first level."""
    errors: bool | None = None
    """Whether to show simulation errors. Tables do by default, and figures where they are clear."""
    caption: Wording | None = None
    """In place of the caption that is written for it."""


class FigureSpec(ExhibitSpec):
    kind: FigureKind = "plot"
    """Or the name of another of `ss.figures`, which then needs no `measure`."""
    x: str = "score"
    """Or a factor, to show the measure's mean over scores against it."""
    lines: Names | None = None
    """The factor, or two, whose levels share a panel. By default the method; [] for none."""
    band: bool | Positive | None = None
    """Shade the difference that matters: true for half a step, or a number. By default it is shaded
    where the curves come near it."""
    grey: bool = False
    """Draw in greys, dashes and markers alone."""
    width: Literal["single", "double"] | Inches | None = None
    """One column, "single" (85 mm); two, "double" (175 mm); or inches. By default
    "single" only for one panel."""
    height: Inches | None = None
    """In inches. By default it follows from the number of rows."""
    share_y: bool | Literal["row"] | None = None
    """Whether all panels of a measure have one y axis, or each "row" has."""
    y_range: Interval | None = None
    """[lowest, highest] of the y axis."""
    y_label: Wording | None = None
    """In place of the measure's name."""
    quantity: str = "h_x"
    """The one that "bandwidths" shows."""
    formats: Annotated[tuple[FileFormat, ...], BeforeValidator(_as_list), Field(min_length=1)] = (
        "pdf",
        "svg",
        "png",
    )
    """The files to write."""


class TableSpec(ExhibitSpec):
    by_score: bool = False
    """A row for each score, in place of the mean over scores."""
    digits: Annotated[Whole, Field(ge=0, le=10)] | None = None
    """Decimals. By default as many as give a measure's usual simulation error one digit."""
    label: str | None = None
    r"""For LaTeX's `\label`. By default `tab:NAME`."""
