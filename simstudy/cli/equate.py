"""The equate command's options."""

from collections.abc import Iterable
from dataclasses import dataclass
from inspect import signature
from pathlib import Path
from typing import Annotated, Any

import typer

lazy from simstudy.cli.equating import equate_files

_HELP = {
    "design": "eg, sg, cb, chained or poststratified. By default sg for one file and eg for two, "
    "unless they have an anchor.",
    "method": "kernel (default), cef, equipercentile, linear, mean, identity, tucker, levine, "
    "circle-arc or true-score. Repeat it to compare methods.",
    "presmooth": "none, loglinear, rasch, 2pl, 3pl, gpcm or grm. By default loglinear; none for "
    "cef and the moment methods; 2pl for true-score. Item parameters are taken as given.",
    "polytomous": "gpcm or grm: the model of polytomous items among rasch, 2pl or 3pl items.",
    "calibration": "With an anchor: separate (default), concurrent or fixed-anchor.",
    "grid": "Where stocking-lord and haebara compare curves: gauss-hermite (default), abilities, "
    "or equally weighted points.",
    "symmetric": "Compare the curves on both groups' scales.",
    "categories": "How many each item has, as in 4 or q9=4,essay*=7; else its highest score + 1.",
    "missing": "A missing response is wrong (default); or not-given, for an item response model.",
    "scaling": "For item parameters: the constant D of their slopes, such as 1.7; 1 by default.",
    "abilities": "For item parameters: each group's file of theta and weight; else N(0, 1).",
    "degree": "Of the log-linear model or CEF, for every score not set below; 4 by default.",
    "cross": "A cross term, repeatable; 1,1 by default. Or none, or full.",
    "select": "aic or bic: choose log-linear degrees from 2 up to those given.",
    "covariance": "model: the textbook's. sandwich: allows for misfit and priors; the default for "
    "IRT. corrected: the sandwich for small samples too; the default for loglinear and cef.",
    "slope": "A normal prior on IRT slopes, or none. For the 3PL 1.2,1 by default.",
    "intercept": "Likewise on intercepts. For the 3PL with a slope prior 0,3 by default.",
    "guessing": "A normal prior on the logit of guessing, or none; -1.4,0.5 by default.",
    "linking": "Of separate fits: stocking-lord (default), haebara, mean-mean or mean-sigma.",
    "bandwidth": "pen1 (default), pen1+pen2, silverman, double-smoothing, leave-one-out or linear. "
    "Or, in score units, one number or one each for X, Y, X's anchor and Y's anchor.",
    "anchor": "external (default), or internal if the anchor counts towards the scores. Levine "
    "needs it to be given.",
    "weight": "Post-stratified: the first population's share. CB: the share of each form's "
    "first-taken data. 0.5 by default.",
    "range": "The possible scores on X; else inferred. Circle-arc needs it to be given.",
    "real": "Scores may lie between the range's steps.",
    "scenario": "Write a study that has these data as its population.",
}
_RANGE = "LO:HI[:STEP]"

Text = str | None
Integer = int | None


def _option(help: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help, metavar=metavar, show_default=False)


