"""Simulated races."""

import numpy as np

from cogfit_science.arrays import Floats, Ints, Trials
from cogfit_science.models.protocol import Cells
from cogfit_science.models.race import layout as at
from cogfit_science.models.race.form import Form

_ENOUGH_DRAWS = 100_000  # more would only refine the third digit


def _race(form: Form, values: Floats, cells: Cells, rng: np.random.Generator) -> tuple[Floats, Ints, Floats]:
    """Each trial's RT, winner and chance of being stray."""
    lineups, shape = form.lineups(cells), (len(cells.of), len(form.fields))
    which = cells.of if len(lineups) > 1 else slice(None)
    times = form.times(values, lineups, which, rng.random(shape), rng.standard_normal(shape))
    times += values[lineups[..., at.T0]][which]
    winners = times.argmin(axis=1)
    return times[np.arange(len(times)), winners], winners, values[lineups[:, 0, at.LAPSE]][which]


def run(form: Form, schedule: Trials, values: Floats, cells: Cells, rng: np.random.Generator) -> tuple[Trials, Ints]:
    """The trials, and each one's winner."""
    (rt, winners, lapse), count = _race(form, values, cells, rng), len(cells.of)
    stray = rng.random(count) < lapse
    rt = np.where(stray, np.median(rt) * np.abs(rng.standard_cauchy(count)), rt)
    winners = np.where(stray, (rng.random(count) * len(form.fields)).astype(np.int64), winners)
    in_time = rt < schedule.get("deadline", np.inf)
    return {**schedule, "rt": np.where(in_time, rt, np.nan), "correct": (winners == 0) & in_time}, winners


def respond(form: Form, schedule: Trials, values: Floats, cells: Cells, rng: np.random.Generator) -> Trials:
    return run(form, schedule, values, cells, rng)[0]


def predict(form: Form, trials: Trials, values: Floats, cells: Cells, runs: int, rng: np.random.Generator) -> Floats:
    """Stray times have no mean, so the mean RT is the race's alone."""
    count, seed, found = min(runs * len(cells.of), _ENOUGH_DRAWS), rng.integers(2**63), []
    rows = np.arange(count) * len(cells.of) // count
    for row in values:
        rt, winners, lapses = _race(form, row, Cells(cells.of[rows], cells.places), np.random.default_rng(seed))
        in_time, lapse = rt < (trials["deadline"][rows] if "deadline" in trials else np.inf), lapses.mean()
        kept = in_time | ("deadline" in trials)
        if "rt_min" in trials:
            kept &= (rt >= trials["rt_min"][0]) & ((rt <= trials["rt_max"][0]) | ~in_time)
        rts, accuracy = rt[kept & in_time], ((winners == 0) & in_time & kept).sum() / max(kept.sum(), 1)
        found.append((rts.mean() if len(rts) else np.nan, (1 - lapse) * accuracy + lapse / len(form.fields)))
    return np.array(found)
