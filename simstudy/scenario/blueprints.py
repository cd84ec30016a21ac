"""From resolved settings, as a run stores them, to the blueprint from which data are drawn."""

from collections.abc import Callable

from simstudy.equating.designs import DESIGNS
from simstudy.generation.abilities import Abilities, BetaAbilities, Component, ScaledAbilities
from simstudy.generation.from_items import ItemMechanism
from simstudy.generation.from_tables import TableMechanism
from simstudy.generation.item_sets import ItemPlan, ItemValues, RandomValues, StepPlan
from simstudy.generation.populations import Mechanism
from simstudy.generation.sampler import Blueprint
from simstudy.generation.streams import NumpySeeding, RSeeding, Seeding
from simstudy.scenario.settings import (
    TESTS,
    Form,
    GroupSettings,
    Parameter,
    ParameterDistribution,
    Settings,
    resolved,
)


def blueprint_of(settings: Settings, key: str) -> Blueprint:
    """`key` is the settings' stream key, or the one that a run stored with them."""
    seeding: Seeding
    if settings.generator == "r":
        seeding = RSeeding(settings.seed)
    else:
        seeding = NumpySeeding((key,))
    mechanism = _MECHANISMS[resolved(settings.population)](settings)
    return Blueprint(DESIGNS[settings.design], mechanism, seeding, key, settings.criterion_weight)


def _from_items(settings: Settings) -> Mechanism:
    return ItemMechanism(
        tests=tuple(_item_plan(settings, test) for test in DESIGNS[settings.design].tests()),
        sizes=_sizes(settings),
        abilities=tuple(_abilities(group) for group in settings.groups.values()),
        internal=settings.anchor.internal,
        draws_responses=settings.population == "responses",
    )


def _from_tables(settings: Settings) -> Mechanism:
    table = settings.table
    ranges = []
    for test in DESIGNS[settings.design].tests():
        if given := table.range_of(test):
            ranges.append((test, given))
    return TableMechanism(
        tables=resolved(table.counts),
        sizes=_sizes(settings),
        ranges=tuple(ranges),
        internal=settings.anchor.internal,
        presmoother=table.presmooth,
    )


_MECHANISMS: dict[str, Callable[[Settings], Mechanism]] = {
    "responses": _from_items,
    "irt-scores": _from_items,
    "beta-binomial": _from_items,
    "table": _from_tables,
}


def _sizes(settings: Settings) -> tuple[int, ...]:
    return tuple(resolved(group.n) for group in settings.groups.values())


def _abilities(group: GroupSettings) -> Abilities:
    if group.beta:
        return BetaAbilities(*group.beta)
    mixture = tuple(Component(*component) for component in group.mixture or ())
    return ScaledAbilities(
        resolved(group.mean), resolved(group.sd), resolved(group.skewness), mixture
    )


def _item_plan(settings: Settings, test: str) -> ItemPlan:
    form: Form = getattr(settings, test)
    count = resolved(form.items)
    if settings.anchor.internal and test != "anchor":
        count -= resolved(settings.anchor.items)
    return ItemPlan(
        test,
        count,
        a=_item_values(form.a),
        b=_item_values(form.b),
        c=_item_values(form.c),
        scaling=settings.items.D,
        shift=form.shift,
        spread=form.spread,
        seeding=_item_seeding(settings, test, form.seed),
        steps=_steps(form, count),
    )


def _steps(form: Form, count: int) -> StepPlan | None:
    if not isinstance(form.categories, tuple):
        return None
    model = resolved(form.model)
    models = (model,) * count if isinstance(model, str) else model
    spacing = 0.0 if form.thresholds else _item_values(form.spacing)
    return StepPlan(form.categories, models, spacing, form.thresholds or ())


def _item_values(parameter: Parameter | None) -> ItemValues:
    if isinstance(parameter, ParameterDistribution):
        ((family, parameters),) = parameter.model_dump(exclude_none=True).items()
        return RandomValues(family, parameters)
    return resolved(parameter)


def _item_seeding(settings: Settings, test: str, own_seed: int | None) -> Seeding:
    if settings.generator == "r":
        if own_seed is not None:
            return RSeeding(own_seed)
        return RSeeding(settings.seed - 1 - TESTS.index(test))  # replications count upwards
    if own_seed is not None:
        return NumpySeeding(("items", own_seed))
    return NumpySeeding(("items", settings.seed, test))
