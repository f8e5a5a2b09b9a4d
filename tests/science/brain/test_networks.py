"""The tests of networks, against the paper's values and SciPy's."""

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
