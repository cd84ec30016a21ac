"""The process in which a task runs: its versions, threads, clock and memory."""

import ctypes
import platform
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
from numba.core import event
from threadpoolctl import ThreadpoolController

from simstudy.common.version import __version__

_LIBRARIES = ("numpy", "scipy", "numba", "pyarrow", "joblib")


@cache
def environment() -> dict[str, str]:
    versions = {"simstudy": __version__, "python": platform.python_version()}
    versions |= {library: version(library) for library in _LIBRARIES}
    versions["machine"] = f"{platform.system()} {platform.machine()}"
    return versions


@contextmanager
def one_thread() -> Iterator[None]:
    """The number of BLAS threads changes the last bits of a result, so it is always one."""
    with _blas().limit(limits=1):
        yield


@cache
def _blas() -> Any:
    # Freeing one large block teaches glibc to keep such memory, not fault it in for every batch.
    np.empty(30_000_000, dtype=np.uint8)
    return ThreadpoolController()


class _Compiling(event.Listener):  # type: ignore[misc]
    """Hears numba compile code or load it. That happens once, so it is no method's time."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self.tell: Callable[[bool], None] = lambda is_compiling: None
        self._depth = 0  # compiling one function may compile others
        self._since = 0.0

    def on_start(self, _: Any) -> None:
        if not self._depth:
            self._since = time.perf_counter()
            self.tell(True)
        self._depth += 1

    def on_end(self, _: Any) -> None:
        self._depth -= 1
        if not self._depth:
            self.seconds += time.perf_counter() - self._since
            self.tell(False)


COMPILING = _Compiling()
event.register("numba:compiler_lock", COMPILING)


def working_time() -> float:
    """A clock, in seconds, that stands still while code is compiled."""
    return time.perf_counter() - COMPILING.seconds


def peak_memory() -> int:
    """The most bytes that this process has held."""
    if sys.platform == "win32":
        counters = (ctypes.c_size_t * 9)()  # PROCESS_MEMORY_COUNTERS; the peak follows two DWORDs
        this_process = ctypes.c_void_p(-1)
        ctypes.windll.psapi.GetProcessMemoryInfo(this_process, counters, ctypes.sizeof(counters))
        return int(counters[1])
    import resource

    bytes_a_unit = 1 if sys.platform == "darwin" else 1024
    return bytes_a_unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
