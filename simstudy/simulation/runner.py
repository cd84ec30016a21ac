"""The driver: it hands out tasks, stores what comes back, and survives the loss of workers."""

import sys
import time
from collections import deque
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from simstudy.errors import InputError, SimstudyError
from simstudy.results.manifest import describe
from simstudy.results.store import RunFolder
from simstudy.simulation.pools import DaskCluster, LocalWorkers, Pool, ThisProcess, WorkerLostError
from simstudy.simulation.scenario import Scenario
from simstudy.simulation.schedule import Shard, remaining_tasks
from simstudy.simulation.tasks import Finished, Task
from simstudy.simulation.user_methods import UserMethod

MAX_JOBS = 1024
_SMALLEST_SPLIT = 64  # replications
_TRIES_ALONE = 2
_LOGGED_EVERY = 10  # seconds between progress lines that go to a file
_MOST_ABANDONED = 4


@dataclass
class Timings:
    chunks: int = 0
    computing: float = 0.0  # seconds, summed over workers
    storing: float = 0.0  # seconds in the driver


def execute(
    scenario: Scenario,
    out: Path,
    jobs: int | None = None,
    shard: Shard | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    **task_options: Any,
) -> Timings:
    """Compute whatever `out` lacks of the scenario."""
    if jobs is not None and not 1 <= jobs <= MAX_JOBS:
        raise InputError(f"The number of jobs is {jobs}; give 1 to {MAX_JOBS}.")
    manifest = scenario.manifest()
    with RunFolder.claim(out, manifest) as folder:
        for path in folder.repair():
            print(f"{path} was damaged, and will be recomputed.", file=sys.stderr)
        places = folder.manifest.places(manifest)
        remaining = remaining_tasks(scenario, places, folder, shard or Shard())
        tasks = deque(replace(task, **task_options) for task in remaining)
        if not tasks:
            return Timings()
        total = sum(len(task.replications) for task in tasks)
        bar = tqdm(
            total=total,
            desc=scenario.name,
            unit=" rep",
            smoothing=0.05,
            disable=not progress,
            mininterval=0.1 if sys.stderr.isatty() or "ipykernel" in sys.modules else _LOGGED_EVERY,
        )
        with bar, closing(_pool(tasks, jobs, scheduler)) as pool:
            return _Driver(folder, pool, bar, tasks).run()


def _pool(tasks: Iterable[Task], jobs: int | None, scheduler: str | None) -> Pool:
    if scheduler:
        return DaskCluster(scheduler)
    if jobs is None:
        from joblib import cpu_count

        jobs = cpu_count()
    users = (m.method for task in tasks for m in task.methods if isinstance(m.method, UserMethod))
    could_crash = any(not method.reference.startswith("simstudy.") for method in users)
    return ThisProcess() if jobs == 1 and not could_crash else LocalWorkers(jobs)


@dataclass
class _Driver:
    """One death fails every task under way. Those suspects are retried alone, to find the cause."""

    folder: RunFolder
    pool: Pool
    bar: Any
    queue: deque[Task]
    suspects: deque[tuple[Task, int]] = field(default_factory=deque)  # with their tries alone
    abandoned: list[Task] = field(default_factory=list)
    timings: Timings = field(default_factory=Timings)

    def run(self) -> Timings:
        pending: dict[Any, tuple[Task, int]] = {}
        while (self.queue or self.suspects or pending) and len(self.abandoned) < _MOST_ABANDONED:
            if self.suspects and not pending:
                task, tries = self.suspects.popleft()
                pending[self.pool.submit(task)] = task, tries + 1
            held_back = self.suspects or any(tries for _, tries in pending.values())
            while self.queue and not held_back and len(pending) < 2 * self.pool.workers:
                task = self._next(len(pending))
                pending[self.pool.submit(task)] = task, 0
            for future in self.pool.wait(pending):
                task, tries = pending.pop(future)
                try:
                    self._store(task, self.pool.result(future))
                except WorkerLostError:
                    self._suspect(task, tries)
        if self.abandoned:
            raise SimstudyError(_killers(self.abandoned, stopped=bool(self.queue or self.suspects)))
        return self.timings

    def _next(self, under_way: int) -> Task:
        """The next task, cut up if workers would otherwise stand idle."""
        task = self.queue.popleft()
        idle = self.pool.workers - under_way - len(self.queue)
        parts = min(idle, len(task.replications) // _SMALLEST_SPLIT)
        if parts < 2:
            return task
        cut = len(task.replications) // parts
        self.queue.appendleft(replace(task, replications=task.replications[cut:]))
        return replace(task, replications=task.replications[:cut])

    def _store(self, task: Task, finished: Finished) -> None:
        started = time.perf_counter()
        for piece, content in finished.files:
            self.folder.write(piece, content)
        if finished.remaining:
            self.queue.appendleft(replace(task, replications=finished.remaining))
        self.bar.update(len(task.replications) - len(finished.remaining))
        self.timings.chunks += bool(task.replications)
        self.timings.computing += finished.computing_seconds
        self.timings.storing += time.perf_counter() - started

    def _suspect(self, task: Task, tries: int) -> None:
        if tries and len(task.methods) > 1:
            self.suspects.extend((replace(task, methods=(one,)), 0) for one in task.methods)
        elif tries < _TRIES_ALONE:
            self.suspects.append((task, tries))
        else:
            self.abandoned.append(task)


def _killers(tasks: list[Task], stopped: bool) -> str:
    def line(task: Task) -> str:
        some = task.replications
        what = f"replications {some[0]} to {some[-1]}" if some else "the population value"
        return f"\n  {''.join(m.name + ', ' for m in task.methods)}{describe(task.levels)}: {what}"

    return (
        "These tasks killed their worker every time, and are not stored:"
        f"{''.join(map(line, tasks))}\n"
        f"{'The run stopped there' if stopped else 'Everything else is stored'}. Look for a crash "
        "in the method or a lack of memory, then repeat the command to resume."
    )
