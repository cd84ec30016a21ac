"""Parameters that are fixed, or equal to one another, in terms of those that are free."""

import numpy as np
from numpy.typing import NDArray

from simstudy.numerics.arrays import Bools, Floats, Ints


class Constraints:
    """Those not `is_free` keep their (R, k) `values`, and the first `tied` all equal the first.

    With no constraint, arrays pass through uncopied.
    """

    def __init__(self, values: Floats, is_free: Bools, tied: int = 0) -> None:
        is_own = is_free.copy()
        is_own[1:tied] = False
        self.free = np.flatnonzero(is_own)  # the columns that stand for the free parameters
        self._values = values
        self._is_free = is_free
        self._tied = tied
        self._sources = np.maximum(np.cumsum(is_own) - 1, 0)  # each parameter's among the free
        self._is_idle = bool(is_own.all())

    def expanded(self, free: Floats, rows: Ints) -> Floats:
        """All the parameters of the batch's `rows`, from their free ones."""
        return np.where(self._is_free, free.take(self._sources, axis=1), self._values[rows])

    def rows_of[Kind: np.generic](self, of_free: NDArray[Kind]) -> NDArray[Kind]:
        """From (R, free, ...) to (R, k, ...), with zeros for the fixed parameters."""
        if self._is_idle:
            return of_free
        of_all = of_free.take(self._sources, axis=1)
        of_all[:, ~self._is_free] = 0
        return of_all

    def reduced(self, derivatives: Floats) -> Floats:
        """From derivatives in all the parameters to those in the free, along the last axis."""
        if self._is_idle:
            return derivatives
        reduced = derivatives.take(self.free, axis=-1)
        if self._tied:
            reduced[..., 0] = derivatives[..., : self._tied].copy().sum(axis=-1)
        return reduced
