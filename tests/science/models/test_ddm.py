"""ddm's three codings and its defaults, on people from a generator that is not the product's."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from cogfit_jobs.in_process import run_job
from cogfit_science.specs.errors import InputError
from tests.support.independent import diffusion, races

TRUTH = {"v": 1.5, "a": 1.4, "w": 0.6, "t0": 0.3, "sv": 0.8, "st0": 0.15}
COUNT, QUICK, NO_LAPSES = 3000, {"intervals": False}, {"lapse": {"fixed": 0}}


def person(drifts):
    trials = diffusion.ddm(np.random.default_rng(0), COUNT, **TRUTH | {"v": drifts})
    return {"rt": trials["rt"], "response": np.where(trials["correct"], "old", "new")}


@pytest.fixture(scope="module")
def answered():
    is_old = np.arange(COUNT) % 2 == 0
    answers = {"answer": np.where(is_old, "old", "new")}
    return races.study([person(np.where(is_old, 1, -1) * TRUTH["v"] + 0.5) | answers])


@pytest.fixture(scope="module")
def unanswered():
    return races.study([person(TRUTH["v"])])


def fit(table, model=None, **fields):
    return run_job("fit", data=table, model={"name": "ddm"} | (model or {}), **{"method": QUICK} | fields)


def by_name(job, column="estimate"):
    return {row["parameter"]: row[column] for row in job.rows("estimates")}


def assert_recovers(job, truth):
    estimates, errors = by_name(job), by_name(job, "se")
    for name, value in truth.items():
        assert estimates[name] == pytest.approx(value, abs=3 * errors[name]), name


def scored(table):
    correct = pc.equal(table["response"], table["answer"])
    return table.drop_columns(["response", "answer"]).append_column("correct", correct)


def test_the_mean_non_decision_time_is_not_flagged_for_a_range_that_its_prior_set():
    rng, narrow = np.random.default_rng(0), {"st0": {"prior": {"gamma": [400, 400 / 0.15]}}}
    statuses = by_name(fit(races.study([diffusion.ddm(rng, 100, **TRUTH)]), {"parameters": narrow}), "status")
    assert (statuses["st0"], statuses["t0"], statuses["t0_mean"]) == ("prior", "estimated", "derived")


def test_with_answers_the_bounds_are_the_responses_and_both_biases_point_to_the_upper(answered):
    free = {"parameters": NO_LAPSES | {"drift_bias": {"free": True}}}
    job, flipped = fit(answered, free), fit(answered, free | {"upper": "NEW"})
    assert (job.spec["model"]["coded_by"], job.spec["model"]["upper"]) == ("answer", "old")
    assert_recovers(job, TRUTH | {"drift_bias": 0.5, "t0_mean": 0.375})
    mirrored = by_name(job) | {"w": 1 - by_name(job)["w"], "drift_bias": -by_name(job)["drift_bias"]}
    assert by_name(flipped) == pytest.approx(mirrored, abs=1e-3)


def test_with_scores_alone_the_start_is_in_the_middle_unless_a_spec_sets_it(answered):
    table = scored(answered[:600])
    job, asked = fit(table), fit(answered[:600], {"coded_by": "accuracy"})
    assert job.spec["model"] == asked.spec["model"]
    assert (job.spec["model"]["coded_by"], job.spec["model"]["parameters"]["w"]) == ("accuracy", {"fixed": 0.5})
    assert job.tables["estimates"] == asked.tables["estimates"]
    assert by_name(job)["v"] > 1
    for model in ({}, {"coded_by": "accuracy"}):
        assert by_name(fit(table, model | {"parameters": {"w": {"free": True}}}), "status")["w"] == "estimated"


def test_without_answers_the_drift_points_to_the_upper_response_and_the_job_says_so(unanswered):
    job, flipped = (fit(unanswered, {"parameters": NO_LAPSES} | upper) for upper in ({}, {"upper": "new"}))
    assert (job.spec["model"]["coded_by"], job.spec["model"]["upper"]) == ("response", "old")
    assert "v is the drift towards 'old'" in job.warnings[0]
    assert_recovers(job, TRUTH)
    assert_recovers(flipped, TRUTH | {"v": -1.5, "w": 0.4})


@pytest.mark.parametrize("coding", ["accuracy", "answer", "response"])
def test_a_resolved_spec_runs_again_and_simulates_its_own_coding(answered, unanswered, coding):
    table = {"accuracy": scored(answered), "answer": answered, "response": unanswered}[coding][:200]
    job = fit(table, seed=1)
    assert run_job(**job.spec | {"data": table}).tables["estimates"] == job.tables["estimates"]
    for schedule in ({"trials": 2000}, {"schedule": table}):
        trials = run_job("simulate", model=job.spec["model"], values=(job, "estimates"), **schedule).tables["trials"]
        assert pc.mean(trials["correct"]).as_py() == pytest.approx(
            pc.mean(job.tables["trials"]["correct"]).as_py(), abs=0.08
        )
        answers = set(trials["answer"].to_pylist()) if "answer" in trials.column_names else set()
        assert answers == {"accuracy": set(), "answer": {"new", "old"}, "response": {"old"}}[coding]


@pytest.mark.parametrize("blank", [None, "too slow", "old"])
def test_choices_without_answers_keep_their_timeouts_and_lose_their_slips(unanswered, blank):
    rows = unanswered[:300].to_pylist()
    rows = [row | {"rt": None, "response": blank} if row["rt"] > 1.2 else row for row in rows]
    rows[0] |= {"rt": 0.5, "response": "space"}
    job = fit(pa.Table.from_pylist(rows), deadline=1.2)
    assert job.tables["trials"]["rt"].null_count == sum(row["rt"] is None for row in rows) > 0
    assert [row["reason"] for row in job.rows("excluded")] == ["the response is not one of 'new', 'old'"]
    unstated = fit(pa.Table.from_pylist(rows), select={"infer_limits": False})
    assert len(unstated.tables["excluded"]) == 1 + job.tables["trials"]["rt"].null_count


def test_a_range_of_starts_that_the_data_cannot_set_says_so(answered):
    job = fit(answered[:100], {"parameters": {"sw": {"free": True}}})
    assert by_name(job, "status")["sw"] == "prior"
    assert any("sw" in warning for warning in job.warnings)


@pytest.mark.slow
def test_a_covariate_on_the_bounds_is_recovered():
    rng = np.random.default_rng(0)
    theta = rng.normal(size=1500)
    table = races.study([diffusion.ddm(rng, 1500, a=1.5 * np.exp(0.2 * theta), sv=1, st0=0.1) | {"theta": theta}])
    rows = fit(table, {"parameters": {"a": {"formula": "~ theta"}}}).rows("coefficients")
    assert rows[1]["estimate"] == pytest.approx(0.2, abs=3 * rows[1]["se"])


def renamed(table, old, new):
    return table.rename_columns({old: new})


@pytest.mark.parametrize(
    ("change", "model", "pointer", "words"),
    [
        (lambda t: renamed(t, "answer", "stimulus"), {}, "/columns/answer", "'stimulus' holds the same values"),
        (lambda t: t.select(["participant", "rt"]), {}, "/columns/correct", "No column was found"),
        (lambda t: t.select(["participant", "rt"]), {"coded_by": "response"}, "/columns/response", "No column"),
        (lambda t: t.drop_columns("answer"), {"coded_by": "answer"}, "/columns/correct", "both response and answer"),
        (scored, {"coded_by": "answer"}, "/model/coded_by", "needs columns for the response and the answer"),
        (scored, {"upper": "old"}, "/model/upper", "needs columns"),
        (lambda t: t, {"upper": "odl"}, "/model/upper", "There is no response 'odl'"),
        (lambda t: t, {"responses": ["a", "b", "c"]}, "/model/responses", "two responses"),
        (lambda t: t, {"coded_by": "accuracy", "upper": "old"}, "/model/upper", "right and wrong"),
        (
            lambda t: t.select(["participant", "rt"]).append_column("response", pa.array([*"abcd"] * 25)),
            {},
            "/model/responses",
            "'response' has 'a', 'b', 'c', 'd'",
        ),
        (scored, {"parameters": {"drift_bias": {"free": True}}}, "/model/parameters", "cannot tell v and drift_bias"),
    ],
)
def test_a_coding_that_cannot_be_is_refused_with_its_cause(answered, change, model, pointer, words):
    with pytest.raises(InputError, match=words) as refusal:
        fit(change(answered[:100]), model, method={"name": "ml"})
    assert refusal.value.pointer == pointer
