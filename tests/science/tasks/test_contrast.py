"""A hierarchical fit's cells, its contrasts, the groups of its draws, and designs between people."""

import io
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc
import pytest
import xarray as xr
from scipy import stats

from cogfit_jobs.in_process import run_job
from cogfit_science.inference.bayes import draws
from cogfit_science.specs.errors import InputError
from cogfit_science.tasks.compare.loo import psis
from cogfit_science.tasks.fit import bayes_factor_text
from tests.science.reporting.drawn import figure_of, panel, segments
from tests.support.reports import text_of

BRIEF = {"name": "bayes", "chains": 2, "draws": 150, "retries": 0}
PARAMETERS = {
    "m": {"formula": "~ match + scale(age)"},
    "s": {"fixed": 0.5, "formula": "~ 1"},
    "t0": {"formula": "~ load * group"},
    "lapse": {"fixed": 0.02},
}
STUDY = {
    "model": {"name": "lnr", "parameters": PARAMETERS},
    "participants": 8,
    "factors": {"load": ["high", "low-ish, really"]},
    "between": {"group": ["old", "young"], "age": {"uniform": [20, 80]}},
    "values": {"t0": {"lognormal": [-1.2, 0.1]}, "t0:group[young]": -0.5, "m:scale(age)": 0.2},
}
LOW = "load[low-ish, really]"


@pytest.fixture(scope="module")
def simulated():
    return run_job("simulate", trials=60, **STUDY)


def fitted(simulated, parameters=PARAMETERS, **fields):
    fields = {"method": BRIEF, "select": {"renormalize": False}, "checks": {"skip": True}} | fields
    return run_job("fit", data=(simulated, "trials"), model={"name": "lnr", "parameters": parameters}, **fields)


@pytest.fixture(scope="module")
def fit(simulated):
    return fitted(simulated, groups=["prior", "log_likelihood", "posterior_predictive"])


@pytest.fixture(scope="module")
def means(fit):
    stored = draws.read(fit.files[draws.FILE])["mean"]
    return {term: stored.sel(term=term).values.ravel() for term in stored["term"].values}


def contrasts(fit, *texts):
    return run_job("contrast", job=fit, contrasts={str(k): text for k, text in enumerate(texts)}).rows("contrasts")


def summary(row):
    return [row["lower"], row["estimate"], row["upper"]]


def quantiles(values):
    return pytest.approx(np.quantile(values, [0.025, 0.5, 0.975]))


def test_people_take_their_groups_in_turn_and_differ_as_the_terms_say(simulated):
    values, trials = simulated.tables["values"].to_pandas(), simulated.tables["trials"].to_pandas()
    assert values.group.tolist() == ["old", "young"] * 4
    assert values.age.between(20, 80).all()
    assert trials.groupby("participant").age.agg(list).map(set).tolist() == [{age} for age in values.age]
    ((centre, _),) = simulated.spec["model"]["parameters"]["m"]["scaling"]["scale(age)"]
    assert centre == pytest.approx(values.age.mean())

    exact = {"m": {"formula": "~ 1"}, "s": {"formula": "~ 1"}, "t0": {"formula": "~ group"}}
    quick = {"m": -9, "s": 0.05, "t0": 0.4, "t0:group[young]": -0.5}
    study = {"model": {"name": "lnr", "parameters": exact}, "between": {"group": ["old", "young"]}}
    first = run_job("simulate", participants=4, values=quick, **study)
    # A table of values says who is in which group, whatever their order.
    again = run_job("simulate", values=first.tables["values"].take([1, 3, 0]), **study)
    for job in (first, again):
        rts = job.tables["trials"].to_pandas().groupby("group").rt.median()
        assert rts.tolist() == pytest.approx([0.4, 0.4 * np.exp(-0.5)], abs=1e-3)


@pytest.mark.parametrize(
    ("between", "words"),
    [({"load": ["a"]}, "of their own"), ({"t0": [1, 2]}, "of their own"), ({"site": list("abcde")}, "10 groups")],
)
def test_a_design_between_people_that_cannot_be_made_is_refused(between, words):
    with pytest.raises(InputError, match=words):
        run_job("simulate", **STUDY | {"between": STUDY["between"] | between})


@pytest.mark.slow
def test_recover_sets_the_population_beside_its_people(simulated):
    job = run_job("recover", trials=[60], method=BRIEF, **STUDY)
    rows = {(row["statistic"], row["parameter"], row["term"]): row for row in job.rows("population")}
    values = simulated.tables["values"].to_pandas()
    old, young = (np.log(values.t0[values.group == group]) for group in ("old", "young"))
    assert rows["mean", "t0", "intercept"]["truth"] == pytest.approx(old.mean())
    assert rows["mean", "t0", "group[young]"]["truth"] == pytest.approx(young.mean() - 0.5 - old.mean())
    assert rows["sd", "m", "match[true]"]["truth"] == pytest.approx(values["m:match[true]"].std())
    assert rows["sd", "t0", LOW]["covered"] is None
    assert np.mean([row["covered"] for key, row in rows.items() if key[0] == "mean"]) > 0.8
    assert "intervals covered" in text_of(job).result


