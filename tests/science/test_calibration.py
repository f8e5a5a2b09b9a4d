import numpy as np
import pytest

from benchmarks.calibration import QUANTITIES, add_strays, coverage, deviations
from cogfit_science.methods import MethodSpec

T_ER = QUANTITIES.index("t_er")


@pytest.mark.parametrize("start_range", [0, 0.5, 0.9])
def test_default_intervals_cover_the_truth_where_wald_intervals_do_not(start_range):
    profile, wald = coverage(MethodSpec(), 1000, 400, start_range)
    assert profile.min() >= 0.88
    assert profile.max() <= 0.98
    assert wald[T_ER] < 0.88


@pytest.mark.parametrize("start_range", [0, 0.5, 0.9])
def test_default_fits_recover_t_er_despite_stray_trials(start_range):
    error = deviations(MethodSpec(intervals=False), 200, 400, start_range, add_strays)[0]
    assert np.abs(error[:, T_ER]).mean() < 0.05
