"""The distribution that a model predicts of what is seen, against its simulator."""

import numpy as np
import pytest
from scipy import stats

from cogfit_science.design.observable import Observable
from tests.science.helpers import LBA, TYPICAL, plain, simulate


@pytest.mark.parametrize("changes", [{}, {"start_range": 0, "sigma_c": 0.06, "sigma_f": 3}, {"start_range": 1}])
@pytest.mark.parametrize("limits", [{}, {"rt_min": 0.8, "rt_max": 2.5, "deadline": 2.5}])
def test_the_predicted_distribution_is_the_simulators(changes, limits):
    trials = simulate(40_000, **changes)
    is_seen = (trials["rt"] > limits.get("rt_min", 0)) & (trials["rt"] < limits.get("deadline", np.inf))
    seen = {name: column[is_seen] for name, column in trials.items()}
    design, seen = plain(LBA, seen | {name: np.full(is_seen.sum(), value) for name, value in limits.items()})
    predicted = Observable(design, np.array(list((TYPICAL | changes).values()), dtype=float), seen)
    assert stats.kstest(predicted.places(predicted.group_of, seen["rt"]), "uniform").statistic < 0.012
    assert predicted.accuracy == pytest.approx(seen["correct"].mean(), abs=0.008)
    for correct in (False, True):
        quantiles = predicted.quantiles(correct, shares := np.array([0.1, 0.5, 0.9]))
        assert np.mean(seen["rt"][seen["correct"] == correct, None] < quantiles, 0) == pytest.approx(shares, abs=0.02)
