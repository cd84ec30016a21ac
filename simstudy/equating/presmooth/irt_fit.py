"""A group's fitted items, and the score distributions that they imply."""

from dataclasses import dataclass
from typing import Self

from simstudy.equating.presmooth.fit import Fit
from simstudy.irt.items import normal_grid
from simstudy.irt.linking import LINKINGS, ScaleLink
from simstudy.numerics.estimate import Estimate
lazy from simstudy.irt.summed_scores import score_probabilities


@dataclass(frozen=True, eq=False)
class IrtFit(Fit):
    """What `Irt.fit` gives for one of a design's `groups`.

    Attributes:
        parameters: The (R, items) slopes a, intercepts -a b and, for the 3PL, logits of guessing.
            Their `loadings` have one source, the same for all, and stacked in this order are a
            root C of the parameters' covariance C C'. For the 2PL with `covariance="model"`, C is
            upper triangular, with 0 on its diagonal for a slope that is held at its bound.
        statistics: The "log_likelihood".

    Example:
        >>> patterns = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0], [1, 0, 1], [1, 1, 1]]
        >>> sample = ss.from_responses(patterns * 20 + [[0, 0, 0], [1, 1, 1]] * 20)
        >>> group = ss.EquivalentGroups(sample, sample).groups["x"]
        >>> slopes, intercepts = ss.Irt(model="rasch").fit(group).parameters
        >>> intercepts.se.shape
        (1, 3)
    """

    parameters: list[Estimate]
    scale_linking: str
    took_x: bool  # scales are linked from this group's side, whichever way the equating runs

    def margin(self, axis: int) -> Estimate:
        """The probabilities of the group's first (0) or second (1) score."""
        return self.sample.shared((self, axis), lambda: self._probabilities(*self._items(axis)))

    def poststratified(self, other: Self, share: float) -> Estimate:
        """The other population is put on this scale by linking through the anchor's items.

        The blend is that of Andersson & Wiberg (2017).
        """
        if share == 1:
            return self.margin(0)
        if self.took_x:
            stretch, shift = self._link_to(other).inverse()
        else:
            stretch, shift = other._link_to(self)
        slopes, intercepts, *guessing = self._items(0)
        elsewhere = self._probabilities(slopes * stretch, intercepts + slopes * shift, *guessing)
        return share * self.margin(0) + (1 - share) * elsewhere

    def _items(self, axis: int) -> list[Estimate]:
        if len(self.sample.item_sets) == 1:
            return self.parameters
        return [kind[self.sample.item_sets[axis]] for kind in self.parameters]

    def _link_to(self, other: Self) -> ScaleLink:
        link = LINKINGS[self.scale_linking]
        return self.sample.shared((self, other), lambda: link(self._items(1), other._items(1)))

    @staticmethod
    def _probabilities(*parameters: Estimate) -> Estimate:

        grid = normal_grid(parameters[0].value.shape[1])
        return score_probabilities(grid, *parameters).compacted()
