import numpy as np
import pyarrow.compute as pc
import pytest
from scipy.stats import pearsonr

from cogfit_jobs.in_process import run_job
from cogfit_science.specs.errors import InputError
from tests.support.zero_back_cohorts import DIFFERENCES, EVERYONE, MODEL, REAL_PEOPLE, averaged, cohort, real_scores

QUICK = {"method": {"intervals": False}}
AS_IN_THE_PAPER = {"s": {"fixed": 0.2}, "t_shift": {"fixed": 0}}
PRESET = {"preset": "rice_stocco_2021"}


@pytest.fixture(scope="module")
def trials():
    return cohort(1, people=12)[0]


def fit(trials, parameters=None, **fields):
    return run_job("fit", data=trials, model=MODEL | {"parameters": parameters or {}}, **EVERYONE, **fields)


def column(job, parameter, name="estimate"):
    return job.tables["estimates"].filter(pc.field("parameter") == parameter)[name].to_pylist()


@pytest.mark.slow
def test_default_fits_recover_ten_cohorts():
    scores = averaged(10, {}, model=MODEL, runs=1, **QUICK)
    assert scores["log_latency"] >= 0.96
    assert scores["d"] >= 0.82
    assert min(scores["margin"], scores["Wi"]) >= 0.68


@pytest.mark.slow
def test_default_fits_bear_with_people_who_are_unlike_the_model():
    scores = averaged(5, DIFFERENCES["all three"], model=MODEL, **QUICK)
    assert scores["log_latency"] >= 0.9
    assert scores["rt error"] <= 0.04


@pytest.mark.slow
def test_intervals_cover_the_truth_even_of_what_depends_on_the_anchor():
    job = run_job("recover", model=MODEL, participants=300, values={"F": {"uniform": [2, 3.5]}})
    assert [row["parameter"] for row in job.rows("recovery")] == [
        *("c", "Wg", "Wi", "d", "s", "t_shift"),
        *("log_latency", "margin", "W_difference"),
    ]
    for row in job.rows("recovery"):
        assert 0.9 <= row["coverage"] <= (1 if row["parameter"] in ("s", "t_shift") else 0.99)


@pytest.mark.slow
@pytest.mark.parametrize("kind", REAL_PEOPLE)
def test_default_intervals_cover_people_who_differ_in_noise_and_in_motor_time(kind):
    scores = real_scores(kind, 50, 1)
    assert min(score.coverage for score in scores.values()) >= 0.85
    assert scores["log_latency"].r >= 0.85


def test_the_study_gives_the_centre_and_spread_of_noise_and_motor_time():
    values = {"s": {"lognormal": [-1.2, 0.25]}, "t_shift": {"normal": [0.1, 0.05]}}
    job = fit(run_job("simulate", model=MODEL, participants=60, values=values).tables["trials"], runs=0, **QUICK)
    s, t_shift = job.rows("pooled")
    assert (s["scale"], s["centre"], s["sd"]) == ("log", pytest.approx(0.3, abs=0.04), pytest.approx(0.25, abs=0.1))
    assert (t_shift["centre"], t_shift["sd"]) == pytest.approx((0.1, 0.05), abs=0.02)
    assert set(column(job, "s", "status")) == {"pooled"}
    assert all(4 < row["n_parameters"] < 6 for row in job.rows("fits"))


def test_a_study_of_one_has_only_the_priors_to_go_by(trials):
    free = {name: {"pooled": False} for name in ("s", "t_shift")}
    alone, freed = (fit(trials[:88], parameters, method={"starts": 4}) for parameters in ({}, free))
    assert alone.tables["estimates"] == freed.tables["estimates"]


def test_the_difference_of_the_two_spreadings_moves_with_the_anchor(trials):
    usual, moved = (fit(trials[:264], AS_IN_THE_PAPER | {"F": {"fixed": F}}, method={"name": "ml"}) for F in (2.5, 5))
    differences = np.subtract(column(usual, "Wg"), column(usual, "Wi"))
    assert column(usual, "W_difference") == pytest.approx(differences)
    assert column(moved, "W_difference") == pytest.approx(differences + 1.5 * np.log(2), abs=4e-3)


@pytest.mark.slow
@pytest.mark.parametrize(("parameters", "tolerance"), [(AS_IN_THE_PAPER, 1e-3), ({}, 0.03)])
def test_the_default_starts_find_the_peak_that_many_more_do(parameters, tolerance):
    """A learned prior is settled only to a small part of a fit's standard error, which is about 0.2."""
    trials = cohort(2, people=40, **DIFFERENCES["all three"])[0]
    few, many = (
        fit(trials, parameters, runs=0, method={"intervals": False, "starts": starts}) for starts in (None, 40)
    )
    assert column(few, "log_latency") == pytest.approx(column(many, "log_latency"), abs=tolerance)


def test_the_anchor_moves_c_and_wg_but_nothing_that_the_data_determine(trials):
    anchors = [{}, {"F": {"fixed": 5}}, {"Wg": {"fixed": 3}, "F": {"free": True}}]
    usual, *others = (fit(trials, AS_IN_THE_PAPER | anchor, method={"name": "ml"}) for anchor in anchors)
    for job in others:
        for name in ("log_latency", "Wi", "d"):
            assert column(job, name) == pytest.approx(column(usual, name), abs=2e-3)
    assert column(others[0], "Wg") == pytest.approx(np.add(column(usual, "Wg"), 1.5 * np.log(2)), abs=2e-3)
    assert "c and Wg depend on the anchor F = 2.5" in usual.warnings[0]
    assert "c and F depend on the anchor Wg = 3" in others[1].warnings[0]


