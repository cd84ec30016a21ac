"""Adding to a run folder. No settled replication is replaced, and no file deleted."""

from bisect import insort
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

from simstudy.results import ranges, tables
from simstudy.results.inventory import Inventory, Stored, covered, settled
from simstudy.results.manifest import Manifest
from simstudy.results.store import Piece, read


class Writer:
    """For whoever holds the folder's lock. It keeps the inventory up to date."""

    def __init__(self, inventory: Inventory) -> None:
        self.inventory, self.folder = inventory, inventory.folder

    def begin(self, manifest: Manifest) -> list[str]:
        """Store the manifest, and clear the data sets of what does not belong. Says what moved."""
        inventory = self.inventory
        if not self.folder.has_manifest or manifest != self.folder.read_manifest():
            self.folder.write_manifest(manifest)
        inventory.manifest = manifest
        self.folder.prepare()
        moves = [(path, "was damaged") for _, path in inventory.damaged]
        moves += [(path, "was not part of the run") for path in inventory.strays]
        inventory.damaged, inventory.strays = [], []
        return [f"{path} {why}, and is now {self.folder.set_aside(path)}." for path, why in moves]

    def record(self, environment: dict[str, str]) -> None:
        """Note the versions of a process whose results are about to be stored."""
        manifest = self.inventory.manifest
        if environment not in manifest.environments:
            manifest = replace(manifest, environments=[*manifest.environments, environment])
            self.folder.write_manifest(manifest)
            self.inventory.manifest = manifest

    def keep_checks(self, files: Iterable[tuple[Piece, bytes]]) -> None:
        """Results by which `merge` can compare shards. They take the place of any earlier ones."""
        for piece, content in files:
            piece = piece._replace(data_set=tables.CHECKS + piece.data_set)
            self._write(piece, content, replacing=next(iter(self.inventory.meeting(piece)), None))

    def lacks(self, piece: Piece, replications: Sequence[int]) -> list[range]:
        """Those of the replications that are missing, or failed for a cause that may pass."""
        if piece.data_set == "truth":  # a null one stands only until a value is found
            stored = (read(one.path) for one in self.inventory.meeting(piece))
            return [piece.replications] if all(map(tables.is_blank, stored)) else []
        deciding = [piece]
        if piece.data_set == "quantities":  # they stand or fall with their results
            deciding.append(piece._replace(data_set="results"))
        wanted = ranges.of(replications)
        return ranges.union(
            part
            for one in deciding
            for part in ranges.without(wanted, settled(self.inventory.meeting(one)))
        )

    def add(self, piece: Piece, content: bytes, replications: Sequence[int]) -> None:
        """Store what the folder lacks of a file. Give quantities before their results."""
        lacking, present = self.lacks(piece, replications), self.inventory.meeting(piece)
        for stored in present:
            inside = (ranges.overlap(part, stored.piece.replications) for part in lacking)
            if redone := list(chain(*inside)):
                old = read(stored.path)
                new = tables.spliced(old, content, redone) if piece.first else content
                if not tables.same(old, new):
                    self._write(stored.piece, new, replacing=stored)
        for part in ranges.without(lacking, covered(present)):
            new = content if part == piece.replications else tables.trimmed(content, part)
            self._write(piece._replace(first=part[0], last=part[-1]), new)

    def _write(self, piece: Piece, content: bytes, replacing: Stored | None = None) -> None:
        path = self.folder.write(piece, content, replacing.path if replacing else None)
        files = self.inventory.files[piece.series]
        if replacing:
            files.remove(replacing)
        insort(files, Stored(piece, path, tables.notes(content)))
