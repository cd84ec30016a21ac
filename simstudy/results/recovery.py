"""Giving files their places back when the manifest is lost, or older than they are."""

from dataclasses import replace
from typing import Any

from simstudy.results import tables
from simstudy.results.manifest import NO_METHOD, Manifest, key_of
from simstudy.results.store import RunFolder


def fitted_to_files(manifest: Manifest, known: Manifest | None, folder: RunFolder) -> Manifest:
    """The conditions and methods that `known` lacks, put where the files' own labels say."""
    by_key = {condition.key: condition for condition in manifest.conditions}
    keys = list(by_key)
    key_at: dict[int, Any] = {}
    method_at: dict[int, str] = {}
    if known is not None:
        key_at = dict(enumerate(keys[: len(known.conditions)]))
        method_at = dict(enumerate(manifest.methods[: len(known.methods)]))
    for piece, path in folder.listing():
        if piece is None:
            continue
        if piece.condition in key_at and (piece.method == NO_METHOD or piece.method in method_at):
            continue
        try:
            labels, _ = tables.heading(path)
        except OSError, ValueError, KeyError:  # a damaged file says nothing
            continue
        if labels is None:
            continue
        if "method" in labels:
            method = str(labels.pop("method"))
            method_at.setdefault(piece.method, method)
        key_at.setdefault(piece.condition, key_of(labels))
    return replace(
        manifest,
        conditions=[by_key[key] for key in _arranged(keys, key_at)],
        methods=_arranged(manifest.methods, method_at),
    )


def _arranged[T](things: list[T], places: dict[int, T]) -> list[T]:
    """Those with a place go there, and the others fill the rest in their order."""
    available = set(things)
    placed = {}
    for place, thing in places.items():
        if thing in available and 0 <= place < len(things):
            placed[place] = thing
            available.remove(thing)
    free_places = [place for place in range(len(things)) if place not in placed]
    rest = [thing for thing in things if thing in available]
    placed.update(zip(free_places, rest, strict=True))
    return [placed[place] for place in range(len(things))]
