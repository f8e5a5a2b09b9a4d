"""The hierarchical method: its density against a plain statement of it, and its results against the truth."""

import ctypes

import arviz
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from cogfit_jobs.in_process import run_job
from cogfit_science.inference.bayes import draws
from cogfit_science.inference.bayes.adaptation import warm_up
from cogfit_science.inference.bayes.chain import Chain
from cogfit_science.inference.bayes.geometry import locate
from cogfit_science.inference.bayes.posterior import Posterior
from cogfit_science.inference.bayes.records import Point
from cogfit_science.inference.bayes.rounds import Locating
from cogfit_science.inference.bayes.target import Target
from cogfit_science.likelihoods.protocol import evaluate
from cogfit_science.specs.errors import InputError
from cogfit_science.tasks.compare import loo
from tests.science.helpers import problem_of
from tests.science.reporting.drawn import figure_of, segments

BAYES = {"name": "bayes"}
SHORT = BAYES | {"chains": 2, "draws": 60, "retries": 0}
FORMULAS = {"s": {"formula": "~ 1"}, "m": {"formula": "~ match + load * group + age"}}


@pytest.fixture(scope="module")
def study():
    """Load raises m by 0.2, and by 0.3 more in group b; a year adds 0.02."""
    rng, count = np.random.default_rng(4), 16
    ages, groups = rng.uniform(20, 60, count).round(1), np.arange(count) % 2
    values = {
        "m:intercept": -1 + 0.02 * ages + rng.normal(0, 0.1, count),
        "m:match[true]": rng.normal(-0.7, 0.1, count),
    }
    values |= {"m:load[low]": rng.normal(0.2 + 0.3 * groups, 0.05), "s": rng.lognormal(-0.7, 0.1, count), "t0": 0.3}
    table = pd.DataFrame({"participant": range(count), **values}).to_csv(index=False).encode()
    model = {"name": "lnr", "parameters": {"m": {"formula": "~ match + load"}}}
    trials = (
        run_job("simulate", model=model, values=table, trials=80, factors={"load": ["high", "low"]})
        .tables["trials"]
        .to_pandas()
    )
    people = trials.participant.astype(int)
    return trials.assign(age=ages[people], group=np.array(["a", "b"])[groups[people]]).to_csv(index=False).encode()


@pytest.fixture(scope="module")
def fitted(study):
    return run_job("fit", data=study, model={"name": "lnr", "parameters": FORMULAS}, method=BAYES | {"draws": 300})


def population(job):
    return {f"{row['parameter']}:{row['term']}": row for row in job.rows("population")}


def test_effects_within_and_between_people_are_found(fitted):
    truth = {"m:match[true]": -0.7, "m:load[low]": 0.2, "m:load[low]:group[b]": 0.3, "m:group[b]": 0, "m:age": 0.02}
    truth |= {"m:intercept": -1, "s:intercept": -0.7, "t0:intercept": np.log(0.3)}
    assert fitted.spec["method"]["between"] == ["age", "group"]
    assert population(fitted).keys() == truth.keys()
    for name, row in population(fitted).items():
        assert abs(row["estimate"] - truth[name]) < 3 * row["se"], row
        assert (row["rhat"] < 1.01, row["ess"] >= 400, row["status"]) == (True, True, "estimated")
    assert population(fitted)["m:age"]["lower"] > 0
    assert [row["term"] for row in fitted.rows("population_sds")] == [
        "intercept",
        "match[true]",
        "load[low]",
        "intercept",
        "intercept",
    ]
    assert all(row["estimate"] is not None for table in ("estimates", "coefficients") for row in fitted.rows(table))


def test_arviz_opens_the_draws_and_agrees(fitted, tmp_path):
    (tmp_path / "draws.nc").write_bytes(fitted.files["draws.nc"])
    opened, table = arviz.from_netcdf(tmp_path / "draws.nc"), fitted.tables["population"].to_pandas()
    assert arviz.rhat(opened, var_names=["mean"])["mean"].values == pytest.approx(table.rhat)
    assert arviz.ess(opened, var_names=["mean"])["mean"].values == pytest.approx(table.ess, rel=0.02)
    medians = [row["estimate"] for row in fitted.rows("estimates") if row["parameter"] == "s"]
    assert opened["posterior"]["individual"].sel(own_term="s").median(("chain", "draw")).values == pytest.approx(
        medians
    )


