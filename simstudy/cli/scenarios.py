"""Commands about scenarios: list, init and plan."""

import json
import re
from pathlib import Path
from typing import Annotated

import typer

from simstudy.cli.console import duration, say
from simstudy.common.errors import InputError
from simstudy.common.files import write_atomically
from simstudy.scenario.files import bundled, read_scenario
lazy from simstudy.display.typeset import Column, Table
lazy from simstudy.results.manifest import level_text
lazy from simstudy.running.pools import job_count
lazy from simstudy.scenario.scenario import Scenario
lazy from simstudy.study.forecast import Forecast, forecast

ScenarioArgument = Annotated[str, typer.Argument(help="A TOML file, or a bundled name.")]
ReplicationsOption = Annotated[int | None, typer.Option(help="In place of the scenario's number.")]
JobsOption = Annotated[int | None, typer.Option(help="Worker processes; one per core by default.")]
TimeLimitOption = Annotated[
    float | None, typer.Option(metavar="SECONDS", help="For one replication of one method.")
]

_MOST_LISTED = 40  # conditions
_MOST_FAILURES = 10
_MEGABYTE = 1e6


def load(scenario: str, **options: float | None) -> Scenario:
    """The checked scenario, once the user has been told how it was read."""
    given = {name: value for name, value in options.items() if value is not None}
    study = Scenario(scenario, **given)
    for note in study.notes:
        say(note)
    return study


def list_bundled() -> None:
    """List the bundled scenarios."""
    for name, path in bundled().items():
        print(f"{name:18} {read_scenario(path)['description']}")


def init(
    name: Annotated[str, typer.Argument(help="Writes NAME.toml.")],
    source: Annotated[
        str, typer.Option("--from", help="The bundled scenario to copy.")
    ] = "quickstart",
) -> None:
    """Write a commented scenario to edit."""
    if source not in bundled():
        raise InputError(
            f'There is no bundled scenario "{source}". Choose from {", ".join(bundled())}.'
        )
    path = Path(name.removesuffix(".toml") + ".toml")
    if path.exists():
        raise InputError(f"{path} already exists. Choose another name, or remove it first.")
    name_line = f"name = {json.dumps(path.stem, ensure_ascii=False)}"
    text = bundled()[source].read_text("utf-8")
    # A function, so that a backslash in the name is not taken for an escape.
    renamed = re.sub(r"^name = .*$", lambda _: name_line, text, count=1, flags=re.MULTILINE)
    write_atomically(path, renamed)
    say(f"Wrote {path}. Edit it, then check it with: simstudy plan {path}")


def plan(
    scenario: ScenarioArgument,
    replications: ReplicationsOption = None,
    jobs: JobsOption = None,
    time_limit: TimeLimitOption = None,
) -> None:
    """Check a scenario, and forecast the time, memory and disk it needs."""
    workers = job_count(jobs)
    study = load(scenario, replications=replications, time_limit=time_limit)
    print(_conditions_text(study))
    print(_methods_text(study), flush=True)
    needs = forecast(study, workers, say)
    print(_forecast_text(needs, workers))
    for failure, count in needs.failures.most_common(_MOST_FAILURES):
        say(f"In the pilot, {count} replications of {failure}")


def _conditions_text(study: Scenario) -> str:

    total = sum(condition.replications for condition in study.conditions)
    title = f"{study.name}: {len(study.conditions):,} conditions, {total:,} replications in all"
    shown = study.conditions[:_MOST_LISTED]
    columns = [
        Column(factor, [level_text(condition.levels[factor]) for condition in shown])
        for factor in study.factors
    ]
    columns.append(Column("replications", [f"{condition.replications:,}" for condition in shown]))
    hidden = len(study.conditions) - len(shown)
    note = f"and {hidden:,} more" if hidden else ""
    return Table(title, columns, note).text()


def _methods_text(study: Scenario) -> str:
    """Each method's name, and its kind where the name is another."""
    labels = []
    for condition in study.conditions:
        for name, method in condition.methods.items():
            kind = method.model_dump(mode="json")["method"]
            label = name if name == kind else f"{name} ({kind})"
            labels.append(label)
    return f"Methods: {', '.join(dict.fromkeys(labels))}"


def _forecast_text(needs: Forecast, workers: int) -> str:
    on_workers = f"{workers} workers" if workers > 1 else "1 worker"
    return (
        f"Time: about {duration(needs.elapsed)} with {on_workers}, of which the report takes "
        f"{duration(needs.report)}; {duration(needs.work)} of computing in all\n"
        f"Memory: about {needs.memory / _MEGABYTE:,.0f} MB, with "
        f"{needs.worker_memory / _MEGABYTE:,.0f} MB for each worker\n"
        f"Disk: about {needs.disk / _MEGABYTE:,.1f} MB\n"
        f"These come from a pilot of {needs.piloted} conditions."
    )
