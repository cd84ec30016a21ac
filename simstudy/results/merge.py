"""Joining the shards of a run."""

from collections.abc import Sequence
from pathlib import Path

from simstudy.errors import InputError
from simstudy.results import tables
from simstudy.results.conflicts import conflicts
from simstudy.results.store import Piece, RunFolder, covered, gaps


def merge(runs: Sequence[str | Path], out: str | Path) -> None:
    """Copy into `out` whatever it lacks of each run. The runs themselves are left as they are."""
    folders = [RunFolder(run) for run in runs]
    if not folders:
        raise InputError("Give at least one run to merge.")
    manifest = folders[0].manifest
    for folder in folders[1:]:
        if changes := conflicts(manifest, folder.manifest):
            raise InputError(
                f"{folder.path} is not a run of the same design as {folders[0].path}: "
                f"{'; '.join(changes[:20])}. Merge only runs of one scenario."
            )
        manifest = manifest.extended(folder.manifest)
    with RunFolder.claim(Path(out), manifest) as merged:
        merged.repair()
        for folder in folders:
            _copy_missing(folder, merged)


def _copy_missing(source: RunFolder, target: RunFolder) -> None:
    conditions = target.manifest.places(source.manifest)
    methods = [*map(target.manifest.methods.index, source.manifest.methods), -1]
    present = target.files()
    stored = covered(present)
    for piece, path in source.files().items():  # in order, so quantities precede their results
        moved = Piece(piece.data_set, conditions[piece.condition], methods[piece.method])
        if not piece.first:
            if moved not in present:
                target.write(moved, source.read(path))
            continue
        for part in gaps(piece.replications, stored[moved.condition, moved.method]):
            content = source.read(path)
            content = content if part == piece.replications else tables.trimmed(content, part)
            target.write(moved._replace(first=part[0], last=part[-1]), content)
