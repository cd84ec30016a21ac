"""The standard errors of equated scores as they are reported: a number, or NaN and a status."""

from typing import NamedTuple

import numpy as np

from simstudy.common.status import Status
from simstudy.numerics import statuses
from simstudy.numerics.arrays import Floats, Ints, any_in_row
from simstudy.numerics.estimate import Estimate


class StandardErrors(NamedTuple):
    asee: Floats  # (R, m), with bandwidths treated as known (Marcq 2020, eq. 14)
    asee_mod: Floats  # (R, m), allowing for their choice (eq. 27); NaN if there are none
    status: Ints  # (R,)

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, equated: Estimate) -> StandardErrors:
        """A method that gives no error has none, not an error of 0.

        One that does give errors has a caveat in the replications where any is not finite.
        """
        missing = np.full_like(equated.value, np.nan)
        if not equated.loadings:
            return cls(missing, missing, equated.status)
        asee = _finite(equated.untuned().se)
        lacking = any_in_row(np.isnan(asee))
        asee_mod = missing
        if equated.is_tuned:
            asee_mod = _finite(equated.se)
            lacking |= any_in_row(np.isnan(asee_mod))
        lacking &= equated.status == Status.OK  # any other status stands, and is no less a warning
        caveats = statuses.where(lacking, Status.NO_STANDARD_ERROR)
        return cls(asee, asee_mod, statuses.first(equated.status, caveats))


def _finite(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, np.nan)
