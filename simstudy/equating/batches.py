"""How many replications to work on at once."""

from math import prod

import numpy as np

from simstudy.equating.designs import Design

_BATCH_BYTES = 200e6  # by the cautious count below; about half is used
_LARGEST_BATCH = 64


def batch_size(data: Design) -> int:
    """As many replications as fit a memory budget. It affects speed, never a result."""
    points = max(scale.size for scale in data.scales.values())
    cost = 0.0
    for group in data.groups.values():
        sample, cells = group.sample, prod(scale.size for scale in group.sample.scales)
        cost += 60 * points * (points + min(cells, sample.size)) + 300 * cells
        if sample.responses is not None:
            cost += (
                sample.size * (16 + sample.responses.items / 2) + 400 * sample.responses.items**2
            )
    return int(np.clip(_BATCH_BYTES // cost, 1, _LARGEST_BATCH))
