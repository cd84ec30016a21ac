"""Array types."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.integer[Any]]
type Bools = NDArray[np.bool_]

type MaybeNone = Any
"""As in typeshed: for what can be None, but is not where a user would ask for it."""


def any_in_row(flags: Bools) -> Bools:
    return np.asarray(flags.any(axis=1))
