"""The checks of a fit: its test, the table `checks`, and the columns that it leaves out."""

import io
import re
import zipfile
from functools import partial

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import csv
from scipy import stats

from cogfit_jobs.in_process import run_job
from cogfit_science.specs.errors import InputError
from cogfit_science.tasks.fit.checks.restatements import is_named_as_outcome
from tests.science.tasks.cases import slow
from tests.support import fit_checks as studies
from tests.support.crowded_figures import texts
from tests.support.fit_checks import misfits
from tests.support.independent import races
from tests.support.reports import text_of


def fit(data, name="lnr", parameters=None, **fields):
    return studies.fit({"data": data, "model": {"name": name, "parameters": parameters or {}}} | fields)


def simulated(study, people, **fields):
    return studies.fit(study(np.random.default_rng(0), people) | fields)


def rows(job, **wanted):
    return [row for row in job.rows("checks") if wanted.items() <= row.items()]


@pytest.mark.parametrize(
    "study",
    [
        *(studies.lba, studies.windowed, studies.few_trials_by_ml, studies.free_lapse, studies.shared_noise),
        *slow(studies.strengths, studies.with_deadline, studies.hierarchical),
        *slow(studies.learners, studies.untimed_learners, studies.zero_backs),
    ],
)
def test_a_true_model_has_uniform_ps_and_no_warning(study):
    job = studies.fit(study(np.random.default_rng(1), 24))
    assert stats.kstest(job.tables["goodness"]["p"].to_numpy(), "uniform").pvalue > 0.005
    assert misfits(job) == []
    assert np.mean([row["lower"] <= row["observed"] <= row["upper"] for row in job.rows("checks")]) > 0.7


def test_one_sv_for_both_accumulators_is_found_to_be_too_few():
    assert np.mean(studies.p_values(partial(studies.two_thresholds, sv_right=0.6), 30, 0) < 0.05) >= 0.5


def test_a_bad_fit_stands_out():
    rng = np.random.default_rng(0)
    people = [races.actr_lba(rng, 300, sigma_c=0.4) for _ in range(6)]
    people[0]["rt"][::2] += 6
    job = fit(races.study(people), "actr_lba")
    goodness = job.tables["goodness"].to_pydict()
    assert goodness["p_adjusted"] == pytest.approx(stats.false_discovery_control(goodness["p"]))
    assert "poorly in 1 of 6 fits ('0')" in misfits(job)[0]
    assert f"by {100 * goodness['ks'][0]:.0f}% of the responses" in misfits(job)[0]


def test_many_cells_are_not_taken_for_a_misfit(shared):
    formulas = {"v": {"formula": "~ match * strength"}, "B": {"formula": "~ instruction"}}
    job = fit((shared / "field-cases/strength_covariate/trials.csv").read_bytes(), "lba", formulas)
    assert misfits(job) == []
    assert max(row["ks"] for row in job.rows("goodness")) < 0.03


def test_the_predictions_are_those_of_the_generator_when_every_trial_differs():
    rng, x = np.random.default_rng(0), np.linspace(-1, 1, 600)
    data = races.study([races.lnr(rng, 600, m_right=-1.1, t0=0.25 * np.exp(x)) | {"x": x}])
    settings = {"t0": {"formula": "~ x"}, "lapse": {"fixed": 0}}
    job = fit(data, parameters=settings, checks={"by": ["x"]}, select={"renormalize": False})
    cells = {(row["parameter"], row.get("match")): row["estimate"] for row in job.rows("estimates")}
    terms = {row["term"]: row["estimate"] for row in job.rows("coefficients") if row["parameter"] == "t0"}
    s_right, s_wrong = (cells.get(("s", match), cells.get(("s", None))) for match in ("true", "false"))
    values = {"m_right": cells["m", "true"], "m_wrong": cells["m", "false"], "s_right": s_right, "s_wrong": s_wrong}
    first = races.lnr(rng, 200_000, t0=np.exp(terms["intercept"] + terms["x"] * x[:100]).repeat(2000), **values)
    (accuracy,) = rows(job, x="-1 to -0.669", measure="accuracy")
    assert (accuracy["n"], accuracy["predicted"]) == (100, pytest.approx(first["correct"].mean(), abs=0.01))
    for row in rows(job, x="-1 to -0.669", measure="rt"):
        is_response = first["correct"] == (row["response"] == "correct")
        assert row["predicted"] == pytest.approx(np.quantile(first["rt"][is_response], row["quantile"]), rel=0.02)


