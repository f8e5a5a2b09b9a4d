import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from scipy import optimize, stats

from cogfit_jobs.in_process import run_job
from cogfit_science.specs.errors import InputError
from cogfit_science.tasks.fitting import batching, lessons
from tests.support.differing import fit, study
from tests.support.independent import races

SHARED, ML = {"shared": True}, {"name": "ml"}
PLAIN = {"select": {"renormalize": False}}
ONE_SHARED = SHARED | {"formula": "~ 1"}
NO_LAPSES = {"lapse": {"fixed": 0}}
BRIEF = {"name": "bayes", "draws": 300}


def rows(job, parameter, table="estimates", **levels):
    return [row for row in job.rows(table) if row["parameter"] == parameter and levels.items() <= row.items()]


def only(job, parameter, **levels):
    """Returns the row of a shared value, which every fit must have alike."""
    first, *others = rows(job, parameter, **levels)
    for name in ("estimate", "se", "lower", "upper"):
        assert [row[name] for row in others] == pytest.approx([first[name]] * len(others))
    return first


def covers(row, truth):
    return row["lower"] < truth < row["upper"]


def joint_cost(x, people):
    """Minus the log-likelihood of lognormal races, in s and then each person's two means and t0."""
    total = 0
    for (wrong, right, t0), (rts, correct) in zip(x[1:].reshape(-1, 3), people, strict=True):
        winner, loser = np.exp(np.where(correct, [[right], [wrong]], [[wrong], [right]]))
        total += stats.lognorm.logpdf(rts - t0, x[0], scale=winner).sum()
        total += stats.lognorm.logsf(rts - t0, x[0], scale=loser).sum()
    return -total


@pytest.mark.slow
def test_the_peak_and_the_errors_are_those_of_everyones_likelihood_at_once():
    trials, _ = study("lnr", ["m", "t0"], 1, people=3, trials=600)
    job = fit("lnr", trials, {"s": ONE_SHARED} | NO_LAPSES, method=ML | {"intervals": False}, **PLAIN)
    people = list(zip(*(trials[name].to_numpy().reshape(3, -1) for name in ("rt", "correct")), strict=True))
    means = rows(job, "m", match="false"), rows(job, "m", match="true")
    estimates = [rows(job, "s")[0], *(row for each in zip(*means, rows(job, "t0"), strict=True) for row in each)]
    x, errors = (np.array([row[name] for row in estimates]) for name in ("estimate", "se"))
    assert -joint_cost(x, people) == pytest.approx(pc.sum(job.tables["fits"]["loglik"]).as_py())

    def gradient(point):
        return optimize.approx_fprime(point, joint_cost, 1e-6, people)

    covariance = np.linalg.inv(optimize.approx_fprime(x, gradient, 1e-4))
    assert gradient(x) @ covariance @ gradient(x) < 0.01
    assert errors == pytest.approx(np.sqrt(np.diag(covariance)), rel=0.15)
    held = fit("lnr", trials, {"s": {"fixed": x[0]}} | NO_LAPSES, method=ML | {"intervals": False}, **PLAIN)
    assert rows(held, "t0")[0]["se"] < 0.8 * rows(job, "t0")[0]["se"]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["map", "ml"])
@pytest.mark.parametrize(
    ("model", "name"),
    [("actr_lba", "mu_f"), ("actr_memory", "tau"), ("actr_zero_back", "d"), ("lba", "t0"), ("lnr", "t0")],
)
def test_every_model_can_share_a_parameter(model, name, method):
    others = {"actr_lba": "mu_c", "actr_memory": "d", "actr_zero_back": "Wg", "lba": "B", "lnr": "m"}
    trials, truth = study(model, [others[model]], 1, people=6)
    job = fit(model, trials, {name: SHARED}, method={"name": method}, runs=0)
    assert (only(job, name)["status"], covers(only(job, name), truth[name][0])) == ("shared", True)
    assert pc.all(job.tables["fits"]["converged"]).as_py()


