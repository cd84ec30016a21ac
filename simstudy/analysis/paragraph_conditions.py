"""Which conditions a statement is true of, in terms of the run's factors."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from simstudy.analysis.wording import IN_THE_MANIFEST, listed
from simstudy.numerics.arrays import Bools, Ints
from simstudy.presentation.labels import Labels
from simstudy.presentation.setting_names import level_words, uncapitalised
from simstudy.results.manifest import Level

type Places = tuple[int, ...]  # of conditions, in the manifest
type Rule = dict[int, list[int]]  # for some columns, the codes of the levels that match

MOST_VERSIONS = 8  # of one statement
_MOST_RULES = 4
_LONGEST_LEVEL = 100  # characters; a table of frequencies may be a level
_MOST_LEVELS = 12  # in a rule


class Conditions:
    """A run's conditions, as `codes`: a row for each, with a column for each factor that varies."""

    def __init__(self, labels: Labels) -> None:
        self.labels = labels
        self.records = labels.manifest.conditions
        self.every: Places = tuple(range(len(self.records)))
        orders = {factor: labels.order(factor) for factor in labels.manifest.factors}
        self.levels = {factor: order for factor, order in orders.items() if len(order) > 1}
        self.factors = list(self.levels)
        self.codes = np.zeros((len(self.records), len(self.factors)), dtype=np.int64)
        for column, factor in enumerate(self.factors):
            code = {level: place for place, level in enumerate(self.levels[factor])}
            self.codes[:, column] = [code[record.levels[factor]] for record in self.records]
        self._names = {factor: uncapitalised(labels.name(factor)) for factor in self.factors}

    def name(self, factor: str) -> str:
        """As it goes in the middle of a sentence."""
        return self._names[factor]

    def level(self, factor: str, level: Level) -> str:
        """Likewise, and after the factor's name: "internal" for "Internal anchor"."""
        words = level_words(factor, level)
        if words and level not in self.labels.level_names.get(factor, {}):
            return words.removesuffix(f" {self.name(factor)}")
        label = self.labels.level(factor, level)
        if len(label) > _LONGEST_LEVEL and level not in self.labels.level_names.get(factor, {}):
            return f"number {self.labels.manifest.levels(factor).index(level) + 1} in the manifest"
        return label

    def varied(self, noun: str, factor: str) -> str:
        """For a setting that is a factor, as in "the condition's mean (ability gap)"."""
        name = self.name(factor)
        is_default = factor not in self.labels.names
        if name == noun or (is_default and noun in name):
            return f"the condition's {name}"
        return f"the condition's {noun} ({name})"

    def where(self, places: Places, among: Places | None = None) -> str:
        """As in "where the design was NEAT"; empty if the places are all that are in question."""
        among = among or self.every
        if len(places) == len(among):
            return ""
        is_inside = np.isin(among, places)
        codes = self.codes[list(among)]
        if words := self.rules(codes, is_inside):
            return words
        if words := self.rules(codes, ~is_inside):
            return f"except {words}"
        return f"in {len(places):,} of the conditions ({IN_THE_MANIFEST})"

    def rules(self, codes: Ints, is_inside: Bools) -> str:
        """Words that pick out just the rows that are inside; empty if there are no short ones."""
        rules = _covering_rules(codes, is_inside)
        if any(len(levels) > _MOST_LEVELS for rule in rules for levels in rule.values()):
            return ""
        return ", or ".join(f"where {self._rule(rule)}" for rule in rules)

    def sentences(self, statements: Mapping[int, str] | Sequence[str], otherwise: str) -> list[str]:
        """Each version of a statement, with where it holds; or `otherwise` if there are too many.

        There is a statement for each condition, which is empty if there is nothing to say.
        """
        if not isinstance(statements, Mapping):
            statements = dict(enumerate(statements))
        versions = grouped(statements)
        if len(versions) > MOST_VERSIONS:
            return [otherwise]
        sentences = []
        for statement, places in versions.items():
            if where := self.where(places, tuple(statements)):
                statement = f"{where}, {statement}"
            sentences.append(statement)
        return sentences

    def _rule(self, rule: Rule) -> str:
        clauses = []
        for column, codes in rule.items():
            factor = self.factors[column]
            levels = [self.level(factor, self.levels[factor][code]) for code in codes]
            clauses.append(f"{_subject_and_verb(self.name(factor))} {listed(levels, 'or')}")
        return listed(clauses)


def grouped(statements: Mapping[int, str]) -> dict[str, Places]:
    """The conditions of each statement that is not empty."""
    places = defaultdict(list)
    for place, statement in statements.items():
        if statement:
            places[statement].append(place)
    return {statement: tuple(found) for statement, found in places.items()}


def _subject_and_verb(name: str) -> str:
    """As in "the design was", "the slopes of X were", or for a symbol "N was"."""
    if not name[:1].isalpha():
        return f"{name} was"
    noun = name.split(" of ")[0]
    if noun.endswith("s") and not noun.endswith("ss"):
        return f"the {name} were"
    return f"the {name} was"


def _covering_rules(codes: Ints, is_inside: Bools) -> list[Rule]:
    """Rules that together match just the rows that are inside; none if that takes many."""
    inside = codes[is_inside]
    outside = codes[~is_inside]
    for column in range(codes.shape[1]):
        if not np.isin(inside[:, column], outside[:, column]).any():
            return [{column: np.unique(inside[:, column]).tolist()}]
    rules: list[Rule] = []
    left = inside
    while len(left):
        if len(rules) == _MOST_RULES:
            return []
        rules.append(_widest_rule(left[0], inside, outside))
        left = left[~_matches(left, rules[-1])]
    return rules


def _widest_rule(row: Ints, inside: Ints, outside: Ints) -> Rule:
    """From one row's levels, drop factors and then add levels, while nothing outside matches."""
    rule = {column: [code] for column, code in enumerate(row.tolist())}
    for column in reversed(list(rule)):
        if not _matches(outside, _without(rule, column)).any():
            del rule[column]
    for column in rule:
        others = _without(rule, column)
        wanted = inside[_matches(inside, others), column]
        barred = outside[_matches(outside, others), column]
        rule[column] = np.setdiff1d(wanted, barred).tolist()
    return rule


def _without(rule: Rule, column: int) -> Rule:
    return {other: codes for other, codes in rule.items() if other != column}


def _matches(rows: Ints, rule: Rule) -> Bools:
    matches = np.ones(len(rows), dtype=bool)
    for column, codes in rule.items():
        matches &= np.isin(rows[:, column], codes)
    return matches
