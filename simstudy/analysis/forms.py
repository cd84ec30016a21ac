"""How far apart a condition's two forms are."""

import numpy as np

from simstudy.analysis.aggregate import Rows
from simstudy.analysis.snapshot import Snapshot
from simstudy.results import tables
from simstudy.results.store import read

_TAIL = 0.005  # of the population at each end, whose scores do not count for the largest gap


def form_rows(store: Snapshot) -> Rows:
    """Each form's mean and SD, and the gap between the common criterion and the identity."""
    rows: Rows = []
    for condition in range(len(store.conditions)):
        for _, file in store.files("populations", condition):
            stored = tables.rows(read(file), "populations", ())
            if np.isnan(stored["probability"]).any():
                continue
            columns = {}
            for form in "xy":
                scores = stored["score"][stored["form"] == form]
                weights = stored["probability"][stored["form"] == form]
                mean = weights @ scores
                columns[f"mean_{form}"] = mean
                columns[f"sd_{form}"] = np.sqrt(weights @ (scores - mean) ** 2)
            is_x = stored["form"] == "x"
            weights = stored["probability"][is_x]
            gaps = np.abs(stored["criterion"] - stored["score"])[is_x]
            at_most = np.cumsum(weights)
            is_central = (at_most > _TAIL) & (at_most - weights < 1 - _TAIL)
            columns["mean_gap"] = weights @ gaps
            columns["largest_gap"] = gaps[is_central].max()
            rows.append((condition, columns))
    return rows
