"""Commands about run folders: run, status, merge, replay and report."""

import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from simstudy.cli.console import assignments, say
from simstudy.cli.scenarios import ReplicationsOption, ScenarioArgument, load
from simstudy.errors import InputError

RunArgument = Annotated[Path, typer.Argument(help="A run folder.")]
NoReportOption = Annotated[bool, typer.Option("--no-report", help="Do not write the report.")]


def run(
    scenario: ScenarioArgument,
    out: Annotated[Path | None, typer.Option(help="The run folder; runs/NAME by default.")] = None,
    jobs: Annotated[
        int | None, typer.Option(help="Worker processes; one per core by default.")
    ] = None,
    replications: ReplicationsOption = None,
    shard: Annotated[str, typer.Option(metavar="I/K", help="Do only part I of K.")] = "1/1",
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on a Dask cluster.")
    ] = None,
    no_report: NoReportOption = False,
) -> None:
    """Run a scenario, or resume or extend its run."""
    from simstudy.simulation.runner import execute
    from simstudy.simulation.schedule import Shard

    part = Shard.parse(shard)
    study = load(scenario, replications)
    out = out or study.default_folder
    try:
        execute(study, out, jobs, part, scheduler)
        _conclude(out, no_report)
    except (KeyboardInterrupt, SystemExit):
        again = shlex.join(["simstudy", *sys.argv[1:]])
        say(f"\nStopped. What was finished is stored in {out}. To resume, run again:\n  {again}")
        raise


def status(run: RunArgument) -> None:
    """Show a run's progress and failures, also while it runs."""
    from simstudy.cli.status import status_text

    print(status_text(run))


def merge(
    runs: Annotated[list[Path], typer.Argument(help="The shards' folders.")],
    out: Annotated[Path, typer.Option(help="The folder to merge them into.")],
    no_report: NoReportOption = False,
) -> None:
    """Join shards into one run."""
    from simstudy.results.merge import merge as merge_runs

    merge_runs(runs, out)
    _conclude(out, no_report)


def replay(
    run: RunArgument,
    replication: Annotated[int, typer.Option("--replication", "-r", help="Counting from 1.")] = 1,
    where: Annotated[
        list[str] | None, typer.Option(metavar="FACTOR=LEVEL", help="The condition; repeatable.")
    ] = None,
    method: Annotated[str | None, typer.Option(help="Only this method.")] = None,
    out: Annotated[
        Path | None, typer.Option(help="A new folder for the data and every table.")
    ] = None,
) -> None:
    """Redo one replication, with its data and intermediate results."""
    from simstudy.display.typeset import csv_text
    from simstudy.files import write_atomically
    from simstudy.results.manifest import describe
    from simstudy.simulation.replay import replay as redo

    if out and out.exists() and not (out.is_dir() and not any(out.iterdir())):
        raise InputError(f"{out} already exists. Give --out a new or empty folder.")
    again = redo(run, replication, assignments(where), method)
    tables = again.tables()
    print(f"Replication {replication}, {describe(again.levels)}")
    for name, label in again.statuses.items():
        print(f"{name}: {label}\n{again.tracebacks.get(name, '')}".rstrip())
    for name in again.unavailable:
        say(f"{name} cannot be replayed: its code is not in the folder, and cannot be imported.")
    for name in ("results", "quantities", "item_estimates"):
        if len(tables[name]):
            print(f"\n{tables[name].to_string(index=False, na_rep='')}")
    for name, table in tables.items() if out else ():
        write_atomically(Path(str(out), f"{name}.csv"), csv_text(table))
    say(
        f"\nWrote {', '.join(tables)} as CSV in {out}."
        if out
        else "\n--out DIR also writes the data."
    )


def report(
    run: RunArgument,
    criterion: Annotated[
        str,
        typer.Option(metavar="common|own|identity", help="The truth for bias, RMSE and coverage."),
    ] = "common",
    complete_cases: Annotated[
        bool,
        typer.Option(
            "--complete-cases", help="Use only the replications that every method completed."
        ),
    ] = False,
    reference: Annotated[
        str | None, typer.Option(help="The method from which differences are taken.")
    ] = None,
) -> None:
    """Write a run's tables, figures and index.html."""
    _report(run, criterion=criterion, complete_cases=complete_cases, reference=reference)


def _conclude(out: Path, no_report: bool) -> None:
    from simstudy.cli.status import trouble
    from simstudy.results.progress import tallies
    from simstudy.results.store import RunFolder

    folder = RunFolder(out)
    counts, page = tallies(folder), out / "report" / "index.html"
    done, planned = sum(tally.done for tally in counts), folder.manifest.planned
    say(
        f"{out} is complete."
        if done >= planned
        else f"{out} is partial: {done / planned:.1%} done."
    )
    for line in trouble(counts):
        say(line)
    if no_report:
        return
    if page.is_file() and page.stat().st_mtime > folder.changed:
        say(f"Nothing is new since the report: {page}")
    else:
        _report(out)


def _report(path: Path, **options: Any) -> None:
    from simstudy.analysis.report import write_report
    from simstudy.analysis.run import Run
    from simstudy.analysis.tables import brief

    analysis = Run(path, **options)
    page = write_report(analysis)
    if analysis.done:
        print(brief(analysis).text())
    say(f"Report: {page}")