@pytest.mark.slow
def test_the_interval_of_a_shared_value_covers_a_bias_that_more_people_do_not_shrink():
    trials, _ = study("lba", ["v", "B", "t0"], 5, people=150)
    row = only(fit("lba", trials, {"A": SHARED}, runs=0, checks={"skip": True}), "A")
    assert row["estimate"] - 1.96 * row["se"] > 0.7
    assert 0.45 < row["lower"] < 0.7


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 2])
def test_a_shared_non_decision_time_is_not_caught_behind_the_fastest_trials(seed):
    trials, _ = study("actr_lba", ["mu_c", "mu_f", "sigma_f"], seed)
    assert covers(only(fit("actr_lba", trials, {"t_er": SHARED}), "t_er"), 0.75)


def test_a_formulas_cells_are_shared_across_by_and_among_people_who_lack_some():
    rng, people = np.random.default_rng(0), []
    for number in range(9):
        load = np.resize([["a", "b"], ["b", "c"], ["a", "b", "c"]][number % 3], 240)
        t0 = 0.2 + 0.1 * (load == "b") + 0.2 * (load == "c")
        people.append(
            races.lnr(rng, 240, m_right=rng.normal(-1.1, 0.2), t0=t0) | {"load": load, "day": np.arange(240) // 120}
        )
    job = fit("lnr", races.study(people), {"t0": {"formula": "~ load"} | SHARED}, by=["day"])
    assert all(covers(only(job, "t0", load=load), t0) for load, t0 in zip("abc", (0.2, 0.3, 0.4), strict=True))
    assert len(rows(job, "t0", load="b")) == 18
    assert pc.sum(job.tables["fits"]["n_parameters"]).as_py() == pytest.approx(18 * 4 + 3)


def test_sharing_a_formula_keeps_its_anchor():
    trials, _ = study("lba", ["B"], 1, people=4)
    job = fit("lba", trials, {"sv": {"formula": "~ match"} | SHARED}, method=ML)
    assert {row["status"] for row in rows(job, "sv")} == {"fixed", "shared"}


@pytest.mark.slow
@pytest.mark.parametrize("task", ["fit", "recover"])
def test_rounds_across_many_units_give_what_one_unit_does(task, monkeypatch):
    model = {"name": "lnr", "parameters": {"t0": SHARED, "s": {"pooled": True}}}
    fields = {"data": study("lnr", ["m", "s"], 1, 8)[0]} if task == "fit" else {"participants": 8, "trials": [60, 200]}
    whole = run_job(task, model=model, **fields)
    monkeypatch.setattr(batching, "_LEAST_UNIT", 1e4)
    monkeypatch.setattr(lessons, "_LONGEST_ROUND_ALONE", 0)
    spread = run_job(task, model=model, **fields)
    assert spread.units > 10 * whole.units
    assert all(spread.tables[name] == table for name, table in whole.tables.items() if name != "checks")


def test_someone_who_cannot_be_fitted_leaves_the_study_as_it_was():
    trials, _ = study("lnr", ["m"], 1, people=4)
    brief = pa.table({"participant": ["brief"] * 2, "rt": [0.5, 0.6], "correct": [True, False]})
    with_them, without = (fit("lnr", table, {"s": ONE_SHARED}) for table in (pa.concat_tables([trials, brief]), trials))
    assert with_them.tables["estimates"] == without.tables["estimates"]
    assert "Too few trials" in with_them.rows("fits")[-1]["message"]


def test_compare_counts_a_shared_parameter_once_and_prefers_it_where_people_are_alike():
    trials, _ = study("lnr", ["m"], 1, people=12, trials=100)
    settings = [{}, {"s": ONE_SHARED, "t0": SHARED}, {"m": SHARED}]
    fits = [fit("lnr", trials, parameters, method=ML) for parameters in settings]
    free, right, wrong = run_job("compare", jobs=fits, folds=4).rows("comparison")[:3]
    assert [row["n_parameters"] for row in (free, right, wrong)] == [60, 26, 38]
    assert right["label"].endswith("s shared, t0 shared")
    assert right["delta_aic"] == right["delta_bic"] == right["delta_cv_loglik"] == 0
    n = right["n_trials"]
    assert right["bic"] + 2 * right["loglik"] == pytest.approx(24 * np.log(n / 12) + 2 * np.log(n))


def test_cross_validation_learns_the_shared_values_without_the_fold():
    trials, _ = study("lnr", [], 1, people=4, trials=50)
    fits = [fit("lnr", trials, dict.fromkeys(("m", "s", "t0"), SHARED), method=ML) for _ in range(2)]
    total = run_job("compare", jobs=fits, folds=5).rows("comparison")[0]
    assert 1 < total["loglik"] - total["cv_loglik"] < 12


def test_simulated_people_have_one_value_of_a_shared_parameter_unless_they_are_given_others():
    model = {"name": "lnr", "parameters": {"m": SHARED, "s": ONE_SHARED}}
    values = run_job("simulate", model=model, values={"s": {"uniform": [0.4, 0.6]}}).tables["values"]
    assert [len(pc.unique(values[name])) for name in ("m", "m:match[true]", "s", "t0")] == [1, 1, 25, 25]


@pytest.mark.slow
def test_in_a_hierarchical_fit_a_shared_parameter_has_a_mean_and_no_sd():
    trials, _ = study("lnr", ["m"], 1, people=10, trials=150)
    job = fit("lnr", trials, {"s": ONE_SHARED, "t0": SHARED}, method=BRIEF)
    at_once = fit("lnr", trials, {"s": ONE_SHARED, "t0": SHARED})
    assert {row["parameter"] for row in job.rows("population_sds")} == {"m"}
    for name in ("s", "t0"):
        row, peak = only(job, name), only(at_once, name)
        assert (row["status"], row["rhat"] < 1.05) == ("shared", True)
        assert row["estimate"] == pytest.approx(peak["estimate"], abs=peak["se"])
        assert row["se"] == pytest.approx(peak["se"], rel=0.4)
    assert job.report().decode().count("<img ") == len(job.figures)


@pytest.mark.parametrize(
    ("setting", "method", "message"),
    [
        ({"shared": True, "fixed": 0.5}, "map", "fixed parameter cannot also be"),
        ({"shared": True, "pooled": True}, "map", "cannot also be pooled"),
        ({"pooled": True}, "ml", "cannot be pooled"),
        (SHARED, "rmse_powell", "cannot be shared"),
    ],
)
def test_what_cannot_be_shared_is_refused(setting, method, message):
    with pytest.raises((InputError, ValueError), match=message):
        run_job("recover", model={"name": "actr_zero_back", "parameters": {"d": setting}}, method={"name": method})


@pytest.mark.parametrize("folds", [0, 2])
@pytest.mark.parametrize("shared", [{}, {"s": ONE_SHARED}])
def test_compare_refits_under_common_cuts(shared, folds):
    rng = np.random.default_rng(0)
    trials = races.study([races.lnr(rng, 120) | {"load": np.resize(["a", "b"], 120)} for _ in range(4)])
    fits = [fit("lnr", trials, shared | formula) for formula in ({}, {"t0": {"formula": "~ load"}})]
    job = run_job("compare", jobs=fits, folds=folds)
    plain, by_load = job.rows("comparison")[:2]
    stated = [pc.sum(each.tables["fits"]["loglik"]).as_py() for each in fits]
    assert "scored again" in job.warnings[0]
    assert (by_load["loglik"], by_load["n_parameters"]) == pytest.approx(
        (stated[1], plain["n_parameters"] + 4), abs=0.1
    )
    assert plain["loglik"] != pytest.approx(stated[0], abs=1)
    assert 0 < by_load["loglik"] - plain["loglik"] < 10
    assert (plain["cv_loglik"] is None) == (folds == 0)