def test_the_open_ridge_is_refused_without_priors_and_flagged_with_them(trials):
    with pytest.raises(InputError, match=r"cannot tell c, Wg and F apart.*Anchor them"):
        fit(trials, {"F": {"free": True}}, method={"name": "ml"})
    job = fit(trials, {"F": {"free": True}})
    assert {status for name in ("c", "Wg", "F") for status in column(job, name, "status")} == {"prior"}
    assert set(column(job, "log_latency", "status")) == {"derived"}


def test_without_an_error_the_margin_is_flagged():
    flawless = run_job("simulate", model=MODEL, participants=3, values={"c": -3, "lapse": 0}).tables["trials"]
    assert set(column(fit(flawless), "margin", "status")) == {"prior"}
    job = fit(flawless, method={"name": "ml"})
    assert column(job, "margin") == [None] * 3
    assert job.tables["predictions"]["predicted_rt"].null_count == 0


@pytest.mark.slow
def test_misses_count_so_that_slow_people_are_recovered():
    values = {"Wg": -1.5, "c": -2, "Wi": 0.7, "d": 0.5, "lapse": 0.01}
    slow = run_job("simulate", model=MODEL, participants=40, values=values)
    assert 0.2 < 1 - (len(slow.tables["trials"]) - slow.tables["trials"]["rt"].null_count) / 3200 < 0.8
    truth = slow.rows("values")[0]["log_latency"]
    assert np.mean(column(fit(slow.tables["trials"], **QUICK), "log_latency")) == pytest.approx(truth, abs=0.05)


def test_someone_who_never_responds_is_reported_and_the_rest_are_fitted(trials):
    silent = trials.set_column(6, "rt", pc.if_else(pc.equal(trials["participant"], "1"), None, trials["rt"]))
    for method in ("map", "rmse_powell"):
        first, second, *_ = fit(silent, method={"name": method}).rows("fits")
        assert (first["fitted"], first["message"], second["fitted"]) == (False, "Every trial is a miss.", True)


def test_predictions_stand_beside_what_was_observed(trials):
    job = fit(trials, **QUICK)
    assert job.spec["runs"] == 100
    stimuli = [row for row in job.rows("trials") if row["participant"] == "1" and row["kind"] == "stimulus"]
    assert job.rows("predictions")[0]["observed_rt"] == pytest.approx(np.mean([row["rt"] for row in stimuli]))
    assert job.rows("predictions")[0]["observed_accuracy"] == pytest.approx(
        np.mean([row["correct"] for row in stimuli])
    )
    for row in job.rows("correlations"):
        expected = pearsonr(
            *(job.tables["predictions"][f"{side}_{row['measure']}"] for side in ("observed", "predicted"))
        )
        assert (row["r"], row["p"], row["n"]) == (pytest.approx(expected[0]), pytest.approx(expected[1]), 12)


def test_the_preset_is_the_papers_procedure_and_says_what_is_wrong_with_it(trials):
    job = run_job("fit", data=trials, **PRESET)
    bounds = {
        name: setting.get("bounds") for name, setting in job.spec["model"]["parameters"].items() if "free" in setting
    }
    assert bounds == {"c": [-1, 1], "Wg": [0, 2], "Wi": [0, 2], "F": [1, 3.5], "d": [0.2, 0.8]}
    assert (job.spec["method"], job.spec["select"]["above_chance"]) == ({"name": "rmse_powell"}, True)
    assert any("cannot tell c, Wg and F apart" in warning for warning in job.warnings)
    assert all(low <= value <= high for name, (low, high) in bounds.items() for value in column(job, name))
    assert np.median(job.tables["fits"]["rmse"]) < 0.12
    assert run_job(**job.spec | {"data": trials}).tables == job.tables
    assert column(run_job("fit", seed=2, data=trials, **PRESET), "Wg") != column(job, "Wg")


def test_a_preset_yields_to_the_spec(trials):
    spec = run_job("fit", data=trials, model={"parameters": {"F": {"fixed": 2}}}, method={"name": "map"}, **PRESET).spec
    assert (spec["method"]["name"], spec["model"]["parameters"]["F"]) == ("map", {"fixed": 2})
    assert spec["model"]["parameters"]["d"]["bounds"] == [0.2, 0.8]
    with pytest.raises(ValueError, match="is for the model actr_zero_back"):
        run_job("fit", data=trials, model={"name": "actr_lba"}, **PRESET)


@pytest.mark.slow
def test_the_exact_base_level_recovers_its_own_people():
    job = run_job(
        "recover", model=MODEL | {"base_level": "exact"}, participants=60, method={"intervals": False, "starts": 2}
    )
    assert all(abs(row["bias"]) < 0.1 for row in job.rows("recovery"))
    assert all(row["r"] > 0.4 for row in job.rows("recovery") if row["parameter"] not in AS_IN_THE_PAPER)


def test_the_exact_base_levels_intervals_are_widened_unless_asymptotic_ones_are_asked_for(trials):
    fields = {"data": trials[:88], "model": MODEL | {"base_level": "exact", "parameters": AS_IN_THE_PAPER}, **EVERYONE}
    jobs = [run_job("fit", method={"intervals": kind, "starts": 2}, **fields) for kind in (True, "asymptotic")]
    for name in ("d", "log_latency"):
        default, asymptotic = (column(job, name, "upper")[0] - column(job, name, "lower")[0] for job in jobs)
        assert default / asymptotic == pytest.approx(1.3, abs=0.15)
