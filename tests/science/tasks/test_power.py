"""The task `power`."""

import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from cogfit_jobs.in_process import run_job
from cogfit_science.numerics.streams import stream
from cogfit_science.specs.errors import InputError
from cogfit_science.tasks.cohorts.pilot import without_errors
from cogfit_science.tasks.power import grid
from tests.science.reporting.drawn import panel, segments
from tests.support.reports import text_of

MODEL = {"name": "lnr", "parameters": {"t0": {"formula": "~ load"}}}
LOAD, GROUP = {"load": ["high", "low"]}, {"group": ["control", "patient"]}
TERM = "t0:load[low]"


def power(**fields):
    small = {"model": MODEL, "factors": LOAD, "test": TERM, "participants": 8, "trials": 60, "studies": 1}
    return run_job("power", **small | fields)


def test_a_study_is_what_separate_jobs_give():
    values = {TERM: {"normal": [-0.2, 0.1]}}
    (study,) = power(values=values).rows("studies")
    seed = int(stream(1, "block", "0").integers(2**31))
    simulated = run_job("simulate", seed, model=MODEL, factors=LOAD, values=values, participants=8, trials=60)
    fit = run_job("fit", seed, data=(simulated, "trials"), model=MODEL)
    (test,) = run_job("effects", data=(fit, "coefficients"), outcomes=[TERM], formula="~ 1").rows("effects")
    assert (study["estimate"], study["p"]) == pytest.approx((test["estimate"], test["p"]), rel=1e-2)


@pytest.mark.slow
def test_a_clear_answer_stops_early_and_opens_the_report(monkeypatch):
    monkeypatch.setattr(grid, "CREDIT_STUDIES", 3)
    job = power(values={TERM: -0.9, "s:load[low]": 0}, participants=[6, 7], trials=[100], studies=None)
    assert [(row["studies"], row["smallest"]) for row in job.rows("power")] == [(35, True), (32, False)]
    assert [(row["participants"], row["studies"]) for row in job.rows("credit")] == [(6, 3)]
    assert [row["false_credit"] is None for row in job.rows("power")] == [False, True]
    assert f"The smallest design with 80% power to detect {TERM} is 6 participants with 100" in text_of(job).result
    axes = panel(job, "power", xlabel="Participants", ylabel=f"Power for {TERM}")
    curve, _, ring, target = axes.lines
    assert curve.get_xydata().tolist() == [[row["participants"], row["power"]] for row in job.rows("power")]
    assert segments(axes)[..., 1].tolist() == [[row["lower"], row["upper"]] for row in job.rows("power")]
    assert (ring.get_xdata().tolist(), target.get_ydata()[0]) == ([6], 0.8)


@pytest.mark.parametrize(
    ("test", "outcome", "formula", "others"),
    [
        (TERM, TERM, "~ 1", ["s:load[low]"]),
        ("t0:group[patient]", "t0", "~ factor(load) + factor(group)", ["m", "s"]),
        ("t0:load[low]:group[patient]", TERM, "~ factor(group)", ["s:load[low]"]),
        ("m:match[true]:group[patient]", "m:match[true]", "~ factor(group)", ["s", "t0"]),
    ],
)
def test_each_kind_of_term_gets_its_test_and_its_unchanged_rivals(test, outcome, formula, others):
    job = power(between=GROUP, test=test, values={test: -0.9, "s:load[low]": 0}, participants=12, trials=200)
    analysis = json.loads(job.files["analysis.json"])
    assert (analysis["test"]["spec"]["outcomes"], analysis["test"]["spec"]["formula"]) == ([outcome], formula)
    assert analysis["others"]["spec"]["outcomes"] == others
    assert job.rows("studies")[0]["estimate"] < 0
    assert job.rows("power")[0]["false_credit"] == max(row["rate"] for row in job.rows("credit"))


def test_a_parameter_that_changes_too_takes_no_false_credit():
    job = power(values={TERM: -0.2, "s:load[low]": 0.2})
    assert (job.rows("credit"), job.rows("power")[0]["false_credit"]) == ([], None)


def test_whole_numbers_stay_a_covariate():
    job = power(model={"name": "lnr"}, factors={"dose": [0.0, 1.0, 2.0]}, test="t0:dose", values={"t0:dose": 0.3})
    assert job.rows("studies")[0]["estimate"] == pytest.approx(0.3, abs=0.15)


