"""From a design's samples to each group's items: fitted, given, or the population's."""

from dataclasses import dataclass, replace

import numpy as np

from simstudy.common.status import Status
from simstudy.equating.sample import Sample
from simstudy.irt.item_set import Calibrated, ItemSet
from simstudy.irt.responses import Responses
from simstudy.irt.specification import Specification
from simstudy.numerics.arrays import Ints, any_in_row
from simstudy.numerics.estimate import Source
lazy from simstudy.irt.calibrate import calibrate, calibrate_concurrently, calibrate_to_anchor

type Pair = tuple[Calibrated, Calibrated]


@dataclass(frozen=True)
class Calibrator:
    """All that bears on a fit. Methods that differ only in how they link scales share theirs."""

    specification: Specification
    sandwich: bool

    def alone(self, sample: Sample) -> Calibrated:
        """On the scale where the group's abilities are standard normal."""

        def fit() -> Calibrated:
            if self._knows(sample):
                return Calibrated(_as_known(sample))
            responses = self._responses(sample)
            sources = self._sources("alone", sample)
            return calibrate(responses, self.specification, self._wants_sandwich(sample), sources)

        return sample.shared(self, fit)

    def separate(self, p: Sample, q: Sample) -> Pair:
        return self.alone(p), self.alone(q)

    def concurrent(self, p: Sample, q: Sample) -> Pair:
        if self._knows(p) and self._knows(q):
            return self.separate(p, q)
        share = p.size / (p.size + q.size)
        return calibrate_concurrently(
            (self._responses(p), self._responses(q)),
            common_items(p, q),
            (share, 1 - share),
            self.specification,
            self._wants_sandwich(p),
            self._sources(("concurrent", p.identity, q.identity), p, q),
        )

    def fixed_anchor(self, p: Sample, q: Sample) -> Pair:
        if self._knows(p) and self._knows(q):
            return self.separate(p, q)
        first = self.alone(p)
        in_p, in_q = common_items(p, q)
        second = calibrate_to_anchor(
            self._responses(q),
            in_q,
            first.items[in_p],
            self.specification,
            self._wants_sandwich(q),
            self._sources(("fixed anchor", p.identity), q),
        )
        return first, second

    def _knows(self, sample: Sample) -> bool:
        """In large samples a fit tends to the true items, if the model includes them."""
        if sample.known_items is None:
            return False
        return sample.is_given or self.specification.includes(sample.known_items)

    def _responses(self, sample: Sample) -> Responses:
        """For a population, enough that the fit's own error is small beside one replication's.

        The 3PL and long tests cost more for each examinee, so start from fewer.
        """
        if sample.responses is not None:
            return sample.responses
        assert sample.many_responses is not None
        examinees = 2**18
        if self.specification.binary == "3pl":
            examinees //= 4
        if max(items.max() for items in sample.item_sets) >= 100:
            examinees //= 4
        while examinees < min(32 * sample.size, 2**20):
            examinees *= 2
        return sample.many_responses(examinees)

    def _wants_sandwich(self, sample: Sample) -> bool:
        return self.sandwich and sample.responses is not None

    def _sources(self, how: object, *samples: Sample) -> list[Source]:
        """A population's values have no error."""
        drawn = [sample for sample in samples if sample.responses is not None]
        return [Source(sample.identity, basis=(self, how)) for sample in drawn]


CALIBRATIONS = {
    "separate": Calibrator.separate,
    "concurrent": Calibrator.concurrent,
    "fixed-anchor": Calibrator.fixed_anchor,
}


def _as_known(sample: Sample) -> ItemSet:
    assert sample.known_items is not None
    items = sample.known_items.exact()
    is_reversed = sample.is_given & any_in_row(items.slopes.value < 0)
    return replace(items, slopes=items.slopes.flagged(is_reversed, Status.NEGATIVE_SLOPE))


def common_items(p: Sample, q: Sample) -> tuple[Ints, Ints]:
    """The places of the anchor's items in each group.

    They are paired by name if both groups have the same names for them, and otherwise in order.
    """
    in_p = p.anchor_by_name
    in_q = q.anchor_by_name
    if len(in_p) < len(p.item_sets[1]) or in_p.keys() != in_q.keys():
        return p.item_sets[1], q.item_sets[1]
    return p.item_sets[1], np.array([in_q[name] for name in in_p])


def unmatched_names(p: Sample, q: Sample) -> list[str]:
    """The names of anchor items that only one group has, if the groups share others.

    Names that count the columns do not say which item is which. They show themselves by naming an
    anchor item in one group and a form's own item in the other.
    """
    in_p = p.anchor_by_name.keys()
    in_q = q.anchor_by_name.keys()
    own = {name.casefold() for name in p.item_names} - in_p
    own |= {name.casefold() for name in q.item_names} - in_q
    if in_p.isdisjoint(in_q) or not own.isdisjoint(in_p ^ in_q):
        return []
    return sorted(in_p ^ in_q)
