"""The diffusing accumulator of rdm, against references and its textbook formulas."""

import mpmath
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import stats

from cogfit_science.likelihoods.choices import loglik_address
from cogfit_science.likelihoods.contaminants import Contaminants
from cogfit_science.likelihoods.layout import pack
from cogfit_science.likelihoods.observation import NO_RESPONSE, Observed
from cogfit_science.likelihoods.protocol import Cells, evaluate
from cogfit_science.likelihoods.race.accumulators import WALD
from cogfit_science.likelihoods.race.race import Race
from tests.science.helpers import read_rows

NAMES = ["v", "s", "B", "A", "t0", "lapse"]
ALONE = Race.of(WALD, NAMES, [["t0", *NAMES[:4]]])


def packed(times, response):
    cells, rts = Cells.single(len(times), 1, len(NAMES)), times * (np.nan if response == NO_RESPONSE else 1)
    observed = Observed(cells.of, np.full(len(times), response), rts, times, None, Contaminants(1))
    return pack(ALONE, cells, observed, omissions_differ=True)


def log_and_gradient(response, t, *values):
    return evaluate(loglik_address(), np.array([*values, 0, 0]), packed(np.array([t]), response).data)


@pytest.mark.parametrize(("kind", "count"), [("ordinary", 60), ("edge", 12)])
def test_every_density_and_survivor_of_the_reference_matches(shared, kind, count):
    rows = [row for row in read_rows(shared / "reference/diffusion/wald_density.csv") if row["kind"] == kind]
    assert len(rows) == count
    for row in rows:
        t, v, B, A = (float(row[name]) for name in ("t", "v", "B", "A"))
        for response, column in ((0, "log_density"), (NO_RESPONSE, "log_survivor")):
            assert log_and_gradient(response, t, v, 1, B, A)[0] == pytest.approx(float(row[column]), abs=1e-9)


def textbook(response, v, s, B, A, t):
    def antiderivative(distance):
        u, c = distance / (s * mpmath.sqrt(t)), v * mpmath.sqrt(t) / s
        below, height = mpmath.ncdf(u - c), mpmath.npdf(u - c)
        if response == 0:
            return (c * below - height) / t
        return (u - c) * below + height - (mpmath.exp(2 * u * c) * mpmath.ncdf(-u - c) + below) / (2 * c)

    return mpmath.log((antiderivative(B + A) - antiderivative(B)) * s * mpmath.sqrt(t) / A)


def log_uniform(lowest, highest):
    return st.floats(np.log(lowest), np.log(highest)).map(np.exp)


@pytest.mark.parametrize("response", [0, NO_RESPONSE])
@settings(max_examples=40)
@given(
    values=st.tuples(log_uniform(1e-8, 8), log_uniform(0.7, 2), log_uniform(0.1, 2), log_uniform(1e-8, 2)),
    t=log_uniform(0.03, 4),
)
@example((0.00199, 1, 1, 0.5), 1.0)  # either side of the change from the series in the drift to the closed form
@example((0.00201, 1, 1, 0.5), 1.0)
def test_value_and_gradient_match_the_textbook_formula(response, values, t):
    value, gradient = log_and_gradient(response, t, *values)
    with mpmath.workdps(150):
        exact, step = np.array([mpmath.mpf(x) for x in (*values, t)]), mpmath.mpf("1e-30")
        expected = textbook(response, *exact)
        derivatives = [float((textbook(response, *(exact + step * unit)) - expected) / step) for unit in np.eye(5)]
    assert value == pytest.approx(float(expected), abs=1e-8)
    np.testing.assert_allclose(gradient[:5] * [1, 1, 1, 1, -1], derivatives, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("values", [(2.5, 1, 1, 0.5), (0, 1, 0.5, 1), (0.4, 2, 0.05, 3), (30, 0.5, 2, 0)], ids=str)
def test_simulated_times_pass_a_ks_test_against_the_survivor(values):
    point = np.array([*values, 0, 0], dtype=float)
    times = ALONE.sampler(Cells.single(50_000, 1, len(NAMES)), np.random.default_rng(1), "C")(point).rts
    data, _, pointwise = packed(times, NO_RESPONSE)
    assert stats.kstest(np.exp(pointwise.logliks(loglik_address(), point[None], data)[0]), "uniform").pvalue > 0.005
