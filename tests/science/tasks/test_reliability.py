"""The task `reliability`."""

import subprocess

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogfit_jobs.in_process import run_job
from cogfit_jobs.submit import parse
from cogfit_science.design.design import CELL
from cogfit_science.specs.errors import InputError
from cogfit_science.tasks.fit import finished
from cogfit_science.tasks.reliability import agreement, remedies
from cogfit_science.tasks.reliability.growth import Curve
from cogfit_science.tasks.reliability.halves import first_half
from tests.science.reporting.drawn import panel, segments, tick_labels
from tests.support.r import skip_without
from tests.support.reports import text_of
from tests.support.retest_studies import MODEL, fitted, simulated

PSYCH = """
x <- read.csv(file("stdin")); pair <- psych::corr.test(x[1:2])$ci
agreement <- suppressWarnings(psych::ICC(x[1:2], lmer = FALSE))$results["Single_random_raters", "ICC"]
cat(pair$r, pair$lower, pair$upper, agreement, suppressWarnings(psych::alpha(x[3:4], warnings = FALSE))$total$std.alpha)
"""


def by_measure(job):
    return {row["measure"]: row for row in job.rows("reliability")}


@pytest.fixture(scope="module")
def trials():
    return simulated(0.9, 0, people=30, trials=120).tables["trials"]


@pytest.fixture(scope="module")
def fit(trials):
    return fitted(trials)


@pytest.mark.slow
def test_the_plain_figures_are_those_of_psych(fit):
    skip_without("psych")
    retest, split = (run_job("reliability", job=fit, across=a, splits=1, remedies=False) for a in ("session", None))
    sessions = fit.tables["estimates"].to_pandas().query("parameter == 't0'")
    halves = split.tables["halves"].to_pandas().query("measure == 't0' and session == 'second'")
    wide = sessions.pivot(index="participant", columns="session", values="estimate")
    wide = wide.join(halves.pivot(index="participant", columns="half", values="estimate"))
    done = subprocess.run(["Rscript", "-e", PSYCH], input=wide.to_csv(index=False), text=True, capture_output=True)
    if "no package called" in done.stderr:
        pytest.skip("needs R's psych")
    ours = [by_measure(retest)["t0"][name] for name in ("r", "lower", "upper", "icc")] + [by_measure(split)["t0"]["r"]]
    assert ours == pytest.approx(list(map(float, done.stdout.split())), abs=1e-5)


@pytest.mark.parametrize("truth", [0, 0.5, 0.9])
def test_the_corrected_correlation_and_its_interval_find_the_truth(truth):
    rng, found = np.random.default_rng(0), []
    for _ in range(300):
        traits = np.sqrt(truth) * rng.standard_normal(60) + np.sqrt(1 - truth) * rng.standard_normal((3, 60))
        halves = traits + 0.9 * rng.standard_normal((1, 2, 3, 60))
        halves[..., 2, :20] = np.nan
        found.append(agreement.corrected(halves))
    estimate, lower, upper = np.transpose(found)
    assert estimate.mean() == pytest.approx(truth, abs=0.03)
    assert 0.91 < np.mean((lower <= truth) & (truth <= upper)) < 0.98


@pytest.mark.parametrize(("ceiling", "expected"), [(1, 400), (0.9, 800), (0.8, np.nan)])
def test_the_trials_needed_follow_from_the_errors_variance(ceiling, expected):
    rng = np.random.default_rng(0)
    halves = rng.standard_normal(50_000) + np.sqrt(2) * rng.standard_normal((1, 2, 1, 50_000))
    assert agreement.trials_needed(halves, 100, ceiling) == pytest.approx(expected, rel=0.05, nan_ok=True)


def test_the_advice_follows_the_simulated_growth_and_spearman_brown_beyond_it():
    curve = Curve(np.log([50, 200]), np.log([1, 2]))
    assert [curve.needed(50, plain) for plain in (25, 50, 100, 400)] == pytest.approx([25, 50, 200, 800])


@pytest.mark.slow
def test_a_parameter_whose_errors_are_held_in_at_first_is_advised_more_trials():
    fit = fitted(simulated(0, 0, people=100, trials=100).tables["trials"].sort_by("session")[:10_000])
    rows = by_measure(run_job("reliability", job=fit, splits=2, remedies=False))
    ratios = {
        name: row["trials_needed"] / (200 * (1 / row["r_halves"] - 1))
        for name, row in rows.items()
        if name in ("t0", "mean_rt")
    }
    assert ratios["t0"] > 1.2
    assert ratios["mean_rt"] == pytest.approx(1, abs=0.1)