def test_timeouts_have_a_row_and_errors_their_quantiles():
    fields = studies.with_deadline(np.random.default_rng(0), 4)
    job, data = studies.fit(fields | {"select": {"renormalize": False}}), fields["data"].to_pandas()
    observed = {(row["measure"], row["response"], row["quantile"]): row["observed"] for row in job.rows("checks")}
    assert observed["accuracy", None, None] == data["correct"].mean()
    assert observed["misses", None, None] == data["rt"].isna().mean()
    assert observed["rt", "error", 0.3] == pytest.approx(data["rt"][~data["correct"]].quantile(0.3))


def test_three_named_responses_are_checked():
    model = {"name": "lnr", "responses": ["a", "b", "c"]}
    trials = run_job("simulate", model=model, participants=12, trials=200).tables["trials"]
    job = fit(trials, parameters={"t0": {"formula": "~ accumulator"}})
    assert misfits(job) == []
    (accuracy,) = rows(job, measure="accuracy")
    assert accuracy["predicted"] == pytest.approx(accuracy["observed"], abs=0.01)


def test_learners_are_checked_by_lag():
    job = simulated(studies.hard_lags, 5)
    assert job.spec["checks"] == {"by": ["lag"]}
    assert "accuracy at lag '30 to 48'" in misfits(job)[1]
    assert simulated(studies.hard_lags, 5, checks=job.spec["checks"]).rows("checks") == job.rows("checks")


@pytest.mark.slow
def test_real_learners_recall_more_after_long_lags_than_decay_allows(shared):
    columns = {"responded_at": "time", "study": {"column": "type", "values": ["study"]}}
    data = (shared / "data/trials/sense2016_vocabulary_practice.csv").read_bytes()
    # The cause is that easy items get the long lags, which the default allows for.
    equal_items = {"s_item": {"fixed": 0}, "w_item": {"fixed": 0}}
    job = fit(data, "actr_memory", equal_items, columns=columns, select={"where": {"session": [1]}})
    assert rows(job, measure="accuracy")[-1]["observed"] > rows(job, measure="accuracy")[-1]["upper"] + 0.02
    assert any("far from the data" in warning for warning in job.warnings)


def test_go_no_go_data_do_not_pass_for_a_zero_back_task():
    poorly, far = misfits(simulated(studies.go_no_go, 3))[:2]
    assert "poorly in 3 of 3 fits" in poorly
    assert re.search(r"correct RTs at trial_type 'target' is 0\.\d\d s, and is predicted to be 1\.\d\d s", far)


def test_a_bound_does_not_explain_a_misfit_away():
    data = races.study([races.lnr(np.random.default_rng(0), 200)])
    assert (
        fit(data, parameters={"m": {"bounds": [-0.2, 1]}, "t0": {"bounds": [0.2, 1]}}).rows("goodness")[0]["p"] < 1e-6
    )


def test_too_few_trials_for_the_parameters_are_not_tested():
    rng = np.random.default_rng(0)
    job = fit(races.study([races.lnr(rng, 8), races.lnr(rng, 30)]))
    assert [row["p"] is None for row in job.rows("goodness")] == [True, False]


def test_a_fit_without_a_likelihood_is_compared_but_not_tested():
    job = simulated(studies.zero_backs, 1, method={"name": "rmse_powell"})
    assert job.rows("goodness")[0]["p"] is None
    assert [row["trial_type"] for row in rows(job, measure="accuracy")] == ["lure", "nonlure", "target"]


@pytest.fixture(scope="module")
def people():
    rng, columns = np.random.default_rng(0), {"n": np.resize(["2", "10", ""], 90), "word": np.arange(90).astype(str)}
    return [races.lnr(rng, 90) | columns | {"word": np.char.add("w", columns["word"])} for _ in range(2)]


def test_any_column_can_split_the_checks(people):
    groups = pa.table({"participant": ["0", "1"], "group": ["young", "old"]})
    plain = {"select": {"renormalize": False}}
    job = fit(races.study(people), people={"data": groups}, checks={"by": ["group", "n"]}, **plain)
    levels = [(row["group"], row["~n"], row["n"]) for row in rows(job, measure="accuracy")]
    assert levels == [(group, n, 30) for group in ("old", "young") for n in ("2", "10", None)]
    assert rows(job, measure="accuracy")[1]["observed"] == people[1]["correct"][1::3].mean()


