"""Bayes factors and the population's cells, against exact values."""

import numpy as np
import pytest
from scipy import stats

from cogfit_jobs.in_process import run_job
from cogfit_science.inference.bayes import bayes_factors
from cogfit_science.inference.bayes.marginal_density import Conditionals
from tests.support import exact_evidence

COUNT = 6000
WITHIN = np.ones(COUNT, dtype=bool)


def only_draws(values):
    return Conditionals(values, 0 * values, 0 * values)


def test_a_skewed_density_is_followed_where_there_are_draws():
    skewed, points = stats.gamma(6), np.array([3, 5, 7, 9.0])
    estimated = only_draws(skewed.rvs(20_000, np.random.default_rng(0))).log_density(points)
    assert estimated == pytest.approx(skewed.logpdf(points), abs=0.08)


@pytest.mark.parametrize("known", [0, 0.5, 0.99])
def test_doubt_about_the_sd_gives_the_tails_of_t(known):
    rng, points = np.random.default_rng(0), np.array([0, 2, 4, 6.0])
    variances = 12 / rng.chisquare(12, COUNT)
    means = np.sqrt((1 - known) * variances) * rng.standard_normal(COUNT)
    # A normal with the same variance is lower by 6 at the last point.
    estimated = Conditionals(means, known * variances, variances).log_density(points)
    assert estimated == pytest.approx(stats.t(12).logpdf(points), abs=0.05, rel=0.08)


@pytest.mark.parametrize(("observed", "se", "centre"), [(0, 0.1, 0), (0.25, 0.1, 0), (0.5, 3, 0), (0.2, 0.2, 0.6)])
@pytest.mark.parametrize("is_drawn", [False, True])
def test_each_width_gives_the_bayes_factor_of_a_normal_mean(observed, se, centre, is_drawn):
    rng, variance = np.random.default_rng(0), 1 / (1 + se**-2)
    posterior = only_draws(rng.normal(variance * (centre + observed / se**2), np.sqrt(variance), COUNT))
    drawn = rng.normal(centre, 1, 50_000)
    prior = bayes_factors.drawn_prior(drawn) if is_drawn else bayes_factors.normal_prior(centre, 1)
    factor, curves = bayes_factors.savage_dickey(posterior, prior, drawn[:COUNT], WITHIN)
    exact = stats.norm.pdf(observed, centre, np.hypot(se, [1, 0.5, 2])) / stats.norm.pdf(observed, 0, se)
    assert factor[:3] == pytest.approx(exact, rel=0.15)
    assert 0.005 < factor.se_log_bayes_factor < 0.15
    assert np.trapezoid(curves.posterior, curves.value) == pytest.approx(1, abs=0.04)


def test_bounds_that_cut_the_prior_are_allowed_for():
    rng = np.random.default_rng(0)
    posterior, drawn = only_draws(rng.normal(0.1, 0.1, COUNT)), rng.standard_normal(COUNT)
    whole, cut = (
        bayes_factors.savage_dickey(posterior, bayes_factors.normal_prior(0, 1), drawn, is_within)[0]
        for is_within in (WITHIN, np.abs(drawn) < 0.9)
    )
    assert np.divide(cut[:3], whole[:3]) == pytest.approx(1 / (2 * stats.norm.cdf(0.9, 0, [1, 0.5, 2]) - 1), rel=0.08)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "effect"), [("varying", 0.25), ("constant", 0), ("between", 0.4)])
def test_a_terms_bayes_factor_is_the_ratio_of_exact_evidences(kind, effect):
    trials = exact_evidence.study(kind, effect, seed=2)
    full, without, narrow, wide = exact_evidence.exact(trials, kind)
    level, term = exact_evidence.fit(trials, kind).rows("population")
    factors = [term[f"bayes_factor{width}"] for width in ("", "_narrow", "_wide")]
    assert np.log(factors) == pytest.approx(np.array([full, narrow, wide]) - without, abs=0.2)
    assert term["p_positive"] == pytest.approx(stats.norm.cdf(term["estimate"] / term["se"]), abs=0.04)
    assert (level["bayes_factor"], level["p_positive"]) == (None, None)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "effect", "seed"), [("varying", 0.7, 4), ("constant", 0.25, 3), ("between", 0.6, 3)])
def test_a_bayes_factor_is_as_exact_where_the_fit_has_no_draws_near_0(kind, effect, seed):
    """The draws alone miss each of these by about 1."""
    trials = exact_evidence.study(kind, effect, seed)
    full, without, narrow, wide = exact_evidence.exact(trials, kind)
    fit = exact_evidence.fit(trials, kind, draws=2000)
    term = fit.rows("population")[1]
    factors = [term[f"bayes_factor{width}"] for width in ("", "_narrow", "_wide")]
    assert np.log(factors) == pytest.approx(np.array([full, narrow, wide]) - without, abs=0.3)
    assert 0.01 < term["se_log_bayes_factor"] < 0.2
    (restated,) = run_job("contrast", job=fit, contrasts={"load": "m[load=low] - m[load=high]"}).rows("contrasts")
    assert restated["bayes_factor"] == pytest.approx(term["bayes_factor"], rel=0.3)
