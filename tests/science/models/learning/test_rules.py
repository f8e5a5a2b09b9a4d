"""The learning rules, against plain statements of their likelihoods and against independent simulators."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from cogfit_jobs.in_process import run_job
from cogfit_jobs.submit import parse
from cogfit_science.design.design import Designer
from cogfit_science.likelihoods.protocol import evaluate
from cogfit_science.specs.errors import InputError
from cogfit_science.trials.tables import from_table
from tests.support.independent import diffusion, learning, memory, races

DELTA, BASE_LEVEL, QUICK = {"rule": "delta"}, {"rule": "base_level"}, {"intervals": False}
PLAIN_DDM = {"st0": {"fixed": 0}, "sv": {"fixed": 0}}
DDM = {"name": "ddm", "learning": DELTA, "parameters": PLAIN_DDM}
RETRIEVAL = {"name": "actr_lba", "learning": BASE_LEVEL}


def designed(model, table, **fields):
    """Returns the design and the trials that a fit of one person has."""
    job = run_job("fit", data=table, model=model, method=QUICK | {"starts": 1}, checks={"skip": True}, **fields)
    return Designer(parse(job.spec).model)(from_table(job.tables["trials"]))


def bandit(count=80, responses="ab", seed=0):
    rng = np.random.default_rng(seed)
    return {
        "context": rng.choice(list("xyz"), count),
        "response": rng.choice(list(responses), count),
        "reward": np.where(rng.random(count) < 0.1, np.nan, rng.integers(-2, 7, count)),
        "rt": rng.uniform(0.4, 2, count),
        "load": rng.choice(["high", "low"], count),
        "size": rng.normal(size=count),
    }


def as_table(columns):
    return pa.Table.from_pandas(pd.DataFrame(columns).assign(participant="1"))


def test_the_diffusion_with_the_delta_rule_is_the_stated_one():
    columns, parameters = bandit(), {"alpha_loss": {"formula": "~ load"}, "a": {"formula": "~ value + size"}}
    model = {"name": "ddm", "learning": DELTA | {"separate_rates": True}, "parameters": parameters}
    design, trials = designed(model, as_table(columns), select={"renormalize": False})
    v = {"v:intercept": 0, "v:value": 0.4, "a": 1.5, "a:value": 0.03, "a:size": 0.1, "w": 0.45, "t0": 0.2, "sv": 0.7}
    v |= {
        "sw": 0,
        "st0": 0,
        "drift_bias": 0,
        "lapse": 0,
        "alpha_gain": 0.3,
        "alpha_loss": 0.5,
        "alpha_loss:load[low]": -1,
    }
    losses = np.where(columns["load"] == "low", 1 / (1 + np.e), 0.5)
    lead = np.diff(learning.values_before(columns, ["a", "b"], 0.3, losses, initial=2))[:, 0]
    heights, others = (
        1.5 * np.exp(0.03 * lead + 0.1 * columns["size"]),
        {n: v[n] for n in ("w", "t0", "sv", "sw", "st0")},
    )
    expected = np.log(diffusion.density(columns["rt"], columns["response"] == "b", v=0.4 * lead, a=heights, **others))
    assert design.pointwise(trials, design.values_at(v)[None])[0] == pytest.approx(expected)


def test_each_accumulator_of_a_race_has_its_own_value():
    columns = bandit(responses="abc")
    design, trials = designed({"name": "lnr", "learning": DELTA}, as_table(columns), select={"renormalize": False})
    values = design.values_at({"m": 0.2, "m:value": -0.3, "s": 0.6, "t0": 0.2, "lapse": 0, "alpha": 0.25})
    times = stats.lognorm(0.6, 0.2, np.exp(0.2 - 0.3 * learning.values_before(columns, list("abc"), 0.25, 0.25, 2)))
    rts, is_chosen = columns["rt"][:, None], columns["response"][:, None] == np.array(list("abc"))
    expected = np.where(is_chosen, times.logpdf(rts), times.logsf(rts)).sum(axis=1)
    assert design.pointwise(trials, values[None])[0] == pytest.approx(expected)


@pytest.mark.parametrize(("formula", "coefficient"), [("~ log(fan)", 1), ("~ log(fan) + activation", 0.7)])
@pytest.mark.parametrize("base_level", ["exact", "spacing"])
def test_the_race_with_a_base_level_is_the_stated_one(formula, coefficient, base_level):
    columns = learning.retriever(np.random.default_rng(0), 10, 8, 0.5)
    columns["fan"] = columns["item"] % 3 + 1.5
    model = RETRIEVAL | {
        "learning": BASE_LEVEL | {"base_level": base_level},
        "parameters": {"mu_c": {"formula": formula}},
    }
    design, trials = designed(model, as_table(columns), select={"renormalize": False})
    v = {"mu_c": 1, "mu_c:log(fan)": -0.8, "mu_c:activation": 0.7, "mu_f": -1, "sigma_c": 0.8, "sigma_f": 1.2, "F": 1}
    v |= {"start_range": 0, "t_er": 0.7, "lapse": 0, "d": 0.4, "a": 0.4, "c": 0.2, "h": 1}
    levels = memory.activations(columns["item"], columns["onset"], 0.4, 0.2 * (base_level == "spacing"))
    is_scored = np.isfinite(levels)
    mu_c, rts = (1 - 0.8 * np.log(columns["fan"]) + coefficient * levels)[is_scored], columns["rt"][is_scored]
    right, wrong = stats.lognorm(0.8, 0.7, np.exp(-mu_c)), stats.lognorm(1.2, 0.7, np.e)
    as_right, as_wrong = right.logpdf(rts) + wrong.logsf(rts), wrong.logpdf(rts) + right.logsf(rts)
    expected = np.where(columns["correct"][is_scored], as_right, as_wrong)
    assert design.pointwise(trials, design.values_at(v)[None])[0] == pytest.approx(expected, abs=1e-6)


@settings(max_examples=25)
@given(
    st.sampled_from(["ddm", "rdm", "lba", "lnr"]),
    st.sampled_from(["~ 1", "~ load", "~ size"]),
    st.sampled_from(["~ 1", "~ value", "~ value * load", "~ value + size"]),
    st.booleans(),
    st.integers(0, 1000),
)
def test_the_gradient_matches_differences_under_any_formulas(name, of_rate, of_onset, has_window, seed):
    parameters = {"alpha_gain": {"formula": of_rate}, "t0": {"formula": of_onset}}
    parameters |= PLAIN_DDM if name == "ddm" else {}
    model = {"name": name, "learning": DELTA | {"separate_rates": True}, "parameters": parameters}
    select = {"rt": [0.5, 1.8]} if has_window else {}
    design, trials = designed(model, as_table(bandit(60, "ab" if name == "ddm" else "abc", seed)), select=select)
    typical = {p.name: p.typical for p in design.model.parameters} | {"t0": 0.15, "v:value": 0.1, "m:value": -0.1}
    values = design.values_at(typical) * np.random.default_rng(seed).uniform(0.9, 1.1, len(design.parameters))
    data, steps = design.likelihood(trials).data, 1e-6 * np.eye(len(values))[design.free]
    loglik = lambda at: evaluate(design.kernels.loglik, at, data)  # noqa: E731
    differences = [(loglik(values + step)[0] - loglik(values - step)[0]) / 2e-6 for step in steps]
    assert loglik(values)[1][design.free] == pytest.approx(differences, rel=1e-4, abs=1e-4)


def test_a_trial_that_is_held_out_still_teaches():
    design, trials = designed(DDM, as_table(bandit()), select={"renormalize": False})
    values = design.values_at({p.name: p.typical for p in design.model.parameters} | {"v:value": 0.5})[None]
    held = np.arange(80) % 3 == 0
    assert design.pointwise(trials | {"scored": held}, values)[0] == pytest.approx(
        design.pointwise(trials, values)[0, held]
    )


def test_a_choice_teaches_even_if_its_rt_is_lost_or_filtered():
    columns = bandit()
    columns["rt"][5], columns["rt"][9], columns["reward"][[5, 9]] = np.nan, 40, 6
    job = run_job("fit", data=as_table(columns), model=DDM, method=QUICK, select={"rt": [0.1, 10]})
    table, (alpha,) = (
        job.tables["learning"].to_pandas(),
        (r for r in job.rows("estimates") if r["parameter"] == "alpha"),
    )
    values = learning.values_before(columns, ["a", "b"], alpha["estimate"], alpha["estimate"], initial=2)
    chosen = values[np.arange(80), (columns["response"] == "b").astype(int)]
    assert np.flatnonzero(~table.scored).tolist() == [5, 9]
    assert table.value.to_numpy() == pytest.approx(np.diff(values)[:, 0])
    assert table.prediction_error.to_numpy() == pytest.approx(columns["reward"] - chosen, nan_ok=True)


@pytest.mark.slow
def test_simulated_people_learn_from_their_own_responses_as_independent_ones_do():
    rng, count = np.random.default_rng(0), 400
    people = learning.selectors(rng, 30, np.full(count, 0.3), 4, a=1.5)
    schedule = races.study(people).select(["participant", "context"])
    chances = learning.CHANCES[schedule["context"]]
    for name, chance in (("reward_if_right", chances), ("reward_if_wrong", 1 - chances)):
        schedule = schedule.append_column(name, [1.0 * (rng.random(len(chance)) < chance)])
    values = {"alpha": 0.3, "v:value": 4, "a": 1.5, "w": 0.5, "t0": 0.25, "lapse": 0}
    ours = run_job("simulate", model=DDM | {"coded_by": "response"}, schedule=schedule, values=values).tables["trials"]

    def summary(trials, is_better):
        trials = trials.to_pandas().assign(better=is_better, late=np.arange(30 * count) % 30 >= 10)
        last = trials.groupby(["participant", "context"])[["better", "reward"]].shift()
        repeats = (trials.better == last.better).groupby(last.reward).mean()
        return [*trials.groupby("late").better.mean(), *repeats, trials.rt.mean()]

    theirs = races.study(people)
    assert summary(ours, ours["correct"]) == pytest.approx(
        summary(theirs, theirs["response"].to_numpy() == 1), abs=0.03
    )


def test_a_replay_of_real_trials_pays_as_they_did():
    columns = bandit(200)
    columns["reward"] = 1.0 * ((columns["response"] == "a") == (np.arange(200) < 100))
    design, trials = designed(DDM, as_table(columns))
    values = design.values_at({p.name: p.typical for p in design.model.parameters} | {"v:value": 4, "alpha": 0.5})
    replayed = design.respond(trials, values, np.random.default_rng(0))
    assert (replayed["response"][30:85] == "a").mean() > 0.9
    assert (replayed["response"][145:] == "b").mean() > 0.9
    values = {"v:value": 4, "alpha": 0.5, "w": 0.5}
    simulated = run_job("simulate", model=DDM, schedule=as_table(columns), participants=1, values=values)
    assert (simulated.tables["trials"]["response"].to_numpy()[145:] == "b").mean() > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("model", [DDM, RETRIEVAL, {"name": "lnr", "learning": BASE_LEVEL}])
def test_history_predicts_held_out_trials(model):
    people = run_job("simulate", model=model, participants=4, trials=200)
    flat = {"name": model["name"], "parameters": model.get("parameters", {})}
    flat |= {"learning": BASE_LEVEL | {"base_level": "constant"}} if model["learning"] == BASE_LEVEL else {}
    fits = [
        run_job("fit", data=(people, "trials"), model=each, method=QUICK | {"name": "ml"}) for each in (model, flat)
    ]
    assert fits[0].rows("estimates")[0]["status"] == "estimated"
    with_history, without, *_ = run_job("compare", jobs=fits, folds=3).rows("comparison")
    assert with_history["cv_loglik"] > without["cv_loglik"] + 10


@pytest.mark.parametrize(
    ("model", "dropped", "words"),
    [
        (DDM | {"parameters": {"v": {"formula": "~ load"}}}, None, "No formula has value"),
        (DDM | {"parameters": {"v": {"formula": "~ scale(value)"}}}, None, "only as it is"),
        (DDM | {"parameters": {"alpha": {"formula": "~ value"}}}, None, "alpha cannot depend on value"),
        (DDM | {"parameters": {"a": {"formula": "~ reward"}}}, None, "no parameter can depend on it"),
        (DDM | {"learning": BASE_LEVEL | {"base_level": "spacing"}}, None, "a parameter 'a' of its own"),
        (DDM, "context", "or give null if every trial has the same options"),
        (DDM, "reward", "No column was found for reward"),
    ],
)
def test_a_rule_that_cannot_work_is_refused(model, dropped, words):
    with pytest.raises(InputError, match=words):
        run_job("fit", data=as_table({k: v for k, v in bandit().items() if k != dropped}), model=model)