def test_a_pilots_people_differ_less_than_its_estimates():
    values = {TERM: {"normal": [-0.3, 0.02]}}
    simulated = run_job("simulate", model=MODEL, factors=LOAD, values=values, participants=40, trials=80)
    quick = {"method": {"intervals": False}, "checks": {"skip": True}}
    fit = run_job("fit", data=(simulated, "trials"), model=MODEL, **quick)
    job = power(job=fit, model=None, factors={}, values={"s": 0.4})
    people = {row["name"]: row for row in job.rows("population")}
    estimates = [row["estimate"] for row in fit.rows("coefficients") if row["term"] == "load[low]"]
    assert job.spec["factors"] == LOAD
    assert people[TERM]["mean"] == pytest.approx(-0.3, abs=0.1)
    assert people[TERM]["sd"] < 0.7 * np.std(estimates)
    assert (people["s"]["mean"], people["s"]["from_pilot"], "s:intercept" in people) == (0.4, False, False)
    with pytest.raises(InputError, match="The pilot has no term"):
        power(job=fit, model=None, test="s:load[low]")


def test_taking_out_errors_leaves_the_rest_of_the_covariance():
    rng = np.random.default_rng(0)
    estimates, errors = rng.normal(size=(50, 3)) @ (np.eye(3) + 0.5) + 5, np.diag([0.01, 0.02, 0.005])
    true = without_errors(estimates, errors)
    assert true.mean(axis=0) == pytest.approx(estimates.mean(axis=0))
    assert np.cov(true.T) == pytest.approx(np.cov(estimates.T) - errors)


@given(st.integers(1, 500), st.floats(0, 1))
def test_the_interval_is_wilsons(studies, share):
    hits = round(share * studies)
    expected = stats.binomtest(hits, studies).proportion_ci(method="wilson")
    assert grid.interval(hits / studies, np.array(studies)) == pytest.approx(tuple(expected), abs=1e-6)


@pytest.mark.parametrize("truth", [0.05, 0.5, 0.72, 0.8, 0.88, 0.97])
def test_intervals_keep_their_coverage_though_they_stop_early(truth):
    rng, covered = np.random.default_rng(0), []
    for _ in range(1000):
        hits, studies, more = 0, 0, 32
        while more:
            hits, studies = hits + rng.binomial(more, truth), studies + more
            more = grid.more_studies(hits / studies, studies, 0.8)
        lower, upper = grid.interval(hits / studies, np.array(studies))
        assert upper - lower <= (0.1 if lower <= 0.8 <= upper else 0.2)
        covered.append(lower <= truth <= upper)
    assert np.mean(covered) > 0.91


@given(st.dictionaries(st.tuples(st.integers(4, 40), st.just(50)), st.integers(1, 30), min_size=1), st.booleans())
def test_blocks_hold_the_studies_wanted_and_no_two_of_a_size_share_a_person(studies, are_cut):
    with_others = {design: count // 2 for design, count in studies.items() if count > 1}
    made, tested = Counter(), Counter()
    for block in grid.blocks(grid.Wanted(studies, with_others), 0, are_cut=are_cut):
        places = [(study["participants"], study["part"]) for study in block["studies"]]
        assert len(set(places)) == len(places) <= (len(places) if are_cut else 1)
        assert max(size * (part + 1) for size, part in places) == places[0][0]
        made.update((size, 50) for size, _ in places)
        tested.update((study["participants"], 50) for study in block["studies"] if study["with_others"])
    assert (made, tested) == (studies, with_others)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"model": None}, "Give either a pilot"),
        ({"test": "t0"}, "The test is of a term"),
        ({"test": "t0:load[lo]"}, r"Did you mean 't0:load\[low\]'"),
        ({"test": "t0:group[patient]"}, "The trials have no 'group'"),
        ({"test": "tO:load[low]"}, "is not a parameter of lnr"),
        ({"method": {"name": "bayes"}}, "would take days"),
        ({"model": {"name": "lnr", "parameters": {"t0": {"shared": True}}}}, "fixed or shared"),
        ({"trials": 4}, "No simulated study could be analysed. Too few trials"),
    ],
)
def test_a_job_that_cannot_be_answered_is_refused(fields, words):
    with pytest.raises(InputError, match=words):
        power(**fields)
