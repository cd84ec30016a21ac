"""Running and merging studies from Python."""

import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from simstudy.analysis.run import Run
from simstudy.results.merge import merge as merge_folders
from simstudy.simulation.runner import execute
from simstudy.simulation.scenario import Scenario
from simstudy.simulation.schedule import Shard


def run(
    scenario: Scenario | str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    *,
    jobs: int | None = None,
    shard: str = "1/1",
    scheduler: str | None = None,
    progress: bool = True,
) -> Run:
    """Compute whatever the folder `out`, by default runs/NAME, lacks of the scenario.

    The options are those of `simstudy run`. `write_report` writes the report.
    """
    scenario = scenario if isinstance(scenario, Scenario) else Scenario(scenario)
    folder = Path(out or scenario.default_folder)
    for note in scenario.notes if progress else ():
        print(note, file=sys.stderr)
    execute(scenario, folder, jobs, Shard.parse(str(shard)), scheduler, progress)
    return Run(folder)


def merge(runs: Iterable[str | Path], out: str | Path) -> Run:
    """Copy into `out` whatever it lacks of each run, such as the shards of one study."""
    merge_folders([runs] if isinstance(runs, str | Path) else list(runs), out)
    return Run(out)
