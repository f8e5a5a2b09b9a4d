"""`effects` on a fit's estimates: its cells, its unequal trials, its leaks and its shrinkage."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from cogfit_jobs.in_process import run_job
from cogfit_science.specs.errors import InputError
from cogfit_science.tasks.effects import matching
from tests.support import effects_studies
from tests.support.independent import races, studies
from tests.support.reports import text_of

QUICK = {"name": "map", "intervals": False}
PEOPLE = {"data": pa.table({"id": np.arange(12), "group": ["a", "b"] * 6})}


def lnr_trials(counts=(60, 60), effect=0):
    rng = np.random.default_rng(0)
    persons = [{"t0": 0.25 * rng.lognormal(0, 0.15)} for _ in range(12)]
    halves = [(races.lnr(rng, counts[0], **p), races.lnr(rng, counts[1], t0=p["t0"] + effect)) for p in persons]
    return races.study([studies.in_conditions(*pair) for pair in halves])


def lnr(**formulas):
    return {"name": "lnr", "parameters": {name: {"formula": formula} for name, formula in formulas.items()}}


def by_outcome(job, column, table="effects"):
    """For `effects`, these are of each outcome's last term."""
    return {row["outcome"]: row[column] for row in job.rows(table)}


@pytest.fixture(scope="module")
def by_condition():
    return run_job("fit", data=lnr_trials(), model={"name": "lnr"}, by=["condition"], method=QUICK)


def test_each_cell_gets_the_paired_test_of_its_estimates(by_condition):
    job = run_job("effects", data=(by_condition, "estimates"), formula="~ condition")
    estimates = by_condition.tables["estimates"].filter(pc.field("parameter") == "m")
    for match in ("false", "true"):
        pairs = estimates.filter(pc.field("match") == match)["estimate"].to_numpy().reshape(-1, 2)
        assert by_outcome(job, "p")[f"m[match={match}]"] == pytest.approx(stats.ttest_rel(*pairs.T).pvalue)
    assert (job.spec["by"], "lapse" in job.spec["outcomes"]) == (["match"], False)
    assert run_job(**job.spec | {"data": (by_condition, "estimates")}).spec == job.spec


def test_estimates_without_their_job_bring_a_warning_that_nothing_was_adjusted(by_condition):
    sources = by_condition.tables["estimates"], (by_condition, "estimates")
    jobs = (run_job("effects", data=data, outcomes=["t0"], formula="~ condition") for data in sources)
    assert ["without their job" in " ".join(job.warnings) for job in jobs] == [True, False]


def test_cells_can_be_named_or_pooled(by_condition):
    fields = {"data": (by_condition, "estimates"), "formula": "~ condition"}
    assert by_outcome(run_job("effects", **fields, outcomes=["m[match=true]"]), "n", "models") == {"m[match=true]": 24}
    assert by_outcome(run_job("effects", **fields, outcomes=["m"], by=[]), "n", "models") == {"m": 48}


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"outcomes": ["m[match=ture]"]}, r"Did you mean 'm\[match=true\]'"),
        ({"outcomes": ["lapse"]}, "lapse is fixed, shared or undetermined"),
        ({"outcomes": ["t0"], "formula": "~ match"}, "does not depend on match"),
    ],
)
def test_what_cannot_be_tested_is_refused(by_condition, fields, words):
    with pytest.raises(InputError, match=words):
        run_job("effects", **{"data": (by_condition, "estimates"), "formula": "~ condition"} | fields)


def test_a_value_that_everyone_shares_is_not_tested_as_if_each_had_their_own():
    table = pa.table(
        {
            "participant": np.arange(6).repeat(2),
            "parameter": ["s", "F"] * 6,
            "estimate": np.column_stack([np.full(6, 0.2), np.arange(6)]).ravel(),
            "status": ["shared", "estimated"] * 6,
        }
    )
    assert run_job("effects", data=table, formula="~ 1").spec["outcomes"] == ["F"]


def test_refits_keep_a_shared_value_and_test_the_rest():
    model = {"name": "lnr", "parameters": {"t0": {"shared": True}}}
    fit = run_job("fit", data=lnr_trials((200, 50)), model=model, by=["condition"], method=QUICK)
    job = run_job("effects", data=(fit, "estimates"), formula="~ condition")
    assert (job.spec["outcomes"], job.rows("models")[0]["adjustment"]) == (["m", "s"], "matched_trials")
    assert min(by_outcome(job, "p").values()) > 0.01
    assert "s[match=true] were first adjusted for the fit's bias" in text_of(job).result
    with pytest.raises(InputError, match="t0 is fixed, shared"):
        run_job("effects", data=(fit, "estimates"), outcomes=["t0"], formula="~ condition")


