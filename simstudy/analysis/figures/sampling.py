"""The sampling distribution of a bandwidth."""

from typing import Unpack

import numpy as np

from simstudy.analysis.figures.panels import Choice, Panels, chosen
from simstudy.analysis.run import Run
from simstudy.display.figure_style import BAND, JournalFigure, colour, styled
from simstudy.results import tables
from simstudy.results.store import read

_MOST_VALUES = 50_000


@styled
def bandwidths(run: Run, quantity: str = "h_x", **choice: Unpack[Choice]) -> JournalFigure:
    """A histogram over replications, with the normal density that the mean ASE implies."""
    frame = run.quantities()
    frame = chosen(run, frame[frame["quantity"] == quantity], "ase", choice)
    frame = frame[frame["ase"] > 0]
    layout = Panels.of(run, chosen(run, frame, "ase", choice), ["method"], share_y=False, **choice)
    for axes, levels, rows in layout.panels:
        mean, ase, mcse = (rows[name].iloc[0] for name in ("mean", "ase", "mcse"))
        values = _values(
            run, run.manifest.find({f: levels[f] for f in run.factors}), levels["method"], quantity
        )
        grid = mean + 4 * np.fmax(ase, mcse) * np.linspace(-1, 1, 201)
        counts, edges = np.histogram(
            values, int(np.clip(len(values) ** 0.5, 8, 40)), (grid[0], grid[-1])
        )
        axes.stairs(
            counts / len(values) / np.diff(edges), edges, fill=True, color=BAND, gid="Replications"
        )
        normal = np.exp(-(((grid - mean) / ase) ** 2) / 2) / (ase * np.sqrt(2 * np.pi))
        axes.plot(grid, normal, color=colour(1), gid="Asymptotic normal")
        axes.locator_params(axis="x", nbins=5)
    margin = quantity.removeprefix("h_").replace("_", " in ")
    return layout.finish("Density", f"Bandwidth of {margin[:-1]}{margin[-1].upper()}")


def _values(run: Run, condition: int, method: str, quantity: str) -> list[float]:
    values: list[float] = []
    for _, file in run.store.chunks("quantities", condition)[method]:
        rows = tables.frame(read(file))
        values += rows.loc[rows["quantity"] == quantity, "value"].tolist()
        if len(values) >= _MOST_VALUES:
            break
    return values[:_MOST_VALUES]
