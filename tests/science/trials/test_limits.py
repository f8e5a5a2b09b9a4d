"""Trimming, timeouts and practice that the spec does not mention."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from cogfit_jobs.in_process import run_job
from cogfit_science.models.registry import MODELS
from cogfit_science.specs.errors import InputError
from cogfit_science.trials import limits
from tests.science.helpers import plain
from tests.science.tasks.cases import slow
from tests.support import flawed_studies as flawed
from tests.support.flawed_studies import ACTR_LBA, AS_STATED, LBA, LNR, fit, intervals, study
from tests.support.independent import races

BRIEF = {"method": {"intervals": False, "starts": 2}}


def test_the_likelihood_is_that_of_the_other_trials_given_the_slowest():
    table = study(LNR, flawed.whole, 1, 60, 0)
    values = {"m": -0.6, "s": 0.5, "t0": 0.2, "lapse": 0}
    job = fit(LNR, table, model={"name": "lnr", "parameters": {name: {"fixed": x} for name, x in values.items()}})
    *others, slowest = np.sort(table["rt"].to_numpy()) - 0.2
    finish = stats.lognorm(0.5, scale=np.exp(-0.6))
    expected = np.sum(finish.logpdf(others) + finish.logsf(others) - np.log(1 - finish.sf(slowest) ** 2))
    assert job.rows("fits")[0]["loglik"] == pytest.approx(expected, rel=1e-10)
    assert len(job.tables["trials"]) == job.rows("fits")[0]["n_trials"] == 60


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 6), st.booleans()), min_size=1, max_size=40))
@settings(max_examples=50)
def test_each_stratum_with_an_rt_has_one_trial_that_sets_its_cut(rows):
    strata, rts, timed = map(np.array, zip(*rows, strict=True))
    cut, sets_cut = limits.cuts(rts.astype(float), rts > 2, timed, strata)
    assert sorted(strata[sets_cut]) == sorted(set(strata[timed]))
    assert cut.tolist() == [max(rts[timed & (strata == k)], default=np.inf) for k in strata]
    assert (rts == cut)[sets_cut].all()


@pytest.mark.parametrize(
    ("people", "flaw", "trials"),
    [
        *slow((LBA, flawed.trimmed_at_sds, 400)),
        (ACTR_LBA, flawed.trimmed(0, 5), 200),
        (ACTR_LBA, flawed.timed_out(4.2), 200),
    ],
    ids=["at 2.5 SD", "at 5 s", "timeouts"],
)
def test_intervals_cover_the_truth_only_because_the_limit_is_inferred(people, flaw, trials):
    table = study(people, flaw, 25, trials, 1)
    assert intervals(fit(people, table), people.truth).coverage.min() >= 0.84
    assert intervals(fit(people, table, **AS_STATED), people.truth).coverage.min() <= 0.72


def test_a_tie_for_the_slowest_does_not_depend_on_the_order_of_the_rows():
    person = races.lnr(np.random.default_rng(0), 50)
    person["rt"][:2], person["correct"][:2] = 2, (True, False)
    table = races.study([person])
    assert fit(LNR, table, **BRIEF).tables["fits"] == fit(LNR, table[::-1], **BRIEF).tables["fits"]


def test_a_fold_that_holds_only_the_slowest_trial_adds_nothing():
    table = study(LNR, flawed.whole, 1, 20, 0)
    jobs = [fit(LNR, table, model={"name": name}, **BRIEF) for name in ("lnr", "actr_lba")]
    assert all(np.isfinite(row["cv_loglik"]) for row in run_job("compare", jobs=jobs, folds=20).rows("comparison"))


def test_each_condition_has_its_own_cut_and_small_ones_share_one():
    table = study(LNR, flawed.whole, 2, 130, 0)
    table = table.append_column("load", pa.array(np.tile(np.repeat(list("abcd"), [60, 50, 10, 10]), 2)))
    trials = fit(LNR, table, model={"name": "lnr", "parameters": {"t0": {"formula": "~ load"}}}, **BRIEF).rows("trials")
    for person in "01":
        for loads in ("a", "b", "cd"):
            rows = [row for row in trials if row["participant"] == person and row["load"] in loads]
            assert {row["rt_max"] for row in rows} == {max(row["rt"] for row in rows)}
            assert sum(row["sets_cut"] for row in rows) == 1


@pytest.mark.parametrize("logged_as", ["blank", "zero", "deadline"])
def test_timeouts_are_kept_and_give_the_fit_that_the_deadline_would(logged_as):
    table = study(LBA, flawed.timed_out(0.9505), 12, 200, 0)
    no_lapses = BRIEF | {"model": {"name": "lba", "parameters": {"lapse": {"fixed": 0}}}}
    told, late = fit(LBA, table, deadline=0.9505, **no_lapses, **AS_STATED), table["rt"].null_count
    if logged_as != "blank":
        table = table.set_column(1, "rt", table["rt"].fill_null({"zero": 0, "deadline": 0.951}[logged_as]))
    job = fit(LBA, table, **no_lapses)
    assert (job.tables["trials"]["rt"].null_count, len(job.tables["excluded"])) == (late, 0)
    assert job.warnings[0].startswith(f"{late} trials without a response seem to have timed out")
    np.testing.assert_allclose(job.tables["fits"]["loglik"], told.tables["fits"]["loglik"], atol=0.2)
    again = fit(LBA, job.tables["trials"], **BRIEF, **AS_STATED)
    assert again.tables["trials"]["rt"] == job.tables["trials"]["rt"]


@pytest.mark.parametrize("people", [LBA, LNR, ACTR_LBA], ids=lambda people: people.model)
@pytest.mark.parametrize("trimmed_first", [False, True])
def test_blanks_at_random_are_left_out(people, trimmed_first):
    def flaw(person, rng):
        return flawed.blank_at_random(flawed.trimmed_at_sds(person, rng) if trimmed_first else person, rng)

    table = study(people, flaw, 12, 200, 0)
    job = fit(people, table, **BRIEF)
    assert [row["reason"] for row in job.rows("excluded")] == ["no response"] * table["rt"].null_count
    assert f"{table['rt'].null_count} of {len(table):,} rows left out: no response." in job.warnings


@pytest.mark.parametrize("trim", [flawed.trimmed_at_sds, flawed.trimmed(0, 5)], ids=["at 2.5 SD", "at 5 s"])
def test_a_few_blanks_do_not_stand_for_all_that_was_trimmed(trim):
    table = study(ACTR_LBA, trim, 12, 200, 0)
    table = table.set_column(1, "rt", pc.if_else(np.arange(len(table)) % 300 == 0, None, table["rt"]))
    trials = fit(ACTR_LBA, table, **BRIEF).tables["trials"]
    assert (trials["rt"].null_count, pc.sum(trials["sets_cut"]).as_py()) == (0, 12)


def test_one_persons_faulty_key_is_not_taken_for_timeouts():
    rng = np.random.default_rng(0)
    people = [flawed.timed_out(0.95)(races.lba(rng, 200), rng) for _ in range(15)]
    people.append(races.lba(rng, 200, v_right=6))
    people[-1]["rt"][:40] = np.nan
    job = fit(LBA, races.study(people), **BRIEF)
    assert [row["participant"] for row in job.rows("excluded")] == ["15"] * 40
    assert job.warnings[0] == "40 of 3,200 rows left out: no response."


def test_a_cut_at_the_fast_end_is_found_and_a_whole_tail_is_left_alone():
    job = fit(LBA, study(LBA, flawed.trimmed(0.55, 9), 12, 300, 0), **BRIEF)
    assert set(job.tables["trials"]["rt_min"].to_pylist()) == {0.55}
    assert job.warnings[0].startswith("The RTs seem to have been trimmed below 0.55 s")
    for people in (LBA, LNR, ACTR_LBA):
        assert (
            pc.max(fit(people, study(people, flawed.whole, 12, 300, 0), **BRIEF).tables["trials"]["rt_min"]).as_py()
            == 0
        )


def test_fast_rts_that_were_trimmed_person_by_person_do_not_bias_t0():
    rng = np.random.default_rng(0)
    onsets = rng.uniform(0.15, 0.45, 16)
    whole = [races.lnr(rng, 200, t0=t0) for t0 in onsets]
    trimmed = [{name: column[each["rt"].argsort()[20:]] for name, column in each.items()} for each in whole]
    job = run_job("fit", data=races.study(trimmed), model={"name": "lnr"})
    assert job.warnings[0].startswith("Each person's fastest RTs seem to have been trimmed")
    rows = [row for row in job.rows("estimates") if row["parameter"] == "t0"]
    assert np.mean([row["estimate"] for row in rows]) == pytest.approx(onsets.mean(), abs=0.04)
    assert sum((row["lower"] or 0) <= t0 <= row["upper"] for row, t0 in zip(rows, onsets, strict=True)) >= 14


def test_the_plain_likelihood_infers_nothing():
    table = study(LBA, flawed.timed_out(0.95), 6, 200, 0)
    trials = fit(LBA, table, select={"renormalize": False}, **BRIEF).tables["trials"]
    assert (trials.column_names[-2:], trials["rt"].null_count) == (["rt", "correct"], 0)
    with pytest.raises(InputError, match="with renormalize left on"):
        fit(LBA, table, select={"renormalize": False, "infer_limits": True})


@pytest.mark.parametrize("model", ["actr_memory", "actr_zero_back"])
def test_a_model_with_a_history_gets_cuts_where_its_rts_were_trimmed(model):
    trials = run_job("simulate", model={"name": model}, participants=12, trials=120).tables["trials"]
    rts, people = trials["rt"].to_numpy(), np.array(trials["participant"].to_pylist())
    limit = {person: np.nanquantile(rts[people == person], 0.95) for person in set(people)}
    is_slow = rts > np.array([limit[person] for person in people])
    fields = {"model": {"name": model}, "select": {"above_chance": False}, "runs": 0, "method": {"intervals": False}}
    assert "sets_cut" not in run_job("fit", data=trials, **fields).tables["trials"].column_names
    job = run_job("fit", data=trials.filter(~is_slow), **fields)
    assert pc.sum(job.tables["trials"]["sets_cut"]).as_py() == 12
    assert "The slowest RTs seem to have been trimmed, and the likelihood allows for it." in job.warnings


def test_the_zero_back_trial_that_sets_a_cut_adds_nothing():
    model = MODELS["actr_zero_back"]
    values = {parameter.name: parameter.typical for parameter in model.parameters}
    trials = model.simulate(values, 40, np.random.default_rng(0))
    timed = ~np.isnan(trials["rt"])
    design, trials = plain(model, limits.with_cuts(trials, timed, np.zeros(len(timed), dtype=int)))
    (logliks,) = design.pointwise(trials, design.values_at(values)[None])
    assert (logliks == 0).tolist() == trials["sets_cut"][trials["scored"]].tolist()


@pytest.mark.parametrize(
    ("column", "marks"), [("practice", ("1", "0")), ("Is_Practice", ("yes", "no")), ("block", ("Practice 1", "main"))]
)
def test_marked_practice_is_left_out_unless_the_spec_uses_its_column(column, marks):
    table = study(LNR, flawed.with_practice, 2, 120, 0)
    marked = table.drop_columns("practice").append_column(column, pc.if_else(table["practice"], *marks))
    job, clean = fit(LNR, marked, **BRIEF), fit(LNR, table.filter(~pc.field("practice")), **BRIEF)
    assert job.tables["estimates"] == clean.tables["estimates"]
    assert job.warnings[0] == f"40 of 240 rows left out: practice, by the column '{column}'."
    assert len(fit(LNR, marked, select={"where": {column: list(marks)}}, **BRIEF).tables["trials"]) == 240


def test_practice_that_is_most_of_a_study_counts():
    table = study(LNR, flawed.whole, 1, 100, 0).append_column("phase", pa.array(["practice"] * 80 + ["test"] * 20))
    assert len(fit(LNR, table, **BRIEF).tables["trials"]) == 100


@pytest.mark.slow
def test_a_hierarchical_fit_takes_many_guesses_for_lapses():
    table = study(LNR, flawed.contaminated, 20, 250, 2)
    job = fit(LNR, table, method={"name": "bayes", "chains": 2, "draws": 150, "retries": 0}, checks={"skip": True})
    medians = {row["parameter"]: row["estimate"] for row in job.rows("population") if row["term"] == "intercept"}
    assert any("so lapse is estimated" in warning for warning in job.warnings)
    assert 0.48 < np.exp(medians["s"]) < 0.59  # The truth is 0.5, and a fixed rate of lapses gives 0.62.
