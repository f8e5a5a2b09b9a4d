"""The sequential permutation test."""

import numpy as np
import pytest

from cogfit_science.regression.permutation import permutation_p


def test_the_sequential_p_is_valid_at_every_level():
    draws = np.random.default_rng(0).random((20_000, 200))
    p = np.array([permutation_p(row[0], row[1:], 199)[0] for row in draws])
    for level in (0.01, 0.05, 0.1, 0.25, 0.5):
        assert (p <= level).mean() == pytest.approx(level, abs=0.01)
    assert permutation_p(0.99, draws[0, :20] / 2, 199) == (None, 20)
