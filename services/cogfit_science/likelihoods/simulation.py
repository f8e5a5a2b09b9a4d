"""Simulated choices and RTs: a process's decisions, as `observation` says that they are observed."""

from collections.abc import Sequence

import numpy as np

from cogfit_science.likelihoods.contaminants import contaminant_rts
from cogfit_science.likelihoods.observation import NO_RESPONSE, window_of
from cogfit_science.likelihoods.process import LAPSE, ChoiceProcess
from cogfit_science.likelihoods.protocol import Cells
from cogfit_science.likelihoods.responses import name_codes, response_column
from cogfit_science.numerics.arrays import Floats, Trials

_ENOUGH_DRAWS = 100_000  # more would only refine the third digit


def _lapses(process: ChoiceProcess, values: Floats, cells: Cells) -> Floats:
    """Returns the lapse rate of each trial, or of all if they are in one cell."""
    lapses = values[cells.places[:, 0, process.fields[0, LAPSE]]]
    return lapses[cells.of] if len(lapses) > 1 else lapses


def respond(
    process: ChoiceProcess,
    names: Sequence[str],
    schedule: Trials,
    values: Floats,
    cells: Cells,
    rng: np.random.Generator,
) -> Trials:
    count, answers = len(cells.of), cells.answers[cells.of]
    rts, responses = process.sampler(cells, rng, "C")(values)
    is_lapse = rng.random(count) < _lapses(process, values, cells)
    rts = np.where(is_lapse, contaminant_rts(float(np.median(rts)), count, rng), rts)
    guesses = (rng.random(count) * process.responses).astype(np.int64)
    responses = np.where(is_lapse, name_codes(guesses, answers), responses)
    in_time = rts < schedule.get("deadline", np.inf)
    responses = np.where(in_time, responses, NO_RESPONSE)
    outcomes = {"rt": np.where(in_time, rts, np.nan), "correct": responses == answers}
    return schedule | response_column(names, schedule, cells, responses) | outcomes


def predict(
    process: ChoiceProcess, trials: Trials, values: Floats, cells: Cells, runs: int, rng: np.random.Generator
) -> Floats:
    """Returns the mean RT and the accuracy for each row of values. Contaminants have no mean RT, and are left out."""
    count, means = min(runs * len(cells.of), _ENOUGH_DRAWS), []
    rows = np.arange(count) * len(cells.of) // count
    cells, deadlines = cells.take(rows), trials["deadline"][rows] if "deadline" in trials else np.inf
    sample, answers, window = process.sampler(cells, rng, "F"), cells.answers[cells.of], window_of(trials)
    window = window and window.take(rows)
    for row in values:
        (rts, responses), lapse = sample(row), _lapses(process, row, cells).mean()
        in_time = rts < deadlines
        kept = in_time | ("deadline" in trials)
        if window:
            kept &= window.keeps(rts) | ~in_time
        accuracy = np.count_nonzero((responses == answers) & in_time & kept) / (np.count_nonzero(kept) or 1)
        rts = rts[kept & in_time]
        means.append((rts.mean() if len(rts) else np.nan, (1 - lapse) * accuracy + lapse / process.responses))
    return np.array(means)
