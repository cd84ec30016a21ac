"""How far a run has got, what it lacks and what has failed."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from simstudy.common.status import Status
from simstudy.results import ranges
from simstudy.results.inventory import Inventory, covered


@dataclass(frozen=True)
class Tally:
    """One method's replications in one condition."""

    condition: int
    method: str
    planned: int  # those that were last asked for, and any others that are stored
    done: int
    statuses: dict[str, list[int]]  # the replications with each status other than "ok"
    errors: Counter[str]  # the messages of a user's method that raised
    lacking: list[str]  # the data sets that are missing beside its stored results

    @property
    def failed(self) -> int:
        """The number of replications that have no estimate."""
        return sum(
            len(replications)
            for label, replications in self.statuses.items()
            if not Status.labelled(label).has_estimate
        )


class Progress:
    """A tally for each condition and method that is not retired, and the totals."""

    def __init__(self, inventory: Inventory) -> None:
        self.tallies: list[Tally] = []
        for place, condition in enumerate(inventory.manifest.conditions):
            for method in condition.active:
                tally = _tally(inventory, place, method)
                if tally.planned:
                    self.tallies.append(tally)
        self.done = sum(tally.done for tally in self.tallies)
        self.planned = sum(tally.planned for tally in self.tallies)
        lacks = self._lacks()
        self.problems = inventory.problems() + lacks
        is_sound = not (inventory.damaged or inventory.unlisted or lacks)
        self.is_complete = is_sound and self.done == self.planned

    @property
    def percent(self) -> int:
        return self.done * 100 // max(self.planned, 1)

    def _lacks(self) -> list[str]:
        """A sentence for each data set that lacks files."""
        methods: dict[str, list[str]] = defaultdict(list)
        for tally in self.tallies:
            for data_set in tally.lacking:
                if tally.method not in methods[data_set]:
                    methods[data_set].append(tally.method)
        return [
            f"{data_set}/ lacks files that belong with the results of {', '.join(names)}; "
            "`simstudy run` recomputes them, if the scenario has those methods."
            for data_set, names in methods.items()
        ]


def _tally(inventory: Inventory, condition: int, method: str) -> Tally:
    place = inventory.manifest.methods.index(method)
    files = inventory.of("results", condition, place)
    statuses: dict[str, list[int]] = defaultdict(list)
    errors: Counter[str] = Counter()
    for stored in files:
        for status, replications in stored.notes["statuses"].items():
            statuses[status] += replications
        for message, replications in stored.notes["errors"].items():
            errors[message] += len(replications)
    results = covered(files)
    wanted = range(1, inventory.manifest.conditions[condition].replications[method] + 1)
    return Tally(
        condition,
        method,
        planned=ranges.count(ranges.union([wanted, *results])),
        done=ranges.count(results),
        statuses={status: numbers for status, numbers in statuses.items() if numbers},
        errors=Counter({message: times for message, times in errors.items() if times}),
        lacking=_lacking(inventory, condition, place, results),
    )


def _lacking(inventory: Inventory, condition: int, method: int, results: list[range]) -> list[str]:
    """The data sets that should have files beside the replications in `results`, and do not."""
    if not results:
        return []
    lacking = []
    quantities = covered(inventory.of("quantities", condition, method))
    if ranges.without(results, quantities):
        lacking.append("quantities")
    if not inventory.of("truth", condition, method):
        lacking.append("truth")
    for data_set in inventory.manifest.conditions[condition].population_sets:
        # A run of format 1 is whole without true scores, though `run` adds them.
        if not inventory.of(data_set, condition) and data_set != "true_scores":
            lacking.append(data_set)
    return lacking
