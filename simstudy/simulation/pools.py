"""Places where tasks run: this process, joblib's worker processes, or a Dask cluster."""

import os
import signal
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Collection
from concurrent import futures
from typing import Any

from simstudy.errors import InputError, SimstudyError
from simstudy.simulation.tasks import Finished, Task, perform

_THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS")


class WorkerLostError(Exception):
    """A worker died, perhaps because of this task."""


class Pool(ABC):
    @property
    @abstractmethod
    def workers(self) -> int: ...

    @abstractmethod
    def submit(self, task: Task) -> Any:
        """A future."""

    def wait(self, pending: Collection[Any]) -> Collection[Any]:
        """Some of the futures that are done."""
        return futures.wait(pending, return_when=futures.FIRST_COMPLETED).done

    def result(self, future: Any) -> Finished:
        finished: Finished = future.result()
        return finished

    @abstractmethod
    def close(self) -> None:
        """Stop at once, whatever is under way."""


class ThisProcess(Pool):
    """Runs a task when it is waited for, so that each is stored before the next begins."""

    workers = 1

    def submit(self, task: Task) -> Any:
        return lambda: perform(task)

    def wait(self, pending: Collection[Any]) -> Collection[Any]:
        return [next(iter(pending))]

    def result(self, future: Any) -> Finished:
        finished: Finished = future()
        return finished

    def close(self) -> None:
        pass


class LocalWorkers(Pool):
    """joblib's loky executor. `joblib.Parallel` cannot bound the results that wait in memory."""

    def __init__(self, jobs: int) -> None:
        self._jobs, self._executor = jobs, self._start(jobs)

    @staticmethod
    def _start(jobs: int) -> Any:
        from joblib.externals.loky import ProcessPoolExecutor

        one_thread = dict.fromkeys(_THREAD_VARIABLES, "1")
        return ProcessPoolExecutor(
            jobs, initializer=_follow, initargs=(os.getpid(),), env=one_thread
        )

    @property
    def workers(self) -> int:
        return self._jobs

    def submit(self, task: Task) -> Any:
        try:
            return self._executor.submit(perform, task)
        except futures.BrokenExecutor:
            self.close()
            self._executor = self._start(self._jobs)
            return self._executor.submit(perform, task)

    def result(self, future: Any) -> Finished:
        try:
            return super().result(future)
        except futures.BrokenExecutor:
            raise WorkerLostError from None

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)


def _follow(driver: int) -> None:
    """Leave Ctrl-C to the driver, and end with it even if it is killed."""

    def watch() -> None:
        while os.getppid() == driver:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


class DaskCluster(Pool):
    """Plain futures, since joblib's Dask backend hangs on a task that keeps killing its worker."""

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError("--scheduler needs Dask: pip install distributed.") from None
        self._dask: Any = distributed
        self._address, self._counted, self._workers = address, 0.0, 1
        try:
            self._client = self._dask.Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise SimstudyError(
                f"Cannot reach a Dask scheduler at {address} ({error}). Start one with "
                "`dask scheduler`, and give its address as tcp://HOST:PORT."
            ) from None

    @property
    def workers(self) -> int:
        if time.monotonic() - self._counted > 5:  # a cluster can grow and shrink
            self._workers = max(1, sum(self._client.nthreads().values()))
            self._counted = time.monotonic()
        return self._workers

    def submit(self, task: Task) -> Any:
        return self._client.submit(perform, task, pure=False)

    def wait(self, pending: Collection[Any]) -> Collection[Any]:
        while not (done := [future for future in pending if future.done()]):
            time.sleep(0.005)
        return done

    def result(self, future: Any) -> Finished:
        try:
            return super().result(future)
        except self._dask.KilledWorker:
            raise WorkerLostError from None
        except (futures.CancelledError, OSError) as error:
            raise SimstudyError(
                f"Lost the Dask scheduler at {self._address} ({error}). What was finished is "
                "stored; repeat the command to resume."
            ) from None

    def close(self) -> None:
        self._client.close()
