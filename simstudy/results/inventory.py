"""What a run folder really holds, as against what its manifest says."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from simstudy.common.errors import InputError
from simstudy.common.status import PASSING, Status
from simstudy.results import ranges, tables
from simstudy.results.manifest import NO_METHOD, Manifest, describe
from simstudy.results.store import MANIFEST, Piece, RunFolder, Series, is_intact

_MEND_THE_MANIFEST = (
    f"Restore the {MANIFEST} that was written with these files, or move it away and run a "
    "scenario that has all their conditions and methods. Nothing has been changed."
)


class Stored(NamedTuple):
    """A sound file of the run."""

    piece: Piece
    path: Path
    notes: tables.Notes


class Inventory:
    """Every file's footer and first row are read. With `verify`, so is the rest, for its checksum.

    A folder whose files are of other conditions than the manifest says is refused.
    """

    def __init__(
        self,
        folder: RunFolder,
        manifest: Manifest,
        verify: bool = False,
        listing: Iterable[tuple[Piece | None, Path]] | None = None,
    ) -> None:
        self.folder = folder
        self.manifest = manifest
        self.files: dict[Series, list[Stored]] = defaultdict(list)  # in order, and disjoint
        self.damaged: list[tuple[Piece, Path]] = []
        self.strays: list[Path] = []  # not ours, or repeating other files' rows
        self.unlisted: list[Path] = []  # of a condition or method that the manifest lacks
        if listing is None:
            listing = folder.listing()
        for piece, path in listing:
            if piece is None:
                self.strays.append(path)
            elif not manifest.has(piece.condition, piece.method):
                self.unlisted.append(path)
            else:
                self._admit(piece, path, verify)

    def _admit(self, piece: Piece, path: Path, verify: bool) -> None:
        try:
            if verify:
                content = path.read_bytes()
                if not is_intact(path, content):
                    raise ValueError("wrong checksum")
                labels, notes = tables.heading(content)
            else:
                labels, notes = tables.heading(path)
        except FileNotFoundError:  # a command that is running has just replaced it
            return
        except (PermissionError, IsADirectoryError) as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None
        except OSError, ValueError, KeyError:
            self.damaged.append((piece, path))
            return
        self._check_labels(piece, path, labels)
        earlier = self.files[piece.series]
        if earlier and piece.first <= earlier[-1].piece.last:
            self.strays.append(path)
        else:
            earlier.append(Stored(piece, path, notes))

    def _check_labels(self, piece: Piece, path: Path, labels: dict[str, Any] | None) -> None:
        expected = dict(self.manifest.conditions[piece.condition].levels)
        if piece.method != NO_METHOD:
            expected["method"] = self.manifest.methods[piece.method]
        if labels is not None and labels != expected:
            raise InputError(
                f"{path} holds {describe(labels)}, but by the manifest it would hold "
                f"{describe(expected)}. {_MEND_THE_MANIFEST}"
            )

    def refuse_unlisted(self) -> None:
        if self.unlisted:
            raise InputError(f"{self.problems()[-1]} {_MEND_THE_MANIFEST}")

    def problems(self) -> list[str]:
        """A sentence for each kind of file that should not be there as it is."""
        problems = []
        if self.damaged:
            paths = [path for _, path in self.damaged]
            problems.append(f"{_some(paths)} is damaged; `simstudy run` recomputes it.")
        if self.strays:
            problems.append(
                f"{_some(self.strays)} is not part of the run, but pandas and R would read it; "
                "`simstudy run` sets it aside."
            )
        if self.unlisted:
            problems.append(
                f"{_some(self.unlisted)} is of a condition or method that the manifest lacks, so "
                "the manifest is older than the results."
            )
        return problems

    def of(self, data_set: str, condition: int, method: int = NO_METHOD) -> list[Stored]:
        """The files of a series, in the order of their replications."""
        return self.files.get(Series(data_set, condition, method), [])

    def meeting(self, piece: Piece) -> list[Stored]:
        """The files of a piece's series that reach into its replications."""
        files = self.of(*piece.series)
        start = bisect_left(files, piece.first, key=lambda stored: stored.piece.last)
        stop = bisect_right(files, piece.last, key=lambda stored: stored.piece.first)
        return files[start:stop]

    def comparable(self, stored: Stored) -> list[range]:
        """A file's settled replications. Whether a quantity is settled shows in its results."""
        piece = stored.piece
        deciding = piece._replace(data_set=piece.data_set.replace("quantities", "results"))
        return ranges.common(settled(self.meeting(deciding)), [piece.replications])

    def renumbered(self, manifest: Manifest) -> Iterator[tuple[Piece, Stored]]:
        """The files by their places in a wider manifest, with the quantities before the results."""
        conditions = manifest.places(self.manifest)
        methods = {NO_METHOD: NO_METHOD}
        for place, name in enumerate(self.manifest.methods):
            methods[place] = manifest.methods.index(name)
        results_last = sorted(self.files, key=lambda series: series.data_set == "results")
        for series in results_last:
            condition = conditions[series.condition]
            method = methods[series.method]
            for stored in self.files[series]:
                yield stored.piece._replace(condition=condition, method=method), stored

    def begun(self, condition: int, method: int) -> list[range]:
        """The replications of which there is any trace, sound or not."""
        traces = []
        for data_set in ("results", "quantities"):
            series = Series(data_set, condition, method)
            traces += covered(self.of(*series))
            traces += [piece.replications for piece, _ in self.damaged if piece.series == series]
        return ranges.union(traces)


def covered(files: list[Stored]) -> list[range]:
    """The replications that the files hold."""
    return ranges.union(stored.piece.replications for stored in files)


def having(files: list[Stored], *statuses: Status) -> list[int]:
    """The replications with any of the statuses."""
    replications = []
    for stored in files:
        by_status = stored.notes.get("statuses", {})
        for status in statuses:
            replications += by_status.get(status.label, [])
    return sorted(replications)


def settled(files: list[Stored]) -> list[range]:
    """The stored replications, less those that failed for a cause that may pass."""
    return ranges.without(covered(files), ranges.of(having(files, *PASSING)))


def _some(paths: list[Path]) -> str:
    if len(paths) == 1:
        return str(paths[0])
    return f"{paths[0]}, like {len(paths) - 1:,} more,"
