"""The possible scores on a test."""

from dataclasses import dataclass

import numpy as np

from simstudy.common.errors import InputError
from simstudy.numerics.arrays import Floats

MAX_POINTS = 2001
ON_STEP = 1e-6  # the distance, in steps, within which a score lies on a step


@dataclass(frozen=True)
class Scale:
    """The scores low, low + step, ..., high. Smoothing and padding are measured in steps."""

    low: float
    high: float
    step: float = 1

    def __post_init__(self) -> None:
        if not (np.isfinite([self.low, self.high, self.step]).all() and self.step > 0):
            raise InputError(f"The score range {self} needs finite ends and a positive step.")
        steps = (self.high - self.low) / self.step
        if steps < 1 - ON_STEP or abs(steps - round(steps)) > ON_STEP:
            raise InputError(
                f"The score range {self} must rise from its low end to its high end "
                "in a whole number of steps."
            )
        if self.size > MAX_POINTS:
            raise InputError(
                f"The score range {self} has {self.size:,} points, and the limit is "
                f"{MAX_POINTS:,}. Use a larger step."
            )

    def __str__(self) -> str:
        if self.step == 1:
            return f"{self.low:g}:{self.high:g}"
        return f"{self.low:g}:{self.high:g}:{self.step:g}"

    @property
    def size(self) -> int:
        """The number of possible scores."""
        return round((self.high - self.low) / self.step) + 1

    @property
    def points(self) -> Floats:
        return np.linspace(self.low, self.high, self.size).round(12)

    @property
    def support(self) -> tuple[float, float]:
        """The range, widened by half a step at each end."""
        return self.low - self.step / 2, self.high + self.step / 2

    def steps_in(self, part: Scale) -> float:
        """How many of this score's steps one step of a part of it, such as an anchor, is worth.

        A part with finer steps than the whole must be in other units, and they count step for step.
        """
        return max(1.0, part.step / self.step)

    def steps(self, scores: Floats) -> Floats:
        """Scores as numbers of steps above the lowest."""
        return (scores - self.low) / self.step

    def unit(self, scores: Floats) -> Floats:
        """Scores with the support mapped to [-1, 1]."""
        return (2 * self.steps(scores) + 1) / self.size - 1
