"""The figure of one data set's conversions."""

import pandas as pd

from simstudy.display.facets import facets, finish
from simstudy.display.figure_style import BAND, colour, line, styled
from simstudy.display.journal_figure import JournalFigure


@styled
def conversion_figure(tables: dict[str, pd.DataFrame], form: str) -> JournalFigure:
    """Each conversion less the identity, its standard error, and the examinees behind it."""
    titles = [
        ["Equated \N{MINUS SIGN} score, \N{PLUS-MINUS SIGN} 2 SE"],
        ["Standard error"],
    ]
    has_scores = "examinees" in next(iter(tables.values()))
    if has_scores:
        titles.append(["Examinees"])
    figure, (gain, errors, *counts) = facets(titles, "double", len(titles))
    gain.axhline(0, color="0.6", linewidth=0.5)
    for index, (name, table) in enumerate(tables.items()):
        seen = table[table["data"] != "extrapolated"] if has_scores else table
        score = seen["score"]
        moved = seen["equated"] - score
        se = seen["asee"]
        label = name if len(tables) > 1 else None
        gain.plot(score, moved, gid=label, **line(index))
        gain.fill_between(
            score, moved - 2 * se, moved + 2 * se, color=colour(index), alpha=0.13, linewidth=0
        )
        errors.plot(score, se, **line(index))
    errors.set_ylim(bottom=0)
    for axes in counts:
        axes.fill_between(
            seen["score"], seen["examinees"], step="mid", color=BAND, edgecolor="0.4", linewidth=0.5
        )
        axes.set_ylim(bottom=0)
    return finish(figure, f"Score on form {form}", "")
