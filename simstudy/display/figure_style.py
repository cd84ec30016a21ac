"""The look of every figure: journal widths, embedded fonts, and lines that survive grey."""

from collections.abc import Callable
from typing import Any, Literal, TypedDict

import matplotlib as mpl
from matplotlib.typing import LineStyleType

from simstudy.common.errors import InputError

type FigureWidth = Literal["single", "double"] | float
"""One or two columns of a journal, or inches."""


BAND = "0.86"  # the grey of a band that belongs to no one series
_INCHES = {"single": 3.35, "double": 6.9}  # 85 and 175 mm
# Okabe and Ito's, which colour-blind readers can tell apart
_COLOURS = ("#000000", "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
_GREYS = ("0", "0.45", "0.2", "0.58")
# Lengths of ink and of gap, in turn
_DASHES = (
    (),
    (4, 1.5),
    (1, 1.2),
    (5, 1.2, 1, 1.2),
    (2.5, 2.5),
    (8, 2),
    (4, 1, 1, 1, 1, 1),
    (1, 2.5),
)
_MARKERS = "os^DvPX<>"
_NOT_STYLE = ("backend", "backend_fallback", "interactive", "toolbar", "savefig.directory")
_DEFAULTS: dict[Any, Any] = {
    key: mpl.rcParamsDefault[key] for key in mpl.rcParamsDefault if key not in _NOT_STYLE
}
_SETTINGS: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "figure.labelsize": 8,
    "figure.titlesize": 8,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "axes.linewidth": 0.6,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titley": 1.0,
    "axes.titlepad": 4,
    "axes.formatter.useoffset": False,
    "lines.linewidth": 1.1,
    "lines.markersize": 3,
    "figure.constrained_layout.h_pad": 0.055,
    "figure.constrained_layout.w_pad": 0.055,
    "legend.frameon": False,
    "legend.handlelength": 3,
    "legend.columnspacing": 1.5,
    "legend.borderpad": 0.2,
    "legend.borderaxespad": 0.3,
    "legend.labelspacing": 0.35,
    "text.parse_math": False,  # users' names are text
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
    "svg.hashsalt": "simstudy",
    "savefig.dpi": 300,
}


class LineStyle(TypedDict):
    """Keywords for matplotlib's `plot`."""

    color: str
    linestyle: LineStyleType


def styled[Drawing: Callable[..., Any]](function: Drawing) -> Drawing:
    """A decorator that makes a function draw with the fonts and lines of simstudy's figures.

    Your own matplotlib settings do not reach it, and are put back when it returns.

    Args:
        function: One that draws a figure. It keeps its signature.

    Example:
        >>> @ss.figures.styled
        ... def curve(values):
        ...     figure, (panel,) = ss.figures.facets([["Form X"]], "single")
        ...     panel.plot(values)
        ...     return ss.figures.finish(figure, "Score", "Standard error")
        >>> figure = curve([0.4, 0.2, 0.3])
    """
    return mpl.rc_context(_DEFAULTS | _SETTINGS)(function)


def inches(width: FigureWidth) -> float:
    if isinstance(width, str) and width in _INCHES:
        return _INCHES[width]
    if isinstance(width, int | float) and 1 <= width <= 50:
        return width
    raise InputError(f'The width is "single", "double" or 1 to 50 inches, not {width!r}.')


def line(index: int, hue: int | None = None) -> LineStyle:
    """The keywords for plotting one of several series, which differ in dashes as well as colour.

    Args:
        index: The series' place, from 0. The first is solid and black.
        hue: The place whose colour it takes; `index` by default.

    Example:
        >>> figure, (panel,) = ss.figures.facets([["Form X"]], "single")
        >>> lines = panel.plot([0.4, 0.2, 0.3], gid="kernel", **ss.figures.line(1))
    """
    if hue is None:
        hue = index
    dashes = _DASHES[index % len(_DASHES)]
    if not dashes:
        return {"color": colour(hue), "linestyle": "-"}
    return {"color": colour(hue), "linestyle": (0, dashes)}


def colour(index: int, grey: bool = False) -> str:
    if grey:
        return _GREYS[index % len(_GREYS)]
    return _COLOURS[index % len(_COLOURS)]


def marker(index: int) -> str:
    return _MARKERS[index % len(_MARKERS)]
