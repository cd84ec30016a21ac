"""Just-in-time compilation for the few loops that numpy cannot express.

numba notices an edit only to a cached function's own file, so compiled functions call compiled
functions in their own file only.
"""

import hashlib
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from math import prod
from typing import Any, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile

from simstudy.numerics.arrays import Floats

LANES = 32  # a loop whose length is a multiple of this has no scalar remainder
_CACHE_LINE = 64  # bytes
_CHECKSUM_BYTES = 32


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first call. A cache that is damaged or cannot be written costs only time."""
    fastmath = {"reassoc", "contract", "nsz"}
    dispatcher = numba.njit(function, error_model="numpy", forceinline=True, fastmath=fastmath)
    with suppress(RuntimeError, OSError):  # no folder for the cache is writable
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def aligned_zeros(*shape: int) -> Floats:
    """Starting on a line of the processor's cache, so that no vector load straddles two."""
    size = prod(shape)
    spare = np.zeros(size + _CACHE_LINE // 8)
    first = -spare.ctypes.data % _CACHE_LINE // 8
    return spare[first : first + size].reshape(shape)


class _Cache(FunctionCache):  # type: ignore[misc]
    """What `cache=True` installs, but with checked files."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        source_stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, source_stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:
            return None  # numba then compiles, and saves the result

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, result)


class _CheckedFiles(IndexDataCacheFile):  # type: ignore[misc]
    """A file for each key (argument types and processor), which starts with a checksum.

    Damaged machine code aborts the process, so it must be recognised before it is loaded. numba's
    index of files is not used: after a save that fails halfway, it points to outdated code.
    """

    def load(self, key: object) -> Any:
        with open(self._path(key), "rb") as file:  # noqa: PTH123
            checksum = file.read(_CHECKSUM_BYTES)
            content = file.read()
        if checksum != self._checksum(key, content):
            return None
        return pickle.loads(content)

    def save(self, key: object, data: object) -> None:
        content = self._dump(data)
        with self._open_for_write(self._path(key)) as file:  # replaces the old file in one step
            file.write(self._checksum(key, content) + content)

    def _path(self, key: object) -> str:
        return str(self._data_path(self._data_name(zlib.crc32(repr(key).encode()))))

    def _checksum(self, key: object, content: bytes) -> bytes:
        """It also differs for another version of numba, or of the function's source file."""
        origin = repr((self._version, self._source_stamp, key))
        return hashlib.sha256(origin.encode() + content).digest()
