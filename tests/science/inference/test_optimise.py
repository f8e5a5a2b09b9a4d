import math

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import optimize, stats

from cogfit_jobs.in_process import run_job
from cogfit_science.likelihoods.protocol import UnfittableError
from tests.science.helpers import LBA, NAMES, TYPICAL, evaluate, fitter, packed, simulate
from tests.support.cohorts import person
from tests.support.independent import races

FREE = ["mu_c", "mu_f", "sigma_c", "sigma_f", "start_range", "t_er"]
RISE = stats.chi2.ppf(0.95, 1) / 2
DEFAULT_PRIORS = {
    "mu_c": stats.norm(0, 2.5),
    "mu_f": stats.norm(-1, 2.5),
    "sigma_c": stats.lognorm(0.75, scale=math.exp(0.25)),
    "sigma_f": stats.lognorm(0.75, scale=math.exp(0.25)),
    "start_range": stats.beta(2, 2),
    "t_er": stats.norm(0.5, 2),
}


def log_posterior(trials, priors, values):
    values = TYPICAL | {"lapse": 0.01} | values
    loglik, _ = evaluate(LBA.kernels().loglik, list(values.values()), packed(trials))
    return loglik + sum(prior.logpdf(values[name]) for name, prior in priors.items())


def scipy_peak(function, start):
    options = {"xatol": 1e-5, "fatol": 1e-7, "maxfev": 5000, "adaptive": True}
    return optimize.minimize(lambda x: -function(x), start, method="Nelder-Mead", options=options)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("given_priors", "priors"),
    [
        ({}, DEFAULT_PRIORS),
        (
            {"sigma_c": {"prior": {"gamma": [40, 50]}}, "t_er": {"prior": {"lognormal": [-0.7, 0.05]}}},
            DEFAULT_PRIORS
            | {"sigma_c": stats.gamma(40, scale=1 / 50), "t_er": stats.lognorm(0.05, scale=math.exp(-0.7))},
        ),
    ],
)
def test_map_is_the_peak_that_scipy_finds(given_priors, priors):
    trials = simulate()
    fit = fitter(**given_priors)(trials)
    peak = scipy_peak(
        lambda x: log_posterior(trials, priors, dict(zip(FREE, x, strict=True))), [TYPICAL[n] for n in FREE]
    )
    np.testing.assert_allclose([fit.estimate[name] for name in FREE], peak.x, atol=1e-3)
    assert fit.loglik == pytest.approx(log_posterior(trials, {}, {name: fit.estimate[name] for name in FREE}))


def test_a_standard_error_is_the_longer_arm_of_its_interval():
    fit = fitter()(simulate())
    for name in [*FREE, "mu_difference"]:
        arm = max(fit.upper[name] - fit.estimate[name], fit.estimate[name] - fit.lower[name])
        assert stats.norm.ppf(0.975) * fit.se[name] == pytest.approx(arm)


def test_without_intervals_standard_errors_come_from_the_curvature():
    trials = simulate()
    fit = fitter(intervals=False)(trials)
    x, steps = np.array([fit.estimate[name] for name in FREE]), 1e-4 * np.eye(6)

    def f(x):
        return log_posterior(trials, DEFAULT_PRIORS, dict(zip(FREE, x, strict=True)))

    hessian = [[(f(x + a + b) - f(x + a - b) - f(x - a + b) + f(x - a - b)) / 4e-8 for a in steps] for b in steps]
    covariance = np.linalg.inv(-np.array(hessian))
    np.testing.assert_allclose([fit.se[name] for name in FREE], np.sqrt(np.diag(covariance)), rtol=2e-3)
    assert fit.se["mu_difference"] ** 2 == pytest.approx([1, -1] @ covariance[:2, :2] @ [1, -1], rel=4e-3)
    assert fit.log_det_curvature == pytest.approx(-np.linalg.slogdet(covariance).logabsdet, abs=0.01)


def test_a_posterior_mode_keeps_its_log_prior_normalised_within_the_bounds():
    trials, bounds = simulate(), {p.name: p.bounds for p in LBA.parameters} | {"mu_c": (-1, 1)}
    fit = fitter(mu_c={"bounds": bounds["mu_c"]})(trials)
    expected = sum(
        p.logpdf(fit.estimate[name]) - np.log(np.ptp(p.cdf(bounds[name]))) for name, p in DEFAULT_PRIORS.items()
    )
    assert fit.log_prior == pytest.approx(expected)
    assert math.isnan(fitter("ml")(trials).log_prior)


