"""One independent group of examinees."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from simstudy.common.errors import InputError
from simstudy.equating.scale import ON_STEP, Scale
from simstudy.irt.grids import Grid
from simstudy.irt.items import Items
from simstudy.irt.responses import Responses
from simstudy.numerics.arrays import Bools, Floats, Ints, MaybeNone
from simstudy.numerics.sharing import Shared

_PLENTY = 200  # distinct values: more than any model has terms


@dataclass(frozen=True, eq=False)
class Sample:
    """R replications of a group of `size` examinees with one score each, or two.

    Make one with `from_scores`, `from_counts` or `from_responses`. Scores on the scales' steps are
    held as `counts`, and scores between them as `real_scores`.

    Attributes:
        scales: The possible values of each score.
        size: The number of examinees.
        counts: The (R, J) frequencies of one score, or the (R, J, K) table of two.
        responses: The item responses, if there are any; `responses.matrix(0)` is the first
            replication's.

    Example:
        >>> sample = ss.from_counts([1, 0, 2])
        >>> sample.size, sample.scores()
        (3, array([0., 2., 2.]))
    """

    scales: tuple[Scale, ...]
    size: int
    counts: Floats | MaybeNone = None  # (R, J) or (R, J, K)
    real_scores: Floats | None = None  # (R, size, variables)
    internal: bool = False  # the second score is an anchor that counts towards the first
    responses: Responses | MaybeNone = None
    item_sets: tuple[Ints, ...] = ()  # the items that make up each score
    known_items: Items | None = None  # given as real data, or true behind expected counts
    abilities: Grid | None = None  # given with the items, if they are not standard normal
    anchor_is_assumed: bool = False  # real data, whose anchor nobody said is internal or external
    inferred_ranges: tuple[int, ...] = ()  # the scores whose scale may end where the data do
    many_responses: Callable[[int], Responses] | None = None  # that stand for expected `counts`
    identity: Hashable = field(default_factory=object, repr=False)  # equal only for the same data
    shared: Shared = field(default_factory=Shared, init=False, repr=False)  # its fits

    @classmethod
    def tabulate(cls, scales: tuple[Scale, ...], steps: list[Ints], **details: Any) -> Sample:
        """From one (R, N) array per variable of scores in steps above the lowest."""
        shape = tuple(scale.size for scale in scales)
        cells = steps[0]
        if len(steps) == 2:
            cells = cells.astype(np.intp) * shape[1] + steps[1]
        counts = np.empty((len(cells), int(np.prod(shape))))
        for row, occupied in zip(counts, cells, strict=True):
            row[:] = np.bincount(occupied, minlength=len(row))
        return cls(scales, cells.shape[1], counts.reshape(-1, *shape), **details)

    @classmethod
    def of_responses(
        cls, responses: Responses, item_sets: tuple[Ints, ...], internal: bool = False
    ) -> Sample:
        """With a score for each set of items."""
        scales = summed_scales(responses.categories, item_sets)
        steps = [responses.totals(items) for items in item_sets]
        return cls.tabulate(
            scales, steps, internal=internal, responses=responses, item_sets=item_sets
        )

    @classmethod
    def of_items(cls, items: Items, item_sets: tuple[Ints, ...], **details: Any) -> Sample:
        """A group that is known only by the parameters that were estimated from it."""
        scales = summed_scales(items.categories, item_sets)
        nobody = np.zeros((1, *(scale.size for scale in scales)))
        return cls(scales, 0, nobody, item_sets=item_sets, known_items=items, **details)

    @property
    def is_given(self) -> bool:
        """Whether it is item parameters, with no examinees."""
        return self.size == 0

    @property
    def has_scores(self) -> bool:
        """False for item parameters, and for examinees who were not given every item."""
        return not self.is_given and (self.responses is None or self.responses.is_complete)

    @property
    def why_no_scores(self) -> str:
        """For a message, if not `has_scores`."""
        if self.is_given:
            return "these data are item parameters"
        return "some examinees were not given every item"

    @property
    def categories(self) -> tuple[int, ...]:
        """The number that each item has; empty if there are only scores."""
        items = self.responses or self.known_items
        return items.categories if items else ()

    @property
    def item_names(self) -> tuple[str, ...]:
        """Empty unless the items are of real data."""
        items = self.responses or self.known_items
        return items.names if items else ()

    @property
    def anchor_by_name(self) -> dict[str, int]:
        """The places of the second score's items, under their names without regard to case."""
        names = self.item_names
        if not names:
            return {}
        return {names[item].casefold(): item for item in self.item_sets[1].tolist()}

    @property
    def replications(self) -> int:
        """R, which is 1 for real data."""
        if self.real_scores is not None:
            return len(self.real_scores)
        return len(self.table)

    @property
    def table(self) -> Floats:
        """The counts as (R, J, K), with K = 1 for a single score."""
        assert self.counts is not None, "real-valued scores have no table"
        return self.counts if self.counts.ndim == 3 else self.counts[..., None]

    @property
    def cells(self) -> Floats:
        """The scores in each cell of the flattened table, (J * K, variables)."""
        grids = np.meshgrid(*(scale.points for scale in self.scales), indexing="ij")
        return np.stack(grids, axis=-1).reshape(-1, len(self.scales))

    @property
    def possible(self) -> Bools:
        """(J, K): false where an internal anchor rules the pair of scores out."""
        if not self.internal:
            return np.ones(self.table.shape[1:], dtype=bool)
        total = np.arange(self.scales[0].size, dtype=float)
        anchor = np.arange(self.scales[1].size, dtype=float)
        return can_coincide(self.scales, total[:, None], anchor)

    def take(self, rows: slice) -> Sample:
        """A copy of some of the replications."""
        parts: dict[str, Any] = {}
        if self.counts is not None:
            parts["counts"] = self.counts[rows].copy()
        if self.real_scores is not None:
            parts["real_scores"] = self.real_scores[rows].copy()
        if self.responses is not None:
            parts["responses"] = self.responses.take(rows)
        return replace(self, **parts)

    def scores(self, row: int = 0) -> Floats:
        """One replication's scores, examinee by examinee: (size,) for one score, or (size, 2)."""
        if not self.has_scores:
            raise InputError(f"There are no scores: {self.why_no_scores}.")
        if self.real_scores is not None:
            scores = self.real_scores[row]
        elif self.responses is not None:
            responses = self.responses.take([row])
            totals = [responses.totals(items)[0] for items in self.item_sets]
            scores = np.stack(totals, axis=1, dtype=float)
        elif np.any(self.table[row] % 1):
            raise InputError("These are expected counts, with no examinees behind them.")
        else:
            scores = np.repeat(self.cells, self.table[row].ravel().astype(int), axis=0)
        if len(self.scales) == 1:
            scores = scores[:, 0]
        return np.asarray(scores)

    def frequencies(self, axis: int) -> Floats:
        """(R, J): the number of examinees at, or nearest to, each score of one variable."""
        if self.real_scores is None:
            counts: Floats = self.table.sum(axis=2 - axis)
            return counts
        scale = self.scales[axis]
        nearest = np.rint(scale.steps(self.real_scores[..., axis])).astype(int)
        return Sample.tabulate((scale,), [nearest]).frequencies(0)

    @cached_property
    def occupied(self) -> Occupied:
        """Some cells of the flattened table, among them all that have a count.

        At most `size` cells are occupied, and keeping that many makes every replication alike.
        Only a population's expected counts occupy more.
        """
        counts = self.table.reshape(self.replications, -1)
        kept = max(self.size, np.count_nonzero(counts, axis=1).max())
        cells = np.argsort(counts == 0, axis=1, kind="stable")[:, :kept]
        return Occupied(cells, np.take_along_axis(counts, cells, axis=1) / self.size)

    @cached_property
    def distinct(self) -> Ints:
        """(R, variables + 1): the number of different values of each score, and of the pair.

        Real scores are counted no further than any model needs.
        """
        if self.real_scores is None:
            margins = [self.frequencies(axis) for axis in range(len(self.scales))]
            singly = [np.count_nonzero(margin, axis=1) for margin in margins]
            return np.stack([*singly, np.count_nonzero(self.table, axis=(1, 2))], axis=1)
        among_the_first = _distinct(self.real_scores[:, : 10 * _PLENTY])
        if among_the_first.min() >= _PLENTY:
            return among_the_first
        return _distinct(self.real_scores)