def test_the_figures_draw_the_chains_the_people_and_the_observed_accuracy(fitted):
    posterior = draws.read(fitted.files["draws.nc"])
    chains = [line.get_ydata() for line in figure_of(fitted, "trace").axes[0].lines]
    assert np.array_equal(chains, posterior["mean"].values[..., 0])
    intervals = segments(figure_of(fitted, "forest").axes[posterior["varying"].values.tolist().index("s")])[..., 0]
    rows = sorted((row for row in fitted.rows("estimates") if row["parameter"] == "s"), key=lambda row: row["estimate"])
    assert intervals == pytest.approx(np.array([(row["lower"], row["upper"]) for row in rows]))
    simulated, observed = figure_of(fitted, "predictive").axes[0].lines
    assert observed.get_ydata().mean() == pytest.approx(fitted.tables["trials"]["correct"].to_numpy().mean(), abs=0.01)
    assert simulated.get_ydata().mean() == pytest.approx(observed.get_ydata().mean(), abs=0.02)


def test_the_density_is_the_stated_one_in_any_coordinates():
    """The statement is in the terms' own coordinates, and gets its Jacobian by finite differences."""
    people = run_job("simulate", model={"name": "actr_lba"}, participants=3, trials=40)
    model = {"name": "actr_lba", "parameters": {name: {"fixed": 1} for name in ("sigma_c", "sigma_f")}}
    job = run_job("fit", data=(people, "trials"), model=model, method=SHORT)
    posterior, rng = Posterior(*problem_of(job)), np.random.default_rng(0)
    (geometry, _, starts, _), lower = warm_up(*problem_of(job), rng), np.tril_indices(4, -1)
    target = Target(posterior, geometry)
    assert geometry.reparameterisation.bends.all(axis=(1, 2)).any()

    # This is the integral of det(correlations) over all 4 x 4 correlation matrices (Lewandowski et al., 2009).
    log_lkj_volume = sum(k * ((k + 2) * np.log(2) + special.betaln(*[2 + (k - 1) / 2] * 2)) for k in (1, 2, 3))

    def natural(point):
        position, _ = target.position(point)
        means, root = position.shared[:4], position.frame.root
        medians, sds = [*means[:2], special.expit(means[2]), np.exp(means[3])], np.linalg.norm(root, axis=1)
        return np.concatenate([medians, sds, (root @ root.T / np.outer(sds, sds))[lower], position.us.ravel()])

    def stated(point):
        medians, sds, entries, us = np.split(natural(point), [4, 8, 14])
        correlations, means = np.eye(4), target.position(point)[0].shared[:4]
        correlations[lower] = correlations.T[lower] = entries
        total = stats.norm.logpdf(medians[[0, 1, 3]], [0, -1, 0.5], [2.5, 2.5, 2]).sum() + stats.beta.logpdf(
            medians[2], 4, 4
        )
        total -= stats.norm.logsf(0, 0.5, 2)  # The median of t_er is positive.
        total += stats.halfnorm.logpdf(sds, scale=list(job.spec["method"]["sds"].values())).sum()
        total += np.linalg.slogdet(correlations)[1] - log_lkj_volume
        for (design, trials), u in zip(posterior.people.each, us.reshape(3, 4), strict=True):
            total += stats.multivariate_normal.logpdf(u, means, correlations * np.outer(sds, sds))
            values = np.array([u[0], u[1], 1, 1, 1, 1 / (1 + np.exp(-u[2])), np.exp(u[3]), 0.01])
            total += evaluate(design.kernels.loglik, values, design.likelihood(trials).data)[0]
        return total + np.linalg.slogdet([(natural(point + h) - natural(point - h)) / 2e-5 for h in nudges])[1]

    points = np.array([target.whitened(Point(*start)) for start in zip(*starts, strict=True)])
    points[0, posterior.shared :] *= 2  # This takes people past the reach of their bends' polynomials.
    nudges = 1e-5 * np.eye(points.shape[1])
    assert np.abs([target.density(point)[0] - stated(point) for point in points]).max() < 5e-4
    for point in points:
        ahead, behind = (np.array([target.density(point + k * h)[0] for h in nudges]) for k in (1, -1))
        assert target.density(point)[1] == pytest.approx((ahead - behind) / 2e-5, rel=1e-3, abs=1e-3)


