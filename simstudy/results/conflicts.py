"""The changes to a scenario that would make a run's stored rows mean something else."""

import json
from collections.abc import Iterator
from typing import Any

from simstudy.results.manifest import ConditionRecord, Manifest

_REPLACE_THEIR_TABLE = (".model", ".method")  # the settings beside these depend on them


def conflicts(stored: Manifest, new: Manifest) -> list[str]:
    if stored.factors != new.factors:
        before, after = (
            ", ".join(f"{name} ({kind})" for name, kind in one.factors.items()) or "none"
            for one in (stored, new)
        )
        return [f"the grid factors, and their columns' types, were {before} and are now {after}"]
    by_key = {condition.key: condition for condition in stored.conditions}
    shared = [(by_key[one.key], one) for one in new.conditions if one.key in by_key]
    varied = [
        f.rpartition(".")[0] if f.startswith("methods.") and f.endswith(_REPLACE_THEIR_TABLE) else f
        for f in stored.factors
    ]

    # Conditions that both have must be the same. Failing any, all but the factors must be.
    found = [change for old, now in shared for change in _data_changes(old, now)]
    if not shared:
        found += _changes("", stored.conditions[0].written, new.conditions[0].written, varied)
    for name in (name for name in new.methods if name in stored.methods):
        pairs = [pair for pair in shared if all(name in one.methods for one in pair)]
        first, other = (next(c for c in m.conditions if name in c.methods) for m in (stored, new))
        for old, now in pairs or [(first, other)]:
            ignored = [] if pairs else varied
            found += _changes(f"methods.{name}", old.methods[name], now.methods[name], ignored)
    return list(dict.fromkeys(found))


def _data_changes(old: ConditionRecord, now: ConditionRecord) -> list[str]:
    """In the user's own terms, if they show it."""
    resolved = list(_changes("", old.settings, now.settings, []))
    return resolved and (list(_changes("", old.written, now.written, [])) or resolved)


def _changes(key: str, old: Any, new: Any, ignored: list[str]) -> Iterator[str]:
    if key in ignored:
        return
    if (
        isinstance(old, dict)
        and isinstance(new, dict)
        and (old.keys() == new.keys() or "method" in new)
    ):
        for name in old | new:
            yield from _changes(f"{key}.{name}".lstrip("."), old.get(name), new.get(name), ignored)
    elif old != new:
        before, after = ("not set" if x is None else json.dumps(x) for x in (old, new))
        if key.endswith(".code_digest"):
            yield f"the code of {key.removesuffix('.code_digest')} has changed"
        elif len(before + after) > 160:
            yield f"{key} has changed"
        else:
            yield f"{key} was {before} and is now {after}"
