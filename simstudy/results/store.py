"""A run folder on disk."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from filelock import FileLock, Timeout

from simstudy.errors import InputError, SimstudyError
from simstudy.files import TEMPORARY, cannot_write, write_atomically
from simstudy.results import tables
from simstudy.results.conflicts import conflicts
from simstudy.results.manifest import Manifest

if TYPE_CHECKING:
    import pandas as pd

_MANIFEST, _LOCK = "manifest.json", ".simstudy-lock"
_FILE_NAME = re.compile(r"c(\d+)-m(\d+)-r(\d+)-(\d+)-([0-9a-f]{8})\.parquet")


class Piece(NamedTuple):
    """What one file holds. A field that does not apply to its data set is left at its default."""

    data_set: str
    condition: int
    method: int = -1
    first: int = 0
    last: int = 0

    @property
    def replications(self) -> range:
        return range(self.first, self.last + 1)


class RunFolder:
    """A file's name says what it holds and ends in its checksum, so the listing is the record.

    A chunk of replications is two files. The one in `results` is written last and commits it.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        try:
            text = (self.path / _MANIFEST).read_bytes()
        except OSError as error:
            raise InputError(
                f"{self.path} is not a run folder ({_MANIFEST}: {error.strerror}). "
                "Give the folder that `simstudy run` wrote."
            ) from None
        self.manifest = Manifest.from_json(text, str(self.path / _MANIFEST))

    @classmethod
    @contextmanager
    def claim(cls, path: Path, manifest: Manifest) -> Iterator["RunFolder"]:
        """Lock the folder for writing, and make it a run that includes `manifest`."""
        if path.exists():
            _combined(path, manifest)  # refuse before leaving so much as a lock file
        try:
            path.mkdir(parents=True, exist_ok=True)
            held = FileLock(path / _LOCK).acquire(timeout=1)
        except Timeout:
            raise SimstudyError(
                f"Another simstudy command is writing in {path}. Wait for it, or use another --out."
            ) from None
        except OSError as error:
            raise cannot_write(path, error) from None
        with held:
            combined = _combined(path, manifest)
            if not (path / _MANIFEST).exists() or combined != cls(path).manifest:
                write_atomically(path / _MANIFEST, combined.to_json())
            for data_set in tables.COLUMNS:
                (path / data_set).mkdir(exist_ok=True)
            yield cls(path)

    @property
    def is_being_written(self) -> bool:
        try:
            with FileLock(self.path / _LOCK, timeout=0):
                return False
        except OSError as error:
            return isinstance(error, Timeout)

    @property
    def changed(self) -> float:
        """When the manifest or a data set last changed."""
        return max((self.path / name).stat().st_mtime for name in (_MANIFEST, *tables.COLUMNS))

    def write(self, piece: Piece, content: bytes) -> None:
        name = f"c{piece.condition + 1:05}-m{piece.method + 1:03}-r{piece.first:08}-{piece.last:08}"
        write_atomically(
            self.path / piece.data_set / f"{name}-{_checksum(content)}.parquet", content
        )

    def files(self, *data_sets: str) -> dict[Piece, Path]:
        """The committed files, in order, of the given data sets or of all."""
        needed = {*data_sets, "results"} if "quantities" in data_sets else data_sets
        kept: dict[Piece, Path] = {}
        reached: dict[Any, int] = defaultdict(lambda: -1)
        for piece, path in sorted(self._listing(needed)):
            known = piece.condition < len(self.manifest.conditions)
            known &= piece.method < len(self.manifest.methods)
            if known and piece.first > reached[piece[:3]]:
                kept[piece], reached[piece[:3]] = path, piece.last
        return {
            piece: path
            for piece, path in kept.items()
            if piece.data_set in (data_sets or tables.COLUMNS)
            and (piece.data_set != "quantities" or piece._replace(data_set="results") in kept)
        }

    def read(self, path: Path) -> bytes:
        content = path.read_bytes()
        if not path.stem.endswith(_checksum(content)):
            raise damaged(path)
        return content

    def columns(self, path: Path, names: Sequence[str]) -> dict[str, Any]:
        return tables.decode(self.read(path), names)

    def frame(self, path: Path) -> "pd.DataFrame":
        return tables.frame(self.read(path))

    def repair(self) -> list[Path]:
        """Remove damaged files, which are returned, and what an interruption left half done."""
        spoiled = [
            path
            for _, path in self._listing(())
            if not path.stem.endswith(_checksum(path.read_bytes()))
        ]
        for path in (*spoiled, *self.path.glob(TEMPORARY), *self.path.glob(f"*/{TEMPORARY}")):
            path.unlink(missing_ok=True)
        sound = self.files()
        for piece, path in sorted(self._listing(()), reverse=True):
            alone = (
                piece.data_set == "results" and piece._replace(data_set="quantities") not in sound
            )
            if alone or sound.get(piece) != path:
                path.unlink()
        return spoiled

    def _listing(self, data_sets: Sequence[str] | set[str]) -> Iterator[tuple[Piece, Path]]:
        for data_set in data_sets or tables.COLUMNS:
            for path in (self.path / data_set).glob("*.parquet"):
                if named := _FILE_NAME.fullmatch(path.name):
                    condition, method, first, last = map(int, named.groups()[:4])
                    yield Piece(data_set, condition - 1, method - 1, first, last), path


def covered(files: dict[Piece, Path]) -> dict[tuple[int, int], list[range]]:
    """The stored replications of each condition and method, in order."""
    ranges = defaultdict(list)
    for piece in files:
        if piece.data_set == "results":
            ranges[piece.condition, piece.method].append(piece.replications)
    return ranges


def gaps(wanted: range, stored: list[range]) -> list[range]:
    """The parts of `wanted` outside the ordered, disjoint `stored`."""
    starts = [wanted.start, *(max(part.stop, wanted.start) for part in stored)]
    stops = [*(min(part.start, wanted.stop) for part in stored), wanted.stop]
    return [range(start, stop) for start, stop in zip(starts, stops, strict=True) if start < stop]


def damaged(path: Path) -> SimstudyError:
    return SimstudyError(
        f"{path} is damaged. Run its scenario on that folder again to recompute it."
    )


def _checksum(content: bytes) -> str:
    return f"{zlib.crc32(content):08x}"


def _combined(path: Path, manifest: Manifest) -> Manifest:
    if not (path / _MANIFEST).exists():
        if not path.is_dir() or any(
            entry.name != _LOCK and not entry.match(TEMPORARY) for entry in path.iterdir()
        ):
            raise InputError(f"{path} exists and is not a run. Give --out a new or empty folder.")
        return manifest
    stored = RunFolder(path).manifest
    if changes := conflicts(stored, manifest):
        listed = "".join(f"\n  {conflict}" for conflict in changes[:20])
        raise InputError(
            f"{path} holds a run of a different design:{listed}\n"
            "Use another --out, undo the change, or give a changed method a new name."
        )
    return stored.extended(manifest)