@dataclass(frozen=True)
class EquateOptions:
    files: Annotated[list[Path], typer.Argument(help="X's file, then Y's; one file for sg.")]
    design: Annotated[Text, _option(_HELP["design"])] = None
    method: Annotated[list[str] | None, _option(_HELP["method"])] = None
    presmooth: Annotated[Text, _option(_HELP["presmooth"])] = None
    polytomous: Annotated[Text, _option(_HELP["polytomous"])] = None
    degree: Annotated[Integer, _option(_HELP["degree"])] = None
    degree_y: Annotated[Integer, _option("The degree for Y.")] = None
    degree_anchor: Annotated[Integer, _option("The degree for the anchor.")] = None
    cross: Annotated[list[str] | None, _option(_HELP["cross"], "I,J")] = None
    select: Annotated[Text, _option(_HELP["select"])] = None
    covariance: Annotated[Text, _option(_HELP["covariance"])] = None
    slope_prior: Annotated[Text, _option(_HELP["slope"], "MEAN,SD")] = None
    intercept_prior: Annotated[Text, _option(_HELP["intercept"], "MEAN,SD")] = None
    guessing_prior: Annotated[Text, _option(_HELP["guessing"], "MEAN,SD")] = None
    guessing: Annotated[float | None, _option("Fix the 3PL's c at this chance.", "C")] = None
    calibration: Annotated[Text, _option(_HELP["calibration"])] = None
    scale_linking: Annotated[Text, _option(_HELP["linking"])] = None
    linking_grid: Annotated[Text, _option(_HELP["grid"], "NAME|LO,HI,POINTS")] = None
    symmetric_linking: Annotated[
        bool | None, typer.Option("--symmetric-linking", help=_HELP["symmetric"])
    ] = None
    kernel: Annotated[Text, _option("gaussian (default), logistic or uniform.")] = None
    bandwidth: Annotated[Text, _option(_HELP["bandwidth"], "RULE|H[,H...]")] = None
    anchor: Annotated[Text, _option(_HELP["anchor"])] = None
    weight: Annotated[float | None, _option(_HELP["weight"])] = None
    real_scores: Annotated[bool, typer.Option("--real-scores", help=_HELP["real"])] = False
    range_x: Annotated[Text, _option(_HELP["range"], _RANGE)] = None
    range_y: Annotated[Text, _option("Likewise for Y.", _RANGE)] = None
    range_anchor: Annotated[Text, _option("Likewise for the anchor.", _RANGE)] = None
    score_column: Annotated[Text, _option("The column of each file's own scores.", "NAME")] = None
    x_column: Annotated[Text, _option("The column of scores on X.", "NAME")] = None
    y_column: Annotated[Text, _option("The column of scores on Y.", "NAME")] = None
    anchor_column: Annotated[Text, _option("The column of anchor scores.", "NAME")] = None
    count_column: Annotated[Text, _option("The column of frequencies, or none.", "NAME")] = None
    items: Annotated[Text, _option("The columns of item responses.", "GLOB[,GLOB...]")] = None
    anchor_items: Annotated[Text, _option("The anchor's items.", "GLOB")] = None
    y_items: Annotated[Text, _option("Y's items, where one file has both forms.", "GLOB")] = None
    categories: Annotated[Text, _option(_HELP["categories"], "[GLOB=]N[,...]")] = None
    missing: Annotated[Text, _option(_HELP["missing"])] = None
    scaling: Annotated[float | None, _option(_HELP["scaling"], "D")] = None
    abilities: Annotated[Text, _option(_HELP["abilities"], "FILE,FILE")] = None
    sheet: Annotated[Text, _option("The sheet of a workbook.", "NAME")] = None
    reverse: Annotated[bool, typer.Option("--reverse", help="Equate Y to X.")] = False
    bootstrap: Annotated[Integer, _option("Add a standard error from so many resamples.")] = None
    seed: Annotated[int, _option("The bootstrap's seed; 1 by default.")] = 1
    out: Annotated[Path | None, _option("Write the conversion table.", "FILE.csv")] = None
    figure: Annotated[Path | None, _option("Write a PDF, SVG or PNG figure.", "FILE")] = None
    scenario: Annotated[Path | None, _option(_HELP["scenario"], "FILE.toml")] = None

    def given(self, names: Iterable[str]) -> dict[str, Any]:
        """Those of the named options that the command has, and that were given."""
        values = {name: getattr(self, name, None) for name in names}
        return {name: value for name, value in values.items() if value is not None}


def equate(**options: Any) -> None:
    """Equate real data: form X to form Y."""
    equate_files(EquateOptions(**options))


equate.__signature__ = signature(EquateOptions)  # type: ignore[attr-defined]  # for typer
