"""The race with every family of rates, on parameters that are each accumulator's own."""

import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogfit_science.likelihoods import cumulative, simulation
from cogfit_science.likelihoods.choices import loglik_address
from cogfit_science.likelihoods.contaminants import Contaminants
from cogfit_science.likelihoods.layout import pack
from cogfit_science.likelihoods.observation import NO_RESPONSE, Observed
from cogfit_science.likelihoods.protocol import Cells
from cogfit_science.likelihoods.race import accumulators
from cogfit_science.likelihoods.race.race import Race
from tests.science.helpers import evaluate, read_rows

ORDINARY = {
    "TRUNCATED_NORMAL": [(2.5, 1), (-0.5, 1.3), (1, 0.7)],
    "NORMAL": [(2.5, 1), (-0.5, 1.3), (1, 0.7)],
    "LOGNORMAL": [(0.9, 0.5), (0, 0.8), (0.3, 0.3)],
    "GAMMA": [(5, 0.5), (0.8, 1.5), (2, 0.7)],
    "FRECHET": [(2, 0.4), (0.8, 0.9), (1.3, 0.2)],
}
every_family = pytest.mark.parametrize("rates", ORDINARY)


def race_of(rates, count):
    fields = [[f"{name}_{k}" for name in ("v", "sv", "B", "A", "t0")] for k in range(count)]
    names = [name for k, five in enumerate(fields) for name in (*five, f"unused_{k}" if k else "lapse")]
    return Race.of(getattr(accumulators, rates), names, [(t0, *rest) for *rest, t0 in fields])


def loglik(rates, values, rts, winners, **limits):
    """Each accumulator's values are its two rate parameters, B, A, t0 and the lapse."""
    race, rts = race_of(rates, len(values)), np.array(rts, dtype=float)
    cells, responses = Cells.single(len(rts), 1, len(race.names)), np.where(np.isnan(rts), NO_RESPONSE, winners)
    limits = {name: np.full(len(rts), value) for name, value in limits.items()}
    data = pack(race, cells, Observed.of(limits, cells.of, responses, rts, Contaminants(0.7))).data
    return evaluate(loglik_address(), np.ravel(values), data)


def from_reference(row):
    rates = {"lnorm": "LOGNORMAL", "gamma": "GAMMA", "frechet": "FRECHET"}.get(row["distribution"])
    rates = rates if rates is not None else "TRUNCATED_NORMAL" if row["posdrift"] == "TRUE" else "NORMAL"
    A, b, t0 = (float(row[name]) for name in ("A", "b", "t0"))
    pairs = [(float(row[f"p1_{k + 1}"]), float(row[f"p2_{k + 1}"])) for k in range(int(row["n_acc"]))]
    pairs = [(scale, 1 / shape) for shape, scale in pairs] if rates == "FRECHET" else pairs
    return loglik(rates, [(*pair, b - A, A, t0, 0) for pair in pairs], [row["rt"]], [int(row["response"]) - 1])[0]


@pytest.mark.parametrize(("name", "count"), [("ordinary", 400), ("edge", 145)])
def test_every_density_of_the_reference_matches(shared, name, count):
    rows = read_rows(shared / f"reference/accumulators/lba_density_{name}.csv")
    assert len(rows) == count
    expected = [float(row["mp_log_race"]) for row in rows]
    np.testing.assert_allclose(list(map(from_reference, rows)), expected, rtol=1e-9, atol=1e-9)


def below_and_moment(rates, first, second, rate):
    """The chance of a rate under this one, and the integral of the rate times its density, but for a constant."""
    if rates == "GAMMA":
        lower = [mpmath.gammainc(shape, 0, rate / second, regularized=True) for shape in (first, first + 1)]
        return lower[0], first * second * lower[1]
    if rates == "FRECHET":
        q = (rate / first) ** (-1 / second)
        return mpmath.exp(-q), first * mpmath.gammainc(1 - second, q)
    z, cut = (rate - first) / second, mpmath.ncdf(-first / second) * (rates == "TRUNCATED_NORMAL")
    return (mpmath.ncdf(z) - cut) / (1 - cut), (first * mpmath.ncdf(z) - second * mpmath.npdf(z)) / (1 - cut)