@given(st.lists(st.tuples(st.integers(0, 3), st.booleans(), st.booleans()), min_size=1, max_size=60), st.integers(0, 9))
def test_halves_have_only_scored_trials_and_balance_each_cell(rows, seed):
    cells, sides, counted = map(np.array, zip(*[*rows, (0, True, True)], strict=True))
    first = first_half({CELL: cells, "side": sides, "scored": counted}, ["side"], np.random.default_rng(seed))
    assert not (first & ~counted).any()
    for among in ((cells == cell) & side & counted for cell in range(4) for side in (sides, ~sides, True)):
        assert abs(2 * (first & among).sum() - among.sum()) <= 1


def test_a_job_gives_parameters_beside_behaviour_with_a_figure_and_an_answer(fit):
    job = run_job("reliability", job=fit, across="session", splits=2, remedies=False)
    rows = by_measure(job)
    assert list(rows) == ["m[match=false]", "m[match=true]", "s", "t0", "m:match[true]", "mean_rt", "accuracy"]
    assert all(row["lower"] < row["r"] < row["upper"] and row["n_participants"] == 30 for row in rows.values())
    assert rows["mean_rt"]["r"] > 0.75 > rows["s"]["r"]
    assert np.mean([row["r_corrected"] for row in rows.values()]) == pytest.approx(0.9, abs=0.12)
    axes = panel(job, "reliability", xlabel="Correlation between levels of session")
    parameters, behaviour, corrected = (line.get_xdata().tolist() for line in axes.lines[:3])
    assert (tick_labels(axes.yaxis), parameters + behaviour) == (list(rows), [row["r"] for row in rows.values()])
    assert corrected == [row["r_corrected"] for row in rows.values()]
    assert segments(axes, 1)[0, :, 0].tolist() == [rows["mean_rt"]["lower"], rows["mean_rt"]["upper"]]
    assert "reached a reliability of 0.8 between levels of session" in text_of(job).result


def identical(people, trials, **values):
    values = {"m": -0.1, "m:match[true]": -0.7, "s": 0.5, "t0": 0.25} | values
    return run_job("simulate", model=MODEL, participants=people, trials=trials, values=values).tables["trials"]


@pytest.mark.slow
def test_a_prior_that_pulls_people_with_few_trials_does_not_pass_for_reliability():
    trials = identical(80, 300)
    is_kept = (np.arange(len(trials)) % 300 < 30) | (np.arange(len(trials)) // 300 % 2 == 0)
    model = MODEL | {"parameters": MODEL["parameters"] | {"s": {"formula": "~ 1", "prior": {"normal": [0.8, 0.04]}}}}
    job = run_job("reliability", job=fitted(trials.filter(is_kept), by=[], model=model), splits=2, remedies=False)
    halves = job.tables["halves"].filter((pc.field("measure") == "s") & (pc.field("split") == 1))
    assert np.corrcoef(halves["estimate"].to_numpy().reshape(2, -1))[0, 1] > 0.8
    assert by_measure(job)["s"]["adjusted"]
    assert by_measure(job)["s"]["r"] < 0.5


@pytest.mark.slow
def test_sharing_a_parameter_in_which_nobody_differs_mends_one_that_trades_off_with_it():
    fit = fitted(identical(60, 100, t0={"normal": [0.25, 0.025]}), by=[])
    t0 = by_measure(run_job("reliability", job=fit, splits=2))["t0"]
    assert t0["share"] in ("m", "s")
    assert t0["split_half_if_shared"] > t0["split_half"] + 0.1


@pytest.mark.parametrize(
    ("people", "across", "words"), [(30, "sesion", "Did you mean 'session'"), (4, "session", "takes 5 participants")]
)
def test_a_job_that_cannot_be_answered_is_refused(trials, people, across, words):
    few = trials.filter(pc.less(trials["participant"].cast(pa.int64()), people))
    with pytest.raises(InputError, match=words):
        run_job("reliability", job=fitted(few), across=across)


def test_in_a_large_study_sharing_is_tried_on_all_the_fits_of_some_people(fit, monkeypatch):
    monkeypatch.setattr(remedies, "MOST_PEOPLE", 4)
    keys = fit.tables["fits"].select(["participant", "session"])
    fits = finished.batch(fit.tables["trials"], keys) | {
        "typical": pa.table({}),
        "places": pa.table({"fit": range(60)}),
    }
    units = remedies.units(parse(fit.spec), fits, 1, ["m", "s"])
    assert [unit["parent"]["shared"].to_pylist() for unit in units] == [["m"], ["s"]]
    tried = keys.take(units[0]["places"]["fit"])
    assert (tried, len(tried), len(pc.unique(tried["participant"]))) == (units[0]["keys"], 8, 4)
    assert units[0]["trials"] == finished.batch(fit.tables["trials"], tried)["trials"]
