"""How far a run has got and what has failed, from the files' footers alone."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from simstudy.numerics.status import Status
from simstudy.results import tables
from simstudy.results.store import RunFolder, damaged


@dataclass(frozen=True)
class Tally:
    """One method's replications in one condition."""

    condition: int
    method: str
    planned: int
    done: int
    statuses: dict[str, list[int]]  # the replications with each status other than "ok"
    errors: Counter[str]  # the messages of a user's method that raised

    @property
    def failed(self) -> int:
        failures = (name for name in self.statuses if not Status.labelled(name).has_estimate)
        return sum(len(self.statuses[name]) for name in failures)


def tallies(folder: RunFolder) -> list[Tally]:
    manifest, chunks = folder.manifest, defaultdict(list)
    for piece, path in folder.files("results").items():
        try:
            chunks[piece.condition, manifest.methods[piece.method]].append(
                (piece, tables.notes(path))
            )
        except (OSError, ValueError, KeyError):
            raise damaged(path) from None
    found = []
    for index, condition in enumerate(manifest.conditions):
        for method in condition.methods:
            statuses, errors = defaultdict[str, list[int]](list), Counter[str]()
            for _, notes in chunks[index, method]:
                for status, replications in notes["statuses"].items():
                    statuses[status] += replications
                errors.update({text: len(where) for text, where in notes["errors"].items()})
            done = sum(len(piece.replications) for piece, _ in chunks[index, method])
            listed = {status: numbers for status, numbers in statuses.items() if numbers}
            found.append(
                Tally(index, method, condition.replications[method], done, listed, +errors)
            )
    return found
