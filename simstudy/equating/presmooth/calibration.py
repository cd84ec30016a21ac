"""From a design's samples to each group's items: fitted, given, or the population's."""

from dataclasses import dataclass

import numpy as np

from simstudy.equating.sample import Sample
from simstudy.irt.item_set import Calibrated
from simstudy.irt.responses import Responses
from simstudy.irt.specification import Specification
from simstudy.numerics.arrays import Ints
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
                assert sample.known_items is not None
                return Calibrated(sample.known_items.exact())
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


def common_items(p: Sample, q: Sample) -> tuple[Ints, Ints]:
    """The places of the anchor's items in each group.

    They are paired by name if both groups have the same names for them, and otherwise in order.
    """
    in_p = p.item_sets[1]
    in_q = q.item_sets[1]
    if not (p.item_names and q.item_names):
        return in_p, in_q
    names = [p.item_names[item].casefold() for item in in_p]
    places = {q.item_names[item].casefold(): item for item in in_q}
    if sorted(names) != sorted(places):
        return in_p, in_q
    return in_p, np.array([places[name] for name in names])
