"""Running, merging and trimming studies from Python."""

import sys
import warnings
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from simstudy.analysis.run import Run
from simstudy.common.errors import RunWarning
from simstudy.results.retire import retire as retire_in_folder
from simstudy.running.merge import merge as merge_folders
from simstudy.running.runner import execute
from simstudy.running.schedule import Shard
from simstudy.scenario.scenario import Scenario

type Folder = str | PathLike[str]
"""A run's folder, or its `Run`."""


def run(
    scenario: Scenario | str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    *,
    jobs: int | None = None,
    shard: str = "1/1",
    scheduler: str | None = None,
    progress: bool = True,
) -> Run:
    """Run a study, or resume or extend its run.

    Only what the folder lacks is computed. Some of what it has is recomputed first, and if that
    comes out differently, or a setting has changed, nothing is added. The numbers do not depend on
    `jobs`, `shard` or `scheduler`. `write_report` writes the report.

    Args:
        scenario: A `Scenario`, a TOML file, the name of a bundled scenario, or a dict of settings.
        out: The run folder; runs/NAME by default, with the scenario's name.
        jobs: The number of worker processes; one for each core by default.
        shard: "I/K" to do only part I of K, counting from 1; "1/1" by default. Give each shard its
            own folder, and `merge` them.
        scheduler: The address of a Dask scheduler, as tcp://HOST:PORT. By default the work is done
            on this machine.
        progress: Whether to show a progress bar, and notes on how the scenario was read; true by
            default.

    Returns:
        The run, ready for analysis.

    Example:
        >>> study = {"name": "small", "n": 200, "replications": 10, "methods": {"linear": {}}}
        >>> ss.run(study, "runs/small", jobs=1, progress=False)
        <Run small: 1 condition, complete>
    """
    if not isinstance(scenario, Scenario):
        scenario = Scenario(scenario)
    folder = Path(out or scenario.default_folder)
    if progress:
        for note in scenario.notes:
            print(note, file=sys.stderr)
    execute(scenario, folder, jobs, Shard.parse(str(shard)), scheduler, progress)
    return Run(folder)


def merge(runs: Folder | Iterable[Folder], out: str | Path) -> Run:
    """Join runs of one scenario, such as its shards.

    Whatever `out` lacks is copied into it, and the runs are left as they are. They may overlap, but
    are refused if they disagree. If shards are missing the result is a partial run, which a later
    `merge` or `run` completes. A damaged or stray file is passed over with a `RunWarning`.

    Args:
        runs: The run folders, or one.
        out: The folder to merge them into. It may be new, or hold a run already.

    Returns:
        The merged run.

    Example:
        >>> study = {"name": "small", "n": 200, "replications": 10, "methods": {"linear": {}}}
        >>> first = ss.run(study, "shards/1", shard="1/2", jobs=1, progress=False)
        >>> second = ss.run(study, "shards/2", shard="2/2", jobs=1, progress=False)
        >>> ss.merge(["shards/1", "shards/2"], "runs/merged")
        <Run small: 1 condition, complete>
    """
    if isinstance(runs, str | PathLike):
        runs = [runs]
    _, messages = merge_folders([Path(run) for run in runs], out)
    for message in messages:
        warnings.warn(message, RunWarning, stacklevel=2)
    return Run(out)


def retire(
    run: Folder,
    method: str | None = None,
    where: Mapping[str, Any] | None = None,
    *,
    undo: bool = False,
) -> Run:
    """Leave a method, or the conditions with the given levels, out of a run's analysis.

    Their files stay. They come back with `undo`, or when a scenario that has them is run.
    Given both a method and levels, it leaves out that method in those conditions only.

    Args:
        run: The run folder.
        method: The method's name; every method by default.
        where: A level, or a list of levels, for some factors; every condition by default.
        undo: Whether to bring them back instead; false by default.

    Returns:
        The run, as it now is.

    Example:
        >>> ss.retire("runs/quickstart", "cef").overall().method.unique().tolist()
        ['kernel']
        >>> ss.retire("runs/quickstart", undo=True).overall().method.unique().tolist()
        ['kernel', 'cef']
    """
    retire_in_folder(Path(run), method, where, undo)
    return Run(run)
