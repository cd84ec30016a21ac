"""Data from an item response model: either the responses themselves, or only the scores."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from simstudy.equating.designs import Design
from simstudy.equating.sample import Sample, summed_scales
from simstudy.generation.abilities import Abilities, ScaledAbilities
from simstudy.generation.item_sets import ItemPlan
from simstudy.generation.populations import Mechanism, Population
from simstudy.generation.streams import StratifiedStream, Stream
from simstudy.irt.generate import ResponseGenerator
from simstudy.irt.items import Items
from simstudy.irt.responses import Responses
from simstudy.irt.summed_scores import conditional_probabilities
from simstudy.numerics.arrays import Floats, Ints
from simstudy.numerics.blocks import slices

_NODES_AT_ONCE = 2048


@dataclass(frozen=True)
class ItemMechanism(Mechanism):
    """Groups with distributions of ability take tests that are made of items."""

    tests: tuple[ItemPlan, ...]
    sizes: tuple[int, ...]  # of each group
    abilities: tuple[Abilities, ...]
    internal: bool
    draws_responses: bool

    @cached_property
    def items(self) -> dict[str, Items]:
        return {plan.test: plan.draw() for plan in self.tests}

    @property
    def cost(self) -> int:
        return sum(self.sizes) * sum(plan.count for plan in self.tests)

    def populations(self, design: type[Design]) -> list[Population]:
        kind = ResponsePopulation if self.draws_responses else ScorePopulation
        groups = zip(self.sizes, self.abilities, design.layout.values(), strict=True)
        populations: list[Population] = []
        for size, abilities, variables in groups:
            tests = [self.items[variable] for variable in variables]
            populations.append(kind(size, abilities, tests, self.internal))
        return populations

    def whole_form(self, form: str) -> Items:
        if self.internal:
            return self.items[form] + self.items["anchor"]
        return self.items[form]

    def target_probabilities(self, expected: Design, weight: float) -> dict[str, Floats]:
        """The model says how either group would score on both forms."""
        shares = [1.0] if len(self.abilities) == 1 else [weight, 1 - weight]
        probabilities = {}
        for form in ("x", "y"):
            by_group = [
                score_table(abilities, self.whole_form(form)) for abilities in self.abilities
            ]
            probabilities[form] = np.dot(shares, by_group)
        return probabilities


@dataclass(frozen=True, eq=False)
class ScorePopulation(Population):
    """Examinees who take one test or two, of whom only the scores are drawn."""

    size: int
    abilities: Abilities
    tests: list[Items]
    internal: bool

    @cached_property
    def items(self) -> Items:
        """All that an examinee answers."""
        first, *others = self.tests
        return sum(others, start=first)

    @cached_property
    def item_sets(self) -> tuple[Ints, ...]:
        """The items that make up each score."""
        every = np.arange(len(self.items))
        if len(self.tests) == 1:
            return (every,)
        first, second = np.split(every, [len(self.tests[0])])
        if self.internal:
            return every, second
        return first, second

    @cached_property
    def expected(self) -> Sample:
        outline = self.outline()
        table = score_table(self.abilities, *self.tests)
        if self.internal:  # from (own items, anchor) to (total, anchor)
            own, anchor = np.indices(table.shape)
            by_total = np.zeros(outline.table.shape[1:])
            by_total[own + anchor, anchor] = table
            table = by_total
        return replace(
            outline,
            counts=self.size * table[None],
            responses=None,
            known_items=self.abilities.standardised(self.items),
        )

    def outline(self) -> Sample:
        scales = summed_scales(self.items.categories, self.item_sets)
        counts = np.empty((0, *(scale.size for scale in scales)))
        return Sample(scales, self.size, counts, internal=self.internal, item_sets=self.item_sets)


class ResponsePopulation(ScorePopulation):
    """Each replication draws the abilities and then, item by item, the responses."""

    abilities: ScaledAbilities

    @cached_property
    def expected(self) -> Sample:
        return replace(super().expected, many_responses=self._many_responses)

    def outline(self) -> Sample:
        return replace(super().outline(), responses=self._blank(0, self.size))

    def draw(self, streams: list[Stream]) -> Sample:
        responses = self._blank(len(streams), self.size)
        for row, stream in enumerate(streams):
            abilities = self.abilities.draw(stream, self.size)
            self._generator.fill(responses, row, abilities, stream.words)
        return Sample.of_responses(responses, self.item_sets, self.internal)

    @cached_property
    def _generator(self) -> ResponseGenerator:
        return ResponseGenerator.of(self.items)

    def _many_responses(self, examinees: int) -> Responses:
        """A stratified sample, which stands for the population where no formula does."""
        stream = StratifiedStream("population")
        responses = self._blank(1, examinees)
        abilities = np.sort(self.abilities.draw(stream, examinees))  # a mixture's are not in order
        self._generator.fill(responses, 0, abilities, stream.words)
        return responses

    def _blank(self, replications: int, examinees: int) -> Responses:
        return Responses.blank(replications, examinees, self.items.categories)


def score_table(abilities: Abilities, *tests: Items) -> Floats:
    """The exact distribution of the score on one test, or the joint one on two.

    Scores are independent given ability, so P(x, a) is the mean of P(x | ability) P(a | ability).
    """
    grid = abilities.grid(sum(len(test) for test in tests))
    table = np.zeros([test.layout.top_score + 1 for test in tests])
    for part in slices(len(grid.nodes), _NODES_AT_ONCE):  # a mixture has very many
        nodes = grid.nodes[part]
        weights = grid.weights[part]
        given_ability = [conditional_probabilities(test.curves(nodes)) for test in tests]
        if len(tests) == 1:
            table += given_ability[0] @ weights
        else:
            table += (given_ability[0] * weights) @ given_ability[1].T
    return table
