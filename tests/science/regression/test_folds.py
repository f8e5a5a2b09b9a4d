"""Folds and permutations, with and without families."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cogfit_science.regression import folds
from cogfit_science.regression.permutation import permute


def test_each_of_277_people_is_held_out_once():
    assert sorted(np.bincount(folds.assign(np.arange(277), 10, np.random.default_rng(0)))) == [27] * 3 + [28] * 7


@given(st.lists(st.integers(0, 12), min_size=1, max_size=40), st.integers(0, 1000))
def test_families_stay_together(labels, seed):
    families, rng = np.unique(labels, return_inverse=True)[1], np.random.default_rng(seed)
    count, sizes = min(families.max() + 1, 3), np.bincount(families)
    assigned, order = folds.assign(families, count, rng), permute(families, rng)
    assert set(assigned) == set(range(count))
    assert sorted(order) == list(range(len(families)))
    assert np.array_equal(sizes[families[order]], sizes[families])
    for other in (assigned, families[order]):
        assert len(set(zip(families, other, strict=True))) == len(sizes)
