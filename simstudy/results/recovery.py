"""Giving files their places back when the manifest is lost, or older than they are."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from simstudy.results import tables
from simstudy.results.manifest import Manifest, key_of
from simstudy.results.store import RunFolder

T = TypeVar("T")


def fitted_to_files(manifest: Manifest, known: Manifest | None, folder: RunFolder) -> Manifest:
    """The conditions and methods that `known` lacks, put where the files' own labels say."""
    known_conditions, known_methods = (
        (len(known.conditions), len(known.methods)) if known else (0, 0)
    )
    by_key: dict[Any, Any] = {one.key: one for one in manifest.conditions}
    conditions = dict(enumerate(list(by_key)[:known_conditions]))
    methods = dict(enumerate(manifest.methods[:known_methods]))
    for piece, path in folder.listing():
        if piece and (piece.condition not in conditions or piece.method not in (-1, *methods)):
            with suppress(OSError, ValueError, KeyError):  # a damaged file says nothing
                if (labels := tables.heading(path)[0]) is not None:
                    if "method" in labels:
                        methods.setdefault(piece.method, str(labels.pop("method")))
                    conditions.setdefault(piece.condition, key_of(labels))
    return replace(
        manifest,
        conditions=[by_key[key] for key in _arranged(list(by_key), conditions)],
        methods=_arranged(manifest.methods, methods),
    )


def _arranged(things: list[T], places: dict[int, T]) -> list[T]:
    """Those with a place go there, and the others fill the rest in their order."""
    available = set(things)
    placed = {}
    for place, thing in places.items():
        if thing in available and 0 <= place < len(things):
            placed[place] = thing
            available.remove(thing)
    rest = (thing for thing in things if thing in available)
    return [placed[place] if place in placed else next(rest) for place in range(len(things))]
