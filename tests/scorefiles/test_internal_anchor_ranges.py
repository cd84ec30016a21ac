"""An inferred range against the totals that an internal anchor makes possible."""

import pandas as pd

import simstudy as ss


def test_the_total_has_room_for_the_best_own_items_with_the_best_anchor():
    anchor = [0, 1, 2, 3, 4, 2, 3, 1]
    own = {"x": [0, 2, 7, 3, 4, 1, 5, 4], "y": [1, 9, 3, 6, 5, 2, 4, 7]}
    frames = [
        pd.DataFrame({"score": pd.Series(s) + anchor, "anchor": anchor}) for s in own.values()
    ]
    data = ss.read("neat", *frames, internal=True)
    for form, scores in own.items():
        assert (data.scales[form].low, data.scales[form].high) == (0, max(scores) + max(anchor))
