"""A figure shows every level, term and person, or says what it leaves out."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from cogfit_jobs.in_process import run_job
from tests.science.reporting.drawn import figure_of, notes, panel, points
from tests.science.tasks.cases import slow
from tests.support import crowded_figures
from tests.support.crowded_figures import DESIGNS, STYLES, faults, texts
from tests.support.independent import races


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    ("design", "style"),
    [
        *slow(("24 levels", "Japanese"), ("12 cells", "common prefix and suffix")),
        *slow(("21 terms", "common prefix"), ("24 recovered levels", "dollars")),
        ("24 networks", "Arabic and Korean"),
        ("24 networks of edges", "common suffix"),
    ],
)
def test_every_level_is_shown(rng, design, style):
    assert faults(DESIGNS[design](rng, STYLES[style])) == []


def test_levels_past_the_limit_are_owned_up_to(rng):
    job = crowded_figures.levels(rng, "{}", count=70, people=1).job
    assert "Shows the first 60 of 70 conditions." in notes(figure_of(job, "quantiles"))


def test_participants_are_shown_whole_or_counted(rng):
    shown = texts(crowded_figures.levels(rng, "{}", count=5, people=6).job.figure("distributions"))
    assert [text for text in shown if ": " in text] == [f"p0{p}: c0{c}" for p in range(4) for c in range(5)]
    assert "Shows 4 of 6 participants." in shown


@pytest.fixture(scope="module")
def fit():
    rng = np.random.default_rng(0)
    trials = races.study([races.lba(rng, count) for count in (150, 150, 150, 2)])
    parameters = {"sv": {"formula": "~ match"}}
    return run_job("fit", data=trials, model={"name": "lba", "parameters": parameters}, runs=2)


@pytest.mark.parametrize("figure", ["estimates", "distributions", "quantiles", "predictions"])
def test_a_participant_who_could_not_be_fitted_is_counted(fit, figure):
    assert "Shows 3 of 4 participants." in notes(figure_of(fit, figure))


def test_what_is_fixed_is_marked_or_named(fit):
    shown = " ".join(texts(fit.figure("estimates")))
    assert "true (fixed)" in shown
    assert "Fixed, and so not drawn: lapse." in shown


@pytest.mark.parametrize("term", ["theta", "log(theta)", "scale(theta)", "poly(theta, 2)[2]"])
def test_a_covariates_coefficient_is_drawn(rng, term):
    trials = races.study([races.lnr(rng, 60) | {"theta": rng.lognormal(size=60)} for _ in range(2)])
    model = {"name": "lnr", "parameters": {"t0": {"formula": f"~ {term.removesuffix('[2]')}"}}}
    job = run_job("fit", data=trials, model=model)
    coefficients = [row["estimate"] for row in job.rows("coefficients") if row["term"] == term]
    assert points(panel(job, "estimates", ylabel=f"t0:{term}"))[:, 1].tolist() == coefficients


def test_what_is_shared_is_marked_and_what_is_undetermined_is_named(fit):
    estimates = fit.tables["estimates"]
    for column, parameter, value in (("status", "t0", "shared"), ("estimate", "B", pa.scalar(None, pa.float64()))):
        changed = pc.if_else(pc.equal(estimates["parameter"], parameter), value, estimates[column])
        estimates = estimates.set_column(estimates.column_names.index(column), column, changed)
    shown = texts(replace(fit, tables=fit.tables | {"estimates": estimates}).figure("estimates"))
    assert shown.count("Shared by everyone") == 1
    assert "Not determined by the data, and so not drawn: B." in " ".join(shown)


@pytest.mark.slow
def test_a_hierarchical_fit_without_responses_draws_everything_on_the_right_scale(rng):
    job = crowded_figures.without_responses(rng, "lnr")
    shown = {name: texts(job.figure(name)) for name in job.figures}
    assert "Accuracy" in shown["predictive"]
    assert ["log t0" in shown["trace"], "t0 (s)" in shown["forest"]] == [True, True]