@pytest.mark.slow
def test_a_short_run_says_first_that_it_has_not_converged_and_repeats_exactly(study):
    model = {"name": "lnr", "parameters": {"s": {"fixed": 0.5, "formula": "~ load"}}}
    first, again = (run_job("fit", data=study + b"x,,,,,,,,\n", model=model, method=SHORT) for _ in range(2))
    assert first.warnings[0].startswith("The run has not converged")
    assert "Raise method.draws" in first.warnings[0]
    assert not any(row["converged"] for row in first.rows("fits"))
    assert {row["status"] for row in first.rows("estimates") if row["load"] == "high"} == {"fixed"}
    assert {row["status"] for row in first.rows("estimates") if row["parameter"] in ("m", "t0")} == {"unconverged"}
    assert {row["status"] for name in ("population", "population_sds") for row in first.rows(name)} == {"unconverged"}
    assert first.tables == again.tables


@pytest.fixture(scope="module")
def first_round(study):
    """This gives a spec with a retry left, its people, its first round of sampling and that round's results."""
    job = run_job("fit", data=study, model={"name": "lnr"}, method=SHORT, select={"where": {"participant": [1, 2, 3]}})
    (spec, people), rng = problem_of(job), np.random.default_rng(0)
    first = Locating().review(spec, people, [Locating().run(spec, people, rng)])
    first = first._replace(tuning=first.tuning._replace(steps=30))
    results = [part.run(spec, people, rng) for part in first.parts()]
    return spec.model_copy(update={"retries": 1}), people, first, results


def test_a_run_that_falls_short_is_doubled_as_often_as_it_may(first_round):
    spec, people, first, results = first_round
    second, rng = first.review(spec, people, results), np.random.default_rng(1)
    assert second.stage.startswith("60 more draws for each chain, since the largest R-hat is ")
    assert second.so_far(spec, people).tables["sampler"]["draws"].to_pylist() == [60, 60]
    tables, alarms, _ = second.review(spec, people, [part.run(spec, people, rng) for part in second.parts()]).findings
    assert tables["sampler"]["draws"].to_pylist() == [120, 120]
    assert alarms[0].startswith("The run has not converged")


def test_a_run_that_diverges_is_made_again_with_smaller_steps(first_round):
    spec, people, first, (one, other) = first_round
    one = one._replace(draws=one.draws._replace(diverging=np.arange(60) < 5))
    second = first.review(spec, people, [one, other])
    assert (second.extends, second.draws, second.target_accept) == (False, 60, pytest.approx(0.9))
    assert second.tuning.starts.us.tolist() == [one.draws.us[-1].tolist(), other.draws.us[-1].tolist()]


def test_a_run_that_mixes_badly_is_made_again_with_more_steps(first_round):
    spec, people, first, (one, other) = first_round
    apart = other._replace(
        draws=other.draws._replace(shared=other.draws.shared + 2 * np.eye(len(one.draws.shared.T))[0])
    )
    second = first.review(spec, people, [one, apart])
    assert (second.extends, second.target_accept, second.tuning.steps) == (False, 0.8, 64)


def test_a_uniform_prior_holds_the_populations_median_within_its_ends(study):
    model = {"name": "lnr", "parameters": {"s": {"prior": {"uniform": [0.05, 10]}}}}
    job = run_job("fit", data=study, model=model, method=SHORT, select={"where": {"participant": [1, 2]}})
    posterior, k = Posterior(*problem_of(job)), list(population(job)).index("s:intercept")
    geometry, (shared, *others) = locate(posterior, np.random.default_rng(0))
    target, shared = Target(posterior, geometry), shared.copy()
    for median, is_possible in ((0.049, False), (0.051, True), (9.9, True), (10.1, False)):
        shared[k] = np.log(median)
        assert np.isfinite(target.density(target.whitened(Point(shared, *others)))[0]) == is_possible


