"""lba and lnr on two or more responses, and on Forstmann et al.'s data."""

import numpy as np
import pyarrow as pa
import pytest

from cogfit_jobs.in_process import run_job
from cogfit_science.models.lba.families import FAMILIES
from cogfit_science.specs.errors import InputError

LBA, QUICK = {"name": "lba"}, {"intervals": False}


def simulated(responses="abc", **fields):
    model = LBA | {"responses": list(responses)}
    return run_job("simulate", **{"model": model, "participants": 2, "trials": 300} | fields).tables["trials"]


def recoded(table, change):
    rows = table.to_pylist()
    return pa.Table.from_pylist([row | change(index, row) for index, row in enumerate(rows)])


def fit(table, model=LBA, **fields):
    return run_job("fit", data=table, model=model, method=QUICK, **fields)


@pytest.mark.slow
def test_compare_prefers_a_threshold_that_varies_with_emphasis(shared):
    data = (shared / "data/trials/forstmann2008.csv").read_bytes()
    columns, no_lapses = {"participant": "subjects", "response": "R", "answer": "S"}, {"lapse": {"fixed": 0}}
    no_lapses["sv"] = {"fixed": 1}  # That is the model of the reference values below.
    one, each = (
        fit(data, LBA | {"parameters": no_lapses | formulas}, columns=columns)
        for formulas in ({}, {"B": {"formula": "~ E"}})
    )
    worse, better, *_ = run_job("compare", jobs=[one, each], folds=3).rows("comparison")
    assert (better["label"], better["n_parameters"]) == ("lba, v ~ match, B ~ E", 19 * 7)
    assert min(worse["delta_aic"], worse["delta_bic"], -worse["delta_cv_loglik"]) > 1000
    # EMC2's group means, under its formulas priors: 1.64 for match, and 0.81 from speed to accuracy.
    terms = {
        term: [row["estimate"] for row in each.rows("coefficients") if row["term"] == term]
        for term in ("match[true]", "E[speed]")
    }
    assert np.median(terms["match[true]"]) == pytest.approx(1.64, abs=0.35)
    assert max(terms["E[speed]"]) < 0


@pytest.mark.parametrize("rates", FAMILIES)
def test_each_family_sets_its_own_scale_and_recovers_the_rest(rates):
    one_sv = {"parameters": {"sv": {"formula": "~ 1"}}}
    job = run_job(
        "recover",
        model=LBA | {"rates": rates} | one_sv,
        participants=4,
        trials=1000,
        method={"name": "ml", "starts": 4},
    )
    assert [row["converged"] for row in job.rows("fits")] == [True] * 4
    assert np.mean([row["coverage"] for row in job.rows("recovery")]) > 0.8
    (gain,) = (row for row in job.rows("recovery") if row["parameter"] == "v:match[true]")
    assert gain["mae"] < 0.15 * gain["prior_mae"]


def test_the_lognormal_models_are_one_race():
    table, fixed = simulated("ab"), {"fixed": 0}
    specs = [
        {"name": "lnr", "parameters": {"s": {"formula": "~ match"}}},
        {"name": "lba", "rates": "lognormal", "parameters": {"A": fixed, "sv": {"formula": "~ match"}}},
        {"name": "actr_lba", "parameters": {"start_range": fixed}},
    ]
    logliks = [run_job("fit", data=table, model=spec, method={"name": "ml"}).tables["fits"]["loglik"] for spec in specs]
    np.testing.assert_allclose(logliks[1:], [logliks[0]] * 2, atol=1e-5)


def test_the_responses_are_found_in_any_letter_case_and_a_slip_is_left_out():
    table = simulated()
    expected = fit(table[1:])
    job = fit(recoded(table, lambda index, row: {"response": "space" if not index else row["response"].upper()}))
    assert job.spec["model"]["responses"] == ["a", "b", "c"]
    assert [row["reason"] for row in job.rows("excluded")] == ["the response is not one of 'a', 'b', 'c'"]
    assert job.tables["estimates"] == expected.tables["estimates"]


def test_scores_alone_and_counterbalanced_keys_are_a_race_of_two():
    table = simulated("ab")
    keys = recoded(table, lambda _, row: {role: row[role] + row["participant"] for role in ("response", "answer")})
    for other in (table.drop_columns(["response", "answer"]), keys):
        assert fit(other).tables["estimates"] == fit(table).tables["estimates"]


def test_people_with_different_responses_are_not_taken_for_one_task():
    table = recoded(
        simulated(), lambda _, row: {role: row[role] + row["participant"] for role in ("response", "answer")}
    )
    with pytest.raises(InputError, match="different responses: '1' never has"):
        fit(table)


def test_listed_responses_must_cover_the_answers():
    with pytest.raises(InputError, match="'c' is not one of the model's responses"):
        fit(simulated(), LBA | {"responses": ["a", "b"]})


def test_compare_refuses_fits_that_predict_different_things():
    table = simulated()
    with pytest.raises(InputError, match="which of several errors"):
        run_job("compare", jobs=[fit(table), fit(table, {"name": "actr_lba"})])


def test_omissions_have_no_response_and_count_through_the_survivor():
    spec = {"model": {"name": "lnr", "responses": [1, 2, 3]}, "deadline": 0.7, "participants": 30, "trials": 500}
    trials = run_job("simulate", **spec).tables["trials"]
    assert 0.1 < trials["response"].null_count / len(trials) == trials["rt"].null_count / len(trials)
    assert fit(trials, {"name": "lnr"}).tables["fits"]["n_trials"].to_pylist() == [500] * 30
    assert all(abs(row["bias"]) < 0.6 * row["mae"] for row in run_job("recover", **spec, method=QUICK).rows("recovery"))
