"""Handing out tasks until all are done, whatever happens to the workers."""

import signal
from bisect import bisect_left, bisect_right
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from simstudy.numerics.status import Status
from simstudy.results.manifest import describe
from simstudy.running.pools import Pool
from simstudy.running.tasks import Call, Finished, Task
from simstudy.running.worker import Lost

_SMALLEST_PART = 64  # replications, of a task that is cut up for idle workers
_SHORTEST_PART = 0.25  # or seconds, once its pace is known
_MOST_UNEXPLAINED = 3  # deaths outside any method, at one place, before the task is given up
_MOST_IN_A_ROW = 8  # losses of a method that has yet to finish one replication of a condition
_MOST_GIVEN_UP = 4  # conditions, before a method is given up in all
_MOST_NAMED = 10  # slow calls of one duration

Replication = tuple[int, int, int]
"""The places of a condition and a method, and a replication's number."""


class Driver:
    """When a worker is lost, what came before the call is done again as a task of its own.

    A batch is then redone one replication at a time. One replication gets the status `timed_out`
    at once, but `crashed` only at its second death, since anything may kill a process once.
    """

    def __init__(
        self, pool: Pool, say: Callable[[str], None], suspects: Iterable[Replication] = ()
    ) -> None:
        """`suspects` have crashed or timed out before."""
        self.pool, self.say = pool, say
        self.given_up: list[str] = []  # what is not done, in words
        self._known = set(suspects)
        self._suspects = set(self._known)
        self._queue = deque[Task]()
        self._unexplained = Counter[tuple[int, int]]()  # by condition and replication
        self._losses = Counter[tuple[int, int]]()  # by condition and method
        self._proven = set[tuple[int, int]]()
        self._hopeless = set[tuple[int, int]]()
        self._hopeless_conditions = Counter[int]()  # by method
        self._slowest_pace, self._named = 0.0, Counter[float]()

    def first_of(self, task: Task) -> Finished | None:
        """What a task first hands back. The rest of it is dropped."""
        finished = next((finished for _, finished in self.results([task], ahead=1)), None)
        self._queue.clear()
        return finished

    def results(self, tasks: Iterable[Task], ahead: int = 2) -> Iterator[tuple[Task, Finished]]:
        """`ahead` tasks are under way for each worker, so none waits while results are stored."""
        self._queue.extend(tasks)
        pending: dict[Any, Task] = {}
        while self._queue or pending:
            room = ahead * self.pool.workers
            while self._queue and len(pending) < room:
                if task := self._next(len(pending)):
                    pending[self.pool.submit(task)] = task
            for future in self.pool.wait(pending) if pending else ():
                task, answer = pending.pop(future), self.pool.result(future)
                if isinstance(answer, Lost):
                    self._recover(task, answer)
                else:
                    self._carry_on(task, answer)
                    yield task, answer
            self._name_slow_calls()

    def _next(self, under_way: int) -> Task | None:
        """The next task, less its hopeless methods, and cut up if workers would stand idle."""
        task = self._queue.popleft()
        methods = tuple(one for one in task.methods if self._is_hopeful(task, one.place))
        if task.methods and not methods:
            return None
        task, count = replace(task, methods=methods), len(task.replications)
        worthwhile = count // _SMALLEST_PART
        if task.pace is not None:
            worthwhile = min(count, int(count * task.pace / _SHORTEST_PART))
        parts = min(self.pool.workers - under_way - len(self._queue), worthwhile)
        if parts < 2:
            return task
        self._queue.appendleft(_part(task, task.replications[count // parts :]))
        return _part(task, task.replications[: count // parts])

    def _is_hopeful(self, task: Task, method: int) -> bool:
        if method in task.lost:  # there is a loss to record
            return True
        is_dropped = self._hopeless_conditions[method] >= _MOST_GIVEN_UP
        return not is_dropped and (task.condition, method) not in self._hopeless

    def _carry_on(self, task: Task, finished: Finished) -> None:
        done = len(finished.replications)
        pace = finished.computing_seconds / done
        self._slowest_pace = max(self._slowest_pace, pace)
        for one in task.methods:
            if not task.is_population and (done > 1 or one.place not in task.lost):
                self._proven.add((task.condition, one.place))
        if rest := task.replications[done:]:
            self._queue.appendleft(replace(_part(task, rest), pace=pace))

    def _recover(self, task: Task, lost: Lost) -> None:
        call, replications = Call(*lost.call), task.replications
        if call.method < 0:
            self._retry_whole(task, lost)
            return
        start, stop = bisect_left(replications, call.first), bisect_right(replications, call.last)
        before, during, after = replications[:start], replications[start:stop], replications[stop:]
        if before:
            self._proven.add((task.condition, call.method))
        struck = _part(task, during)
        if len(during) > 1:
            struck = replace(struck, batch=1)
        elif status := self._verdict(task, call, lost):
            struck = replace(struck, lost={**struck.lost, call.method: status})
        else:  # the rest waits behind it, which spares a task
            struck, after = _part(task, replications[start:]), ()
        parts = [_part(task, before), struck, _part(task, after)]
        self._queue.extendleft(part for part in reversed(parts) if part.replications)

    def _verdict(self, task: Task, call: Call, lost: Lost) -> Status | None:
        """The status of a replication in which a worker was lost; or none, to try it again."""
        pair, replication = (task.condition, call.method), (task.condition, call.method, call.first)
        if not lost.timed_out and replication not in self._suspects:
            self._suspects.add(replication)
            return None
        if lost.timed_out:
            self.say(f"Stopped {task.describe(call)} at the time limit of {task.time_limit:g} s.")
        else:
            self.say(f"A worker crashed ({_cause(lost)}) on {task.describe(call)}.")
        if call.first and replication not in self._known and pair not in self._proven:
            self._losses[pair] += 1
            if self._losses[pair] == _MOST_IN_A_ROW:
                self._give_up(task, call.method)
        return Status.TIMED_OUT if lost.timed_out else Status.CRASHED

    def _give_up(self, task: Task, method: int) -> None:
        self._hopeless.add((task.condition, method))
        self._hopeless_conditions[method] += 1
        name = next(one.name for one in task.methods if one.place == method)
        self.given_up.append(
            f"{name} ({describe(task.levels)}): its first {_MOST_IN_A_ROW} replications all "
            "crashed or timed out"
        )
        if self._hopeless_conditions[method] == _MOST_GIVEN_UP:
            self.given_up.append(f"{name} in the remaining conditions, after those")

    def _retry_whole(self, task: Task, lost: Lost) -> None:
        """After a death in no method: a lack of memory for the data, say, or a lost machine."""
        place = task.condition, task.replications[0]
        self._unexplained[place] += 1
        if self._unexplained[place] < _MOST_UNEXPLAINED:
            batch = 1 if self._unexplained[place] > 1 else task.batch
            self._queue.appendleft(replace(task, batch=batch))
            return
        call = Call(-1, task.replications[0], task.replications[-1])
        self.given_up.append(f"{task.describe(call)}: workers kept dying ({_cause(lost)})")
        self._unexplained[place] = 0
        if len(self.given_up) > 4 * _MOST_GIVEN_UP:
            self.given_up.append("whatever had not begun, after those")
            self._queue.clear()

    def _name_slow_calls(self) -> None:
        while not self.pool.slow_calls.empty():
            call, seconds = self.pool.slow_calls.get()
            if seconds > 3 * self._slowest_pace and self._named[seconds] < _MOST_NAMED:
                self._named[seconds] += 1
                self.say(
                    f"Still waiting, after {seconds:g} s, for {call}. If it hangs, stop the run "
                    "and repeat it with --time-limit SECONDS."
                )


def _part(task: Task, replications: Sequence[int]) -> Task:
    """Some of a task. Its recorded losses belong to its first replication."""
    lost = task.lost if replications[:1] == task.replications[:1] else {}
    return replace(task, replications=replications, lost=lost)


def _cause(lost: Lost) -> str:
    if lost.exit_code is None:
        return "its machine was lost"
    if lost.exit_code < 0:
        return signal.strsignal(-lost.exit_code) or f"signal {-lost.exit_code}"
    return f"exit status {lost.exit_code}"
