import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import logistic

from cogfit_science.models.actr_zero_back import behaviour
from cogfit_science.models.actr_zero_back import layout as at
from cogfit_science.models.actr_zero_back.model import ZeroBackSpec
from cogfit_science.models.actr_zero_back.trials import with_responses
from cogfit_science.models.registry import MODELS
from tests.science.helpers import evaluate, plain

MODEL = MODELS["actr_zero_back"]
TYPICAL = {parameter.name: parameter.typical for parameter in MODEL.parameters}
RANGES = {
    "c": (-1, 0.5),
    "Wg": (0, 2),
    "Wi": (0, 2),
    "F": (1.2, 6),
    "d": (0.1, 0.9),
    "s": (0.1, 0.6),
    "t_shift": (-0.05, 0.1),
    "lapse": (0.001, 0.3),
}
VALUES = st.fixed_dictionaries({name: st.floats(*ends) for name, ends in RANGES.items()})


def loglik(trials, values, exact=False):
    return evaluate(
        MODEL.kernels().loglik,
        [values[name] for name in TYPICAL],
        at.pack_observed(trials, MODEL.alike(len(trials["rt"])), exact),
    )


def by_the_book(trials, exact, c, Wg, Wi, F, d, s, t_shift, lapse):
    """The documented likelihood, chunk by chunk, in seconds."""
    memory, last_key, total = {}, None, 0.0
    for t, row in enumerate(
        zip(*(trials[k] for k in ("kind", "category", "item", "onset", "response", "rt")), strict=True)
    ):
        kind, category, item, onset, key, rt = row
        if kind == "cue":
            memory.setdefault(row[:3], []).append((onset + (0.185 if t else 0.785), 2))
            continue
        means = []
        for (its_kind, its_category, its_item), references in memory.items():
            lags, counts = np.transpose([(max(0.05, onset + 0.185 - when), count) for when, count in references])
            base = math.log(counts @ lags**-d) if exact else math.log(counts.sum() / (1 - d)) - d * math.log(lags[0])
            shared = (its_category == category) + (its_item == item)
            added = 2 * Wg / 3 + Wi / 4 * (1 + shared) if its_kind == "cue" else Wi / 4 * (2 + shared) + c
            means.append(base + added - (its_category != category))
        wins, decided = np.zeros(len(means)), 2.085
        if key is None:
            density = (1 - lapse) * logistic.cdf(max(0, math.log(F / 1.9)), means, s).prod() + lapse / 4
        else:
            decided = rt - (0.21 if last_key is None else 0.06 if key == last_key else 0.16)
            if 0 < (latency := decided - 0.235 - t_shift) < min(1.9, F) + 0.0005:
                level, yields = math.log(F / latency), [(chunk[2] == item) == (key == "target") for chunk in memory]
                below = logistic.logcdf(level, means, s)
                wins = (1 - lapse) * np.exp(logistic.logpdf(level, means, s) - below + below.sum()) * yields / latency
            density, last_key, decided = wins.sum() + lapse * 0.75 / 2 / 2, key, max(decided, 0.235)
        for references, win in zip(memory.values(), wins, strict=True):
            references.append((onset + decided, win / density))
        memory.setdefault(row[:3], []).extend([(onset + min(decided, 2.085), 1), (onset + decided, 1)])
        total += math.log(density) * trials["scored"][t]
    return total


def someone(values, seed, count=45):
    rng = np.random.default_rng(seed)
    trials = MODEL.simulate(values, count, rng)
    return trials | {"scored": trials["scored"] & (rng.random(len(trials["rt"])) < 0.9)}


@settings(max_examples=30)
@given(VALUES, VALUES, st.booleans(), st.integers(0, 1000))
def test_the_kernel_computes_the_documented_likelihood(truth, values, exact, seed):
    trials = someone(truth, seed)
    values["t_shift"] += 1e-7  # off the millisecond, where rounding decides whether a latency is zero
    assert loglik(trials, values, exact)[0] == pytest.approx(by_the_book(trials, exact, **values), abs=1e-7)


