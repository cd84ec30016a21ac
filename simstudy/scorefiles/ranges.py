"""The range of a score, where the user has not given all of it."""

import numpy as np
import pandas as pd

from simstudy.equating.scale import ON_STEP, Scale
from simstudy.numerics.arrays import Floats


def distinct(columns: list[Floats], real: bool) -> Floats:
    """In order. Real scores may all differ, so of those a sample and the extremes will do."""
    if real:
        columns = [
            np.r_[x[:: 1 + len(x) // 5000], np.fmin.reduce(x), np.fmax.reduce(x)] for x in columns
        ]
    values: Floats = np.unique(np.concatenate([pd.unique(column) for column in columns]))
    return values[np.isfinite(values)]


def evident_step(values: Floats) -> float:
    """The commonest gap between the distinct values, if it could hardly be chance; otherwise 1.

    A stray value does not change the answer, so that it can be refused as off the steps.
    """
    gaps = np.diff(values).round(9)
    sizes, times = np.unique(gaps[gaps > 0], return_counts=True)
    if not sizes.size:
        return 1.0
    step = float(sizes[times.argmax()])
    regular = np.mean(np.abs(gaps / step - np.rint(gaps / step)) < ON_STEP) >= 0.8
    enough = len(values) >= (12 if step in (2, 3, 4) else 5)
    return step if regular and enough else 1.0


def observed_scale(values: Floats, step: float) -> Scale:
    """The shortest range that holds the values, on the steps that most of them share."""
    offsets, times = np.unique((values / step).round(6) % 1, return_counts=True)
    origin = offsets[times.argmax()] if times.max() > len(values) / 2 else 0.0
    low = np.floor(values[0] / step - origin + ON_STEP) + origin
    high = np.ceil(values[-1] / step - origin - ON_STEP) + origin
    return Scale(round(low * step, 9) + 0.0, round(max(high, low + 1) * step, 9), step)


def stray(values: Floats, step: float) -> float | None:
    """An end value so far from the others that it may be a code, such as 99 or -9."""
    if len(values) < 5:
        return None
    if values[-1] - values[-2] > max(10 * step, (values[-2] - values[0]) / 2):
        return float(values[-1])
    below = values[1] - values[0]
    far = values[0] != 0 and below > max(10 * step, values[-1] - values[1])
    if far or (values[0] < 0 <= values[1] and below > step):
        return float(values[0])
    return None
