"""A group's fitted items, and the score distributions that they imply."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from simstudy.equating.presmooth.fit import Fit
from simstudy.irt.grids import Grid, normal_grid
from simstudy.irt.item_set import Calibrated, ItemSet, ScaleLink
from simstudy.numerics.estimate import Estimate
lazy from simstudy.irt.summed_scores import score_probabilities


@dataclass(frozen=True, eq=False)
class IrtFit(Fit):
    """What `Irt.fit` gives for one of a design's `groups`.

    Attributes:
        parameters: The slopes a, the intercepts -a b of each item's thresholds in turn and, for the
            3PL, the logits of guessing; each with a row for a replication. After a separate
            calibration their `loadings` have one source, and stacked in this order are a root C of
            the covariance C C'. For the 2PL with `covariance="model"`, C is upper triangular, with
            0 on its diagonal for a slope that is held at its bound.
        statistics: The "log_likelihood".

    Example:
        >>> patterns = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0], [1, 0, 1], [1, 1, 1]]
        >>> sample = ss.from_responses(patterns * 20 + [[0, 0, 0], [1, 1, 1]] * 20)
        >>> group = ss.EquivalentGroups(sample, sample).groups["x"]
        >>> slopes, intercepts = ss.Irt(model="rasch").fit(group).parameters
        >>> intercepts.se.shape
        (1, 3)
    """

    calibrated: Calibrated
    link: Callable[[], ScaleLink] | None = None  # from Q's scale to P's, where there is an anchor
    is_second: bool = False  # the group is Q

    @property
    def parameters(self) -> list[Estimate]:
        items = self.calibrated.items
        if items.layout.guesses.any():
            return [items.slopes, items.intercepts, items.guessing]
        return [items.slopes, items.intercepts]

    def margin(self, axis: int) -> Estimate:
        """The probabilities of the group's first (0) or second (1) score."""

        def probabilities() -> Estimate:
            return self._in_population(self._items(axis), self.calibrated.link)

        return self.sample.shared((self.calibrated, axis), probabilities)

    def poststratified(self, other: Self, share: float) -> Estimate:
        """A blend of the form's distributions in the two populations (Andersson & Wiberg 2017)."""
        if share == 1:
            return self.margin(0)

        def elsewhere() -> Estimate:
            assert self.link is not None
            link: ScaleLink | None = self.link()
            if self.is_second:
                link = None if self.calibrated.link else self.link().inverse()
            return other._in_population(self._items(0), link)

        return share * self.margin(0) + (1 - share) * self.sample.shared((self, other), elsewhere)

    def on_first_scale(self, axis: int) -> ItemSet:
        """The items of one score, on the scale of the first group's abilities."""
        items = self._items(axis)
        if self.link and self.is_second and not self.calibrated.link:
            return items.rescaled(self.link().inverse())
        return items

    def _items(self, axis: int) -> ItemSet:
        return self.calibrated.items[self.sample.item_sets[axis]]

    def _in_population(self, items: ItemSet, link: ScaleLink | None) -> Estimate:
        """The score distribution in this group's population, to whose scale any `link` leads."""
        abilities: Grid = self.sample.abilities or normal_grid(items.layout.top_score)
        return score_probabilities(items, abilities, link).compacted()
