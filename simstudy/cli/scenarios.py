"""Commands about scenarios: list, init and plan."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from simstudy.cli.console import duration, say
from simstudy.errors import InputError
from simstudy.files import write_atomically
from simstudy.scenario_files import bundled, read_scenario

if TYPE_CHECKING:
    from simstudy.simulation.scenario import Scenario

ScenarioArgument = Annotated[str, typer.Argument(help="A TOML file, or a bundled name.")]
ReplicationsOption = Annotated[int | None, typer.Option(help="In place of the scenario's number.")]

_MOST_LISTED = 40


def load(scenario: str, replications: int | None) -> "Scenario":
    """The checked scenario, once the user has been told how it was read."""
    from simstudy.simulation.scenario import Scenario

    study = Scenario(scenario, **{} if replications is None else {"replications": replications})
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
    path = Path(name if name.endswith(".toml") else f"{name}.toml")
    if path.exists():
        raise InputError(f"{path} already exists. Choose another name, or remove it first.")
    named = f"name = {json.dumps(path.stem, ensure_ascii=False)}"
    text = bundled()[source].read_text("utf-8")
    write_atomically(
        path, re.sub(r"^name = .*$", lambda _: named, text, count=1, flags=re.MULTILINE)
    )
    say(f"Wrote {path}. Edit it, then check it with: simstudy plan {path}")


def plan(scenario: ScenarioArgument, replications: ReplicationsOption = None) -> None:
    """Check a scenario, and estimate the time and disk it needs."""
    from joblib import cpu_count

    from simstudy.display.typeset import Column, Table
    from simstudy.results.manifest import level_text
    from simstudy.simulation.method_specs import method_record
    from simstudy.simulation.pilot import forecast

    study = load(scenario, replications)
    shown, hidden = study.conditions[:_MOST_LISTED], len(study.conditions) - _MOST_LISTED
    columns = [Column(f, [level_text(one.levels[f]) for one in shown]) for f in study.factors]
    columns.append(Column("replications", [f"{one.replications:,}" for one in shown]))
    total = sum(one.replications for one in study.conditions)
    title = f"{study.name}: {len(study.conditions):,} conditions, {total:,} replications in all"
    print(Table(title, columns, f"and {hidden:,} more" * (hidden > 0)).text())
    kinds = {
        (name, method_record(method)["method"]): None
        for one in study.conditions
        for name, method in one.methods.items()
    }
    listed = (name if name == kind else f"{name} ({kind})" for name, kind in kinds)
    print(f"Methods: {', '.join(listed)}", flush=True)
    seconds, size, piloted, failures = forecast(study)
    print(
        f"Time: about {duration(seconds)} of CPU, or {duration(seconds / cpu_count())} on this "
        f"machine's {cpu_count()} cores (from a pilot of {piloted} conditions)\n"
        f"Disk: about {size / 1e6:,.1f} MB"
    )
    for failure, count in failures.most_common(10):
        say(f"In the pilot, {count} replications of {failure}")
