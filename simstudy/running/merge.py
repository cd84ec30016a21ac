"""Joining runs, such as the shards of one study. No method is run: their numbers are compared."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import reduce
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from simstudy.errors import InputError
from simstudy.results import ranges
from simstudy.results.agreement import differences
from simstudy.results.inventory import Inventory, Stored, settled
from simstudy.results.lock import locked
from simstudy.results.manifest import Manifest
from simstudy.results.store import Piece, RunFolder, Series, is_empty, read
from simstudy.results.writer import Writer
from simstudy.running import records
from simstudy.running.conflicts import conflicts

_REMEDY = "Merge only runs of one scenario, made with the same code."


class _File(NamedTuple):
    piece: Piece  # by the places of the merged manifest
    stored: Stored
    run: int


def merge(runs: Sequence[str | Path], out: str | Path) -> tuple[Inventory, list[str]]:
    """Copy into `out` whatever it lacks of each run, and say what was passed over.

    The runs themselves are left as they are, and a refusal leaves `out` as it was.
    """
    if not runs:
        raise InputError("Give at least one run to merge.")
    target, sources = RunFolder(out), [_inventory(RunFolder(run)) for run in runs]
    target.refuse_if_foreign()
    with ExitStack() as held:
        if target.path.exists():
            held.enter_context(locked(target.path))
        is_new = not target.path.exists() or is_empty(target.path)
        present = [] if is_new else [_inventory(target)]
        manifest = _joined(present + sources)
        _refuse_if_different(manifest, present + sources)
        if not target.path.exists():
            held.enter_context(locked(target.path))
        inventory = Inventory(target, manifest, verify=True)
        inventory.refuse_unlisted()
        writer = Writer(inventory)
        messages = writer.begin(manifest)
        for source in sources:
            messages += source.problems()
            for piece, stored, _ in _files(manifest, source, 0):
                if writer.lacks(piece, piece.replications):
                    writer.add(piece, read(stored.path), piece.replications)
    return inventory, messages


def _inventory(folder: RunFolder) -> Inventory:
    inventory = Inventory(folder, records.with_stream_keys(folder.read_manifest()), verify=True)
    inventory.refuse_unlisted()
    return inventory


def _joined(runs: list[Inventory]) -> Manifest:
    def join(manifest: Manifest, run: Inventory) -> Manifest:
        if changes := conflicts(manifest, run.manifest):
            raise InputError(
                f"{run.folder.path} is not a run of the same design as {runs[0].folder.path}: "
                f"{'; '.join(changes[:20])}. {_REMEDY}"
            )
        return manifest.extended(run.manifest)

    first = runs[0].manifest
    return replace(reduce(join, runs[1:], first), order=first.order)


def _files(manifest: Manifest, source: Inventory, run: int) -> Iterator[_File]:
    """A run's files, with all its quantities before its results."""
    conditions = manifest.places(source.manifest)
    methods = [*map(manifest.methods.index, source.manifest.methods), -1]
    for series in sorted(source.files, key=lambda series: series.data_set == "results"):
        condition, method = conditions[series.condition], methods[series.method]
        for stored in source.files[series]:
            yield _File(stored.piece._replace(condition=condition, method=method), stored, run)


def _refuse_if_different(manifest: Manifest, runs: list[Inventory]) -> None:
    """Numbers that two runs both have must agree. Where they have none, the code must."""
    seen: dict[Series, list[_File]] = defaultdict(list)
    agreeing: dict[int, list[set[int | str]]] = defaultdict(list)  # runs and digests, by method
    for run, source in enumerate(runs):
        for file in _files(manifest, source, run):
            piece = file.piece
            if piece.data_set == "quantities":  # they follow from the results, or are timings
                continue
            series = piece.series
            if piece.data_set == "checks":
                series = series._replace(data_set="results")
            for other in seen[series]:
                if other.run != run and _compare(manifest, other, file, runs) and piece.first:
                    agreeing[piece.method].append({run, other.run})
            if all(settled([other.stored]) != settled([file.stored]) for other in seen[series]):
                seen[series].append(file)
    for method, name in enumerate(manifest.methods):
        having = [run for run, one in enumerate(runs) if _has_results(one, name)]
        links = agreeing[method] + [{run, *runs[run].manifest.code[name]} for run in having]
        vouched_for = _linked(having[:1], links)
        for run in having:
            if run not in vouched_for:
                raise InputError(
                    f"The code of {name} in {runs[run].folder.path} is not that in "
                    f"{runs[having[0]].folder.path}, and they share no replication by which to "
                    "compare them. Run a few replications of one's conditions in the other, with "
                    "--replications 3, then merge again."
                )


def _compare(manifest: Manifest, earlier: _File, later: _File, runs: list[Inventory]) -> bool:
    """Whether the two files have numbers in common. They are refused if those differ."""
    if not ranges.overlap(earlier.piece.replications, later.piece.replications):
        return False
    own = settled([later.stored])
    shared = set(chain(*ranges.without(own, ranges.without(own, settled([earlier.stored])))))
    if shared:
        piece = later.piece._replace(data_set=later.piece.data_set.replace("checks", "results"))
        contents = read(earlier.stored.path), read(later.stored.path)
        for difference in differences(piece, *contents, shared):
            raise InputError(
                f"{runs[later.run].folder.path} does not have the numbers of "
                f"{runs[earlier.run].folder.path} for "
                f"{manifest.label(piece.condition, piece.method)}: {difference}. {_REMEDY}"
            )
    return bool(shared)


def _has_results(run: Inventory, name: str) -> bool:
    methods = run.manifest.methods
    return any(
        settled(files)
        for series, files in run.files.items()
        if series.data_set == "results" and methods[series.method] == name
    )


def _linked(start: list[int], links: list[set[int | str]]) -> set[int | str]:
    """Whatever can be reached from `start` through the links."""
    reached: set[int | str] = set(start)
    while further := [link for link in links if link & reached and not link <= reached]:
        reached = reached.union(*further)
    return reached
