"""Deadlines and RT windows."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from scipy.integrate import quad
from scipy.stats import norm

from cogfit_jobs.in_process import run_job
from cogfit_science.specs.errors import InputError
from tests.science.helpers import LBA, TYPICAL, evaluate, packed, simulate

MODEL, QUICK = {"name": "actr_lba"}, {"method": {"intervals": False}}


def survival(rt, typical, mu_c, mu_f, sigma_c, sigma_f, F, start_range, t_er, lapse):
    b, race = F / (1 - start_range / 2), float(rt < np.inf)
    for mu, sigma in ((mu_c, sigma_c), (mu_f, sigma_f)) if t_er < rt < np.inf else ():
        race *= quad(
            lambda u, m, s: norm.cdf(np.log(b * (1 - start_range * u) / (rt - t_er)), m, s), 0, 1, (mu, sigma)
        )[0]
    return (1 - lapse) * race + lapse * (1 - 2 / np.pi * np.arctan(rt / typical))


@pytest.mark.parametrize("window", [None, (0.9, 2.2), (0.3, 30)])
@pytest.mark.parametrize("changes", [{"lapse": 0.05}, {"start_range": 1e-4, "F": 1.3, "lapse": 0.01}])
def test_omissions_and_the_window_enter_through_the_survivor_function(window, changes):
    values, trials = TYPICAL | changes, simulate(60)
    trials["deadline"] = np.resize([2.0, 3.0, np.inf], 60)
    trials["rt"] = np.where(trials["rt"] < trials["deadline"], trials["rt"], np.nan)
    low, high = window or (0, np.inf)
    trials = {name: column[~((trials["rt"] < low) | (trials["rt"] > high))] for name, column in trials.items()}
    limits = {"rt_min": np.full(len(trials["rt"]), low), "rt_max": np.full(len(trials["rt"]), high)} if window else {}
    data, missed = packed(trials | limits), np.isnan(trials["rt"])
    typical = np.sort(np.fmin(trials["rt"], trials["deadline"]))[len(missed) // 2]

    def loglik(point, data=data):
        return evaluate(LBA.kernels().loglik, point, data)

    point = np.array(list(values.values()), dtype=float)
    expected = loglik(point, packed(trials | {"scored": ~missed}))[0]
    for deadline, omitted in zip(trials["deadline"], missed, strict=True):
        start, end, late = (survival(rt, typical, **values) for rt in (low, min(high, deadline), deadline))
        expected += (np.log(late) if omitted else 0) - np.log(start - end + late)
    assert missed.any()
    assert loglik(point)[0] == pytest.approx(expected, abs=1e-7)
    slopes = [(loglik(point + step)[0] - loglik(point - step)[0]) / 2e-6 for step in 1e-6 * np.eye(8)]
    assert loglik(point)[1] == pytest.approx(slopes, rel=1e-4, abs=1e-4)


def errors(trials, **fields):
    job = run_job("fit", data=trials, model=MODEL | {"parameters": {"start_range": {"fixed": 0.5}}}, **QUICK, **fields)
    errors = (
        job.tables["estimates"]["estimate"].to_numpy().reshape(-1, len(LBA.names))[:, :7] - list(TYPICAL.values())[:7]
    )
    return np.abs(errors.mean(axis=0)).max(), job


@pytest.mark.slow
def test_recovery_is_unbiased_with_15_percent_past_a_deadline_unless_it_is_ignored():
    values, deadline = TYPICAL | {"lapse": 0.01}, float(np.quantile(simulate(100_000)["rt"], 0.85))
    trials = run_job("simulate", model=MODEL, participants=60, trials=2000, values=values, deadline=deadline).tables[
        "trials"
    ]
    assert trials["rt"].null_count / len(trials) == pytest.approx(0.15, abs=0.01)
    bias, job = errors(trials)
    assert (bias < 0.02, len(job.tables["excluded"])) == (True, 0)
    assert errors(trials.drop_columns("deadline"), deadline=deadline)[1].tables["estimates"] == job.tables["estimates"]
    assert errors(trials.drop_columns("deadline"))[0] < 0.03
    assert errors(trials.drop_columns("deadline"), select={"infer_limits": False})[0] > 0.1


@pytest.mark.slow
def test_a_window_biases_nothing_unless_it_is_ignored():
    trials = run_job("simulate", model=MODEL, participants=60, trials=2000, values=TYPICAL | {"lapse": 0.01}).tables[
        "trials"
    ]
    assert errors(trials, select={"rt": [0.3, 3]})[0] < 0.03
    assert errors(trials, select={"rt": [0.3, 3], "renormalize": False})[0] > 0.1


@pytest.mark.parametrize("logged", ["", "0", "-1", "NA", "2500", "2517"])
def test_every_way_of_logging_a_timeout_is_an_omission(logged):
    trials = simulate(200)
    rows = [(round(1000 * rt), int(correct)) for rt, correct in zip(trials["rt"], trials["correct"], strict=True)]
    content = "participant,rt,correct,limit\n" + "".join(
        f"1,{rt},{c},2500\n" if rt < 2500 else f"1,{logged},,2500\n" for rt, c in rows
    )
    job = run_job("fit", data=content.encode(), model=MODEL, deadline="limit", **QUICK)
    assert (job.tables["trials"]["rt"].null_count, job.rows("fits")[0]["n_trials"]) == (
        sum(rt >= 2500 for rt, _ in rows),
        200,
    )
    assert run_job(**job.spec | {"data": content.encode()}).tables == job.tables


def test_a_deadline_that_cannot_be_meant_is_refused():
    trials = pa.table({"participant": ["1"] * 50, **simulate(50)})
    with pytest.raises(InputError, match="past the deadline"):
        run_job("fit", data=trials.set_column(2, "rt", pc.multiply(trials["rt"], 1000)), model=MODEL, deadline=0.5)
    with pytest.raises(InputError, match="takes no deadline"):
        run_job("simulate", model={"name": "actr_zero_back"}, deadline=1)


@pytest.mark.parametrize("levels", [[0, 1], ["short", "long"]])
def test_a_condition_named_deadline_is_not_taken_for_one(levels):
    trials = pa.table({"participant": ["1"] * 100, "deadline": levels * 50, **simulate(100)})
    job = run_job("fit", data=trials, model=MODEL, by=["deadline"], **QUICK)
    assert (job.tables["trials"]["rt"].null_count, len(job.tables["fits"])) == (0, 2)


def test_a_column_of_deadlines_is_used_or_refused_however_it_is_written():
    def fit(deadline):
        rows = "".join(f"1;{rt:.0f};1;{deadline if k else 9000}\n" for k, rt in enumerate(1000 * simulate(40)["rt"]))
        return run_job("fit", data=f"id;rt;correct;deadline\n{rows}".encode(), model=MODEL, **QUICK)

    assert [fit(deadline).rows("trials")[1]["deadline"] for deadline in ("2500", "2 500", "2.5e+03")] == [2.5] * 3
    with pytest.raises(InputError, match="Row 3, column 'deadline'"):
        fit("#DIV/0!")