@pytest.mark.parametrize("name", ["mu_c", "mu_f", "sigma_c", "sigma_f", "t_er"])
def test_fixing_a_parameter_at_an_end_of_its_interval_costs_the_chi_squared_amount(name):
    trials = simulate(600, seed=3)
    fit = fitter("ml")(trials)
    deviances = [stats.chi2.ppf(0.975, 2) if name == "t_er" else stats.chi2.ppf(0.95, 1), stats.chi2.ppf(0.95, 1)]
    for end, deviance in zip((fit.lower[name], fit.upper[name]), deviances, strict=True):
        refit = fitter("ml", starts=40, intervals=False, **{name: {"fixed": end}})(trials)
        assert fit.loglik - refit.loglik == pytest.approx(deviance / 2 * (1 + 2 * 6 / 600), abs=0.03)


def test_the_interval_of_a_difference_is_a_profile_too():
    trials = simulate()
    fit = fitter()(trials)
    peak = log_posterior(trials, DEFAULT_PRIORS, {name: fit.estimate[name] for name in FREE})
    for end in (fit.lower["mu_difference"], fit.upper["mu_difference"]):

        def constrained(x, end=end):
            return log_posterior(trials, DEFAULT_PRIORS, dict(zip(FREE, [x[0] + end, *x], strict=True)))

        assert peak + scipy_peak(constrained, [fit.estimate[n] for n in FREE[1:]]).fun == pytest.approx(RISE, abs=0.03)


def test_either_anchor_gives_the_same_identifiable_quantities():
    trials = simulate()
    by_f, by_mu = fitter("ml")(trials), fitter("ml", mu_c={"fixed": 1}, F={"free": True})(trials)
    assert by_mu.loglik == pytest.approx(by_f.loglik, abs=1e-6)
    assert by_mu.estimate["F"] == pytest.approx(math.exp(1 - by_f.estimate["mu_c"]), rel=1e-3)
    for name in ("speed", "mu_difference", "sigma_c", "t_er"):
        for column in ("estimate", "lower", "upper"):
            assert getattr(by_mu, column)[name] == pytest.approx(getattr(by_f, column)[name], abs=5e-3)
    assert by_mu.lower["b"] < by_mu.estimate["b"] < by_mu.upper["b"]


def test_priors_place_an_open_trade_off_and_the_statuses_say_so():
    fit = fitter(F={"free": True})(simulate(2000))
    assert {fit.status[name] for name in ("F", "mu_c", "mu_f", "A", "b")} == {"prior"}
    assert fit.status["speed"] == fit.status["mu_difference"] == "derived"
    assert fit.upper["speed"] - fit.lower["speed"] < 0.4 < 2 < fit.upper["mu_c"] - fit.lower["mu_c"]


@pytest.mark.parametrize(("method", "status"), [("map", "prior"), ("ml", "unidentified")])
@pytest.mark.parametrize(("correct", "silent", "heard"), [(True, "f", "c"), (False, "c", "f")])
def test_one_kind_of_response_is_fitted_and_flagged(method, status, correct, silent, heard):
    trials = simulate(mu_f=-20) | {"correct": np.full(400, correct)}
    fit = fitter(method)(trials)
    assert fit.status[f"mu_{silent}"] == fit.status[f"sigma_{silent}"] == fit.status["mu_difference"] == status
    assert math.isnan(fit.estimate[f"mu_{silent}"]) == (method == "ml")
    assert fit.status[f"mu_{heard}"] == "estimated"
    assert fit.lower[f"mu_{heard}"] < TYPICAL["mu_c"] < fit.upper[f"mu_{heard}"]
    assert f"mu_{silent}" in fit.message


def test_errors_that_may_all_be_contaminants_leave_the_interval_open():
    trials = simulate(200, mu_f=-20)
    trials["correct"][:3] = False
    fit = fitter("ml", sigma_f={"fixed": 1})(trials)
    assert fit.status["mu_f"] == "estimated"
    assert math.isnan(fit.lower["mu_f"])
    assert math.isnan(fit.upper["mu_difference"])
    assert fit.estimate["mu_f"] < fit.upper["mu_f"]


def test_a_bound_that_the_spec_sets_is_reported():
    fit = fitter(t_er={"bounds": [0.1, 0.3]})(simulate())
    assert (fit.status["t_er"], fit.estimate["t_er"], fit.upper["t_er"]) == ("at_bound", 0.3, 0.3)
    assert math.isnan(fit.se["t_er"])
    assert math.isnan(fit.log_det_curvature)


@pytest.mark.parametrize("free", [[], ["mu_c"], ["start_range"], ["t_er"]])
def test_one_free_parameter_or_none(free):
    trials = simulate()
    fit = fitter("ml", **{name: {"fixed": value} for name, value in TYPICAL.items() if name not in free})(trials)
    assert fit.converged
    assert 0 <= fit.loglik - log_posterior(trials, {}, TYPICAL) + 1e-9 < (3 if free else 1e-8)
    assert fit.estimate["mu_difference"] == pytest.approx(fit.estimate["mu_c"] - TYPICAL["mu_f"])
    for name in free:
        assert fit.lower[name] < TYPICAL[name] < fit.upper[name]


