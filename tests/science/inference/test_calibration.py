import numpy as np
import pytest

from cogfit_science.inference.optimise.method import OptimiseSpec
from tests.support.calibration import QUANTITIES, add_contaminants, coverage, deviations

pytestmark = pytest.mark.slow

T_ER = QUANTITIES.index("t_er")


# At the centre of its prior, coverage is near the upper limit, and takes more people to tell from it.
@pytest.mark.parametrize(("start_range", "people"), [(0, 1000), (0.5, 3000), (0.9, 1000)])
def test_default_intervals_and_standard_errors_cover_the_truth(start_range, people):
    profile, wald = coverage(OptimiseSpec(), people, 400, start_range)
    assert profile.min() >= 0.88
    assert profile.max() <= 0.98
    assert wald.min() >= 0.92


@pytest.mark.parametrize("start_range", [0, 0.5, 0.9])
def test_default_fits_recover_t_er_despite_contaminants(start_range):
    error = deviations(OptimiseSpec(intervals=False), 200, 400, start_range, add_contaminants)[0]
    assert np.abs(error[:, T_ER]).mean() < 0.05