@pytest.mark.slow
def test_an_impossibly_short_onset_is_named_and_a_floor_holds_everyone_above_it():
    people = run_job("simulate", model={"name": "lnr"}, participants=5, trials=200, values={"t0": 0.06})
    plain, floored = (
        run_job("fit", data=(people, "trials"), model={"name": "lnr", "parameters": parameters}, method=SHORT)
        for parameters in ({}, {"t0": {"bounds": [0.1, 60]}})
    )
    assert sum(warning.startswith("t0 is under 100 ms for ") for warning in plain.warnings) == 1
    assert not any("100 ms" in warning for warning in floored.warnings)
    assert 0.1 <= draws.read(floored.files[draws.FILE])["individual"].sel(own_term="t0").min() < 0.101


@pytest.mark.slow
def test_a_spec_overrides_the_priors(study):
    parameters = {"m": {"formula": "~ match + load"}, "s": {"formula": "~ 1", "prior": {"lognormal": [0, 0.001]}}}
    method = BAYES | {"effects": {"m:load[low]": {"normal": [-1, 0.001]}}, "sds": {"t0": 0.001}, "correlations": False}
    job = run_job("fit", data=study, model={"name": "lnr", "parameters": parameters}, method=method)
    means = population(job)
    assert (means["m:load[low]"]["estimate"], means["s:intercept"]["natural"]) == pytest.approx((-1, 1), abs=0.01)
    assert means["m:load[low]"]["status"] == "prior"
    assert job.rows("population_sds")[-1]["upper"] < 0.01
    assert "population_correlations" not in job.tables


def test_a_constant_term_is_the_same_in_everyone(study):
    model, constant = {"name": "lnr", "parameters": {"m": {"formula": "~ match + load"}}}, "m:load[low]"
    job = run_job("fit", data=study, model=model, method=SHORT | {"constant": [constant]})
    sds = {row["term"] for row in job.rows("population_sds") if row["parameter"] == "m"}
    each = [row["estimate"] for row in job.rows("coefficients") if row["term"] == "load[low]"]
    assert sds == {"intercept", "match[true]"}
    assert each == pytest.approx([population(job)[constant]["estimate"]] * 16, abs=1e-6)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"by": ["load"]}, "fits everyone at once"),
        ({"select": {"where": {"participant": [1]}}}, "at least two participants"),
        ({"model": {"name": "lnr", "parameters": {"s": {"formula": "~ load:age"}}}}, "needs the same term without"),
        ({"method": BAYES | {"constant": ["t00"]}}, "Did you mean 't0'"),
        ({"method": BAYES | {"sds": {"t00": 1}}}, "Did you mean 't0'"),
    ],
)
def test_what_cannot_work_is_refused(study, fields, words):
    with pytest.raises(InputError, match=words):
        run_job("fit", data=study, **{"model": {"name": "lnr"}, "method": SHORT} | fields)


def test_psis_matches_exact_leave_one_out_of_a_normal_mean():
    rng = np.random.default_rng(0)
    y = rng.standard_normal(30)
    elpd, shapes = loo.psis(stats.norm.logpdf(y, rng.normal(y.mean(), 30**-0.5, (8000, 1))))
    assert elpd == pytest.approx(stats.norm.logpdf(y, (y.sum() - y) / 29, np.sqrt(1 + 1 / 29)), abs=0.02)
    assert shapes.max() < loo.DOUBTFUL