def test_a_free_lapse_rate_is_recovered():
    fit = fitter(lapse={"free": True})(simulate(4000, lapse=0.08))
    assert fit.lower["lapse"] < 0.08 < fit.upper["lapse"] < 0.11


def test_a_few_impossibly_fast_trials_hardly_move_the_estimates():
    trials = simulate(8000)
    before = fitter(intervals=False)(trials)
    trials["rt"][:10] = np.linspace(0.004, 0.15, 10)
    after = fitter(intervals=False)(trials)
    for name in ("mu_c", "mu_f", "sigma_c", "sigma_f", "t_er"):
        assert after.estimate[name] == pytest.approx(before.estimate[name], abs=0.01)


def test_t_er_cannot_cling_to_one_trial():
    """Unchecked, sigma_f grows until the fastest error alone has an enormous density."""
    for seed in range(40):
        fit = fitter(starts=60, intervals=False)(simulate(83, seed, sigma_f=2.8, mu_f=-2.5))
        assert fit.estimate["sigma_f"] < 5


def test_the_order_of_trials_changes_nothing():
    trials = simulate()
    assert fitter()(trials).upper["mu_c"] == fitter()({k: v[::-1] for k, v in trials.items()}).upper["mu_c"]


@pytest.mark.parametrize(
    ("trials", "parameters", "message"),
    [
        (simulate(6), {}, "Too few trials: 6"),
        (simulate(50) | {"rt": np.full(50, 0.5)}, {}, "exactly 0.5 s"),
        (simulate(50), {"lapse": {"fixed": 0}, "t_er": {"fixed": 1.5}}, "need t_er below"),
    ],
)
def test_unfittable_trials_say_why(trials, parameters, message):
    with pytest.raises(UnfittableError, match=message):
        fitter(**parameters)(trials)


@given(
    count=st.integers(8, 150),
    seed=st.integers(0, 1000),
    values=st.fixed_dictionaries(
        {
            "mu_c": st.floats(-3, 3),
            "mu_f": st.floats(-5, 2),
            "sigma_c": st.floats(0.1, 2),
            "start_range": st.floats(0, 1),
            "t_er": st.floats(0, 3),
            "lapse": st.floats(0, 0.2),
        }
    ),
    method=st.sampled_from(["map", "ml"]),
    parameters=st.sampled_from([{}, {"lapse": {"fixed": 0}}, {"lapse": {"free": True}}]),
)
@example(8, 0, {"mu_c": 0, "mu_f": 0, "sigma_c": 1, "start_range": 0, "t_er": 1}, "ml", {"lapse": {"free": True}})
def test_any_fit_is_coherent(count, seed, values, method, parameters):
    fit = fitter(method, **parameters)(simulate(count, seed, **values))
    assert math.isfinite(fit.loglik)
    for name in NAMES:
        assert math.isnan(fit.estimate[name]) == (fit.status[name] == "unidentified")
        assert not fit.lower[name] > fit.estimate[name] + 1e-9
        assert not fit.upper[name] < fit.estimate[name] - 1e-9
        assert not fit.se[name] <= 0


@pytest.mark.parametrize("seed", range(12))
def test_an_interval_reaches_as_far_as_any_valley_does(seed):
    """A fresh search at each end finds no better fit there, as it would if the walk had missed a valley."""
    rng = np.random.default_rng(seed)
    trials = LBA.simulate(person(rng), [83, 600][seed % 2], rng)

    def height(fit):
        return log_posterior(trials, DEFAULT_PRIORS, {name: fit.estimate[name] for name in FREE})

    fit = fitter()(trials)
    for name in FREE:
        for end in {fit.lower[name], fit.upper[name]} - {0}:
            refit = fitter(starts=40, intervals=False, **{name: {"fixed": end}})(trials)
            assert height(fit) - height(refit) == pytest.approx(RISE, abs=0.08)


def test_the_profiles_find_the_narrow_peaks_that_the_starts_miss():
    """With B near 0, lba's likelihood has a peak just below each of the fastest RTs."""
    rng = np.random.default_rng(0)
    data = races.study([races.lba(rng, 200, A=1.5, B=0.02) for _ in range(10)])

    def logliks(**method):
        job = run_job("fit", data=data, model={"name": "lba"}, method={"name": "ml"} | method, checks={"skip": True})
        return job.tables["fits"]["loglik"].to_numpy()

    thorough = logliks(intervals=False, starts=100)
    assert (thorough - logliks(intervals=False)).max() > 0.5, "These data must have a peak that the starts miss."
    assert (thorough - logliks()).max() < 0.01
