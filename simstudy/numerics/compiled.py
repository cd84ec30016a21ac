"""Just-in-time compilation for the few loops that numpy cannot express.

numba notices an edit only to a cached function's own file, so compiled functions call compiled
functions in their own file only.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

LANES = 32  # a loop whose length is a multiple of this has no scalar remainder

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile on first call, and cache the machine code if any folder for it is writable."""
    options = {
        "error_model": "numpy",
        "forceinline": True,
        "fastmath": {"reassoc", "contract", "nsz"},
    }
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:
        return cast(Function, numba.njit(**options)(function))
