"""The time, memory and disk that running a study will take, its report included."""

import time
import warnings
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from simstudy.common.errors import RunWarning
from simstudy.running.pilot import pilot
from simstudy.running.process import peak_memory
from simstudy.scenario.scenario import Scenario
lazy from simstudy.analysis.report import report_seconds
lazy from simstudy.analysis.run import Run


class Forecast(NamedTuple):
    elapsed: float  # seconds, from the command to the end of its report
    work: float  # seconds, summed over workers
    report: float  # seconds
    memory: float  # bytes, in all processes
    worker_memory: float  # bytes, in each worker
    disk: float  # bytes
    piloted: int  # conditions
    failures: Counter[str]  # in the pilot


def forecast(scenario: Scenario, jobs: int, say: Callable[[str], None]) -> Forecast:
    loading = time.process_time()  # `run` will import as much, and read the same scenario
    with TemporaryDirectory() as scratch:
        needs = pilot(scenario, Path(scratch), say)
        driver_memory = peak_memory()
        report = _report_seconds(Path(scratch))
    replications = sum(condition.replications for condition in scenario.conditions)
    busy_workers = min(jobs, replications)
    work = needs.computing + needs.storing
    running = max(work / busy_workers, needs.storing)  # the driver alone stores
    return Forecast(
        elapsed=loading + needs.start_up + running + report,
        work=work,
        report=report,
        memory=max(driver_memory + busy_workers * needs.worker_memory, peak_memory()),
        worker_memory=needs.worker_memory,
        disk=needs.disk,
        piloted=needs.piloted,
        failures=needs.failures,
    )


def _report_seconds(piloted: Path) -> float:
    """For the whole study's report, its imports included, judged from the pilot's folder."""
    started = time.perf_counter()

    importing = time.perf_counter() - started
    run = Run(piloted)
    conditions = run.manifest.conditions
    pairs = sum(len(condition.methods) for condition in conditions)
    with warnings.catch_warnings(action="ignore", category=RunWarning):
        if not run.done:
            return importing
        rows = sum(condition.rows for condition in conditions)
        return importing + report_seconds(run, pairs, rows)
