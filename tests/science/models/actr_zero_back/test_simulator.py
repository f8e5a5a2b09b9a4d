from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogfit_science.models.actr_zero_back import behaviour, simulator
from cogfit_science.models.actr_zero_back import layout as at
from cogfit_science.models.actr_zero_back.trials import with_responses
from cogfit_science.models.registry import MODELS
from tests.science.helpers import read_rows
from tests.support import pyactup_zero_back

MODEL = MODELS["actr_zero_back"]
TYPICAL = {parameter.name: parameter.typical for parameter in MODEL.parameters}
KEYS = {"target": at.TARGET, "nontarget": at.NONTARGET, "": at.MISS}


def runs_in(path):
    return {key: list(rows) for key, rows in groupby(read_rows(path), lambda row: (row["set"], row["base_level"]))}


def column(rows, name):
    return np.array([float(row[name] or "nan") for row in rows])


def values_of(settings, name, s):
    return np.array([*(settings["sets"][name][p] for p in ("c", "Wg", "Wi", "F", "d")), s, 0, 0])


def replay(schedule, values, exact, candidates):
    """One run on Lisp's own noise: the stimuli's outcomes, and the activation of each of its candidates."""
    data, stimuli = at.pack(schedule, MODEL.alike(len(schedule["kind"])), exact), np.flatnonzero(schedule["scored"])
    chunks = list(dict.fromkeys(schedule["kind"] + ":" + schedule["item"]))
    events, slots = np.array([(stimuli[int(row["trial"]) - 1], chunks.index(row["chunk"])) for row in candidates]).T
    live = at.events_in(data)[at.LIVE].astype(int)
    assert np.array_equal(np.bincount(events, minlength=len(live)), live)

    noise, chances = simulator.draw(data, 1, np.random.default_rng(0))
    noise[0, (np.cumsum(live) - live)[events] + slots] = column(candidates, "noise") / 0.2
    outcome = np.empty((1, at.OUTCOMES, len(live)))
    simulator.run(data, values, noise, chances, outcome)
    width = int(data[1])
    tape = data[at.HEADER + at.EVENT_FIELDS * len(live) + at.CHUNK_FIELDS * width :][: len(live) * at.TAPE_ROWS * width]
    return outcome[0][:, stimuli], tape.reshape(len(live), at.TAPE_ROWS, width)[events, at.ACTIVATION, slots]


@pytest.mark.parametrize(("kind", "trials"), [("noisefree", 640), ("replay", 240)])
def test_every_lisp_trial_and_candidate_matches(lisp, lisp_settings, schedule, kind, trials):
    runs, candidates = runs_in(lisp / f"{kind}_trials.csv"), runs_in(lisp / f"{kind}_candidates.csv")
    assert sum(map(len, runs.values())) == trials
    for (name, base_level), rows in runs.items():
        theirs = candidates[name, base_level]
        outcome, activations = replay(schedule, values_of(lisp_settings, name, 0.2), base_level == "exact", theirs)
        np.testing.assert_array_equal(np.rint(1000 * outcome[at.RUN_RT]), column(rows, "rt_ms"))
        assert outcome[at.RUN_KEY].tolist() == [KEYS[row["response"]] for row in rows]
        assert outcome[at.FOUND_CUE].tolist() == column(rows, "cue_retrieved").tolist()
        assert np.abs(activations + column(theirs, "noise") - column(theirs, "activation")).max() < 1e-5


@pytest.mark.slow
def test_noisy_runs_have_lisps_statistics_on_every_trial(lisp, lisp_settings, schedule):
    runs, stimuli, rng = runs_in(lisp / "noisy_trials.csv"), schedule["scored"], np.random.default_rng(0)
    assert len(runs) == 6
    for (name, base_level), rows in runs.items():
        data = at.pack(schedule, MODEL.alike(len(schedule["kind"])), base_level == "exact")
        values = values_of(lisp_settings, name, 0.2)
        rt, key, found_cue = behaviour.simulate_runs(data, values[None], 10_000, rng)[0].swapaxes(0, 1)[:, :, stimuli]
        responses = column(rows, "n_responses")
        error = np.nanstd(rt, axis=0) * np.sqrt(1 / responses + 1 / np.isfinite(rt).sum(axis=0))
        assert np.abs((np.nanmean(rt, axis=0) - column(rows, "rt_mean_ms") / 1000) / error).max() < 4
        squares = (rt - np.nanmean(rt, axis=0)) ** 2
        difference = np.nanmean(squares, axis=0) - (column(rows, "rt_sd_ms") / 1000) ** 2
        assert np.abs(difference / (np.nanstd(squares, axis=0) * error / np.nanstd(rt, axis=0))).max() < 4
        for percent in (10, 50, 90):
            p, quantile = percent / 100, column(rows, f"rt_p{percent}_ms") / 1000
            below = ((rt < quantile).sum(axis=0) + (rt <= quantile).sum(axis=0)) / 2 / np.isfinite(rt).sum(axis=0)
            assert np.abs((below - p) / (np.sqrt(p * (1 - p)) * error / np.nanstd(rt, axis=0))).max() < 4
        right = key == (schedule["trial_type"] == "target")[stimuli]
        for ours, rate in ((right, "key_accuracy"), (found_cue, "cue_retrieved_rate"), (np.isnan(rt), "miss_rate")):
            # Anscombe's transform gives a proportion the same variance even beside 0 and 1.
            a, b = (
                np.arcsin(np.sqrt((p * n + 3 / 8) / (n + 3 / 4)))
                for p, n in ((ours.mean(0), 1e4), (column(rows, rate), 1e3))
            )
            assert np.abs(2 * (a - b) / np.sqrt(1e-4 + 1e-3)).max() < 4


