"""Simulated races."""

import numpy as np

from cogfit_science.likelihoods.protocol import Cells
from cogfit_science.likelihoods.race import layout as at
from cogfit_science.likelihoods.race.form import Form
from cogfit_science.numerics.arrays import Floats, Ints, Trials

_ENOUGH_DRAWS = 100_000  # more would only refine the third digit


def _race(form: Form, values: Floats, cells: Cells, starts: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """When each trial's accumulators arrive, and its chance of being stray."""
    lineups = form.lineups(cells)
    which = cells.of if len(lineups) > 1 else slice(None)
    times = form.times(values, lineups, which, starts, scores)
    times += values[lineups[..., at.T0]][which]
    return times, values[lineups[:, 0, at.LAPSE]][which]


def run(form: Form, schedule: Trials, values: Floats, cells: Cells, rng: np.random.Generator) -> tuple[Trials, Ints]:
    """The trials, and each one's winner."""
    count, racers = len(cells.of), len(form.fields)
    times, lapse = _race(form, values, cells, rng.random((count, racers)), rng.standard_normal((count, racers)))
    rt, winners, stray = times.min(axis=1), times.argmin(axis=1), rng.random(count) < lapse
    rt = np.where(stray, np.median(rt) * np.abs(rng.standard_cauchy(count)), rt)
    winners = np.where(stray, (rng.random(count) * racers).astype(np.int64), winners)
    in_time = rt < schedule.get("deadline", np.inf)
    return {**schedule, "rt": np.where(in_time, rt, np.nan), "correct": (winners == 0) & in_time}, winners


def respond(form: Form, schedule: Trials, values: Floats, cells: Cells, rng: np.random.Generator) -> Trials:
    return run(form, schedule, values, cells, rng)[0]


def predict(form: Form, trials: Trials, values: Floats, cells: Cells, runs: int, rng: np.random.Generator) -> Floats:
    """Stray times have no mean, so the mean RT is the race's alone."""
    count, found = min(runs * len(cells.of), _ENOUGH_DRAWS), []
    rows, shape = np.arange(count) * len(cells.of) // count, (len(form.fields), count)
    draws = rng.random(shape).T, rng.standard_normal(shape).T  # so that NumPy's inner loops are the long ones
    cells, deadlines = Cells(cells.of[rows], cells.places), trials["deadline"][rows] if "deadline" in trials else np.inf
    for row in values:
        times, lapses = _race(form, row, cells, *draws)
        rt, lapse = times.min(axis=1), lapses.mean()
        in_time = rt < deadlines
        kept = in_time | ("deadline" in trials)
        if "rt_min" in trials:
            kept &= (rt >= trials["rt_min"][0]) & ((rt <= trials["rt_max"][0]) | ~in_time)
        rts, right = rt[kept & in_time], (times[:, 0] == rt) & in_time & kept
        accuracy = np.count_nonzero(right) / (np.count_nonzero(kept) or 1)
        found.append((rts.mean() if len(rts) else np.nan, (1 - lapse) * accuracy + lapse / len(form.fields)))
    return np.array(found)
