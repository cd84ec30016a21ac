"""Commands about run folders: run, status, merge, retire, replay and report."""

import glob
import re
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

from simstudy.cli.console import Terminated, assignments, say, this_command
from simstudy.cli.scenarios import (
    JobsOption,
    ReplicationsOption,
    ScenarioArgument,
    TimeLimitOption,
    load,
)
from simstudy.common.errors import InputError, RunWarning
lazy from simstudy.analysis.remarks import remarks
lazy from simstudy.analysis.report import write_report
lazy from simstudy.analysis.run import Run
lazy from simstudy.analysis.tables import brief
lazy from simstudy.cli.status import status_text, trouble
lazy from simstudy.common.files import write_atomically
lazy from simstudy.display.typeset import csv_text
lazy from simstudy.results.inventory import Inventory
lazy from simstudy.results.manifest import describe
lazy from simstudy.results.progress import Progress
lazy from simstudy.results.retire import retire as retire_in_folder
lazy from simstudy.results.store import is_empty
lazy from simstudy.running.merge import merge as merge_runs
lazy from simstudy.running.replay import replay as redo
lazy from simstudy.running.runner import execute
lazy from simstudy.running.schedule import Shard

RunArgument = Annotated[Path, typer.Argument(help="A run folder.")]
NoReportOption = Annotated[bool, typer.Option("--no-report", help="Do not write the report.")]


def run(
    scenario: ScenarioArgument,
    out: Annotated[Path | None, typer.Option(help="The run folder; runs/NAME by default.")] = None,
    jobs: JobsOption = None,
    replications: ReplicationsOption = None,
    shard: Annotated[str, typer.Option(metavar="I/K", help="Do only part I of K.")] = "1/1",
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on a Dask cluster.")
    ] = None,
    time_limit: TimeLimitOption = None,
    no_report: NoReportOption = False,
) -> None:
    """Run a scenario, or resume or extend its run."""
    parsed_shard = Shard.parse(shard)
    study = load(scenario, replications=replications, time_limit=time_limit)
    out = out or study.default_folder
    try:
        inventory, _ = execute(study, out, jobs, parsed_shard, scheduler)
        _conclude(inventory, no_report)
    except KeyboardInterrupt, Terminated:
        again = this_command()
        say(f"\nStopped. What was finished is stored in {out}. To resume, run again:\n  {again}")
        raise


def status(run: RunArgument) -> None:
    """Show a run's progress and failures, also while it runs."""
    print(status_text(run))


def merge(
    runs: Annotated[list[Path], typer.Argument(help="The shards' folders.")],
    out: Annotated[Path, typer.Option(help="The folder to merge them into.")],
    no_report: NoReportOption = False,
) -> None:
    """Join shards into one run."""
    folders = [folder for pattern in runs for folder in _matching(pattern)]
    inventory, messages = merge_runs(folders, out)
    for message in messages:
        say(message)
    _conclude(inventory, no_report)


def _matching(pattern: Path) -> list[Path]:
    """Windows shells leave a pattern such as shards/* to the program."""
    if pattern.exists():
        return [pattern]
    matches = sorted(map(Path, glob.glob(str(pattern))))  # noqa: PTH207
    return matches or [pattern]


def retire(
    run: RunArgument,
    method: Annotated[str | None, typer.Option(help="The method; by default all.")] = None,
    where: Annotated[
        list[str] | None, typer.Option(metavar="FACTOR=LEVEL", help="The conditions; repeatable.")
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Bring them back.")] = False,
) -> None:
    """Leave a method or level out of the analysis, and keep its files."""
    touched = retire_in_folder(run, method, assignments(where), undo)
    verb = "Brought back" if undo else "Retired"
    say(
        f"{verb} {method or 'every method'} in {touched:,} conditions. `simstudy report` rewrites "
        "the report."
    )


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
    scenario: Annotated[
        str | None, typer.Option(metavar="FILE", help="The scenario that has your own methods.")
    ] = None,
) -> None:
    """Redo one replication, with its data and intermediate results."""
    if out and out.exists() and not is_empty(out):
        raise InputError(f"{out} already exists. Give --out a new or empty folder.")
    replayed = redo(run, replication, assignments(where), method, scenario)
    tables = replayed.tables()
    print(f"Replication {replication}, {describe(replayed.levels)}")
    for name, label in replayed.statuses.items():
        print(f"{name}: {label}\n{replayed.tracebacks.get(name, '')}".rstrip())
    for name in ("results", "quantities", "item_estimates"):
        if len(tables[name]):
            print(f"\n{tables[name].to_string(index=False, na_rep='')}")
    if out:
        for name, table in tables.items():
            write_atomically(out / f"{name}.csv", csv_text(table))
        say(f"\nWrote {', '.join(tables)} as CSV in {out}.")
    else:
        say("\n--out DIR also writes the data.")


def report(
    run: Annotated[Path, typer.Argument(help="A run folder, or the scenario whose default it is.")],
    criterion: Annotated[
        str | None,
        typer.Option(
            metavar="common|own|identity|true-score",
            help="The truth for bias, RMSE and coverage. By default common, but own for tables "
            "with an anchor.",
        ),
    ] = None,
    complete_cases: Annotated[
        bool,
        typer.Option(
            "--complete-cases", help="Use only the replications that every method completed."
        ),
    ] = False,
    reference: Annotated[
        str | None, typer.Option(help="The method from which differences are taken.")
    ] = None,
    scenario: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Take the labels, figures and tables from it."),
    ] = None,
    paper: Annotated[
        bool, typer.Option("--paper", help="Only the figures and tables that the scenario lists.")
    ] = False,
) -> None:
    """Write a run's tables, figures and index.html."""
    presentation = None
    is_scenario = run.suffix.lower() == ".toml" and run.is_file()
    if scenario or is_scenario:
        study = load(scenario or str(run))
        presentation = study.presentation
        if is_scenario:
            run = study.default_folder
    _report(
        run,
        presentation,
        paper,
        criterion=criterion,
        complete_cases=complete_cases,
        reference=reference,
    )


def _conclude(inventory: Inventory, no_report: bool) -> None:
    """Say how the run stands, and write its report unless that is up to date."""
    out = inventory.folder.path
    progress = Progress(inventory)
    if progress.is_complete:
        say(f"{out} is complete.")
    else:
        say(f"{out} is partial: {progress.done:,} of {progress.planned:,} replications are stored.")
    for line in trouble(inventory.manifest, progress.tallies):
        say(line)
    for problem in progress.problems:
        say(problem)
    if no_report:
        return
    page = out / "report" / "index.html"
    if page.is_file() and page.stat().st_mtime > inventory.folder.changed:
        say(f"Nothing is new since the report: {page}")
    else:
        with warnings.catch_warnings():
            for problem in progress.problems:  # just said
                warnings.filterwarnings("ignore", re.escape(problem), RunWarning)
            _report(out)


def _report(
    path: Path, presentation: dict[str, Any] | None = None, paper_only: bool = False, **options: Any
) -> None:

    analysis = Run(path, **options)
    if presentation is not None:
        analysis = analysis.presented(presentation)
    page = write_report(analysis, paper_only=paper_only)
    if analysis.done and not paper_only:
        print(brief(analysis).text(), *remarks(analysis), sep="\n")
    say(f"Report: {page}")
