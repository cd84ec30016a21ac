"""One replication of a run again, for a closer look."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from simstudy.equating.designs import Design
from simstudy.equating.methods import Method, Recipe
from simstudy.errors import InputError
from simstudy.faults import Faults
from simstudy.numerics.status import Status
from simstudy.results.manifest import Level
from simstudy.results.store import RunFolder
from simstudy.simulation.method_specs import build_method
from simstudy.simulation.replicate import Outcome, apply_method
from simstudy.simulation.sampler import Sampler
from simstudy.simulation.settings import Settings
from simstudy.simulation.tasks import one_thread, user_seeds
from simstudy.simulation.user_code import UserCode
from simstudy.simulation.user_methods import UserMethod, behaviour_digest

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Replay:
    """`data` can be given to `equate`. The tables are long, with a row per method."""

    levels: dict[str, Level]
    replication: int
    data: Design
    methods: dict[str, Method | UserMethod]
    outcomes: dict[str, Outcome]
    unavailable: list[str]  # methods whose code is neither in the folder nor importable as it was

    @property
    def statuses(self) -> dict[str, str]:
        return {name: Status(one.status[0]).label for name, one in self.outcomes.items()}

    @property
    def tracebacks(self) -> dict[str, str]:
        return {name: e.traceback for name, one in self.outcomes.items() if (e := one.errors[0])}

    def tables(self) -> dict[str, "pd.DataFrame"]:
        """The results, quantities, presmoothed probabilities, item estimates and examinees."""
        import pandas as pd

        from simstudy.simulation.intermediates import examinees, fitted_items, probabilities

        results, quantities, scores = [], [], self.data.source_scale.points
        for name, one in self.outcomes.items():
            numbers = {key: getattr(one, key)[0] for key in ("equated", "asee", "asee_mod")}
            results.append(pd.DataFrame({"method": name, "score": scores, **numbers}))
            quantities += [(name, key, *pair[0]) for key, pair in one.quantities.items()]
        recipes = {name: one for name, one in self.methods.items() if isinstance(one, Recipe)}
        with np.errstate(all="ignore"):
            return {
                "results": pd.concat(results or [pd.DataFrame()], ignore_index=True),
                "quantities": pd.DataFrame(
                    quantities, columns=["method", "quantity", "value", "se"]
                ),
                "probabilities": probabilities(self.data, recipes),
                "item_estimates": fitted_items(self.data, recipes),
                **{f"data_{name}": examinees(group) for name, group in self.data.groups.items()},
            }


def replay(
    run: str | Path,
    replication: int,
    where: dict[str, Any] | None = None,
    method: str | None = None,
) -> Replay:
    """`where` gives levels of the factors, as many as it takes to single out one condition.

    This runs the code of any users' methods that the folder holds.
    """
    manifest = RunFolder(run).manifest
    condition = manifest.conditions[manifest.find(where or {})]
    most = max(condition.replications.values())
    if not 1 <= replication <= most:
        raise InputError(f"There is no replication {replication}; give 1 to {most}.")
    if method is not None and method not in condition.methods:
        raise InputError(f'There is no method "{method}"; give one of {list(condition.methods)}.')
    wanted = {name: one for name, one in condition.methods.items() if method in (None, name)}
    rebuilt = {name: _rebuilt(name, one, manifest.sources) for name, one in wanted.items()}
    methods = {name: one for name, one in rebuilt.items() if one}
    with one_thread():
        sampler = Sampler(Settings.model_validate(condition.settings))
        batch = range(replication, replication + 1)
        data, seeds = sampler.draw(batch), user_seeds(sampler, batch)
        outcomes = {name: apply_method(one, data, seeds) for name, one in methods.items()}
    return Replay(
        condition.levels,
        replication,
        data,
        methods,
        outcomes,
        [n for n in wanted if n not in methods],
    )


def _rebuilt(
    name: str, record: dict[str, Any], sources: dict[str, dict[str, str]]
) -> Method | UserMethod | None:
    table = dict(record)
    digest = table.pop("code_digest", None)
    method = build_method(name, table, UserCode(sources.get(digest, {})), Faults())
    if isinstance(method, UserMethod) and digest and digest not in sources:  # given as an object
        return method if behaviour_digest(method.code.load(method.reference)) == digest else None
    return method
