"""From settings as written to settings as used.

Resolved settings say everything under `x`, `y`, `anchor`, `p`, `q` and `table`, with files read and
nothing that the condition has no use for. So scenarios that mean the same draw the same data.
"""

from operator import attrgetter
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from simstudy.common.errors import SettingError
from simstudy.common.options import Options
from simstudy.equating.designs import DESIGNS, Role
from simstudy.irt.models import POLYTOMOUS
from simstudy.scenario.categories import category_sources, polytomous_settings
from simstudy.scenario.named_files import NamedFiles
from simstudy.scenario.settings import (
    MAX_EXAMINEES,
    MAX_ITEMS,
    USUAL,
    USUAL_ITEMS,
    Anchor,
    Form,
    GroupSettings,
    ItemDefaults,
    ParameterDistribution,
    Settings,
    TableSettings,
    resolved,
)

# A beta-binomial test is like these items on the logit of the true proportion correct.
_BINOMIAL_ITEMS = {"a": 1.0, "b": 0.0, "c": 0.0}
_LEFT_OUT_OF_A_FILE = {"a": 1.0, "c": 0.0}  # and so not drawn at random


class Resolved(NamedTuple):
    settings: Settings
    written: dict[str, Any]  # the settings as written, with a digest beside each file's name
    used: set[str]  # the dotted keys that were given and had an effect
    unused: set[str]


def resolve(given: Settings, files: NamedFiles) -> Resolved:
    resolver = _Resolver(given, files)
    settings = resolver.settings()
    written = given.model_dump(mode="json", include=set(Settings.model_fields))
    for key, digest in resolver.digests.items():
        section, name = key.split(".")
        written[section][name] = f"{written[section][name]} with the contents {digest}"
    keys = _keys_given(given) | resolver.file_columns.keys()
    return Resolved(settings, written, used=keys & resolver.used, unused=keys - resolver.used)


def _keys_given(given: Settings) -> set[str]:
    keys: set[str] = set()
    for name in given.model_fields_set & Settings.model_fields.keys():
        section = getattr(given, name)
        if isinstance(section, Options):
            keys.update(f"{name}.{key}" for key in section.model_fields_set)
        else:
            keys.add(name)
    return keys


