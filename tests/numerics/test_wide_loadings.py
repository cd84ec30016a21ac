"""Errors that rest on very many normals, against a plain matrix product."""

import numpy as np
from numpy.testing import assert_allclose

from simstudy.numerics.estimate import Estimate, Source


def test_compacting_keeps_every_variance_and_covariance():
    rng = np.random.default_rng(1)
    wide, narrow = rng.normal(size=(2, 2, 3, 4000)), rng.normal(0, 20, (2, 2, 3, 5))
    one, other = (
        Estimate(
            rng.normal(size=(2, 3)), {Source("p", 0): w, Source("q", 0): n}, np.zeros(2, np.uint8)
        ).compacted()
        for w, n in zip(wide, narrow, strict=True)
    )
    first, second = np.concatenate([wide, narrow], axis=3)
    assert_allclose(one.se, np.linalg.norm(first, axis=2))
    assert_allclose((one - 0.3 * other).se, np.linalg.norm(first - 0.3 * second, axis=2))
