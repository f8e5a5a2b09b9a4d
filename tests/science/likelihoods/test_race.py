import math

import mpmath
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import integrate

from cogfit_science.likelihoods.contaminants import Contaminants
from cogfit_science.likelihoods.layout import pack
from cogfit_science.likelihoods.observation import SHORTEST_DECISION, Observed
from cogfit_science.models.actr_lba.race import RACE
from tests.science.helpers import LBA, TYPICAL, evaluate, simulate


def loglik(parameters, *wins, typical=1.0):
    winners = np.repeat([0, 1], list(map(len, wins)))
    observed = Observed(0 * winners, winners, np.concatenate(wins).astype(float), None, None, Contaminants(typical))
    return evaluate(LBA.kernels().loglik, parameters, pack(RACE, LBA.alike(len(winners)), observed).data)


def textbook(mu_c, mu_f, sigma_c, sigma_f, F, start_range, t_er, rt):
    """A correct response's log density, with enough digits that cancellation does not matter."""
    t, b = rt - t_er, F / (1 - start_range / 2)
    A = start_range * b

    def density_and_survivor(mu, sigma):
        z1, z2 = ((mpmath.log(distance / t) - mu) / sigma for distance in (b - A, b))
        side = -1 if z1 > sigma else 1  # take the difference in the nearer tail
        between = side * (mpmath.ncdf(side * (z2 - sigma)) - mpmath.ncdf(side * (z1 - sigma)))
        f = mpmath.exp(mu + sigma**2 / 2) * between / A
        return f, (b * mpmath.ncdf(z2) - (b - A) * mpmath.ncdf(z1)) / A - t * f

    return mpmath.log(density_and_survivor(mu_c, sigma_c)[0] * density_and_survivor(mu_f, sigma_f)[1])


def log_uniform(lowest, highest):
    return st.floats(math.log(lowest), math.log(highest)).map(math.exp)


@given(
    mus=st.tuples(st.floats(-5, 5), st.floats(-5, 5)),
    sigmas=st.tuples(log_uniform(0.05, 10), log_uniform(0.05, 10)),
    F=log_uniform(0.1, 10),
    start_range=log_uniform(1e-9, 0.5) | log_uniform(1e-9, 0.5).map(lambda x: 1 - x),
    t=log_uniform(1e-5, 1e5),
)
@example((0, 0), (1, 1), 1, 0.00099, 2.0)  # either side of the change from the series to the closed form
@example((0, 0), (1, 1), 1, 0.00101, 2.0)
@example((5, 5), (0.05, 0.05), 1, 0.5, 1e5)  # a log density of -100,000
def test_value_and_gradient_match_the_textbook_formula(mus, sigmas, F, start_range, t):
    parameters, rt = [*mus, *sigmas, F, start_range, 0.25], 0.25 + t
    value, gradient = loglik([*parameters, 0], [rt], [])
    with mpmath.workdps(80):
        exact, step = np.array([mpmath.mpf(x) for x in parameters]), mpmath.mpf("1e-30")
        expected = textbook(*exact, rt)
        derivatives = [float((textbook(*(exact + step * unit), rt) - expected) / step) for unit in np.eye(7)]
    depth = 1 + abs(value) / 500  # the series in A slowly loses digits, hundreds of log units into a tail
    assert value == pytest.approx(float(expected), rel=1e-10 * depth, abs=1e-9)
    np.testing.assert_allclose(gradient[:7], derivatives, rtol=1e-4 * depth, atol=1e-6)


@pytest.mark.parametrize("start_range", [1e-4, 0.3, 0.999])
@pytest.mark.parametrize("gap", [0.1, SHORTEST_DECISION / 2, -0.05])
def test_gradient_with_contaminants_matches_finite_differences(start_range, gap):
    trials = simulate(300, lapse=0.05)
    wins = [trials["rt"][trials["correct"] == answer] for answer in (True, False)]
    t_er = np.sort(trials["rt"])[8] - gap
    parameters = np.array([-0.2, -1.2, 0.8, 2.5, 1.3, start_range, t_er, 0.02])
    steps = np.diag([1e-6] * 6 + [1e-8, 1e-7])
    derivatives = [(loglik(parameters + h, *wins)[0] - loglik(parameters - h, *wins)[0]) / (2 * h.sum()) for h in steps]
    np.testing.assert_allclose(loglik(parameters, *wins)[1], derivatives, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(("limit", "beside"), [(0, 1e-7), (1, 1 - 1e-13)])
def test_the_ends_of_start_range_are_limits(limit, beside):
    at, near = (loglik([0, -1, 0.6, 1, 1, r, 0.3, 0.01], [0.31, 0.9, 4], [1.2]) for r in (limit, beside))
    assert at[0] == pytest.approx(near[0], abs=1e-10)
    np.testing.assert_allclose(at[1], near[1], atol=1e-5)


@pytest.mark.parametrize("count", [0, 1, 7, 8, 9, 127, 128, 129, 1000])
def test_the_total_is_the_sum_over_trials(count):
    rts, parameters = simulate(1000)["rt"][:count], [-0.3, -1.4, 0.7, 1.1, 1, 0.5, 0.7, 0.01]
    parts = [loglik(parameters, [rt], []) for rt in rts] + [loglik(parameters, [], [2.0])]
    value, gradient = loglik(parameters, rts, [2.0])
    assert value == pytest.approx(sum(part[0] for part in parts), rel=1e-12)
    np.testing.assert_allclose(gradient, sum(part[1] for part in parts), rtol=1e-9)


@pytest.mark.parametrize("values", [{}, {"start_range": 0}, {"start_range": 0.95, "F": 2}, {"lapse": 0.2}])
def test_the_density_describes_the_simulator(values):
    trials, parameters = simulate(200_000, **values), list((TYPICAL | values).values())
    typical = np.median(simulate(200_000, **values | {"lapse": 0})["rt"])
    total = 0
    for correct in (True, False):

        def density(rt, correct=correct):
            return math.exp(loglik(parameters, [rt] * correct, [rt] * (not correct), typical=typical)[0])

        for first, last in ((0, 0.6), (0.6, 1.2), (1.2, 3), (3, math.inf)):
            expected = integrate.quad(density, first, last)[0]
            share = np.mean((trials["correct"] == correct) & (trials["rt"] > first) & (trials["rt"] <= last))
            assert share == pytest.approx(expected, abs=0.004)
            total += expected
    assert total == pytest.approx(1, abs=1e-6)


def test_f_and_the_activations_trade_off_exactly():
    k, wins = 6.2, ([0.9, 1.4], [2.2])
    moved = loglik([math.log(k), math.log(k) - 1, 1, 1.5, k, 0.4, 0.5, 0], *wins)[0]
    assert moved == pytest.approx(loglik([0, -1, 1, 1.5, 1, 0.4, 0.5, 0], *wins)[0], abs=1e-12)


def test_derived_quantities_and_their_gradients():
    def derived(parameters, index):
        return evaluate(LBA.kernels().derived, parameters, [index])

    parameters = np.array([0.3, -1, 1, 1, 1.5, 0.5, 0.4, 0])
    for index, expected in enumerate([1.0, 2.0, 1.3, 0.3 - math.log(1.5)]):
        value, gradient = derived(parameters, index)
        assert value == pytest.approx(expected)
        derivatives = [(derived(parameters + h, index)[0] - value) / 1e-7 for h in 1e-7 * np.eye(8)]
        np.testing.assert_allclose(gradient, derivatives, atol=1e-6)