@pytest.mark.slow
def test_opposite_effects_on_the_rates_are_found_and_do_not_leak():
    ps = effects_studies.opposite_rates(np.random.default_rng(0), people=60)
    assert max(ps["v[match=true]"], ps["v[match=false]"]) < 0.001 < 0.05 < ps["t0"]
    assert ps["sv[match=false]"] is None  # With two errors a person, only the prior knows it.


@pytest.mark.slow
def test_unequal_numbers_of_trials_make_no_effect():
    ours, released = (
        effects_studies.unequal_counts(np.random.default_rng(0), "lba", people=80, adjust=adjust)
        for adjust in (True, False)
    )
    assert released["t0"] < 0.01 < min(ours.values())


@pytest.mark.parametrize(
    ("fit", "table", "formula", "adjustment"),
    [
        ({"model": lnr(), "by": ["condition"]}, "estimates", "~ condition", "matched_trials"),
        ({"model": lnr(t0="~ condition")}, "estimates", "~ condition", None),
        ({"model": lnr(t0="~ condition", s="~ condition")}, "estimates", "~ condition", "matched_trials"),
        ({"model": lnr(t0="~ condition", s="~ condition")}, "coefficients", "~ 1", "matched_trials"),
    ],
)
def test_a_real_effect_survives_the_matching(fit, table, formula, adjustment):
    fitted = run_job("fit", data=lnr_trials((200, 50), effect=0.1), method=QUICK, **fit)
    job = run_job("effects", data=(fitted, table), outcomes=["t0"], formula=formula)
    row = job.rows("effects")[-1]
    assert (job.rows("models")[-1]["adjustment"], row["p"] < 0.01) == (adjustment, True)
    assert row["estimate"] == pytest.approx(0.1 if table == "estimates" else np.log(0.35 / 0.25), rel=0.3)


@given(st.integers(20, 200), st.integers(2, 8))
def test_the_larger_condition_is_cut_to_the_smaller_and_no_trial_is_wasted(size, times):
    counts = np.tile([[size * times], [size]], (10, 1)).astype(float)
    assert matching.sizes(np.arange(20)[:, None] % 2, counts, people=10) == pytest.approx(size)
    counted = np.arange(size * times + 5) >= 5
    strata, shares = np.zeros(len(counted), int), np.full(len(counted), 1 / times)
    assert (matching.subsets(strata, shares, counted, np.random.default_rng(0)).sum(axis=0) == counted).all()


def test_counts_that_are_unrelated_to_the_design_are_left_alone():
    counts = np.arange(30.0, 130, 10).repeat(2)[:, None]
    assert (matching.sizes(np.arange(20)[:, None] % 2, counts, people=10) == counts).all()


@pytest.fixture(scope="module")
def hierarchical():
    method = {"name": "bayes", "chains": 2, "draws": 200, "retries": 0}
    return run_job("fit", data=lnr_trials(), model=lnr(m="~ match + condition"), method=method)


@pytest.mark.slow
def test_shrunken_estimates_get_the_populations_answer(hierarchical):
    (population,) = [row for row in hierarchical.rows("population") if row["term"] == "condition[b]"]
    on_estimates = {"data": (hierarchical, "estimates"), "outcomes": ["m[match=true]"], "formula": "~ condition"}
    on_terms = {"data": (hierarchical, "coefficients"), "outcomes": ["m:condition[b]"], "formula": "~ 1"}
    for fields in (on_estimates, on_terms):
        job, naive = (run_job("effects", **fields, adjust=adjust) for adjust in (True, False))
        row = job.rows("effects")[-1]
        assert row["estimate"] == pytest.approx(population["estimate"], abs=0.3 * population["se"])
        assert row["se"] == pytest.approx(population["se"], rel=0.2)
        assert naive.rows("effects")[-1]["se"] < row["se"] / 2
        assert "Rubin" in text_of(job).methods


def test_an_effect_that_the_population_lacks_is_tested_on_separate_fits(hierarchical):
    alone = run_job("fit", data=lnr_trials(), model=lnr(m="~ match + condition"), method=QUICK)
    ours, theirs = (
        run_job("effects", data=(fit, "estimates"), people=PEOPLE, outcomes=["t0"], formula="~ group")
        for fit in (hierarchical, alone)
    )
    assert by_outcome(ours, "adjustment", "models") == {"t0": "separate_fits"}
    assert by_outcome(ours, "statistic") == pytest.approx(by_outcome(theirs, "statistic"), abs=0.05)


def test_shrunken_estimates_without_their_job_are_refused(hierarchical):
    with pytest.raises(InputError, match="Give the job instead"):
        run_job("effects", data=hierarchical.tables["estimates"], formula="~ condition")