def test_each_cell_is_the_median_participants_value(fit, means):
    cells = {(row["parameter"], row["match"], row["load"], row["group"]): row for row in fit.rows("population_cells")}
    assert len(cells) == 2 + 1 + 4 + 1
    linked = means["t0:intercept"] + means[f"t0:{LOW}"] + means["t0:group[young]"] + means[f"t0:{LOW}:group[young]"]
    assert summary(cells["t0", None, "low-ish, really", "young"]) == quantiles(np.exp(linked))
    assert summary(cells["m", "true", None, None]) == quantiles(means["m:intercept"] + means["m:match[true]"])
    assert (cells["s", None, None, None]["estimate"], cells["s", None, None, None]["status"]) == (0.5, "fixed")


def test_sum_coding_makes_the_intercept_the_average_cell(simulated):
    job = fitted(simulated, PARAMETERS | {"t0": {"formula": "~ load * group", "coding": "sum"}})
    average, intercept, difference, term = contrasts(
        job, "log(t0)", "t0:intercept", "log(t0[group=young] / t0[group=old]) / 2", "t0:group[young]"
    )
    assert summary(average) == pytest.approx(summary(intercept))
    assert summary(difference) == pytest.approx(summary(term))
    assert term["lower"] < -0.25 < term["upper"]


def test_a_contrast_is_computed_in_every_draw(fit, means):
    difference, averaged, aged = contrasts(
        fit,
        "1000 * (t0[group=young, load=HIGH] - t0[load=high,group=old])",
        "t0[load=low-ish, really]",
        "m[age=70, match=true] \N{MINUS SIGN} m[match=true, age=3e1]",
    )
    values = 1000 * np.exp(means["t0:intercept"]) * np.expm1(means["t0:group[young]"])
    assert summary(difference) == quantiles(values)
    assert difference["p_positive"] == (values > 0).mean()
    of_young = means["t0:group[young]"] + means[f"t0:{LOW}:group[young]"]
    assert summary(averaged) == quantiles(np.exp(means["t0:intercept"] + means[f"t0:{LOW}"] + of_young / 2))
    assert averaged["bayes_factor"] is None
    ((_, size),) = fit.spec["model"]["parameters"]["m"]["scaling"]["scale(age)"]
    assert summary(aged) == quantiles(40 / size * means["m:scale(age)"])


def test_one_hypothesis_has_one_bayes_factor_however_it_is_written(fit):
    low, high = "t0[group=old, load=`low-ish, really`]", "t0[group=old, load=high]"
    rows = contrasts(fit, f"t0:{LOW}", f"{low} - {high}", f"1 - {low} / {high}", f"-3 * log({high} / {low})")
    (term,) = (row for row in fit.rows("population") if row["term"] == LOW)
    for name in ("bayes_factor", "bayes_factor_narrow", "bayes_factor_wide"):
        assert [row[name] for row in rows] == pytest.approx([term[name]] * 4, rel=0.02)


def test_a_curved_null_has_the_ratio_of_its_densities(fit, means):
    (row,) = contrasts(fit, f"t0:{LOW} + 0.1 * t0:{LOW}:group[young] * m:scale(age)")
    rng, effects = np.random.default_rng(0), fit.spec["method"]["effects"]
    names = [f"t0:{LOW}", f"t0:{LOW}:group[young]", "m:scale(age)"]
    prior, posterior = (
        first + 0.1 * second * third
        for first, second, third in ([rng.normal(*effects[n]["normal"], 50_000) for n in names], map(means.get, names))
    )
    ratio = stats.gaussian_kde(prior, 0.05)(0) / stats.gaussian_kde(posterior, 0.3)(0)
    assert row["bayes_factor"] == pytest.approx(ratio[0], rel=0.35)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("B[load=high]", "not a parameter of lnr"),
        ("t0[lode=high]", "does not depend on 'lode'. Did you mean 'load'"),
        ("s[load=high]", "It has no formula"),
        ("t0[load=medium]", "has no level 'medium'"),
        ("t0[high]", "Name each variable once"),
        ("t0[load=high, load=high]", "Name each variable once"),
        ("m[age=old]", "takes a number"),
        ("t0:group[old]", "no such term"),
        ("1 + 2", "names no parameter"),
        ("t0 t0", "Cannot read"),
        ("t0 ** 2", "Cannot read"),
        ("t0(1)", "Cannot read"),
        ("t0[load=high", "Cannot read"),
        ("(" * 240 + "t0" + ")" * 240, "Cannot read"),
        ("__import__('os')", "not a parameter"),
        ("log(-t0)", "not positive"),
        ("t0 / 0", "divides by 0"),
    ],
)
def test_a_contrast_that_cannot_be_made_is_refused(fit, text, words):
    with pytest.raises(InputError, match=words):
        contrasts(fit, text)


