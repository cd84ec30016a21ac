"""Bootstrap standard errors (Efron & Tibshirani 1993): resamples, equated as a batch."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from simstudy.common.errors import InputError
from simstudy.equating.batches import batch_size
from simstudy.equating.designs import Design
from simstudy.equating.methods import Method
from simstudy.equating.sample import Sample
from simstudy.numerics.arrays import Floats

MAX_RESAMPLES = 100_000


class Bootstrap(NamedTuple):
    equated: Floats  # (resamples, m), NaN where the method failed

    @property
    def failed(self) -> int:
        return int(np.isnan(self.equated[:, 0]).sum())

    @property
    def se(self) -> Floats:
        """Over the resamples that did not fail."""
        usable = self.equated[~np.isnan(self.equated[:, 0])]
        if len(usable) < 2:
            return np.full(self.equated.shape[1], np.nan)
        se: Floats = usable.std(axis=0, ddof=1)
        return se


def bootstrap(data: Design, method: Method, scores: Floats, resamples: int, seed: int) -> Bootstrap:
    """Each group's examinees are drawn with replacement. A seed gives every method the same."""
    if not 2 <= resamples <= MAX_RESAMPLES or seed < 0:
        raise InputError(f"Give 2 to {MAX_RESAMPLES:,} resamples, and a seed of 0 or more.")
    if not data.has_examinees:
        raise InputError("Item parameters cannot be resampled. Give the item responses.")
    size = batch_size(data, [method])
    generators = np.random.default_rng(seed).spawn(len(data.samples))
    parts = []
    for first in range(0, resamples, size):
        count = min(size, resamples - first)
        groups = zip(data.samples, generators, strict=True)
        batch = data.with_samples(*(_resampled(sample, rng, count) for sample, rng in groups))
        parts.append(method.apply(batch, scores)["equated"].value)
        batch.forget()
    return Bootstrap(np.concatenate(parts))


def _resampled(sample: Sample, rng: np.random.Generator, count: int) -> Sample:
    if sample.responses is None and sample.counts is not None:
        counts = rng.multinomial(sample.size, sample.counts.ravel() / sample.size, count)
        return replace(sample, counts=counts.reshape(count, *sample.counts.shape[1:]).astype(float))
    chosen = np.array([rng.integers(sample.size, size=sample.size) for _ in range(count)])
    if sample.responses is None:
        return replace(sample, real_scores=sample.scores().reshape(sample.size, -1)[chosen])
    responses = sample.responses.resampled(chosen)
    return Sample.of_responses(responses, sample.item_sets, sample.internal)
