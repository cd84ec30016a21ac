"""Running a study from Python."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from simstudy.analysis.run import Run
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
    execute(scenario, folder, jobs, Shard.parse(shard), scheduler, progress)
    return Run(folder)
