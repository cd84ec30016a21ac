import random
from itertools import chain

from simstudy.results import ranges


def test_ranges_agree_with_sets():
    rng = random.Random(1)

    def some():
        starts = [rng.randrange(40) for _ in range(rng.randrange(6))]
        return [range(start, start + rng.randrange(8)) for start in starts]

    for _ in range(2000):
        one, other = some(), some()
        first, second = set(chain(*one)), set(chain(*other))
        assert ranges.without(one, other) == ranges.of(sorted(first - second))
        assert list(chain(*ranges.common(one, other))) == sorted(first & second)
        assert list(chain(*ranges.union(one))) == sorted(first)
