import numpy as np
import pytest

from cogfit_science.inference.optimise.method import OptimiseSpec
from tests.support.calibration import QUANTITIES, add_contaminants, coverage, deviations

pytestmark = pytest.mark.slow

T_ER = QUANTITIES.index("t_er")


def test_default_intervals_and_standard_errors_cover_the_truth():
    """`benchmarks.calibration` has enough people to hold each start range to both limits."""
    profile, wald = np.stack([coverage(OptimiseSpec(), 300, 400, start_range) for start_range in (0, 0.5, 0.9)], axis=1)
    assert profile.min() >= 0.88
    assert profile.mean(axis=0) == pytest.approx(0.95, abs=0.025)
    assert wald.mean(axis=0).min() >= 0.93


@pytest.mark.parametrize("start_range", [0, 0.5, 0.9])
def test_default_fits_recover_t_er_despite_contaminants(start_range):
    error = deviations(OptimiseSpec(intervals=False), 200, 400, start_range, add_contaminants)[0]
    assert np.abs(error[:, T_ER]).mean() < 0.05
