"""The sentences of the methods paragraph on the items: how they were made, and what they were."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from simstudy.analysis.paragraph_conditions import Conditions
from simstudy.analysis.paragraph_polytomous import has_binary_items, polytomous_items
from simstudy.analysis.paragraph_settings import TESTS, Described
from simstudy.analysis.run import Run
from simstudy.analysis.wording import IN_THE_MANIFEST, listed, number, quoted, span
from simstudy.display.markup import marked
from simstudy.numerics.arrays import Floats
from simstudy.results import tables
from simstudy.results.store import read

_PARAMETERS = {"a": "slopes", "b": "difficulties", "c": "guessing parameters"}
_DISTRIBUTIONS = {
    "uniform": "a uniform distribution from {} to {}",
    "normal": "a normal distribution with mean {} and SD {}",
    "lognormal": "a lognormal distribution whose logarithm had mean {} and SD {}",
    "beta": "a beta distribution with shapes {} and {}",
}
_CURVE = marked(r"$\mathrm{logistic}[Da(\theta-b)]$")
_CURVE_WITH_GUESSING = marked(r"$c+(1-c)\,\mathrm{logistic}[Da(\theta-b)]$")
_LOGIT = marked(r"$Da(\theta-b)$")
_D = marked("$D$")
_MOST_ITEM_SETS = 1000  # that are read to be summarised


def item_sentences(run: Run, conditions: Conditions, described: list[Described]) -> list[str]:
    having = {place: each for place, each in enumerate(described) if each.has_item_model}
    if not having:
        return []

    def told(topic: str, words: Callable[[Described], str]) -> list[str]:
        statements = {place: words(condition) for place, condition in having.items()}
        return conditions.sentences(statements, f"{topic} varied, {IN_THE_MANIFEST}")

    sentences = conditions.sentences([_model(condition) for condition in described], "")
    sentences += _formula(conditions, having)
    sentences += told("the polytomous items", polytomous_items)
    for letter, name in _PARAMETERS.items():
        sentences += told(f"the {name}", partial(_sources, letter=letter))
    sentences += told("the thresholds", _thresholds)
    for test, name in TESTS.items():
        sentences += told(f"the changes to {name}", partial(_changes, test=test))
    sentences += told("the items' seeds", _seeds)
    return [*sentences, *_as_drawn(run, having)]


def _constant(source: Any) -> float | None:
    """The value that a number, list or distribution gives to every item, if it gives only one."""
    if isinstance(source, dict):
        source = source["uniform"] or []
    if not isinstance(source, list):
        return float(source)
    if len(set(source)) == 1:
        return float(source[0])
    return None


def _has_guessing(condition: Described) -> bool:
    tests = [test for test in condition.tests if has_binary_items(condition, test)]
    return any(_constant(condition.settings[test]["c"]) != 0 for test in tests)


def _has_binary(condition: Described) -> bool:
    return any(has_binary_items(condition, test) for test in condition.tests)


def _model(condition: Described) -> str:
    """The simplest model that the items follow, whatever the scenario called it."""
    if not condition.has_item_model or not _has_binary(condition):
        return ""
    items = "the right-or-wrong items" if polytomous_items(condition) else "the items"
    slopes = {_constant(condition.settings[test]["a"]) for test in condition.tests}
    if _has_guessing(condition):
        return f"{items} followed the three-parameter logistic (3PL) model"
    if len(slopes) == 1 and None not in slopes:
        return f"{items} followed the Rasch model"
    return f"{items} followed the two-parameter logistic (2PL) model"


def _formula(conditions: Conditions, having: dict[int, Described]) -> list[str]:
    curve = _CURVE_WITH_GUESSING if any(map(_has_guessing, having.values())) else _CURVE
    opening = f"the probability of a correct answer was {curve}, with"
    if not any(map(_has_binary, having.values())):
        opening = f"each threshold's logit was {_LOGIT}, with"
    statements = {
        place: f"{opening} {each.words('items.D', 'scaling constant', _D + ' = {}')}"
        for place, each in having.items()
    }
    return conditions.sentences(statements, f"{opening} {_D} {IN_THE_MANIFEST}")


def _sources(condition: Described, letter: str) -> str:
    if letter == "c" and not _has_guessing(condition):
        return ""
    tests = defaultdict(list)
    for test in condition.tests:
        tests[_source(condition, f"{test}.{letter}")].append(TESTS[test])
    if len(tests) == 1:
        return f"the {_PARAMETERS[letter]} were {next(iter(tests))}"
    parts = [f"{source} for {listed(names)}" for source, names in tests.items()]
    return f"the {_PARAMETERS[letter]} were {', and '.join(parts)}"


def _source(condition: Described, key: str) -> str:
    if factor := condition.factor(key):
        return f"set by the factor {quoted(condition.conditions.name(factor))}"
    source = condition.value(key)
    if (constant := _constant(source)) is not None:
        return f"all {number(constant)}"
    if isinstance(source, list):
        return "given item by item"
    family = next(family for family, parameters in source.items() if parameters)
    return f"drawn from {_DISTRIBUTIONS[family].format(*map(number, source[family]))}"


def _thresholds(condition: Described) -> str:
    tests = defaultdict(list)
    for test in condition.tests:
        if condition.value(f"{test}.thresholds"):
            tests["they were given item by item"].append(TESTS[test])
        elif condition.value(f"{test}.categories"):
            gaps = _source(condition, f"{test}.spacing")
            tests[f"the gaps between them were {gaps}"].append(TESTS[test])
    if not tests:
        return ""
    parts = [f"{source} for {listed(names)}" for source, names in tests.items()]
    detail = next(iter(tests)) if len(tests) == 1 else ", and ".join(parts)
    return f"a polytomous item's difficulty was the mean of its thresholds, and {detail}"


def _changes(condition: Described, test: str) -> str:
    if test not in condition.tests:
        return ""
    changes = []
    if condition.value(f"{test}.spread") != 1 or condition.factor(f"{test}.spread"):
        spread = condition.words(f"{test}.spread", "spread", "a factor of {}")
        changes.append(f"scaled about their mean by {spread}")
    if condition.value(f"{test}.shift") != 0 or condition.factor(f"{test}.shift"):
        changes.append(f"shifted by {condition.words(f'{test}.shift', 'shift', '{}')}")
    if not changes:
        return ""
    name = TESTS[test]
    if test != "anchor" and condition.is_internal:
        name += "'s own items"
    return f"the difficulties of {name} were then {listed(changes)}"


def _seeds(condition: Described) -> str:
    seeds = []
    for test in condition.tests:
        seed = condition.settings[test]["seed"]
        if seed is not None:
            words = condition.varied(f"{test}.seed", "seed") or f"the seed {seed}"
            seeds.append(f"{words} for {TESTS[test]}")
    if not seeds:
        return ""
    return f"the items were drawn with {listed(seeds)}"


def _as_drawn(run: Run, having: dict[int, Described]) -> list[str]:
    """The mean and SD of each parameter that differs between a test's items."""
    sentences = ["The items were fixed across replications"]
    item_sets = _stored_items(run, having)
    if not item_sets:
        return sentences
    sentences[0] += ", and their parameters are in the run folder"
    if any(each.is_internal for each in having.values()):
        aside = " (leaving an internal anchor's items out of X and Y)"
    else:
        aside = ""
    for letter, parameters in _PARAMETERS.items():
        parts = []
        is_varied = False
        for test, name in TESTS.items():
            sets = [items[test, letter] for items in item_sets if (test, letter) in items]
            if not sets:
                continue
            is_varied |= any(np.ptp(values) > 0 for values in sets)
            means = span(values.mean() for values in sets)
            sds = span(values.std(ddof=min(1, len(values) - 1)) for values in sets)
            parts.append(f"{means} ({sds}) for {name}")
        if not is_varied:
            continue
        sentence = f"the mean (SD) of the {parameters}{aside} was {listed(parts)}"
        if " to " in "".join(parts):
            sentence = f"depending on the condition, {sentence}"
        sentences.append(sentence)
        aside = ""
    return sentences


def _stored_items(run: Run, having: dict[int, Described]) -> list[dict[tuple[str, str], Floats]]:
    """Each set of items, by test and parameter; none if any is lacking, or if there are many."""
    places = {}
    for place, each in having.items():
        deciding = [each.settings[key] for key in ("seed", "generator", "items", *TESTS)]
        places[repr(deciding)] = place
    if len(places) > _MOST_ITEM_SETS:
        return []
    item_sets = []
    for place in places.values():
        files = run.snapshot.files("items", place)
        if not files:
            return []
        _, file = files[0]
        items = tables.rows(read(file), "items", ())
        items["a"] = items["a"] / having[place].value("items.D")  # which the stored slopes include
        item_set = {}
        for test in having[place].tests:
            for letter in _PARAMETERS:
                values = items[letter][items["test"] == test]
                if letter == "c" and (categories := having[place].value(f"{test}.categories")):
                    values = values[np.equal(categories, 2)]  # the others have none
                if values.size:
                    item_set[test, letter] = values
        item_sets.append(item_set)
    return item_sets