class Occupied(NamedTuple):
    cells: Ints  # (R, k)
    shares: Floats  # (R, k): the proportion of the examinees in each


def summed_scales(categories: tuple[int, ...], item_sets: tuple[Ints, ...]) -> tuple[Scale, ...]:
    """The possible sums of each set of items."""
    top_scores = np.array(categories) - 1
    return tuple(Scale(0, int(top_scores[items].sum())) for items in item_sets)


def can_coincide(scales: tuple[Scale, ...], total: Floats, anchor: Floats) -> Bools:
    """Whether a total and its internal anchor, in steps, leave the other items a possible score."""
    worth = scales[0].steps_in(scales[1])
    rest = total - worth * anchor
    most = scales[0].size - 1 - worth * (scales[1].size - 1)
    return (rest >= -ON_STEP) & (rest <= most + ON_STEP)


def _distinct(scores: Floats) -> Ints:
    """(R, variables + 1): the number of different values of each score, and of the pair."""
    variables = list(np.moveaxis(scores, 2, 0))
    pairs: Any = variables[0]
    if len(variables) == 2:
        pairs = variables[0] + 1j * variables[1]  # complex numbers sort as pairs do
    counts = []
    for values in (*variables, pairs):
        changes = np.diff(np.sort(values, axis=1))
        counts.append(1 + np.count_nonzero(changes, axis=1))
    return np.stack(counts, axis=1)


@dataclass(frozen=True)
class Group:
    """A sample with the part it plays in a design, as in `data.groups`.

    Attributes:
        name: Its name in the design.
        sample: Its data.
        variables: "x", "y" or "anchor", for each of the sample's scores.

    Example:
        >>> data = ss.read("neat", "docs/data/new-form.csv", "docs/data/old-form.csv")
        >>> data.groups["q"].variables
        ('y', 'anchor')
    """

    name: str
    sample: Sample
    variables: tuple[str, ...]
    linked: tuple[Sample, Sample] | None = field(default=None, repr=False)  # if there is an anchor
