"""A run's progress and failures, in words."""

from collections import Counter, defaultdict
from pathlib import Path

from simstudy.display.typeset import Column, Table
from simstudy.numerics.status import Status
from simstudy.results.manifest import level_text
from simstudy.results.progress import Tally, tallies
from simstudy.results.store import RunFolder

_MOST_ROWS = 40


def status_text(run: Path) -> str:
    folder = RunFolder(run)
    manifest, counts = folder.manifest, tallies(folder)
    done, planned = sum(tally.done for tally in counts), manifest.planned
    state = "running" if folder.is_being_written else "partial" if done < planned else "complete"
    title = (
        f"{manifest.name}: {state}, {done * 100 // planned}% "
        f"({done:,} of {planned:,} replications, counting each method's)"
    )
    shown = counts
    if len(counts) > _MOST_ROWS:  # what is under way, or has something to report
        shown = [t for t in counts if t.statuses or 0 < t.done < t.planned][:_MOST_ROWS]
    levels = [manifest.conditions[tally.condition].levels for tally in shown]
    columns = [
        *(Column(f, [level_text(one[f]) for one in levels]) for f in manifest.factors),
        Column("method", [tally.method for tally in shown], is_text=True),
        Column("done", [f"{tally.done:,}/{tally.planned:,}" for tally in shown]),
        Column("failed", [f"{tally.failed:,}" for tally in shown]),
        Column("statuses", list(map(_statuses, shown)), is_text=True),
    ]
    hidden = len(counts) - len(shown)
    table = Table(title, columns, f"{hidden:,} more rows are not shown." * bool(hidden))
    return "\n".join([table.text() if shown else title, *trouble(counts)])


def _statuses(tally: Tally) -> str:
    listed = tally.statuses.items()
    return ", ".join(f"{len(where):,} {name} (first: {where[0]})" for name, where in listed)


def trouble(counts: list[Tally]) -> list[str]:
    """A line for each method and status other than ok, and for the commonest exceptions."""
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    errors: dict[str, Counter[str]] = defaultdict(Counter)
    for tally in counts:
        totals[tally.method].update({name: len(where) for name, where in tally.statuses.items()})
        errors[tally.method].update(tally.errors)
    lines = []
    for method, statuses in totals.items():
        for name, count in statuses.items():
            code = Status.labelled(name)
            fate = "kept" if code.has_estimate else "failed"
            lines.append(f"{method}: {count:,} {name} ({fate}): {code.explanation}.")
        lines += [f"{method}: {n:,} raised {text}" for text, n in errors[method].most_common(3)]
    return lines
