"""What simulated runs are used for: a person's trials, predictions, and the paper's objective."""

import math
from collections.abc import Callable

import numpy as np

from cogfit_science.likelihoods.observation import window_of
from cogfit_science.likelihoods.protocol import Cells, UnfittableError
from cogfit_science.models.actr_zero_back import layout as at
from cogfit_science.models.actr_zero_back.trials import with_responses
from cogfit_science.numerics.arrays import Floats, Trials

_DRAWS_AT_ONCE = 15_000  # few enough to stay in the cache, and to be allocated without a system call


def simulate_runs(data: Floats, values: Floats, runs: int, rng: np.random.Generator) -> Floats:
    """Returns outcomes by row of `values`, run, kind and event. Every row meets the same noise."""
    from cogfit_science.models.actr_zero_back import simulator

    live = at.events_in(data)[at.LIVE]
    outcomes = np.empty((len(values), runs, at.OUTCOMES, len(live)))
    batch = max(1, _DRAWS_AT_ONCE // int(live.sum() + 1))
    for first in range(0, runs, batch):
        draws = simulator.draw(data, min(batch, runs - first), rng)
        for row, outcome in zip(np.ascontiguousarray(values, dtype=float), outcomes, strict=True):
            simulator.run(data, row, *draws, outcome[first : first + batch])
    return outcomes


def respond(exact: bool, schedule: Trials, values: Floats, cells: Cells, rng: np.random.Generator) -> Trials:
    outcome = simulate_runs(at.pack(schedule, cells, exact), values[None], 1, rng)[0, 0]
    return with_responses(schedule, outcome[at.RUN_RT], outcome[at.RUN_KEY] == at.TARGET)


def predict(
    exact: bool, by_key: bool, trials: Trials, values: Floats, cells: Cells, runs: int, rng: np.random.Generator
) -> Floats:
    """As in the paper, runs are averaged trial by trial first."""
    scored, predictions, window = trials["scored"], [], window_of(trials)
    for outcomes in simulate_runs(at.pack(trials, cells, exact), values, runs, rng):
        rts = outcomes[:, at.RUN_RT]
        if window:
            rts = np.where(window.keeps(rts), rts, np.nan)
        responses, total = (rts == rts).sum(axis=0) * scored, np.fmax(rts, 0).sum(axis=0)
        means = total[responses > 0] / responses[responses > 0]
        right = outcomes[:, at.RUN_KEY] == (trials["trial_type"] == "target") if by_key else outcomes[:, at.FOUND_CUE]
        predictions.append((means.mean() if len(means) else np.nan, right.mean(axis=0)[scored].mean()))
    return np.array(predictions)


def scorer(trials: Trials) -> Callable[[Floats, Floats], Floats]:
    """Makes the function that gives the numbers which the paper compares, from each event's RT and score.

    They are the RTs over the stimulus's duration, a miss taking the mean; the accuracy on each type
    of trial; and the accuracy in each block.
    """
    scored = np.flatnonzero(trials["scored"])
    durations = trials["duration"][scored]
    cells = [np.unique(trials[name][scored], return_inverse=True)[1] for name in ("trial_type", "block")]
    shares = np.vstack([codes == np.arange(codes.max() + 1)[:, None] for codes in cells]).astype(float)
    shares /= shares.sum(axis=1, keepdims=True)

    def measures(rt: Floats, correct: Floats) -> Floats:
        scaled = rt[scored] / durations
        missed = np.isnan(scaled)
        if missed.any():  # a run of nothing but misses has no mean, and takes the whole duration
            scaled[missed] = 1 if missed.all() else scaled[~missed].mean()
        return np.concatenate([scaled, shares @ correct[scored]])

    return measures


def rmse(exact: bool, trials: Trials, cells: Cells) -> Callable[[Floats, np.random.Generator], float]:
    """People are scored on the key that they pressed, and the model on having retrieved the cue."""
    if np.isnan(trials["rt"][trials["scored"]]).all():
        raise UnfittableError("Every trial is a miss.")
    data, measures = at.pack(trials, cells, exact), scorer(trials)
    observed = measures(trials["rt"], trials["correct"])

    def distance(values: Floats, rng: np.random.Generator) -> float:
        outcome = simulate_runs(data, values[None], 1, rng)[0, 0]
        errors = measures(outcome[at.RUN_RT], outcome[at.FOUND_CUE]) - observed
        return math.sqrt(errors @ errors / len(errors))

    return distance
