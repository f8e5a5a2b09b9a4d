"""The evidence of hierarchical fits."""

import io
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from scipy import stats

from cogfit_jobs.in_process import run_job
from cogfit_science.inference.bayes import bridge, draws
from tests.support import exact_evidence
from tests.support.reports import text_of


def totals(*fits, **fields):
    return run_job("compare", jobs=list(fits), **fields).rows("comparison")[: len(fits)]


@pytest.mark.slow
def test_the_bridge_holds_for_many_people_who_are_far_from_normal():
    """Each z is the log of a gamma variate, shifted by theta, and the density integrates to exp(7)."""
    rng, people = np.random.default_rng(0), 120

    def factors(point):
        zs = point[1:].reshape(people, 2) - 0.1 * point[0]
        return 7 - (point[0] ** 2 + np.log(2 * np.pi)) / 2, (2 * zs - np.exp(zs)).sum(axis=1)

    theta = rng.standard_normal((2, 300, 1))
    zs = np.log(rng.gamma(2, size=(2, 300, people, 2))) + 0.1 * theta[..., None]
    evidence = bridge.estimate(factors, theta, zs, rng)
    assert evidence.se < 0.07
    assert evidence.log == pytest.approx(7, abs=3 * evidence.se)


@pytest.mark.slow
def test_the_evidence_is_exact_and_its_ratio_is_a_constant_terms_bayes_factor():
    trials = exact_evidence.study("constant", 0.15, seed=2)
    exact, fits = exact_evidence.exact(trials, "constant"), [exact_evidence.fit(trials, k) for k in ("constant", None)]
    job = run_job("compare", jobs=fits)
    full, without, first_person, *_ = job.rows("comparison")
    assert [full["log_evidence"], without["log_evidence"]] == pytest.approx(exact[:2], abs=0.1)
    assert 0 < full["se_log_evidence"] < 0.05
    factor = np.log(fits[0].rows("population")[1]["bayes_factor"])
    assert full["delta_log_evidence"] - without["delta_log_evidence"] == pytest.approx(factor, abs=0.2)
    assert first_person["log_evidence"] is None
    assert "has the highest evidence" in text_of(job).result
    assert totals(*fits, evidence=False)[0]["log_evidence"] is None


@pytest.mark.slow
def test_a_prior_that_bounds_cut_is_normalised():
    trials, (lowest, highest) = exact_evidence.study("constant", 0, seed=0, people=4, trials=60), (-1, 0.2)
    whole, cut = exact_evidence.fit(trials, None), exact_evidence.fit(trials, None, bounds=(lowest, highest))
    rng = np.random.default_rng(0)
    people = stats.norm(rng.normal(*exact_evidence.LEVEL, 50_000), np.abs(rng.normal(0, 0.3, 50_000)))
    mass = np.mean((people.cdf(highest) - people.cdf(lowest)) ** 4)
    first, second = totals(whole, cut)
    # The posterior is within those bounds, so all that they do is to concentrate the prior.
    assert second["log_evidence"] - first["log_evidence"] == pytest.approx(-np.log(mass), abs=0.12)


@pytest.mark.slow
def test_a_fit_that_must_be_sampled_again_has_the_same_evidence():
    fit = exact_evidence.fit(exact_evidence.study("constant", 0, seed=0, people=4), None)
    tree = xr.load_datatree(io.BytesIO(fit.files[draws.FILE]), engine="h5netcdf").drop_nodes("geometry")
    older = replace(fit, files={draws.FILE: bytes(tree.to_netcdf(engine="h5netcdf"))})
    first, second = totals(fit, older)
    assert second["log_evidence"] == pytest.approx(first["log_evidence"], abs=0.1)
