"""actr_memory, against Lisp ACT-R, the published spacing example, and a plain statement of its likelihood."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit

from cogfit_jobs.in_process import run_job
from cogfit_science.likelihoods.protocol import Cells, evaluate
from cogfit_science.models.actr_memory.model import MemorySpec
from cogfit_science.specs.errors import InputError
from tests.science.helpers import plain, read_rows
from tests.science.reporting.drawn import figure_of

MODEL, QUICK = {"name": "actr_memory"}, {"intervals": False}
EQUAL_ITEMS = {"s_item": {"fixed": 0}}
KINDS = ["exact", "optimised", "hybrid", "spacing", "constant"]


def activations(onsets, sittings=None, base_level="exact", recent=1, **values):
    model, count = MemorySpec(name="actr_memory", base_level=base_level, recent=recent).build(), len(onsets)
    trials = {"item": np.full(count, "a", dtype=object), "onset": np.array(onsets, dtype=float)}
    trials |= {"sitting": np.array(sittings or [1] * count)} | dict.fromkeys(
        ("scored", "correct", "rt"), np.arange(count) > 0
    )
    row = np.array([({"s_item": 0} | values).get(p.name, p.typical) for p in model.parameters], dtype=float)
    return model.tables(trials, row, cells := model.alike(count)) | model.forecasts(trials, row, row[None], cells)


def test_base_levels_match_lisp(shared):
    rows = read_rows(shared / "reference/actr/base_level_lisp.csv")
    assert len(rows) == 75
    for row in rows:
        kind, times = row["optimized_learning"], [*row["reference_times_s"].split(), row["now_s"]]
        options = {"base_level": "hybrid", "recent": int(kind)} if kind.isdecimal() else {"base_level": kind}
        tables = activations(list(map(float, times)), d=float(row["decay"]), **options)["activations"]["activation"][-1]
        assert tables == pytest.approx(float(row["base_level"]), abs=1e-5), row


def test_spacing_matches_pavlik_and_andersons_example():
    tables = activations([0, 126, 252, 4844, 5877], base_level="spacing", a=0.176787, c=0.216967)["activations"]
    assert tables["activation"][1:] == pytest.approx([-0.85499, -0.43320, -0.92997, -0.61748], abs=1e-5)


def test_time_between_sessions_is_scaled_and_so_is_a_forecast():
    tables = activations([0, 10, 1010, 1030], [1, 1, 2, 2], h=0.1, d=0.5)
    assert tables["activations"]["activation"][-1] == pytest.approx(np.log(130**-0.5 + 120**-0.5 + 20**-0.5))
    assert tables["forecast"]["delay"][0] == 3600
    assert tables["forecast"]["activation"][0] == pytest.approx(
        np.log(np.sum((360 + np.array([130, 120, 20, 0])) ** -0.5))
    )


@pytest.mark.parametrize("window", [None, (0.8, 3), (0.3, 30)])
@pytest.mark.parametrize("deadline", [None, 4])
@pytest.mark.parametrize("spread", [0, 0.25])
def test_the_likelihood_is_the_stated_one(window, deadline, spread):
    model, rng = MemorySpec(name="actr_memory").build(), np.random.default_rng(1)
    v = {p.name: p.typical for p in model.parameters} | {"offset": 0.2, "lapse": 0.05, "s_item": spread}
    trials, expected = limited(model, v, 100, rng, window, deadline), []
    difficulties, beliefs = np.linspace(-6, 6, 121), {}
    trials["rt"][np.flatnonzero(trials["correct"] & trials["scored"])[:2]] = np.nan, window[0] if window else 0.1
    contaminants, limit = stats.halfcauchy(scale=np.nanmedian(trials["rt"])), deadline or np.inf
    for t in np.flatnonzero(trials["scored"]):
        lags = trials["onset"][t] - trials["onset"][:t][trials["item"][:t] == trials["item"][t]]
        level, rt = np.log((lags ** -v["d"]).sum()) + v["offset"] - spread * difficulties, trials["rt"][t]
        recalls = stats.fisk(1 / (v["f"] * v["s_rt"]), v["t_er"], v["F"] * np.exp(-v["f"] * level))
        parts = [(0.95 * expit((level - v["tau"]) / v["s"]), recalls), (0.05 * 0.5, contaminants)]
        in_time = sum(share * times.cdf(limit) for share, times in parts)
        chance = in_time if trials["correct"][t] else 1 - in_time
        if rt > 0:
            low, high = window or (0, np.inf)
            inside = sum(share * (times.cdf(min(high, limit)) - times.cdf(low)) for share, times in parts)
            chance *= sum(share * times.pdf(rt) for share, times in parts) / inside
        belief = beliefs.get(trials["item"][t], stats.norm.pdf(difficulties))
        expected.append(np.log(belief @ chance / belief.sum()))
        beliefs[trials["item"][t]] = belief * chance
    (design, trials), values = plain(model, trials), np.array(list(v.values()))
    total = evaluate(design.kernels.loglik, values, design.likelihood(trials).data)[0]
    # The kernel has nine difficulties, where this has 121.
    assert total == pytest.approx(sum(expected), abs=0.05 if spread else 1e-6)
    assert design.pointwise(trials, values[None])[0] == pytest.approx(expected, abs=0.03 if spread else 1e-6)


def limited(model, values, count, rng, window, deadline):
    schedule = model.schedule(count, rng)
    rows = len(schedule["item"])
    schedule |= {"deadline": np.full(rows, float(deadline))} if deadline else {}
    trials = model.respond(schedule, np.array(list(values.values())), model.alike(rows), rng)
    if window:
        trials["scored"] &= ~((trials["rt"] < window[0]) | (trials["rt"] > window[1]))
        trials |= {"rt_min": np.full(rows, window[0]), "rt_max": np.full(rows, window[1])}
    return trials


@settings(max_examples=60)
@given(st.sampled_from(KINDS), st.booleans(), st.integers(1, 3), st.integers(0, 10**6), st.booleans(), st.booleans())
def test_the_gradient_matches_finite_differences_in_every_cell(kind, latency, recent, seed, window, deadline):
    model = MemorySpec(name="actr_memory", base_level=kind, latency=latency, recent=recent).build()
    rng, size = np.random.default_rng(seed), len(model.parameters)
    limits = (0.8, 3) if window and latency else None, 4 * (deadline and latency)
    trials = limited(model, {p.name: p.typical for p in model.parameters}, 60, rng, *limits)
    trials["sitting"] = np.sort(rng.integers(3, size=len(trials["rt"])))
    trials["item_score"] = rng.normal(size=len(trials["rt"]))
    trials |= {"most_trimmed": np.full(len(trials["rt"]), 0.2)} if limits[0] and recent == 1 else {}
    cells = Cells(rng.integers(2, size=len(trials["rt"])), np.arange(2 * size).reshape(2, 1, size), np.zeros(2, int))
    values = np.tile([p.typical or 0.1 for p in model.parameters], 2) * rng.uniform(0.6, 1.4, 2 * size)
    data, address = model.likelihood(trials, {}, cells).data, model.kernels().loglik
    derivatives = [
        (evaluate(address, values + h, data)[0] - evaluate(address, values - h, data)[0]) / 2e-7
        for h in 1e-7 * np.eye(2 * size)
    ]
    assert evaluate(address, values, data)[1] == pytest.approx(derivatives, rel=1e-4, abs=1e-4)


@pytest.mark.slow
def test_decay_is_recovered():
    values = {"d": {"normal": [0.5, 0.1]}, "s": 0.3}
    model = MODEL | {"parameters": {"s": {"fixed": 0.3}}}
    job = run_job("recover", model=model, participants=200, trials=[300], values=values)
    (d,) = [row for row in job.rows("recovery") if row["parameter"] == "d"]
    assert d["r"] >= 0.8
    assert 0.88 <= d["coverage"] <= 0.98


@pytest.fixture(scope="module")
def people():
    return run_job("simulate", model=MODEL, participants=4, trials=200)


@pytest.fixture(scope="module")
def clean(people):
    return run_job("fit", data=(people, "trials"), model=MODEL, method=QUICK)


def fit(frame, **fields):
    return run_job("fit", data=frame.to_csv(index=False).encode(), **{"model": MODEL, "method": QUICK} | fields)


def frame(people):
    return people.tables["trials"].to_pandas()[["participant", "item", "onset", "correct", "rt"]]


def estimates(job):
    return job.tables["estimates"]["estimate"].to_numpy()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "fields"),
    [
        (lambda x: x.assign(onset=x.onset * 1000 + 1.7e12, rt=x.rt * 1000), {}),
        (lambda x: x.assign(onset=pd.to_datetime(x.onset + 1.7e9, unit="s")), {}),
        (lambda x: x.assign(onset=x.onset / 86_400), {"units": {"onset": "d"}}),
        (lambda x: x.assign(responded_at=x.onset + x.rt.fillna(0)).drop(columns="onset"), {}),
        (
            lambda x: x.assign(correct=x.correct.map({True: "hit", False: "no"}).fillna("STUDY")),
            {"columns": {"study": {"column": "correct", "values": ["study"]}}},
        ),
    ],
)
def test_other_codings_give_the_same_fit(people, change, fields):
    trials = frame(people).assign(rt=lambda x: x.rt.clip(upper=5.9))
    assert estimates(fit(change(trials), **fields)) == pytest.approx(estimates(fit(trials)), rel=2e-3, abs=2e-3)


def test_a_first_showing_leaves_a_trace_and_is_not_scored(people, clean):
    assert {(row["reason"]) for row in clean.rows("excluded")} == {"first showing"}
    assert [row["n_trials"] for row in clean.rows("fits")] == [200] * 4
    guessed = frame(people).assign(correct=lambda x: x.correct.astype("boolean").fillna(False))
    assert estimates(fit(guessed)) == pytest.approx(estimates(clean))
    table = clean.tables["activations"].to_pandas()
    assert (table.activation.isna() == (table.showing == 1)).all()
    assert len(clean.tables["forecast"]) == 4 * 20 * 3


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda x: x.assign(onset=x.onset / 86_400), "Check the unit"),
        (lambda x: x.assign(onset=x.onset // 200), "seem not to be in seconds"),
        (lambda x: x.assign(onset=x.onset % 600), "mark a clock that restarts"),
        (lambda x: x.drop(columns="onset"), "or else name responded_at"),
    ],
)
def test_doubtful_times_are_refused(people, change, words):
    with pytest.raises(InputError, match=words):
        fit(change(frame(people)))


def test_a_clock_that_restarts_gets_the_session_gap(people):
    trials = frame(people).assign(session=lambda x: x.onset // 600, onset=lambda x: x.onset % 600)
    onsets = fit(trials, model=MODEL | {"session_gap": 1000}).tables["trials"]["onset"].to_numpy()
    assert set(np.diff(onsets[:220])) == {6, 1000}


def test_without_rts_only_accuracy_is_fitted(people):
    job = fit(frame(people).drop(columns="rt"))
    assert {row["parameter"] for row in job.rows("estimates") if row["status"] != "fixed"} == {
        "d",
        "tau",
        "s",
        "s_item",
    }
    assert job.spec["model"]["latency"] is False
    panels = [axes for name in job.figures for axes in figure_of(job, name).axes]
    labels = {label for axes in panels for label in (axes.get_xlabel(), axes.get_ylabel())}
    assert "Accuracy" in labels
    assert not [label for label in labels if "RT" in label]


def test_the_ridge_is_exact_and_is_refused_when_open(people):
    free = {"offset": {"free": True}}
    with pytest.raises(InputError, match="cannot tell offset, tau, F apart"):
        run_job("fit", data=(people, "trials"), model=MODEL | {"parameters": free}, method={"name": "ml"})
    fits = [
        run_job(
            "fit",
            data=(people, "trials"),
            model=MODEL | {"parameters": {"offset": {"fixed": k}}},
            method=QUICK | {"name": "ml"},
        )
        for k in (0, 0.7)
    ]
    assert fits[0].tables["fits"]["loglik"].to_numpy() == pytest.approx(
        fits[1].tables["fits"]["loglik"].to_numpy(), abs=1e-3
    )
    model = MODEL | {"parameters": EQUAL_ITEMS}
    moved = run_job("recover", model=model, participants=8, trials=[3000], values={"offset": 0.7}, method=QUICK)
    assert all(abs(row["bias"]) < 0.07 for row in moved.rows("recovery"))


@pytest.mark.slow
def test_the_other_tasks_come_through_the_protocol(people, clean):
    constant = run_job("fit", data=(people, "trials"), model=MODEL | {"base_level": "constant"}, method=QUICK)
    history, flat, *_ = run_job("compare", jobs=[clean, constant], folds=3).rows("comparison")
    assert history["cv_loglik"] > flat["cv_loglik"] + 50
    assert len(run_job("importance", job=clean).rows("ranking")) == 8
    model = MODEL | {"base_level": "spacing", "parameters": {"offset": {"formula": "~ kind"}} | EQUAL_ITEMS}
    job = run_job(
        "recover",
        model=model,
        participants=6,
        trials=[1500],
        factors={"kind": ["a", "b"]},
        values={"offset:kind[b]": 0.5},
        method=QUICK,
    )
    (effect,) = [row for row in job.rows("recovery") if row["parameter"] == "offset:kind[b]"]
    assert effect["mae"] < 0.08


def test_times_that_mark_responses_bring_a_warning(shared):
    content = (shared / "data/trials/sense2016_vocabulary_practice.csv").read_bytes()
    content = b"\n".join(content.split(b"\n")[:2000])
    fits = [
        run_job("fit", data=content, model=MODEL, method=QUICK, columns=given)
        for given in ({}, {"responded_at": "time"})
    ]
    assert ["seem to mark responses" in " ".join(job.warnings) for job in fits] == [True, False]


def bias_in(parameter, truth, trials, **fields):
    model, fields = MODEL | {"parameters": EQUAL_ITEMS}, fields | {"checks": {"skip": True}}
    estimates = run_job("fit", data=trials, model=model, method=QUICK, **fields).rows("estimates")
    return np.median([row["estimate"] for row in estimates if row["parameter"] == parameter]) / truth - 1


@pytest.mark.slow
def test_a_deadline_and_a_window_bias_nothing_unless_they_are_ignored():
    values = {p.name: p.typical for p in MemorySpec(name="actr_memory").build().parameters} | {"s_item": 0}
    study = {"model": MODEL, "participants": 30, "trials": 1000, "values": values}
    whole, hurried = (run_job("simulate", **study, **more).tables["trials"] for more in ({}, {"deadline": 3}))
    assert abs(bias_in("f", 0.7, whole, select={"rt": [0.3, 3]})) < 0.08
    assert bias_in("f", 0.7, whole, select={"rt": [0.3, 3], "renormalize": False}) < -0.15
    assert abs(bias_in("f", 0.7, hurried)) < 0.08
    assert abs(bias_in("f", 0.7, hurried.drop_columns("deadline"))) < 0.08
    assert bias_in("f", 0.7, hurried.drop_columns("deadline"), select={"infer_limits": False}) < -0.15


def test_predictions_allow_for_a_deadline_and_a_window():
    model = MemorySpec(name="actr_memory").build()
    values, rng = {p.name: p.typical for p in model.parameters} | {"lapse": 0}, np.random.default_rng(0)
    trials = limited(model, values, 40_000, rng, None, 3)
    cells, row = model.alike(len(trials["rt"])), np.array([list(values.values())])
    rts, accuracy = trials["rt"][trials["correct"]], trials["correct"][trials["scored"]].mean()
    assert model.predict(trials, row, cells, 1, rng)[0] == pytest.approx([rts.mean(), accuracy], abs=0.01)
    trials |= {"rt_min": np.full(len(cells.of), 1.2), "rt_max": np.full(len(cells.of), 2.5)}
    assert model.predict(trials, row, cells, 1, rng)[0, 0] == pytest.approx(
        rts[(rts > 1.2) & (rts < 2.5)].mean(), abs=0.02
    )


@pytest.mark.parametrize("changes", [{"columns": {"rt": None}}, {"model": MODEL | {"latency": False}}])
def test_a_deadline_needs_rts(changes):
    trials = run_job("simulate", model=MODEL, participants=1).tables["trials"]
    with pytest.raises(InputError, match="A deadline needs RTs"):
        run_job("fit", **{"data": trials, "model": MODEL, "deadline": 3} | changes)
