"""A finished hierarchical fit keeps what its evidence needs."""

import io

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import special, stats

from cogfit_jobs.in_process import run_job
from cogfit_science.inference.bayes import draws
from cogfit_science.inference.bayes.restoration import restore
from cogfit_science.specs.errors import InputError
from tests.science.helpers import problem_of

T0, SD_SCALES, LKJ = 0.1, {"m:intercept": 0.2, "m:match[true]": 0.3, "s": 0.15}, 1.5
TINY = pd.DataFrame(
    {
        "participant": np.repeat(["a", "b", "c"], 4),
        "rt": [0.52, 0.71, 0.44, 0.95, 0.63, 0.38, 0.57, 0.49, 0.83, 0.66, 1.1, 0.47],
        "correct": [1, 1, 0, 1, 1, 1, 1, 0, 1, 0, 1, 1],
    }
)


def bridge_sampled(restored, rng):
    """Meng and Wong's iteration, with a normal proposal that is fitted to other draws than those that it weighs."""
    fitted, weighed = (half.reshape(-1, half.shape[-1]) for half in np.split(restored.points, 2))
    proposal = stats.multivariate_normal(fitted.mean(axis=0), np.cov(fitted.T))
    proposed = proposal.rvs(len(weighed), random_state=rng)
    of_draws = np.split(restored.log_densities, 2)[1].ravel() - proposal.logpdf(weighed)
    of_proposals = np.array([restored.target.density(q)[0] for q in proposed]) - proposal.logpdf(proposed)
    estimate = np.median(of_draws)
    for _ in range(50):
        estimate += np.log(special.expit(of_proposals - estimate).sum() / special.expit(estimate - of_draws).sum())
    return estimate


def averaged_over_the_prior(correlated, rng, count=300_000):
    """Returns the log of the mean likelihood of a lognormal race, over populations and people drawn from the priors."""
    median_s = stats.truncnorm(-0.5 / 0.4, np.inf, 0.5, 0.4).rvs(count, random_state=rng)
    means = np.column_stack([rng.normal(-0.3, 0.3, count), rng.normal(-0.4, 0.3, count), np.log(median_s)])
    sds = stats.halfnorm(scale=list(SD_SCALES.values())).rvs((count, 3), random_state=rng)
    # The correlations of a Wishart matrix with 2 eta + K - 1 degrees of freedom have the distribution LKJ(eta).
    roots = np.linalg.cholesky(stats.wishart(2 * LKJ + 2, np.eye(3)).rvs(count, rng)) if correlated else np.eye(3)
    roots = sds[..., None] * roots / np.linalg.norm(roots, axis=-1, keepdims=True)
    total = np.zeros(count)
    for _, trials in TINY.groupby("participant"):
        wrong, advantage, log_s = (means + np.matvec(roots, rng.standard_normal((count, 3)))).T
        s = np.exp(log_s)
        total[(s < 0.05) | (s > 10)] = -np.inf
        for rt, correct in zip(trials.rt, trials.correct, strict=True):
            winner, loser = (np.exp(wrong + advantage * is_right) for is_right in (correct, 1 - correct))
            total += stats.lognorm.logpdf(rt, s, T0, winner) + stats.lognorm.logsf(rt, s, T0, loser)
    return special.logsumexp(total) - np.log(count)


@pytest.mark.slow
@pytest.mark.parametrize("correlated", [True, False])
def test_the_evidence_from_a_stored_fit_is_the_likelihood_averaged_over_the_prior(correlated):
    parameters = {
        "m": {"formula": "~ match", "prior": {"normal": [-0.3, 0.3]}},
        "s": {"formula": "~ 1", "prior": {"normal": [0.5, 0.4]}},
        "t0": {"fixed": T0},
        "lapse": {"fixed": 0},
    }
    method = {"name": "bayes", "chains": 2, "draws": 4000, "retries": 0, "correlations": correlated, "lkj": LKJ}
    method |= {"sds": SD_SCALES, "effects": {"m:match[true]": {"normal": [-0.4, 0.3]}}}
    data, model = TINY.to_csv(index=False).encode(), {"name": "lnr", "parameters": parameters}
    job, rng = (
        run_job("fit", data=data, model=model, method=method, select={"renormalize": False}),
        np.random.default_rng(0),
    )
    restored = restore(*problem_of(job), job.files[draws.FILE])
    # The estimate has an SD of about 0.02, and the smallest constant, that of the truncation at 0, is 0.11.
    assert bridge_sampled(restored, rng) == pytest.approx(averaged_over_the_prior(correlated, rng), abs=0.07)


@pytest.fixture(scope="module")
def intricate():
    """This fit has a centred covariate, an effect between people, a fixed reference cell and bends."""
    people = run_job("simulate", model={"name": "lnr"}, participants=4, trials=60, factors={"load": ["high", "low"]})
    trials, rng = people.tables["trials"].to_pandas(), np.random.default_rng(0)
    trials = trials.assign(age=20.5 + 7 * trials.participant.astype(int), gap=rng.uniform(2, 5, len(trials)))
    parameters = {"m": {"formula": "~ match + gap + age"}, "s": {"fixed": 0.5, "formula": "~ load"}}
    model, method = {"name": "lnr", "parameters": parameters}, {"name": "bayes", "chains": 2, "draws": 50, "retries": 1}
    data = trials.to_csv(index=False).encode()
    return run_job("fit", data=data, model=model, method=method, select={"above_chance": False})


def test_the_restored_draws_are_the_points_at_which_the_sampler_stood(intricate):
    target, points, log_densities = restore(*problem_of(intricate), intricate.files[draws.FILE])
    assert target.maps.bends.any()
    assert np.array([[target.density(q)[0] for q in chain] for chain in points]) == pytest.approx(
        log_densities, abs=1e-5
    )


def test_a_file_without_the_geometry_still_gives_its_draws(intricate):
    content = intricate.files[draws.FILE]
    tree = xr.open_datatree(io.BytesIO(content), engine="h5netcdf").drop_nodes("geometry")
    older = bytes(tree.to_netcdf(engine="h5netcdf"))
    assert draws.read(older).equals(draws.read(content))
    assert np.array_equal(draws.individuals(older, 10)[1]["1"], draws.individuals(content, 10)[1]["1"])
    with pytest.raises(InputError, match="Fit again"):
        restore(*problem_of(intricate), older)
