"""One worker process, watched so that a crash or a hang is laid at the door of one call.

It is a process of joblib's loky. loky's executor would not do: there one death fails every task,
no single worker can be stopped, and shutting down needs psutil or pgrep.
"""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.reduction import ForkingPickler
from multiprocessing.sharedctypes import RawArray
from typing import TYPE_CHECKING, Any, NamedTuple

from simstudy.common.errors import SimstudyError
from simstudy.results.manifest import NO_METHOD

if TYPE_CHECKING:
    from simstudy.running.tasks import Call, Finished

SLOW_SECONDS = 15.0  # a call is named after this long, and again each time that it doubles

_THREAD_VARIABLES = (
    "OPENBLAS_NUM_THREADS",
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
_TICK = 0.05  # seconds between looks at the worker
_LONGEST_TICK = 1.0  # a longer one means that the machine slept, and does not count
_starting = threading.Lock()

# The integers in the memory that is shared with the worker.
_CALL = slice(0, 3)  # the present call: its method, and its first and last replication
_COUNT = 3  # of the calls that the task has begun
_COMPILING = 4  # whether numba is at work
_BEFORE_ANY_CALL = (NO_METHOD, 0, 0, 0, 0)


class Lost(NamedTuple):
    """The worker died in this call, or was stopped at the time limit."""

    call: tuple[int, int, int]
    timed_out: bool = False
    exit_code: int | None = None


class Slow(NamedTuple):
    """The worker has been in this call for so long."""

    call: tuple[int, int, int]
    seconds: float


class Worker:
    """Started when first needed, and again after a loss. One thread uses it at a time."""

    def __init__(self, idle_seconds: float | None = None) -> None:
        """The process ends by itself after `idle_seconds` with no work."""
        self._idle_seconds = idle_seconds
        self._is_closed = False
        self._process: Any = None

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.is_alive()

    def perform(
        self, task: bytes, time_limit: float | None, on_slow: Callable[[Slow], None]
    ) -> Finished | Lost:
        """Do a pickled task. The time limit is for each of its calls of a method."""
        if not self.is_running:
            self._start()
        self._shared[:] = _BEFORE_ANY_CALL
        try:
            self._connection.send_bytes(task)
            timed_out = self._wait(time_limit, on_slow)
            if not timed_out and self._connection.poll():
                answer: Finished | Exception = pickle.loads(self._connection.recv_bytes())
                if isinstance(answer, Exception):
                    raise answer
                return answer
        except EOFError, OSError:
            timed_out = False
            self._process.join(1)
        call = tuple(self._shared[_CALL])
        self._kill()
        return Lost(call, timed_out, self._process.exitcode)

    def close(self) -> None:
        """Stop at once. Any thread may call this."""
        with _starting:
            self._is_closed = True
        if self._process is not None:
            self._kill()

    def _wait(self, time_limit: float | None, on_slow: Callable[[Slow], None]) -> bool:
        """Until the worker answers or dies; or, returning true, a call passes the limit."""
        count = 0
        waited = 0.0  # seconds, in the present call
        slow_after = SLOW_SECONDS
        last_look = time.monotonic()
        while not self._connection.poll(_TICK) and self._process.is_alive():
            state = self._shared[:]
            now = time.monotonic()
            if state[_COUNT] != count:  # another call has begun
                count = state[_COUNT]
                waited = 0.0
                slow_after = SLOW_SECONDS
            elif not state[_COMPILING]:
                waited += min(now - last_look, _LONGEST_TICK)
            last_look = now
            call = tuple(state[_CALL])
            if time_limit and waited > time_limit and call[0] != NO_METHOD:
                self._kill()
                return bool(self._shared[_COUNT] == count)  # or it has only just moved on
            if waited > slow_after:
                on_slow(Slow(call, slow_after))
                slow_after *= 2
        return False

    def _start(self) -> None:
        with _starting:  # joblib cannot be imported by two threads at once
            from joblib.externals.loky.backend.process import LokyProcess

            if self._is_closed:
                raise SimstudyError("The run has been stopped.")
            self._shared: Any = RawArray("q", len(_BEFORE_ANY_CALL))
            self._connection, workers_end = multiprocessing.Pipe()
            # Nothing is sent on the lifeline. It closes when this process ends.
            lifeline, self._lifeline = multiprocessing.Pipe(duplex=False)
            process = LokyProcess(
                target=_serve,
                args=(workers_end, lifeline, _Inherited(self._shared), self._idle_seconds),
                daemon=True,
                env=dict.fromkeys(_THREAD_VARIABLES, "1"),
            )
            process.start()
            self._process = process
            workers_end.close()
            lifeline.close()

    def _kill(self) -> None:
        if self._process.is_alive():
            _kill_with_children(self._process.pid)
        self._process.join()


class _Inherited:
    """Shared memory on its way to a new process. loky's own pickler does not know it."""

    def __init__(self, shared: Any) -> None:
        self.shared = shared

    def __reduce__(self) -> tuple[Any, ...]:
        return pickle.loads, (bytes(ForkingPickler.dumps(self.shared)),)


def _kill_with_children(pid: int) -> None:
    """A method may have started programs of its own. On Windows they are left to finish."""
    if sys.platform == "win32":
        with suppress(OSError):
            os.kill(pid, signal.SIGTERM)
    else:
        for kill in (os.killpg, os.kill):  # it may not have made its group yet
            with suppress(OSError):
                kill(pid, signal.SIGKILL)


def _serve(connection: Any, lifeline: Any, shared: Any, idle_seconds: float | None) -> None:
    """The worker's life. It leaves Ctrl-C to the driver, and ends with it even if it is killed."""

    def follow_driver() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        _kill_with_children(os.getpid())

    def watch(call: Call) -> None:
        """Note the call and count it, in one assignment."""
        shared[: _COUNT + 1] = [*call, shared[_COUNT] + 1]

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.setpgid(0, 0)
    threading.Thread(target=follow_driver, daemon=True).start()
    multiprocessing.current_process().daemon = False  # so that a method may start processes

    # These take a while to import, so they come after the steps above.
    from simstudy.running.process import COMPILING
    from simstudy.running.tasks import perform

    COMPILING.tell = partial(shared.__setitem__, _COMPILING)
    with suppress(EOFError, OSError):
        while connection.poll(idle_seconds):
            task = connection.recv_bytes()
            try:
                answer: Any = perform(pickle.loads(task), watch)
            except MemoryError:  # as good as being killed for it
                os._exit(1)
            except SimstudyError as error:
                answer = SimstudyError(str(error))
            except ImportError as error:
                answer = SimstudyError(f"A worker lacks a module ({error}). Install it there.")
            except Exception:
                answer = RuntimeError(f"A worker failed:\n{traceback.format_exc()}")
            sys.stdout.flush()
            connection.send_bytes(pickle.dumps(answer))