def textbook(rates, values, rt):
    total = 0
    for k, (first, second, B, A, t0, _) in enumerate(values):
        t = rt - t0
        (low, least), (high, most) = (below_and_moment(rates, first, second, way / t) for way in (B, A + B))
        density = (most - least) / A
        total += mpmath.log(((A + B) * high - B * low) / A - t * density if k else density)
    return total


def log_uniform(lowest, highest):
    return st.floats(math.log(lowest), math.log(highest)).map(math.exp)


PAIRS = {
    "TRUNCATED_NORMAL": st.tuples(st.floats(-6, 8), log_uniform(0.5, 3)),
    "NORMAL": st.tuples(st.floats(-6, 8), log_uniform(0.5, 3)),
    "GAMMA": st.tuples(log_uniform(0.05, 60), log_uniform(0.2, 3)),
    "FRECHET": st.tuples(log_uniform(0.3, 3), st.floats(0.3, 0.98)),
}


@pytest.mark.parametrize("rates", PAIRS)
@given(data=st.data(), B=log_uniform(0.01, 1.5), A=log_uniform(1e-9, 2) | log_uniform(1e-4, 2), t=log_uniform(0.15, 30))
def test_value_and_gradient_match_the_textbook_formula(rates, data, B, A, t):
    values = np.array([(*data.draw(PAIRS[rates]), B, A, t0, 0) for t0 in (0.25, 0.2)])
    value, gradient = loglik(rates, values, [0.25 + t], [0])
    with mpmath.workdps(450 if "NORMAL" in rates else 110):
        exact, step = np.vectorize(mpmath.mpf)(values), mpmath.mpf("1e-25")
        expected, units = textbook(rates, exact, 0.25 + t), np.eye(12).reshape(12, 2, 6)
        direction = np.random.default_rng(0).normal(size=12) * np.maximum(np.abs(values.ravel()), 0.1)
        direction[5::6] = 0
        derivative = (textbook(rates, exact + step * np.tensordot(direction, units, 1), 0.25 + t) - expected) / step
    assert value == pytest.approx(float(expected), rel=1e-8, abs=1e-7)
    assert gradient @ direction == pytest.approx(float(derivative), abs=1e-4 * (1 + np.abs(gradient * direction).sum()))


def three(rates, lapse=0.0):
    return np.array([(*pair, 0.5 + k / 5, 0.6 - k / 4, 0.2 + k / 8, lapse) for k, pair in enumerate(ORDINARY[rates])])


@every_family
@pytest.mark.parametrize("limits", [{}, {"deadline": 1.3}, {"deadline": 1.3, "rt_min": 0.35, "rt_max": 1.2}])
def test_the_gradient_holds_with_contaminants_limits_and_a_t0_for_each_accumulator(rates, limits):
    rts = [0.36, 0.4, 0.44, 0.6, 0.9, 1.1, np.nan if limits else 5]
    point, winners = three(rates, 0.03), [0, 1, 2, 2, 1, 0, 0]

    def at(values):
        return loglik(rates, values, rts, winners, **limits)

    derivatives = [(at(point + h)[0] - at(point - h)[0]) / 2e-6 for h in 1e-6 * np.eye(18).reshape(18, 3, 6)]
    np.testing.assert_allclose(at(point)[1], derivatives, rtol=1e-5, atol=1e-5)


@every_family
def test_the_distribution_is_the_simulators(rates):
    race, values, cells = race_of(rates, 3), three(rates, 0.05).ravel(), Cells.single(100_000, 1, 18)
    trials = simulation.respond(race, (), {}, values, cells, np.random.default_rng(0))
    responded = ~np.isnan(trials["rt"])
    assert responded.all() == (rates != "NORMAL")
    times, chances = cumulative.cumulative(race, values, {"rt": trials["rt"][responded]}, cells.only(0))
    for correct, expected in enumerate(chances):
        rts = np.sort(trials["rt"][responded & (trials["correct"] == correct)])
        np.testing.assert_allclose(np.searchsorted(rts, times) / responded.sum(), expected, atol=0.007)