def test_a_column_is_read_from_the_right_file_of_an_archive(people):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as files:
        for k, person in enumerate(people):
            with files.open(f"{k}.csv", "w") as file:
                csv.write_csv(pa.table(person | {"participant": [str(k)] * 90, "room": [f"room {k}"] * 90}), file)
    job = fit(archive.getvalue(), checks={"by": ["participant", "room"]})
    assert {(row["participant"], row["room"]) for row in job.rows("checks")} == {("0", "room 0"), ("1", "room 1")}


def test_the_figure_says_how_many_levels_it_leaves_out(people):
    job = fit(races.study(people), checks={"by": ["word"]}, select={"renormalize": False})
    text = " ".join(texts(job.figure("checks")))
    assert "Shows the first 60 of 90 levels" in text
    assert "Points are observed" in text


@pytest.mark.parametrize(
    ("by", "message"),
    [(["wrd"], "no column 'wrd'"), (["RT"], "what the model predicts"), (["word", "Word"], "given twice")],
)
def test_a_bad_split_is_refused(people, by, message):
    with pytest.raises(InputError, match=message) as refusal:
        fit(races.study(people), checks={"by": by})
    assert refusal.value.pointer == f"/checks/by/{len(by) - 1}"


def test_a_condition_that_was_left_out_is_named_with_a_formula_that_mends_the_fit():
    fields = studies.pooled_emphases(np.random.default_rng(0), 4)
    job = studies.fit(fields)
    ((column, parameter, formula),) = [(r["column"], r["parameter"], r["formula"]) for r in job.rows("omitted")]
    assert (column, parameter) == ("emphasis", "B")
    assert 'Try giving B the formula "~ emphasis".' in misfits(job)[-1]
    assert misfits(fit(fields["data"], "lba", {parameter: {"formula": formula}})) == []


@pytest.mark.parametrize(
    ("name", "values", "term"),
    [("dose (mg)", np.linspace(0, 1, 300), "`dose (mg)`"), ("load", np.resize([0, 0.5, 1], 300), "factor(load)")],
)
def test_the_formula_can_be_used_as_it_is_given(name, values, term):
    rng = np.random.default_rng(0)
    people = [races.lnr(rng, 300, m_right=values / 2 - 1.4, m_wrong=-0.1 - values / 2) for _ in range(3)]
    data = races.study([person | {name: values} for person in people])
    (row,) = fit(data).rows("omitted")
    assert (row["parameter"], row["formula"]) == ("m", f"~ match * {term}")
    assert misfits(fit(data, parameters={"m": {"formula": row["formula"]}})) == []


def test_neither_idle_columns_nor_those_that_restate_the_outcome_are_named():
    rng = np.random.default_rng(0)
    assert [row for _ in range(8) for row in studies.fit(studies.wide_file(rng, 2, 40)).rows("omitted")] == []


def test_a_name_can_say_that_a_column_is_an_outcome():
    assert all(map(is_named_as_outcome, ["key_resp.keys", "Stim.RT", "logRT", "feedback", "Probe.ACC", "confidence"]))
    assert not any(map(is_named_as_outcome, ["speed_accuracy", "prevCorrect", "corrAns", "start", "monkey", "sorted"]))


def test_checks_can_be_skipped_without_changing_a_fit():
    trials = run_job("simulate", model={"name": "lnr"}, participants=2, trials=100).tables["trials"]
    checked, skipped = (run_job("fit", data=trials, model={"name": "lnr"}, checks=c) for c in ({}, {"skip": True}))
    assert skipped.tables["estimates"] == checked.tables["estimates"]
    assert (skipped.tables["goodness"]["p"].null_count, len(skipped.tables["checks"])) == (2, 0)
    assert ["Goodness of fit" in text_of(job).tables for job in (checked, skipped)] == [True, False]


def test_errors_that_the_model_rules_out_get_no_predicted_rts():
    model = {"name": "actr_zero_back"}
    people = run_job("simulate", model=model, participants=3, values={"lapse": 0.2})
    fields = {"preset": "rice_stocco_2021", "select": {"above_chance": False}}
    rows = run_job("fit", data=(people, "trials"), model=model, **fields).rows("checks")
    accuracy, *of_rts = (row for row in rows if row["trial_type"] == "nonlure" and row["measure"] != "misses")
    assert accuracy["observed"] < accuracy["lower"]
    assert {row["response"] for row in of_rts} == {"correct"}
    assert max(row["predicted"] for row in rows) < 2.5
