"""R-hat and the effective size, against ArviZ."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import signal

from cogfit_science.inference.bayes.diagnostics import describe


@pytest.mark.parametrize(("chains", "length"), [(4, 750), (2, 51)])
def test_many_quantities_at_once_get_what_arviz_gives_each(chains, length):
    rng = np.random.default_rng(0)
    series = [signal.lfilter([1], [1, -rho], rng.normal(size=(chains, length))) for rho in np.linspace(-0.6, 0.999, 40)]
    draws = np.dstack([*series, series[20].round(), np.exp(series[30]), series[10] + np.arange(chains)[:, None]])
    summary = describe(np.dstack([draws, np.ones((chains, length))]))
    assert summary.rhat[:-1] == pytest.approx(array_stats.rhat(draws, chain_axis=0, draw_axis=1))
    assert summary.ess[:-1] == pytest.approx(array_stats.ess(draws, chain_axis=0, draw_axis=1), rel=0.02)
    assert np.isnan([summary.rhat[-1], summary.ess[-1], summary.se[-1]]).all()
