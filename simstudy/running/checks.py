"""Whether the methods still give a folder's numbers: a few replications are recomputed.

This one check finds an edited module or notebook, an upgrade, and a worker that differs.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from simstudy.errors import InputError
from simstudy.numerics.status import PASSING
from simstudy.results import ranges, tables
from simstudy.results.agreement import Difference, against_stored, differences
from simstudy.results.inventory import Inventory, Stored, settled
from simstudy.results.manifest import Manifest
from simstudy.running.driver import Driver
from simstudy.running.schedule import Schedule, meeting_every_level
from simstudy.running.tasks import Finished, NamedMethod, Task

_MOST_CONDITIONS = 8  # for a method, beside those that are being added to
_FEW = 4  # replications of a method in its first condition
_SHARE_AFTER_AN_EDIT = 0.05  # of a method's replications, if its code is not as it was
_MOST_AFTER_AN_EDIT = 200
_MOST_SHOWN = 5


def checking_tasks(schedule: Schedule, work: list[Task], known: Manifest | None) -> list[Task]:
    """For each method, every condition that the work adds to, and enough to meet every level.

    `known` is the folder's own manifest. Whatever it lacks is checked too, since nothing else
    says what made those files.
    """
    manifest, inventory = schedule.manifest, schedule.inventory
    touched = {(task.condition, one.place) for task in work for one in task.methods}
    chosen: dict[tuple[int, tuple[int, ...]], list[NamedMethod]] = defaultdict(list)
    for index, name in enumerate(manifest.methods):
        if name not in schedule.methods:
            continue
        places = [i for i, one in enumerate(manifest.conditions) if name in one.active]
        files = {place: inventory.of("results", place, index) for place in places}
        places = [place for place in places if settled(files[place])] or [
            place for place in places if settled(inventory.of("truth", place, index))
        ]
        spread = meeting_every_level(manifest, places, _MOST_CONDITIONS)
        counts = dict.fromkeys(spread, 1) | dict.fromkeys(spread[:1], _FEW)
        if known and manifest.code[name] != known.code.get(name):
            stored = sum(ranges.count(settled(some)) for some in files.values())
            extra = int(min(_SHARE_AFTER_AN_EDIT * stored, _MOST_AFTER_AN_EDIT))
            counts = {place: max(n, extra // len(spread)) for place, n in counts.items()}
        for place in places:
            if (place, index) in touched or not (known and known.has(place, index)):
                counts.setdefault(place, 1)
        for place, count in counts.items():
            if method := schedule.method(place, name):
                if replications := _some(files[place], count):
                    chosen[place, replications].append(method)
                if place == spread[0] and settled(inventory.of("truth", place, index)):
                    chosen[place, (0,)].append(method)
    tasks = [schedule.task(place, methods, some) for (place, some), methods in chosen.items()]
    return [schedule.task(task.condition, []) for task in tasks[:1]] + tasks


def _some(files: list[Stored], count: int) -> tuple[int, ...]:
    """Replications from the last back to the first and, if several, one with each status."""
    parts = settled(files)
    if not parts:
        return ()
    ends = np.cumsum([len(part) for part in parts])
    chosen = set()
    for rank in np.linspace(ends[-1] - 1, 0, count).astype(int):
        index = np.searchsorted(ends, rank, side="right")
        chosen.add(parts[index][rank - ends[index]])
    if count > 1:
        listed = (item for stored in files for item in stored.notes["statuses"].items())
        examples = {label: numbers[0] for label, numbers in listed if numbers}
        chosen |= {examples[label] for label in examples.keys() - {s.label for s in PASSING}}
    return tuple(sorted(chosen))


def check(driver: Driver, tasks: list[Task], inventory: Inventory) -> None:
    """Refuse to go on unless the tasks give what is stored."""
    doubtful: list[tuple[Task, Finished]] = []
    for task, finished in driver.results(tasks):
        if len(doubtful) < _MOST_SHOWN and any(_against_stored(finished, inventory)):
            doubtful.append((task, finished))
    found: list[Difference] = []
    is_random = False
    for task, first in doubtful:  # once more, since the cause may have passed
        again = replace(task, replications=first.replications, lost={})
        for _, second in driver.results([again]):
            unsteady = list(_between(first, second))
            # A quantity that is never the same twice, such as a running time, shows nothing.
            ignored = {one.name for one in unsteady if one.piece.data_set == "quantities"}
            lasting = [
                one
                for one in _against_stored(second, inventory)
                if one.piece.data_set != "quantities" or one.name not in ignored
            ]
            is_random |= bool(lasting) and any(one.name == "equated" for one in unsteady)
            found += lasting
    if found:
        raise disagreement(inventory, found, is_random)


def disagreement(
    inventory: Inventory, found: list[Difference], is_random: bool = False
) -> InputError:
    ordered = sorted(found, key=lambda one: one.piece.data_set != "results")
    first_of_each = {one.piece.series: one for one in reversed(ordered)}
    lines = [
        f"\n  {inventory.manifest.label(one.piece.condition, one.piece.method)}: {one}"
        for one in list(reversed(first_of_each.values()))[:_MOST_SHOWN]
    ]
    if is_random:
        advice = (
            "The numbers also differ from one call to the next. A method that draws random numbers "
            "must take them from a parameter named rng. Mend it, and use another --out."
        )
    else:
        advice = (
            "The code of a method, something that it uses, or simstudy itself has changed. Undo "
            "the change, give the method a new name, or use another --out."
        )
    return InputError(
        f"{inventory.folder.path} holds results that do not come out the same now:"
        f"{''.join(lines)}\n{advice}"
    )


def trials(driver: Driver, schedule: Schedule) -> list[tuple[Task, Finished]]:
    """Each method's first replications in its first condition, less those that fail by chance.

    They are the same for every shard and every Dask worker, which can so be compared.
    """
    firsts: dict[str, int] = {}
    for place, condition in schedule.asked.items():
        firsts |= {name: place for name in condition.methods if name not in firsts}
    tasks = []
    for name, place in firsts.items():
        method, most = schedule.method(place, name), schedule.asked[place].replications
        assert method is not None
        tasks += [schedule.task(place, [method], range(n, n + 1)) for n in (1, 2, 3)[:most]]
    found = []
    for task, finished in driver.results(tasks):
        statuses = tables.notes(finished.files[-1][1])["statuses"]
        if not any(status.label in statuses for status in PASSING):
            found.append((task, finished))
    return found


def _against_stored(finished: Finished, inventory: Inventory) -> Iterator[Difference]:
    for piece, content in finished.files:
        yield from against_stored(inventory, piece, content, finished.replications)


def _between(first: Finished, second: Finished) -> Iterator[Difference]:
    shared = set(first.replications) & set(second.replications)
    earlier = {piece.series: content for piece, content in first.files}
    for piece, content in second.files:
        yield from differences(piece, earlier[piece.series], content, shared)