@pytest.mark.parametrize("name", ["actr_lba", "actr_zero_back", "actr_memory"])
def test_the_trials_terms_add_up_to_the_likelihood(name):
    people = run_job("simulate", model={"name": name}, participants=2, trials=40)
    job = run_job("fit", data=(people, "trials"), model={"name": name}, method=SHORT, select={"above_chance": False})
    (design, trials), _ = problem_of(job)[1].each
    terms, drawn = draws.individuals(job.files["draws.nc"], 3)
    values = design.values_of_draws(terms, drawn["1"])
    totals = [evaluate(design.kernels.loglik, row, design.likelihood(trials).data)[0] for row in values]
    assert design.pointwise(trials, values).sum(axis=1) == pytest.approx(totals)


@pytest.mark.slow
def test_a_formula_without_an_intercept_is_the_same_model_to_psis_loo(study):
    models = ({"name": "lnr", "parameters": {"s": {"formula": formula}}} for formula in ("~ load", "~ 0 + load"))
    jobs = [run_job("fit", data=study, model=model, method=SHORT) for model in models]
    first, second, *_ = run_job("compare", jobs=jobs).rows("comparison")
    assert first["elpd_loo"] == pytest.approx(second["elpd_loo"], abs=15)


@pytest.mark.slow
def test_compare_prefers_the_true_model_by_psis_loo(study, fitted):
    plain = run_job("fit", data=study, model={"name": "lnr"}, method=SHORT | {"draws": 150})
    better, worse, *people = run_job("compare", jobs=[fitted, plain]).rows("comparison")
    assert (better["delta_elpd_loo"], better["aic"], better["n_trials"]) == (0, None, 1280)
    assert worse["delta_elpd_loo"] < -4 * worse["se_delta_elpd_loo"] < 0
    assert sum(row["elpd_loo"] for row in people[::2]) == pytest.approx(better["elpd_loo"])
    with pytest.raises(InputError, match="only with others by bayes"):
        run_job("compare", jobs=[plain, run_job("fit", data=study, model={"name": "lnr"}, method={"intervals": False})])


def test_the_sampler_takes_a_likelihood_that_calls_back_into_python(study):
    job = run_job("fit", data=study, model={"name": "lnr"}, method=SHORT, select={"where": {"participant": [1, 2]}})
    posterior = Posterior(*problem_of(job))
    geometry, start = locate(posterior, np.random.default_rng(0))
    sizes = np.full(3, 0.3)
    compiled = Chain(Target(posterior, geometry), start, sizes, np.random.default_rng(0)).sample(20, 2)
    signature = ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_void_p] * 3)
    callbacks = [signature(lambda *pointers, at=int(at): signature(at)(*pointers)) for at in posterior.packed.kernels]
    addresses = np.array([ctypes.cast(callback, ctypes.c_void_p).value for callback in callbacks])
    posterior.packed = posterior.packed._replace(kernels=addresses)
    called_back = Chain(Target(posterior, geometry), start, sizes, np.random.default_rng(0)).sample(20, 2)
    assert np.array_equal(called_back.us, compiled.us)


@pytest.mark.slow
def test_zero_back_people_vary_normally_in_wi_unless_its_bounds_keep_it_positive():
    """A stored spec of 0.1.0 has those bounds, and its draws are of the log."""
    people = run_job("simulate", model={"name": "actr_zero_back"}, participants=2, trials=40)
    for parameters, scale, bounds in (({}, "identity", [-3, 4]), ({"Wi": {"bounds": [0, 4]}}, "log", [0, 4])):
        model = {"name": "actr_zero_back", "parameters": parameters}
        job = run_job("fit", data=(people, "trials"), model=model, method=SHORT, select={"above_chance": False})
        assert population(job)["Wi:intercept"]["scale"] == scale
        assert list(job.spec["model"]["parameters"]["Wi"]["bounds"]) == bounds


@pytest.mark.slow
def test_forty_trials_each_are_enough():
    cohort = {"model": {"name": "actr_lba"}, "participants": 60, "trials": [40]}
    pooled, apart = (
        next(row for row in run_job("recover", **cohort, method=method).rows("recovery") if row["parameter"] == "mu_c")
        for method in (SHORT | {"draws": 300}, {"name": "ml", "intervals": False})
    )
    assert pooled["mae"] < apart["mae"]  # The benchmarks say by how much.
    assert pooled["coverage"] >= 0.85
