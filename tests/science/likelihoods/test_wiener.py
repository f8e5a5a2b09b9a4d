"""The Wiener process's density, survivor and sampler, against references and independent statements of them."""

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

from cogfit_science.likelihoods.choices import loglik_address
from cogfit_science.likelihoods.contaminants import Contaminants
from cogfit_science.likelihoods.layout import pack
from cogfit_science.likelihoods.observation import NO_RESPONSE, Observed
from cogfit_science.likelihoods.protocol import Cells, evaluate
from cogfit_science.likelihoods.wiener.process import Wiener
from tests.science.helpers import read_rows
from tests.support.independent import diffusion

USUAL = {"v": 1.2, "a": 1.5, "w": 0.5, "t0": 0.25, "sv": 0, "sw": 0, "st0": 0, "drift_bias": 0, "lapse": 0}
LOWER, UPPER = range(2)
PROCESS = Wiener.of(list(USUAL), UPPER)
ALL_THREE = {"w": 0.4, "sv": 1.3, "sw": 0.3, "st0": 0.2}


def row_of(values):
    return np.array([float(values.get(name, usual)) for name, usual in USUAL.items()])


def cells_of(count, answer=UPPER):
    return Cells.single(count, 1, len(USUAL))._replace(answers=np.array([answer]))


def packed(times, response, answer=UPPER):
    """With NO_RESPONSE, the times are deadlines."""
    times = np.atleast_1d(times).astype(float)
    cells, rts = cells_of(len(times), answer), times * (np.nan if response == NO_RESPONSE else 1)
    observed = Observed(cells.of, np.full(len(times), response), rts, times, None, Contaminants(1))
    return pack(PROCESS, cells, observed, omissions_differ=True)


def logs(values, times, response, answer=UPPER):
    data, _, pointwise = packed(times, response, answer)
    return pointwise.logliks(loglik_address(), row_of(values)[None], data)[0]


def chance_by(values, rts, response):
    """Integrates the density over the root of the decision time, in 40 panels."""
    t0, (roots, weights) = row_of(values)[3], np.polynomial.legendre.leggauss(10)
    places = ((np.arange(40)[:, None] + (roots + 1) / 2) / 40).ravel()
    spans = np.atleast_1d(rts)[:, None] - t0
    densities = np.exp(logs(values, (t0 + spans * places**2).ravel(), response)).reshape(len(spans), -1)
    return (densities * spans * places) @ np.tile(weights, 40) / 40


@pytest.fixture
def reference(shared):
    return read_rows(shared / "reference/diffusion/wiener_density.csv")


@pytest.mark.parametrize(
    ("kind", "count", "tolerance"),
    [("ordinary", 120, {"abs": 1e-9}), ("edge", 36, {"rel": 1e-9}), ("full", 90, {"abs": 1e-6})],
)
def test_every_density_of_the_reference_matches(reference, kind, count, tolerance):
    rows = [row for row in reference if row["kind"] == kind]
    assert len(rows) == count
    computed = [logs(row, float(row["rt"]), int(row["upper"]))[0] for row in rows]
    assert computed == pytest.approx([float(row["log_density"]) for row in rows], **tolerance)


def test_every_probability_of_the_reference_matches_both_the_density_and_the_survivor(reference):
    rows = [row for row in reference if row["probability_by_rt"]]
    assert len(rows) == 120
    for row in rows:
        rt, response, expected = float(row["rt"]), int(row["upper"]), float(row["probability_by_rt"])
        assert chance_by(row, rt, response) == pytest.approx(expected, abs=1e-9)
        either = 1 - np.exp(logs(row, rt, NO_RESPONSE))
        assert either - chance_by(row, rt, 1 - response) == pytest.approx(expected, abs=1e-9)


people = st.fixed_dictionaries(
    {
        "v": st.floats(-4, 4),
        "a": st.floats(0.8, 3),
        "w": st.floats(0.35, 0.65),
        "sv": st.floats(0, 2),
        "sw": st.just(0) | st.floats(0.01, 0.5),
        "st0": st.just(0) | st.floats(0.01, 0.4),
    }
)


@settings(max_examples=40)
@given(values=people)
def test_the_means_over_both_ranges_match_a_far_finer_rule(values):
    rts, responses = PROCESS.sampler(cells_of(30), np.random.default_rng(0), "C")(row_of(values))
    for response in (LOWER, UPPER):
        if len(times := rts[responses == response]):
            expected = np.log(diffusion.density(times, response == UPPER, t0=0.25, **values))
            assert logs(values, times, response) == pytest.approx(expected, abs=3e-5)
    passed = chance_by(values, rts[:4], LOWER) + chance_by(values, rts[:4], UPPER)
    assert np.exp(logs(values, rts[:4], NO_RESPONSE)) == pytest.approx(1 - passed, abs=1e-6)


@pytest.mark.parametrize("time", [0.9, 3, 40])
def test_a_late_survivor_keeps_its_digits(time):
    v, a, w, t = 2.5, 1.2, 0.3, time - 0.25

    def term(k):
        rate = (v**2 + (k * mpmath.pi / a) ** 2) / 2
        sides = mpmath.exp(-v * a * w) - (-1) ** k * mpmath.exp(v * a * (1 - w))
        return k * mpmath.pi / a**2 * mpmath.sinpi(k * w) * sides * mpmath.exp(-rate * t) / rate

    expected = float(mpmath.log(sum(term(k) for k in range(1, 20))))
    assert logs({"v": v, "a": a, "w": w}, time, NO_RESPONSE)[0] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("response", [LOWER, UPPER, NO_RESPONSE])