def test_a_small_bayes_factor_is_not_called_no_effect():
    verdict = bayes_factor_text.verdict({"bayes_factor": 0.2, "bayes_factor_narrow": 0.4, "bayes_factor_wide": 0.1})
    assert verdict == (
        "The Bayes factor (0.2) counts against an effect as large as the prior expects, though not against one inside "
        "the interval. It is 0.4 and 0.1 under a prior half and twice as wide."
    )


def test_the_reports_and_figures_give_the_bayes_factors(fit):
    job = run_job("contrast", job=fit, contrasts={"ageing": "t0[group=old] - t0[group=young]", "noise": "s"})
    assert [row["status"] for row in job.rows("contrasts")] == ["unconverged", "fixed"]
    assert "has not converged" in job.warnings[0]
    assert "Bayes factor (" in text_of(job).result
    (axes,) = figure_of(job, "bayes_factors").axes
    _, _, prior_at_0, _, posterior_at_0 = (line.get_ydata()[0] for line in axes.lines)
    assert axes.get_title().startswith("ageing\nBF")
    assert prior_at_0 / posterior_at_0 == pytest.approx(job.rows("contrasts")[0]["bayes_factor"], rel=0.05)
    assert any(axes.get_title().startswith("t0:group[young]\nBF") for axes in figure_of(fit, "bayes_factors").axes)


def test_the_trace_has_each_chains_draws(fit, means):
    for axes, drawn in zip(figure_of(fit, "trace").axes, means.values(), strict=True):
        assert np.array([line.get_ydata() for line in axes.lines]).tolist() == drawn.reshape(2, -1).tolist()


def test_the_forest_has_each_participants_interval_beside_their_name(fit):
    axes = panel(fit, "forest", title="m:match[true]")
    rows = {
        row["participant"]: row
        for row in fit.rows("coefficients")
        if (row["parameter"], row["term"]) == ("m", "match[true]")
    }
    named = [rows[text.get_text()] for text in axes.texts]
    assert segments(axes)[..., 0] == pytest.approx(np.array([(row["lower"], row["upper"]) for row in named]))
    assert axes.lines[0].get_xdata() == pytest.approx(sorted(row["estimate"] for row in rows.values()))


def test_the_predictive_check_sets_each_conditions_median_among_its_replicates(fit):
    replicated, observed = panel(fit, "predictive", ylabel="Median RT (s)").lines
    medians = fit.tables["trials"].to_pandas().query("correct").groupby(["load", "group"]).rt.median().to_numpy()
    assert observed.get_ydata() == pytest.approx(medians)
    assert replicated.get_ydata().reshape(-1, 4).mean(axis=0) == pytest.approx(medians, rel=0.1)


def test_a_fit_from_before_there_were_bayes_factors_keeps_its_report(fit):
    tables = {name: table for name, table in fit.tables.items() if name not in ("population_cells", "densities")}
    tables["population"] = tables["population"].select(range(11))
    older = replace(fit, tables=tables, figures=[])
    assert "Bayes factor" not in older.report().decode()
    assert contrasts(older, "t0:group[young]") == contrasts(fit, "t0:group[young]")


def test_the_draws_have_the_groups_that_were_asked_for(fit, simulated):
    tree, trials = xr.load_datatree(io.BytesIO(fit.files[draws.FILE]), engine="h5netcdf"), fit.tables["trials"]
    effect = tree["prior"]["mean"].sel(term="t0:group[young]").values
    assert effect.std() == pytest.approx(fit.spec["method"]["effects"]["t0:group[young]"]["normal"][1], rel=0.06)
    correlations, size = tree["prior"]["correlation"].values[0], tree["prior"].sizes["varying"]
    assert correlations[:, *np.tril_indices(size, -1)].var(axis=0) == pytest.approx(1 / (size + 3), rel=0.1)

    assert tree["observed_data"]["rt"].values.tolist() == trials["rt"].to_pylist()
    assert tree["log_likelihood"]["rt"].shape == tree["posterior_predictive"]["rt"].shape == (2, 150, len(trials))
    assert np.median(tree["posterior_predictive"]["rt"]) == pytest.approx(np.median(trials["rt"]), rel=0.06)
    assert tree["posterior_predictive"]["correct"].mean() == pytest.approx(pc.mean(trials["correct"]).as_py(), abs=0.04)
    total = run_job("compare", jobs=[fit, fit], evidence=False).rows("comparison")[0]["elpd_loo"]
    assert psis(np.concatenate(tree["log_likelihood"]["rt"].values))[0].sum() == pytest.approx(total)
    with pytest.raises(InputError, match="Only the method 'bayes'"):
        fitted(simulated, {}, method={"name": "map"}, groups=["prior"])
