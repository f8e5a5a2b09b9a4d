"""The tests of networks, against the paper's values and SciPy's."""

import numpy as np
import pytest
from scipy import stats

from cogfit_science.brain import networks


def test_the_network_tests_give_the_papers_values_and_scipys():
    assert networks.chi_squared(16, 19, 0.4)[0] == pytest.approx(15.474, abs=5e-4)
    assert networks.chi_squared(24, 36, 0.4) == pytest.approx((10.667, stats.chi2.sf(10.667, 1)), rel=1e-3)
    for count in (0, 5, 16, 19):
        assert networks.chance_of_as_many(count, 19, 17_543, 23_871) == pytest.approx(
            stats.hypergeom.sf(count - 1, 23_871, 17_543, 19)
        )


def test_edges_drawn_at_random_are_significant_at_the_nominal_rate_unless_the_papers_share_is_given():
    rng, ends, sets = np.random.default_rng(0), np.array(np.triu_indices(60, 1)), {"default": np.arange(60) < 24}
    draws = [rng.choice(ends.shape[1], 40, replace=False) for _ in range(200)]
    by_default, as_in_paper = (
        np.mean([networks.count(sets, ends, drawn, True, share)["p_chi2_edges"][0].as_py() < 0.05 for drawn in draws])
        for share in (None, 0.4)
    )
    assert by_default < 0.08
    assert as_in_paper > 0.8