class _Resolver:
    """Every setting is read through `take`, which notes that it had an effect."""

    def __init__(self, given: Settings, files: NamedFiles) -> None:
        self.given = given
        self.files = files
        self.used: set[str] = set()
        self.digests: dict[str, str] = {}  # of the files, by the key that names each
        self.file_columns: dict[str, tuple[Any, ...]] = {}
        self.design = DESIGNS[self.take("design")]
        self.internal = self.design.has(Role.ANCHOR) and self.take("anchor.internal")

    def take(self, *keys: str, otherwise: Any = None) -> Any:
        """The first of the settings, or columns of item files, that has a value."""
        for key in keys:
            if key.startswith("column "):
                value = self.file_columns.get(key)
            else:
                value = attrgetter(key)(self.given)
            if value is not None:
                self.used.add(key)
                return value
        return otherwise

    def settings(self) -> Settings:
        population = self.take("population", otherwise=self._implied_population())
        if population == "table":
            sections = self._from_tables()
        else:
            sections = self._from_items(is_beta=population == "beta-binomial")
        return Settings(
            seed=self.take("seed"),
            generator=self.take("generator"),
            design=self.given.design,
            population=population,
            criterion_weight=self.take("criterion_weight"),
            **sections,
        )

    def _implied_population(self) -> str:
        given = self.given
        if given.table.files or given.table.counts:
            return "table"
        if given.ability.beta or given.p.beta or given.q.beta:
            return "beta-binomial"
        return "responses"

    def _from_tables(self) -> dict[str, Any]:
        table = self.given.table
        groups = self.given.groups
        self.used |= {f"table.{name}" for name in TableSettings.model_fields}
        if table.files:
            table, digest = self.files.table(table, self.design.name, self.internal)
            self.digests["table.files"] = digest
        if table.counts is None or len(table.counts) != len(groups):
            raise SettingError("table.files", f"give files, or counts, for {len(groups)} groups")
        sections = {"table": table, "anchor": Anchor(internal=self.internal)}
        for group, rows in zip(groups, table.counts, strict=True):
            total = round(sum(float(np.sum(row)) for row in rows))
            size = self.take(f"{group}.n", "n", otherwise=total)
            if not 2 <= size <= MAX_EXAMINEES:
                raise SettingError("n", f"the table's total is {total}; give a sample size")
            sections[group] = GroupSettings(n=size)
        return sections

    def _from_items(self, is_beta: bool) -> dict[str, Any]:
        if self.design.has(Role.COVARIATE):
            fault = f"items give no covariate for the {self.design.name} design; give table.counts"
            raise SettingError("population", fault)
        sections: dict[str, Any] = {}
        if is_beta:
            parameters = dict.fromkeys(self.design.tests(), _BINOMIAL_ITEMS)
        else:
            parameters = {test: self._parameters(test) for test in self.design.tests()}
            sections["items"] = ItemDefaults(D=self.take("items.D"))
        lengths = self._lengths(parameters)
        for test in parameters:
            own = lengths[test]
            if self.internal and test != "anchor":
                own -= lengths["anchor"]
            sections[test] = self._test(test, parameters[test], lengths[test], own)
        self._check_top_scores({test: sections[test] for test in parameters})
        for group in self.given.groups:
            sections[group] = self._group(group, is_beta)
        return sections

    def _group(self, group: str, is_beta: bool) -> GroupSettings:
        names = ("beta",) if is_beta else ("mean", "sd", "skewness", "mixture")
        ability = {
            name: self.take(f"{group}.{name}", f"ability.{name}", otherwise=USUAL.get(name))
            for name in names
        }
        if is_beta and not ability["beta"]:
            raise SettingError(f"{group}.beta", "give the shapes, such as ability.beta = [6, 4]")
        if ability.get("skewness") and ability["mixture"]:
            raise SettingError(f"{group}.skewness", "give a skewness or a mixture, not both")
        return GroupSettings(n=self.take(f"{group}.n", "n", otherwise=USUAL["n"]), **ability)

    def _test(self, test: str, parameters: dict[str, Any], length: int, own: int) -> Form:
        settings = {letter: parameters[letter] for letter in "abc"}
        settings |= polytomous_settings(test, parameters, own, self.take)
        settings["items"] = length
        settings["shift"] = self.take(f"{test}.shift")
        if not isinstance(parameters["b"], float):
            settings["spread"] = self.take(f"{test}.spread")
        if any(isinstance(source, ParameterDistribution) for source in settings.values()):
            settings["seed"] = self.take(f"{test}.seed")
        if test == "anchor":
            return Anchor(**settings, internal=self.internal)
        return Form(**settings)

    def _check_top_scores(self, tests: dict[str, Form]) -> None:
        def further_points(test: str) -> int:
            categories = tests[test].categories
            return sum(categories) - 2 * len(categories) if isinstance(categories, tuple) else 0

        for test, form in tests.items():
            top = resolved(form.items) + further_points(test)
            if self.internal and test != "anchor":
                top += further_points("anchor")
            if top > MAX_ITEMS:
                fault = f"the top score is {top}; use fewer items or categories, for {MAX_ITEMS}"
                raise SettingError(f"{test}.categories", fault)

    def _parameters(self, test: str) -> dict[str, Any]:
        """a, b and c: from the test's section, or else its file, or else the section `items`."""
        usual: dict[str, Any] = dict(USUAL_ITEMS)
        if file := self.take(f"{test}.file"):
            self._read_items(test, file)
            usual |= _LEFT_OUT_OF_A_FILE

        def first_given(letter: str, otherwise: Any) -> Any:
            keys = f"{test}.{letter}", f"column {letter} of {test}.file", f"items.{letter}"
            return self.take(*keys, otherwise=otherwise)

        model = self.take("items.model")
        a = self._rasch_slope(test) if model == "rasch" else first_given("a", usual["a"])
        sources = category_sources(test, self.take)
        if thresholds := sources.get("thresholds"):
            b = tuple(fmean(each) for each in thresholds)
        else:
            b = first_given("b", usual["b"])
        if model == "3pl":
            c = first_given("c", usual["c"])
        elif model is None or model in POLYTOMOUS:
            c = first_given("c", 0.0)
        else:
            c = 0.0
        return {"a": a, "b": b, "c": c} | sources

    def _rasch_slope(self, test: str) -> Any:
        for key in (f"{test}.a", "items.a"):
            if isinstance(attrgetter(key)(self.given), float):
                return self.take(key)
        return 1.0

    def _read_items(self, test: str, file: str) -> None:
        model = attrgetter(f"{test}.model")(self.given) or self.given.items.model
        if isinstance(model, tuple):
            raise SettingError(
                f"{test}.model", 'with a file, list the models in its column "model"'
            )
        parameterisation = self.take("items.parameterisation")
        polytomous = model if model in POLYTOMOUS else None
        columns, digest = self.files.items(file, test, parameterisation, polytomous)
        self.digests[f"{test}.file"] = digest
        for letter, values in columns.items():
            self.file_columns[f"column {letter} of {test}.file"] = values

    def _lengths(self, parameters: dict[str, dict[str, Any]]) -> dict[str, int]:
        """A form's length includes an internal anchor's items, but its lists do not."""
        listed = {}
        for test, sources in parameters.items():
            listed[test] = {len(source) for source in sources.values() if isinstance(source, tuple)}
        lengths = {}
        borrowed = 0
        if "anchor" in parameters:
            x_length = self.given.x.items or max(listed["x"], default=self.given.items.count)
            half = max(1, x_length // 2)
            lengths["anchor"] = self._length("anchor", listed["anchor"], 0, usual=half)
            if self.internal:
                borrowed = lengths["anchor"]
        for form in ("x", "y"):
            lengths[form] = self._length(form, listed[form], borrowed)
        return lengths

    def _length(self, test: str, listed: set[int], borrowed: int, usual: int | None = None) -> int:
        stated = {own + borrowed for own in listed}
        if given := self.take(f"{test}.items"):
            stated.add(given)
        if len(stated) > 1:
            counts = " or ".join(str(count) for count in sorted(stated))
            raise SettingError(f"{test}.items", f"it and its lists disagree ({counts} items)")
        if stated:
            (length,) = stated
        else:
            length = usual or self.take("items.count")
        if not borrowed < length <= MAX_ITEMS:
            fewest = f"its internal anchor's {borrowed}" if borrowed else "0"
            fault = f"the test has {length} items; give it more than {fewest}, up to {MAX_ITEMS}"
            raise SettingError(f"{test}.items", fault)
        return length
