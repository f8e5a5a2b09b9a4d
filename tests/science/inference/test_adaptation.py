"""What the warm-up learns, on densities and draws that are made for it."""

import numpy as np
import pandas as pd
import pytest

from cogfit_jobs.in_process import run_job
from cogfit_science.inference.bayes import draws, person_geometry
from cogfit_science.inference.bayes.adaptation import moves_for
from cogfit_science.inference.bayes.chain import Chain
from cogfit_science.inference.bayes.diagnostics import describe
from cogfit_science.inference.bayes.posterior import Posterior
from cogfit_science.inference.bayes.records import Point
from cogfit_science.inference.bayes.rounds import Locating
from cogfit_science.inference.bayes.target import Target
from tests.science.helpers import problem_of

SHORT = {"name": "bayes", "chains": 2, "draws": 60, "retries": 0}


def bent(t, across, d_t, d_across):
    """Learns the bend of a person with one term along a valley, and one that is ten times as narrow."""
    us, gradients = np.column_stack([t, across])[None], np.column_stack([d_t, d_across])[None]
    return person_geometry._bend(us, gradients, np.diag([1.0, 100])[None], 1e-3, np.array([[1.0, 10]]))


def test_a_true_curve_is_straightened():
    t, error = np.random.default_rng(0).normal(0, [1, 0.1], (400, 2)).T
    straightened = bent(t, 0.3 * t**2 + error, -t + 60 * t * error, -100 * error).vs[0]
    assert np.std(np.polynomial.polynomial.polyfit(t, straightened[:, 1], 2)[2] * t**2) < 0.05


def test_a_change_of_peaks_while_another_term_drifts_is_no_curve():
    t, error = np.random.default_rng(0).normal(0, [1, 0.1], (400, 2)).T
    across = (np.abs(t) > 1) + error
    assert bent(t, across, -t, -100 * error).vs[0, :, 1] == pytest.approx(across, abs=0.1)


@pytest.fixture(scope="module")
def study():
    """A tenth of the third person's trials are guesses, too fast for any decision."""
    people = run_job("simulate", model={"name": "lnr"}, participants=3, trials=400, values={"t0": 0.8})
    trials = people.tables["trials"].to_pandas()[["participant", "correct", "rt"]]
    guesses = trials[trials.participant == "3"][::10].assign(rt=np.linspace(0.15, 0.8, 40))
    data, model = pd.concat([trials, guesses]).to_csv(index=False).encode(), {"name": "lnr"}
    model["parameters"] = {"lapse": {"fixed": 0.1}, "t0": {"bounds": [0.6, 2]}}
    return run_job("fit", data=data, model=model, method=SHORT, select={"renormalize": False})


@pytest.fixture(scope="module")
def first_round(study):
    (spec, people), rng = problem_of(study), np.random.default_rng(0)
    return spec, people, Locating().review(spec, people, [Locating().run(spec, people, rng)])


@pytest.mark.slow
def test_only_someone_whose_decisions_start_after_many_guesses_is_summed_trial_by_trial(study):
    assert draws.geometry(study.files[draws.FILE]).condensed.tolist() == [True, True, False]


def test_a_run_on_a_likelihood_that_was_wrongly_condensed_is_made_again(first_round):
    (spec, people, first), rng = first_round, np.random.default_rng(1)
    geometry = first.tuning.geometry._replace(condensed=np.ones(3, bool))
    careless = first._replace(tuning=first.tuning._replace(geometry=geometry))
    second = careless.review(spec, people, [part.run(spec, people, rng) for part in careless.parts()])
    assert (second.extends, second.earlier, second.retries) == (False, None, 0)
    assert second.tuning.geometry.condensed.tolist() == [True, True, False]


def test_slow_people_get_more_moves_which_leave_the_posterior_as_it_is(first_round):
    spec, people, first = first_round
    geometry, sizes, starts, _ = first.tuning
    zs = np.random.default_rng(0).normal(size=(2, 1000, 3, 2))
    zs[:, :, 1, 0] = zs[:, ::5, 1, 0].repeat(5, axis=1)
    assert moves_for(np.ones(3, int), zs, enough=300).tolist() == [1, 1, 1]
    moves = moves_for(np.ones(3, int), zs, enough=3000)
    assert (moves[0], moves[1] in (4, 5, 6), moves[2]) == (1, True, 1)

    def summary(moves):
        target = Target(Posterior(spec, people, geometry.condensed), geometry._replace(moves=moves))
        chain = Chain(target, Point._make(start[0] for start in starts), sizes[0], np.random.default_rng(2))
        return describe(chain.sample(2000, 3).us[None, :, 1])

    once, often = summary(np.ones(3, int)), summary(moves)
    assert (np.abs(once.estimate - often.estimate) < 0.2 * once.se).all()
    assert often.se == pytest.approx(once.se, rel=0.15)


@pytest.mark.slow
def test_a_non_decision_time_visits_both_its_peaks_as_often_as_it_should():
    """Only t0 is free, and a first trial stands well before the others, so it may or may not be a contaminant."""
    rng = np.random.default_rng(3)
    times = rng.lognormal(-1.5, 1.5, (2, 120))
    rts = 0.5 + times.min(axis=0)
    rts[0] = 0.485
    trials = pd.DataFrame({"participant": np.arange(120) // 60, "correct": times.argmin(axis=0), "rt": rts})
    parameters = {"m": {"fixed": -1.5}, "s": {"fixed": 1.5}}
    method = {"name": "bayes", "retries": 0, "draws": 8000}
    data, model = trials.to_csv(index=False).encode(), {"name": "lnr", "parameters": parameters}
    job = run_job("fit", data=data, model=model, method=method, select={"renormalize": False, "above_chance": False})
    stored, posterior = draws.read(job.files[draws.FILE]), Posterior(*problem_of(job))

    grid = np.linspace(np.log(0.44), np.log(0.52), 4000)
    likelihoods = np.exp(posterior.logliks(np.tile(grid[:, None, None], (1, 2, 1))).totals[:, 0])
    means, sds = (stored[name].values.ravel()[::40, None] for name in ("mean", "sd"))
    given_population = likelihoods * np.exp(-(((grid - means) / sds) ** 2) / 2)
    expected = np.mean(given_population[:, grid > np.log(0.485)].sum(axis=1) / given_population.sum(axis=1))
    is_late = stored["individual"].values[:, :, 0, 0] > 0.485
    assert 0.1 < expected < 0.9
    assert is_late.mean() == pytest.approx(expected, abs=0.1)
    assert np.diff(is_late).sum() > 150  # Without leaps there are about 40 changes of peak.