@pytest.mark.parametrize("name", ["paper_mean", "powell_start", "confusable"])
def test_the_papers_objective_has_its_worked_values(lisp, lisp_settings, schedule, name):
    person, stimuli = runs_in(lisp / "replay_trials.csv")["paper_mean", "optimized"], schedule["scored"]
    rt, target = np.full(len(stimuli), np.nan), np.zeros(len(stimuli), dtype=bool)
    rt[stimuli], target[stimuli] = column(person, "rt_ms") / 1000, [row["response"] == "target" for row in person]
    distance = MODEL.rmse(with_responses(schedule, rt, target), MODEL.alike(len(schedule["kind"])))
    rmse = distance(values_of(lisp_settings, name, 0), np.random.default_rng(0))
    assert rmse == pytest.approx(lisp_settings["objective_examples"]["rmse"][name], abs=1e-6)


@pytest.mark.parametrize("c", [-0.43, 0.1, 0.5])
def test_the_benchmarks_peer_retrieves_the_cue_on_the_same_trials(c):
    rng, values = np.random.default_rng(0), TYPICAL | {"lapse": 0, "s": 0, "c": c}
    schedule = MODEL.schedule(80, rng)
    cues = schedule["item"][~schedule["scored"]].repeat(10)
    theirs = [chunk == ("cue", cue) for chunk, cue in zip(pyactup_zero_back.run(schedule, values), cues, strict=True)]
    ours = behaviour.simulate_runs(
        at.pack(schedule, MODEL.alike(len(schedule["kind"])), False), np.array([[*values.values()]]), 1, rng
    )[0, 0, at.FOUND_CUE]
    assert ours[schedule["scored"]].tolist() == theirs


@given(st.floats(-0.2, 0.8), st.integers(0, 1000))
def test_the_ridge_changes_no_trial_by_more_than_the_rounding_of_f(k, seed):
    moved = TYPICAL | {"c": TYPICAL["c"] + k, "Wg": TYPICAL["Wg"] + 1.5 * k, "F": TYPICAL["F"] * np.exp(k)}
    here, there = (MODEL.simulate(values, 20, np.random.default_rng(seed)) for values in (TYPICAL, moved))
    np.testing.assert_allclose(here["rt"], there["rt"], atol=0.0021)


@given(st.integers(1, 200), st.integers(0, 1000))
def test_a_made_up_schedule_has_hcps_proportions(count, seed):
    schedule = MODEL.schedule(count, np.random.default_rng(seed))
    assert schedule["scored"].sum() == count
    assert np.diff(schedule["onset"]).min() == 2.5
    for block in range(1, count // 10 + 1):
        types = schedule["trial_type"][schedule["block"] == block].tolist()
        assert [types.count(kind) for kind in (None, "target", "lure", "nonlure")] == [1, 2, 3, 5]


def test_a_made_up_schedule_has_the_papers_onsets(schedule):
    assert np.array_equal(MODEL.schedule(80, np.random.default_rng(0))["onset"], schedule["onset"])


def test_stray_trials_are_guesses_at_any_time_or_misses():
    people = [MODEL.simulate(TYPICAL | {"lapse": 0.5}, 80, np.random.default_rng(seed)) for seed in range(200)]
    rt, correct = (np.concatenate([p[name][p["scored"]] for p in people]) for name in ("rt", "correct"))
    assert np.isnan(rt).mean() == pytest.approx(0.125, abs=0.01)
    assert (rt < 0.25).mean() == pytest.approx(0.375 / 8, abs=0.006)
    assert correct[rt < 0.25].mean() == pytest.approx(0.5, abs=0.06)
