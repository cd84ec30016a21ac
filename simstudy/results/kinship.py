"""Whether runs that are to be merged came from the same methods, without running any."""

from collections import defaultdict
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from simstudy.common.errors import InputError
from simstudy.results import ranges
from simstudy.results.agreement import differences
from simstudy.results.inventory import Inventory, settled
from simstudy.results.manifest import Manifest
from simstudy.results.store import Piece, Series, read
from simstudy.results.tables import CHECKS, is_blank

type _RunPairs = set[tuple[Inventory, Inventory]]


class _File(NamedTuple):
    piece: Piece  # by the places of the merged manifest
    path: Path
    settled: list[range]
    run: Inventory


def refuse_if_different(manifest: Manifest, runs: list[Inventory]) -> None:
    """Numbers that two runs both have must agree. Where they have none, the code must."""
    agreeing = _compare_shared_numbers(manifest, runs)
    for method, name in enumerate(manifest.methods):
        waiting = [run for run in runs if _has_results(run, name)]
        if not waiting:
            continue
        vouched_for = [waiting.pop(0)]
        for known in vouched_for:  # the list grows as it is read
            kin = [
                run
                for run in waiting
                if (known, run) in agreeing[method] or _have_the_same_code(known, run, name)
            ]
            vouched_for += kin
            waiting = [run for run in waiting if run not in kin]
        if waiting:
            raise InputError(
                f"The code of {name} in {waiting[0].folder.path} is not that in "
                f"{vouched_for[0].folder.path}, and they share no replication by which to compare "
                "them. Run a few replications of one's conditions in the other, with "
                "--replications 3, then merge again."
            )


def _compare_shared_numbers(manifest: Manifest, runs: list[Inventory]) -> dict[int, _RunPairs]:
    """For each method, the runs that have a replication in common."""
    seen: dict[Series, list[_File]] = defaultdict(list)
    agreeing: dict[int, _RunPairs] = defaultdict(set)
    for run in runs:
        files = run.renumbered(manifest)
        quantities_last = sorted(files, key=lambda pair: "quantities" in pair[0].data_set)
        for piece, stored in quantities_last:
            # A shard's checks are compared as if they were among its results.
            piece = piece._replace(data_set=piece.data_set.removeprefix(CHECKS))
            file = _File(piece, stored.path, run.comparable(stored), run)
            earlier = seen[piece.series]
            for other in earlier:
                if other.run is run:
                    continue
                share_numbers = _compare(manifest, other, file)
                if share_numbers and piece.has_replications:
                    agreeing[piece.method] |= {(run, other.run), (other.run, run)}
            if all(file.settled != other.settled for other in earlier):
                earlier.append(file)
    return agreeing


def _compare(manifest: Manifest, earlier: _File, later: _File) -> bool:
    """Whether the two files have numbers in common. They are refused if those differ."""
    piece = later.piece
    shared = set(chain.from_iterable(ranges.common(earlier.settled, later.settled)))
    if not shared:
        return False
    # From the same code and the same results, a quantity that differs is one that always would.
    name = manifest.methods[piece.method]
    if piece.data_set == "quantities" and _have_the_same_code(earlier.run, later.run, name):
        return False
    old = read(earlier.path)
    new = read(later.path)
    if piece.data_set == "truth" and (is_blank(old) or is_blank(new)):  # one release may have none
        return False
    if disagreements := differences(piece, old, new, shared):
        raise InputError(
            f"{later.run.folder.path} does not have the numbers of {earlier.run.folder.path} for "
            f"{manifest.label(piece.condition, piece.method)}: {disagreements[0]}. Merge only runs "
            "that were made with the same code."
        )
    return True


def _have_the_same_code(run: Inventory, other: Inventory, name: str) -> bool:
    """Whether any version of the method was used in both."""
    return not set(run.manifest.code[name]).isdisjoint(other.manifest.code[name])


def _has_results(run: Inventory, name: str) -> bool:
    return any(
        settled(files)
        for series, files in run.files.items()
        if series.data_set == "results" and run.manifest.methods[series.method] == name
    )