def within(window, trials):
    outside = (trials["rt"] < window[0]) | (trials["rt"] > window[1])
    ends = {name: np.full(len(outside), end) for name, end in zip(("rt_min", "rt_max"), window, strict=True)}
    return trials | ends | {"scored": trials["scored"] & ~outside}


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("seed", range(20))
def test_the_gradient_matches_finite_differences(seed, exact):
    rng = np.random.default_rng(seed)
    values = {name: rng.uniform(*ends) for name, ends in RANGES.items()}
    trials = someone(values, seed)
    trials = within([(0.33, 1.2), (0.6, 2.2), (0.2, 1.75)][seed % 3], trials) if seed % 2 else trials
    rises = [
        loglik(trials, values | {name: x + 1e-6}, exact)[0] - loglik(trials, values | {name: x - 1e-6}, exact)[0]
        for name, x in values.items()
    ]
    assert loglik(trials, values, exact)[1] == pytest.approx(np.array(rises) / 2e-6, rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("changes", [{}, {"F": 9, "lapse": 0.2}, {"F": 1.2, "Wg": -1.2, "t_shift": 0.1, "s": 0.4}])
def test_the_likelihood_of_a_trial_is_the_simulators_distribution(changes):
    """After two cues nothing is hidden, so the two must agree exactly: on each key, on misses, and on the mean RT."""
    values, rng = TYPICAL | {"d": 0.2, "lapse": 0} | changes, np.random.default_rng(0)
    schedule = {name: column[[0, 11, 12]] for name, column in MODEL.schedule(20, rng).items()}
    schedule |= {
        "category": np.full(3, "x", object),
        "item": np.array(["a", "b", "b"], object),
        "onset": np.arange(3) * 2.5,
    }
    outcomes = behaviour.simulate_runs(
        at.pack(schedule, MODEL.alike(len(schedule["kind"])), False), np.array([[*values.values()]]), 100_000, rng
    )[0, :, :, 2]

    def chance(rt, target):
        return math.exp(loglik(with_responses(schedule, np.array([np.nan, np.nan, rt]), np.full(3, target)), values)[0])

    rts = np.arange(0.001, 2.5, 0.002)
    assert chance(np.nan, False) == pytest.approx(np.isnan(outcomes[:, at.RUN_RT]).mean(), abs=0.005)
    for target in (False, True):
        chances = np.array([chance(rt, target) for rt in rts]) * 0.002 - (rts > 2) * values["lapse"] * 0.002 * 0.75 / 4
        simulated = outcomes[outcomes[:, at.RUN_KEY] == target, at.RUN_RT]
        assert chances.sum() == pytest.approx(len(simulated) / len(outcomes), abs=0.005)
        assert chances @ rts / chances.sum() == pytest.approx(simulated.mean(), abs=0.01)


@given(VALUES, st.floats(0, 1))
def test_the_likelihood_and_the_derived_quantities_are_flat_along_the_trade_off(values, k):
    values["F"] += 0.71  # above 1.9, where the threshold cannot notice
    moved = values | {"c": values["c"] + k, "Wg": values["Wg"] + 1.5 * k, "F": values["F"] * math.exp(k)}
    trials = someone(values, 0)
    assert loglik(trials, moved)[0] == pytest.approx(loglik(trials, values)[0], abs=1e-8)
    here, there = (
        plain(MODEL, trials)[0].with_derived(np.array([x[name] for name in TYPICAL]))[-3:-1] for x in (values, moved)
    )
    assert here == pytest.approx(there)
    assert here[0] == pytest.approx(math.log(values["F"]) - 2 * values["Wg"] / 3 - values["Wi"] / 2)
    assert here[1] == pytest.approx(values["c"] + values["Wi"] / 4 - 2 * values["Wg"] / 3)


def test_without_contaminants_a_response_under_the_models_floor_is_impossible():
    trials = MODEL.simulate(TYPICAL | {"lapse": 0}, 20, np.random.default_rng(0))
    trials["rt"][5] = 0.2
    assert loglik(trials, TYPICAL | {"lapse": 0})[0] == -math.inf
    assert math.isfinite(loglik(trials, TYPICAL)[0])


def test_the_base_level_may_be_spelled_either_way():
    assert ZeroBackSpec(name="actr_zero_back", base_level="optimized").base_level == "optimised"


@pytest.mark.parametrize("window", [(0.6, 0.9), (0.3, 1.45), (0.75, 30)])
@pytest.mark.parametrize("changes", [{"lapse": 0}, {"F": 1.2, "Wg": -0.5, "t_shift": 0.05, "s": 0.4, "lapse": 0.1}])
@pytest.mark.parametrize("trial", [1, 6])
def test_within_a_window_the_chances_of_all_that_can_be_kept_add_up_to_one(window, changes, trial):
    values, history = TYPICAL | changes, MODEL.simulate(TYPICAL | {"lapse": 0}, 6, np.random.default_rng(1))
    history = {name: column[: trial + 1] for name, column in history.items()}
    is_last = np.arange(trial + 1) == trial

    def chance(rt, target):
        trials = with_responses(
            history, np.where(is_last, rt, history["rt"]), np.where(is_last, target, history["response"] == "target")
        )
        return math.exp(loglik(within(window, trials | {"scored": is_last}), values)[0])

    rts = np.arange(window[0] + 0.0005, min(window[1], 2.5), 0.001)
    # The likelihood gives a contaminant's press its density at any RT, though none comes after the stimulus.
    unkept = 2 * (rts > 2).sum() * 0.001 * chance(2.49, True) if window[1] > 2.5 else 0
    presses = sum(chance(rt, target) for rt in rts for target in (False, True)) * 0.001 - unkept
    assert presses + chance(np.nan, False) == pytest.approx(1, abs=1e-3)
