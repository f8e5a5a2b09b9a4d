"""How much a fit may suppose to have been trimmed."""

import numpy as np
import pytest
from scipy import stats

from cogfit_jobs.in_process import run_job
from cogfit_science.design.observable import Observable
from cogfit_science.tasks.fit import finished
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.trials import losses
from tests.science.helpers import LBA, TYPICAL, evaluate, packed, simulate
from tests.support.independent import races


def limits_and_gains(lost, strata, size, people=100):
    """The RTs are ex-Gaussian, and each stratum lacks its slowest share `lost`."""
    rng, shape = np.random.default_rng(1), stats.exponnorm(3, 0.4, 0.05)
    pool = np.sort(shape.rvs(100_000, rng))
    rts = rng.choice(pool[: round(len(pool) * (1 - lost))], (people, strata, size))
    fits, codes = np.arange(people).repeat(strata * size), np.arange(people * strata).repeat(size)
    limits = losses.most_trimmed(rts.ravel(), fits, codes, np.zeros(people, dtype=int), both_ends=False)
    return limits, -np.log(shape.cdf(rts.max(axis=2))).mean(axis=1)


@pytest.mark.parametrize(("strata", "size"), [(1, 100), (3, 300), (12, 25)])
@pytest.mark.parametrize("lost", [0, 0.03, 0.1, 0.3])
def test_the_limit_seldom_falls_short_of_what_was_trimmed(lost, strata, size):
    limits, gains = limits_and_gains(lost, strata, size)
    assert np.mean(gains < 1.2 * limits) >= 0.8


def test_the_limit_is_low_for_whole_samples():
    assert np.median(limits_and_gains(0, 3, 300)[0]) < 0.03


def test_a_limit_depends_on_no_other_fit_and_allows_for_trials_known_to_be_missing():
    rts, fits = np.random.default_rng(1).lognormal(0, 0.3, 300), np.arange(3).repeat(100)
    together = losses.most_trimmed(rts, fits, fits, np.array([0, 0, 50]), both_ends=True)
    alone = [losses.most_trimmed(part, fits[:100], fits[:100], fits[:1], both_ends=True) for part in np.split(rts, 3)]
    assert together - np.ravel(alone) == pytest.approx([0, 0, np.log(2)], abs=1e-3)


@pytest.mark.parametrize("share", [1.1, 0.7, 0.3])
def test_the_gain_from_a_window_counts_in_full_up_to_its_limit_and_then_levels_off(share):
    trials, point = simulate(200), np.array(list((TYPICAL | {"lapse": 0.02}).values()), dtype=float)
    trials = {name: column[trials["rt"] < 3] for name, column in trials.items()}
    ones = np.ones(len(trials["rt"]))

    def loglik(point, **columns):
        return evaluate(LBA.kernels().loglik, point, packed(trials | columns))

    window = {"rt_min": 0 * ones, "rt_max": 3 * ones}
    plain = loglik(point)[0]
    gain = loglik(point, **window)[0] - plain
    most = share * gain
    window["most_trimmed"] = ones * most / len(ones)
    counted = np.clip(gain, 0, 2 * most) - np.clip(gain - most, 0, most) ** 2 / (2 * most)
    assert loglik(point, **window)[0] == pytest.approx(plain + counted)
    steps = 1e-6 * np.eye(len(point))
    differences = [(loglik(point + step, **window)[0] - loglik(point - step, **window)[0]) / 2e-6 for step in steps]
    assert loglik(point, **window)[1] == pytest.approx(differences, rel=1e-4, abs=1e-4)


@pytest.mark.parametrize("model", ["lba", "ddm", "actr_lba"])
def test_whole_rts_with_a_lighter_tail_than_the_models_are_not_taken_for_trimmed(model):
    rng = np.random.default_rng(1)
    people = [{"rt": 0.3 + rng.weibull(2.2, 400), "correct": rng.random(400) < 0.7} for _ in range(5)]
    job = run_job("fit", data=races.study(people), model={"name": model}, method={"intervals": False})
    spec = FitSpec.model_validate(job.spec)
    keys, values, _ = finished.estimates(spec, job.tables.__getitem__)
    each = zip(
        finished.participants(spec.model, finished.batch(job.tables["trials"], keys)), values.to_pylist(), strict=True
    )
    kept = [Observable(design, design.values_at(row), trials).kept.inside.min() for (_, design, trials), row in each]
    assert min(kept) > 0.93
