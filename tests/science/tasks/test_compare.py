"""`compare`."""

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

from cogfit_jobs.in_process import run_job
from cogfit_science.specs.errors import InputError
from tests.science.helpers import LBA, TYPICAL, evaluate, fitter, packed, simulate
from tests.support import effects_studies


def fit(trials, by=(), select=None, method="map", name="actr_lba", **fixed):
    model = {"name": name, "parameters": {key: {"fixed": value} for key, value in fixed.items()}}
    return run_job(
        "fit", data=trials, model=model, by=list(by), select=select or {}, method={"name": method, "intervals": False}
    )


@pytest.fixture(scope="module")
def trials():
    table = run_job(
        "simulate", model={"name": "actr_lba"}, participants=6, trials=300, values=TYPICAL | {"sigma_c": 0.4}
    ).tables["trials"]
    return table.append_column("half", pa.array(["a", "b"] * 900))


def test_the_true_model_beats_one_too_narrow_and_one_too_rich(trials):
    fits = [fit(trials), fit(trials.take(np.arange(1800)[::-1]), sigma_c=1.5), fit(trials, by=["half"])]
    job = run_job("compare", jobs=fits, folds=5)
    rows = job.rows("comparison")
    assert [(row["participant"], row["n_parameters"]) for row in rows[:6]] == [
        (None, 36),
        (None, 30),
        (None, 72),
        ("1", 6),
        ("1", 5),
        ("1", 12),
    ]
    for name in ("aic", "bic", "cv_loglik"):
        assert [row[f"delta_{name}"] == 0 for row in rows[:3]] == [True, False, False]
        assert rows[1][name] == pytest.approx(sum(row[name] for row in rows[4::3]))
    # Fits that have the same cuts keep their own figures.
    alike, alone = run_job("compare", jobs=fits[:2], folds=0).rows("comparison")[2], fits[0].rows("fits")[0]
    assert (alike["aic"], alike["bic"]) == pytest.approx((alone["aic"], alone["bic"]))
    assert all(row["cv_loglik"] < row["loglik"] for row in rows)
    (warning,) = job.warnings
    assert (rows[2]["label"], "scored again" in warning) == ("actr_lba by half", True)


def test_a_factor_may_have_the_name_of_another_models_role(trials):
    renamed = trials.rename_columns({"half": "item"})
    assert len(run_job("compare", jobs=[fit(renamed), fit(renamed, by=["item"])], folds=0).rows("comparison")) == 14


def test_leave_one_out_is_what_refitting_by_hand_gives():
    trials, total = simulate(25), 0
    job = fit(pa.table({"participant": ["1"] * 25, **trials}), select={"renormalize": False}, start_range=0.5)
    for held in np.eye(25, dtype=bool):
        refit = fitter(intervals=False, start_range={"fixed": 0.5})(trials | {"scored": ~held})
        total += evaluate(LBA.kernels().loglik, list(refit.estimate.values())[:8], packed(trials | {"scored": held}))[0]
    assert run_job("compare", jobs=[job, job], folds=25).rows("comparison")[0]["cv_loglik"] == pytest.approx(total)


def test_a_figure_that_is_not_finite_names_the_participant_and_the_cause(trials):
    hasty = trials.set_column(2, "rt", pa.array([0.05, *trials["rt"].to_pylist()[1:]]))
    job = run_job("compare", jobs=[fit(hasty), fit(hasty, lapse=0)], folds=3)
    assert "'1' in" in job.warnings[0]
    assert "impossible under the fit to the rest" in job.warnings[0]
    rows = job.rows("comparison")
    assert (rows[3]["cv_loglik"], rows[2]["delta_cv_loglik"]) == (None, None)
    assert rows[3]["delta_aic"] > 0
    assert rows[0]["cv_loglik"] < 0


def test_fits_of_other_trials_are_refused(trials):
    changed = trials.set_column(2, "rt", pa.array([1.234, *trials["rt"].to_pylist()[1:]]))
    for other, words in (
        (fit(trials[1:]), "that has 1,800, and this 1,799"),
        (fit(changed), "differ in 'rt'"),
    ):
        with pytest.raises(InputError, match=words) as refusal:
            run_job("compare", jobs=[fit(trials), other], folds=0)
        assert refusal.value.pointer == "/jobs/1"


def test_fits_with_different_cuts_are_scored_under_the_same_ones(trials):
    fits = [fit(trials), fit(trials, select={"renormalize": False})]
    first, second = run_job("compare", jobs=fits, folds=0).rows("comparison")[:2]
    assert first["loglik"] == pytest.approx(second["loglik"], abs=0.01)


def test_models_with_a_history_are_compared_on_it():
    trials = run_job("simulate", preset="rice_stocco_2021", participants=6).tables["trials"]
    everyone = {"above_chance": False}
    fits = [fit(trials, select=everyone, name="actr_zero_back", **fixed) for fixed in ({}, {"d": 0.1})]
    assert run_job("compare", jobs=fits, folds=4).rows("comparison")[1]["delta_cv_loglik"] < -10


def test_a_small_effect_that_everyone_has_is_found_across_people():
    ps = effects_studies.small_effect_for_all(np.random.default_rng(0), effect=0.05, people=60)
    assert ps["compare"] < 0.01


def test_each_fit_is_set_against_the_best_by_a_paired_test(trials):
    job = run_job("compare", jobs=[fit(trials), fit(trials, sigma_c=1.5)], folds=3)
    rows, (test,) = job.rows("comparison"), job.rows("across_people")
    paired = stats.ttest_rel(*([row["cv_loglik"] for row in rows[first::2]] for first in (3, 2)))
    assert (test["job"], test["measure"]) == (rows[1]["job"], "delta_cv_loglik")
    assert (test["statistic"], test["p"]) == pytest.approx((paired.statistic, paired.pvalue))
    assert [row["n_best"] for row in rows[:3]] == [6, 0, None]