@pytest.mark.parametrize("answer", [LOWER, UPPER])
@pytest.mark.parametrize("values", [{"sv": 0.8, "w": 0.6}, ALL_THREE, ALL_THREE | {"sw": 0.9, "sv": 0.1}])
def test_the_gradient_matches_finite_differences(values, answer, response):
    point, data = (
        row_of(values | {"drift_bias": 0.4, "lapse": 0.01}),
        packed([0.33, 0.5, 0.9, 2.5], response, answer)[0],
    )
    gradient = evaluate(loglik_address(), point, data)[1]
    for k, step in enumerate(1e-7 * np.eye(len(point))):
        if not point[k] and list(USUAL)[k] == "sw":  # the likelihood is even in it, and the next test has its limit
            continue
        ends = (point - step).clip(min=np.minimum(point, 0)), point + step
        below, above = (evaluate(loglik_address(), end, data)[0] for end in ends)
        assert gradient[k] == pytest.approx((above - below) / (ends[1] - ends[0])[k], rel=1e-4, abs=1e-4), k


@pytest.mark.parametrize("name", ["sv", "sw"])
def test_the_derivative_in_a_square_has_a_limit_at_zero(name):
    k, data = list(USUAL).index(name), packed([0.4, 0.9], UPPER)[0]
    at_floor, near = (evaluate(loglik_address(), row_of({name: x}), data)[1][k] / x for x in (1e-100, 1e-3))
    assert at_floor == pytest.approx(near, rel=1e-4)


def test_the_other_answer_mirrors_the_process():
    values, times = ALL_THREE | {"drift_bias": 0.5}, [0.4, 0.9]
    mirrored = values | {"w": 1 - values["w"], "drift_bias": -0.5}
    assert logs(values, times, UPPER, LOWER) == pytest.approx(logs(mirrored, times, LOWER, UPPER), abs=1e-12)


def test_a_range_of_starts_is_narrowed_to_fit_between_the_bounds():
    assert logs({"w": 0.3, "sw": 0.9}, 0.7, UPPER) == pytest.approx(logs({"w": 0.3, "sw": 0.6 - 1e-12}, 0.7, UPPER))


def bounded(*choices):
    return st.sampled_from(choices)


@given(
    values=st.fixed_dictionaries(
        {
            "v": bounded(-50, 0, 3, 50),
            "a": bounded(0.05, 1, 50),
            "w": bounded(0, 0.01, 0.5, 1),
            "sv": bounded(0, 1, 20),
            "sw": bounded(0, 1e-100, 0.3, 1),
            "st0": bounded(0, 1e-12, 0.2, 60),
        }
    )
)
def test_the_corners_of_the_bounds_give_numbers(values):
    point, times = row_of(values | {"lapse": 0.01}), [0.1, 0.2500001, 0.26, 1, 1e4]
    for response in (LOWER, UPPER, NO_RESPONSE):
        total, gradient = evaluate(loglik_address(), point, packed(times, response)[0])
        assert np.isfinite([total, *gradient]).all()
    assert (logs(values, times, NO_RESPONSE) < 1e-4).all()
    rts = PROCESS.sampler(cells_of(50), np.random.default_rng(0), "C")(point).rts
    assert (np.isfinite(rts) & (rts >= 0.25)).all()


def places_in_distribution(values, rts, is_upper):
    """Puts the lower responses before the upper ones, on one scale from 0 to 1."""
    times = 0.25 + np.geomspace(1e-7, 1e3, 20_000)
    lower, upper = (integrate.cumulative_trapezoid(np.exp(logs(values, times, r)), times, initial=0) for r in range(2))
    return np.where(is_upper, lower[-1] + np.interp(rts, times, upper), np.interp(rts, times, lower))


@pytest.mark.parametrize(
    "values",
    [{}, {"v": 0}, {"v": -9, "a": 3}, {"w": 0.03}, {"a": 0.4, "drift_bias": -3}, ALL_THREE, {"sv": 4, "sw": 1}],
    ids=str,
)
def test_simulated_trials_pass_a_ks_test_against_the_density(values):
    rts, responses = PROCESS.sampler(cells_of(50_000), np.random.default_rng(1), "C")(row_of(values))
    assert stats.kstest(places_in_distribution(values, rts, responses == UPPER), "uniform").pvalue > 0.005


def test_a_walk_in_small_steps_passes_the_same_test():
    trials = diffusion.ddm(np.random.default_rng(1), 10_000, v=1.2, **ALL_THREE)
    assert stats.kstest(places_in_distribution(ALL_THREE, trials["rt"], trials["correct"]), "uniform").pvalue > 0.005


def test_the_sampler_inverts_the_distribution_function_exactly():
    from cogfit_science.likelihoods.wiener.passage import first_passages

    shares, values = np.array([1e-9, 1e-3, 0.3, 0.9, 1 - 1e-7]), {"v": 1.7, "a": 1, "w": 0.35}
    times, is_upper = first_passages(np.full(5, 0.35), np.full(5, 1.7), np.array([np.zeros(5), shares]))
    assert is_upper.all()
    assert chance_by(values, 0.25 + times, UPPER) / chance_by(values, 20, UPPER) == pytest.approx(shares, rel=1e-8)
