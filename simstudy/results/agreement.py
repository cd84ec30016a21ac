"""Whether two files give the same numbers, but for rounding, wherever both have them."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from simstudy.common.status import Status
from simstudy.results import tables
from simstudy.results.inventory import Inventory
from simstudy.results.store import Piece, read

# Relative to 1 + |x|. Between processors, estimates move by up to 1e-8; and standard errors, which
# can rest on numerical derivatives and inverses of ill-conditioned matrices, by up to 5e-5.
_ROUNDING = 1e-7
_ROUNDING_OF_ERRORS = 1e-4
_ERRORS = ("asee", "asee_mod", "se")
_SINGULAR = [Status.SLOPE_AT_BOUND.label, Status.NO_STANDARD_ERROR.label]  # errors are unsteady
_RUNNING_TIME = re.compile(r"(?i)time(?!s)|elapsed|duration|seconds|(^|_)(secs?|ms|cpu)($|_)")
_PLACES = ("replication", "form", "test", "item", "score")  # the columns that locate a number
_NOT_IN_FORMAT_1 = ("A", "B")  # the constants of a scale link
_NO_QUANTITY = {"value": np.float64("nan"), "se": np.float64("nan")}


class Disagreement(NamedTuple):
    """The first place at which one column, or one quantity, differs."""

    piece: Piece
    name: str
    where: str
    stored: Any
    now: Any

    def __str__(self) -> str:
        name = self.name
        if self.piece.data_set not in ("results", "quantities"):
            name += f" in {self.piece.data_set}/"
        return f"{name}{self.where} was {_shown(self.stored)} and is now {_shown(self.now)}"


def against_stored(
    inventory: Inventory, piece: Piece, content: bytes, replications: Sequence[int]
) -> list[Disagreement]:
    """Compare some replications of a file with those of them that a folder has settled."""
    disagreements = []
    for stored in inventory.meeting(piece):
        settled = chain.from_iterable(inventory.comparable(stored))
        if shared := set(replications).intersection(settled):
            disagreements += differences(piece, read(stored.path), content, shared)
    return disagreements


def differences(piece: Piece, stored: bytes, now: bytes, shared: set[int]) -> list[Disagreement]:
    """Between two files of one series, in the `shared` replications."""
    if stored == now:
        return []
    old = tables.rows(stored, piece.data_set, shared)
    new = tables.rows(now, piece.data_set, shared)
    if piece.data_set == "quantities":
        return _of_quantities(piece, old, new)
    if _length(old) != _length(new):
        return [Disagreement(piece, "the number of rows", "", _length(old), _length(new))]
    disagreements = []
    status_first = sorted(old, key=lambda name: name != "status")  # it explains the numbers
    for name in status_first:
        differs = ~_agree(name, old[name], new[name])
        if name in _ERRORS:
            differs &= ~np.isin(old["status"], _SINGULAR)
        if piece.data_set == "truth":  # a release may find a value where there was none
            differs &= ~np.isnan(old["equated"])
        if differs.any():
            row = differs.argmax()
            place = ", ".join(f"{key} {_shown(old[key][row])}" for key in _PLACES if key in old)
            disagreement = Disagreement(piece, name, f" at {place}", old[name][row], new[name][row])
            disagreements.append(disagreement)
    return disagreements


def _length(columns: dict[str, Any]) -> int:
    return len(next(iter(columns.values())))


def _of_quantities(
    piece: Piece, old_columns: dict[str, Any], new_columns: dict[str, Any]
) -> list[Disagreement]:
    """A replication has rows only for the quantities that exist in it."""
    old = _by_quantity_and_replication(old_columns)
    new = _by_quantity_and_replication(new_columns)
    old_names = {name for name, _ in old}
    new_names = {name for name, _ in new}
    first: dict[str, Disagreement] = {}  # of each quantity
    for name, replication in old | new:
        if name in first or _RUNNING_TIME.search(name):
            continue
        if name in _NOT_IN_FORMAT_1 and (name not in old_names or name not in new_names):
            continue
        before = old.get((name, replication), _NO_QUANTITY)
        after = new.get((name, replication), _NO_QUANTITY)
        for column, suffix in (("value", ""), ("se", "'s standard error")):
            if not _agree(column, before[column], after[column]):
                where = f"{suffix} at replication {replication}"
                first[name] = Disagreement(piece, name, where, before[column], after[column])
                break
    return list(first.values())


def _by_quantity_and_replication(columns: dict[str, Any]) -> dict[tuple[str, int], dict[str, Any]]:
    return {
        (name, replication): {"value": value, "se": se}
        for replication, name, value, se in zip(*columns.values(), strict=True)
    }


def _agree(column: str, old: Any, new: Any) -> Any:
    """Entry by entry, for two arrays or two numpy scalars."""
    if old.dtype != float:
        return old == new
    rounding = _ROUNDING_OF_ERRORS if column in _ERRORS else _ROUNDING
    return np.isclose(new, old, rtol=rounding, atol=rounding, equal_nan=True)


def _shown(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    if np.isnan(value):
        return "null"
    return f"{value:.9g}"
