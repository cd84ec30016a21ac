"""One replication of a run again, for a closer look."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
lazy import pandas as pd

from simstudy.common.errors import InputError, RunWarning
from simstudy.common.status import PASSING, Status
from simstudy.equating.designs import Design
from simstudy.equating.methods import MarginMethod, Method
from simstudy.equating.methods.stored import built_in
from simstudy.generation.sampler import Sampler
from simstudy.results.agreement import against_stored
from simstudy.results.inventory import Inventory, covered, having
from simstudy.results.manifest import Level, Manifest
from simstudy.results.store import Piece, RunFolder
from simstudy.results.tables import encode
from simstudy.running import records
from simstudy.running.encoding import replication_tables
from simstudy.running.own_files import own_method
from simstudy.running.process import one_thread
from simstudy.running.replicate import Outcome, apply_method
from simstudy.scenario.scenario import Scenario
lazy from simstudy.running import intermediates


@dataclass(frozen=True, repr=False)
class Replay:
    """One replication of a run, computed again by `replay`.

    Attributes:
        levels: Its condition.
        data: Its data, which can be given to `equate`.
        methods: The methods that were replayed, by name.
        unavailable: The names of those that were not.
        disagreements: For each method that does not give what is stored, how it differs.

    Example:
        >>> again = ss.replay("runs/quickstart", 7, where={"n": 500}, method="kernel")
        >>> list(again.tables())
        ['results', 'quantities', 'probabilities', 'item_estimates', 'data_p', 'data_q']
    """

    levels: dict[str, Level]
    replication: int
    data: Design
    methods: dict[str, Method]
    outcomes: dict[str, Outcome]
    unavailable: list[str]
    disagreements: dict[str, str]

    @property
    def statuses(self) -> dict[str, str]:
        """Each method's status."""
        return {name: Status(outcome.status[0]).label for name, outcome in self.outcomes.items()}

    @property
    def tracebacks(self) -> dict[str, str]:
        """The traceback of each method that raised an exception."""
        tracebacks = {}
        for name, outcome in self.outcomes.items():
            if raised := outcome.errors[0]:
                tracebacks[name] = raised.traceback
        return tracebacks

    @np.errstate(all="ignore")
    def tables(self) -> dict[str, pd.DataFrame]:
        """The results, quantities, presmoothed probabilities, item estimates and examinees."""
        on_margins = {
            name: method
            for name, method in self.methods.items()
            if isinstance(method, MarginMethod)
        }
        tables = {
            "results": intermediates.results(self.data, self.outcomes),
            "quantities": intermediates.quantities(self.outcomes),
            "probabilities": intermediates.probabilities(self.data, on_margins),
            "item_estimates": intermediates.fitted_items(self.data, on_margins),
        }
        for name, group in self.data.groups.items():
            tables[f"data_{name}"] = intermediates.examinees(group)
        return tables


def replay(
    run: str | PathLike[str],
    replication: int,
    where: Mapping[str, Any] | None = None,
    method: str | None = None,
    scenario: Scenario | str | Path | Mapping[str, Any] | None = None,
) -> Replay:
    """Recompute one replication, with a warning if it disagrees with what is stored.

    Args:
        run: The run's folder, or its `Run`.
        replication: Its number, from 1.
        where: Levels of the factors, as many as it takes to single out one condition; none by
            default.
        method: One method's name; by default all. A method that crashed or timed out in this
            replication is replayed only if it is named.
        scenario: The scenario that has any methods of your own. By default they come from modules
            in or below the working directory.

    Example:
        >>> again = ss.replay("runs/quickstart", 7, where={"n": 500}, method="kernel")
        >>> again.statuses, again.disagreements
        ({'kernel': 'ok'}, {})
    """
    folder = RunFolder(Path(run))
    manifest = folder.read_manifest()
    place = manifest.find(dict(where or {}))
    condition = manifest.conditions[place]
    if method is not None and method not in condition.methods:
        raise InputError(f'There is no method "{method}"; give one of {list(condition.methods)}.')
    listing = (entry for entry in folder.listing() if entry[0] and entry[0].condition == place)
    inventory = Inventory(folder, manifest, listing=listing)
    ends = [part[-1] for files in inventory.files.values() for part in covered(files)]
    most = max([*condition.replications.values(), *ends])
    if not 1 <= replication <= most:
        raise InputError(f"There is no replication {replication}; give 1 to {most}.")
    if not (scenario is None or isinstance(scenario, Scenario)):
        scenario = Scenario(scenario)

    names = condition.active or list(condition.methods)
    if method:
        names = [method]
    methods: dict[str, Method] = {}
    for name in names:
        files = inventory.of("results", place, manifest.methods.index(name))
        try:
            if not method and replication in having(files, Status.CRASHED, Status.TIMED_OUT):
                raise InputError("it crashed or timed out here; to run it all the same, name it")
            methods[name] = _rebuilt(manifest, place, name, folder.path, scenario)
        except InputError as error:
            warnings.warn(f"{name} is not replayed: {error}.", RunWarning, stacklevel=2)
    with one_thread():
        data = Sampler(records.stored_blueprint(condition)).draw([replication])
        outcomes = {name: apply_method(rebuilt, data) for name, rebuilt in methods.items()}

    disagreements = {}
    for name, outcome in outcomes.items():
        piece = Piece("results", place, manifest.methods.index(name), replication, replication)
        if difference := _disagreement(inventory, piece, outcome, data):
            disagreements[name] = difference
            message = f"This replay of {name} disagrees with what is stored: {difference}."
            warnings.warn(message, RunWarning, stacklevel=2)
    unavailable = [name for name in names if name not in methods]
    return Replay(
        condition.levels, replication, data, methods, outcomes, unavailable, disagreements
    )


def _rebuilt(
    manifest: Manifest, place: int, name: str, run: Path, scenario: Scenario | None
) -> Method:
    record = manifest.conditions[place].methods[name]
    if method := built_in(record):
        return method
    conditions = scenario.conditions if scenario else []
    for condition in conditions:
        if own := records.with_stored_options(condition.methods.get(name), record):
            return own
    try:
        return own_method(record, run, manifest.homes.get(name, "."))
    except InputError as error:
        raise InputError(f"{error}. Give the scenario that has it, with --scenario") from None


def _disagreement(inventory: Inventory, piece: Piece, outcome: Outcome, data: Design) -> str | None:
    found = []
    tables = replication_tables(outcome, piece.replications, data.source_scale.points)
    for data_set, columns, notes in reversed(list(tables)):
        content = encode(data_set, {}, {"method": ""}, columns, notes)
        own = piece._replace(data_set=data_set)
        found += against_stored(inventory, own, content, piece.replications)
    if found:
        return str(found[0])
    for status in PASSING:
        if piece.first in having(inventory.meeting(piece), status) and outcome.status[0] != status:
            now = Status(outcome.status[0]).label
            return f"its status was {status.label} and is now {now}, so the next run can mend it"
    return None
