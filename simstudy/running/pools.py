"""Places on this machine where tasks run: this process, or worker processes."""

import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from concurrent import futures
from queue import LifoQueue, SimpleQueue
from typing import Any

lazy from joblib import cpu_count

from simstudy.common.errors import InputError
from simstudy.running.shipping import shipped
from simstudy.running.tasks import Call, Finished, Task, perform
from simstudy.running.worker import Lost, Slow, Worker

MAX_JOBS = 1024
LONGEST_WAIT = 0.5  # seconds, after which the driver looks up


class Pool(ABC):
    """Where tasks run. Each kind has futures of its own, which the driver only hands back."""

    def __init__(self) -> None:
        self.slow_calls: SimpleQueue[tuple[str, float]] = SimpleQueue()  # in words, and seconds

    @property
    @abstractmethod
    def workers(self) -> int: ...

    @abstractmethod
    def submit(self, task: Task) -> Any:
        """A future for the task's answer."""

    @abstractmethod
    def wait(self, pending: Collection[Any]) -> Collection[Any]:
        """Some of the futures that are done; or none, after a short time."""

    @abstractmethod
    def result(self, future: Any) -> Finished | Lost: ...

    @abstractmethod
    def close(self) -> None:
        """Stop at once, whatever is under way."""

    def _note(self, task: Task, slow: Slow) -> None:
        self.slow_calls.put((task.describe(Call(*slow.call)), slow.seconds))


def job_count(jobs: int | None) -> int:
    """By default, one for each core that this job may use."""
    if jobs is None:
        cores: int = cpu_count()
        granted = os.environ.get("SLURM_CPUS_PER_TASK", "")
        most = int(granted) if granted.isdecimal() else MAX_JOBS
        return max(1, min(cores, most))
    if not 1 <= jobs <= MAX_JOBS:
        raise InputError(f"The number of jobs is {jobs}; give 1 to {MAX_JOBS}.")
    return jobs


def local_pool(tasks: Iterable[Task], jobs: int) -> Pool:
    """Whatever might crash, or has to be stopped, needs a process of its own."""
    needs_watching = any(task.has_users_code or task.time_limit for task in tasks)
    if jobs > 1 or needs_watching:
        return LocalWorkers(jobs)
    return ThisProcess()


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
    """A thread watches each worker."""

    def __init__(self, jobs: int) -> None:
        super().__init__()
        self._workers = [Worker() for _ in range(jobs)]
        self._threads = futures.ThreadPoolExecutor(jobs)
        self._idle = LifoQueue[Worker]()  # so that a process starts only if the others are busy
        for worker in self._workers:
            self._idle.put(worker)

    @property
    def workers(self) -> int:
        return len(self._workers)

    def submit(self, task: Task) -> Any:
        return self._threads.submit(self._perform, task, shipped(task))

    def _perform(self, task: Task, pickled: bytes) -> Finished | Lost:
        worker = self._idle.get()
        try:
            return worker.perform(pickled, task.time_limit, lambda slow: self._note(task, slow))
        finally:
            self._idle.put(worker)

    def wait(self, pending: Collection[Any]) -> Collection[Any]:
        return futures.wait(pending, LONGEST_WAIT, futures.FIRST_COMPLETED).done

    def result(self, future: Any) -> Finished | Lost:
        answer: Finished | Lost = future.result()
        return answer

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.close()
        self._threads.shutdown()
