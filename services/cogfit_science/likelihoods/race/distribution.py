"""The race's densities and distribution functions at given times, from its kernel."""

import math
from functools import cache

import numpy as np

from cogfit_science.likelihoods.protocol import Cells
from cogfit_science.likelihoods.race import layout as at
from cogfit_science.likelihoods.race.form import Form
from cogfit_science.numerics.arrays import Floats, Ints, Trials

_SCORES = np.linspace(5.5, -5.5, 70)[:, None]
_STEPS = np.linspace(0, 1, 30)[:, None]
_STRAY_TIMES = np.geomspace(0.01, 1e4, 60)


@cache
def _one_trial(form: Form, winner: int) -> Floats:
    """On parameters that are each accumulator's fields in turn."""
    places = np.arange(len(form.fields) * at.FIELDS).reshape(1, -1, at.FIELDS)
    return form.pack(places, np.zeros(1, dtype=np.int64), np.array([winner]), {"rt": np.ones(1)}, 1)


def densities(form: Form, values: Floats, lineup: Ints, rts: Floats) -> Floats:
    """Of an error and of a correct response, without stray trials."""
    from cogfit_science.likelihoods.race import kernel

    found, own = np.empty((len(lineup), len(rts))), values[lineup]
    own[:, at.LAPSE] = 0
    for winner, row in enumerate(found):
        kernel.each_density(kernel.loglik.address, own.ravel(), _one_trial(form, winner).copy(), rts, row)
    return np.array([found[1:].sum(axis=0), found[0]])


def _grid(form: Form, values: Floats, lineup: Ints) -> Floats:
    """RTs that follow each accumulator, however narrow or wide."""
    starts = np.zeros((len(_SCORES) + 1, 1))
    starts[-1] = 1 - 1e-4
    scores = np.vstack([_SCORES, _SCORES[:1]])
    logs = np.log(np.clip(form.times(values, lineup[None], slice(None), starts, scores), 1e-8, 1e8))
    near = logs[-1] + _STEPS * (np.minimum(logs[len(_SCORES) // 2], logs[0] + 6) - logs[-1])
    # Untruncated rates pass through 0 between two scores, which leaves the slow tail without points.
    slow = logs[len(_SCORES) // 2].min() + 8 * _STEPS * (form.rates == at.Rates.NORMAL) + 0 * logs[0]
    rts: Floats = np.unique(values[lineup[:, at.T0]] + np.exp(np.vstack([logs, near, slow]).round(6)))
    return rts


def cumulative(form: Form, values: Floats, trials: Trials, places: Ints) -> tuple[Floats, Floats]:
    """Times, and the chance of an error and of a correct response by each, in the cell that has these places."""
    (lineup,), typical = form.lineups(Cells(np.zeros(1, dtype=np.int64), places[None])), at.typical_rt(trials)
    rts, lapse = _grid(form, values, lineup), values[lineup[0, at.LAPSE]]
    waits = rts - values[lineup[:, at.T0]].min()
    rates = densities(form, values, lineup, rts) * waits
    race = np.zeros(rates.shape)
    race[:, 1:] = np.cumsum((rates[:, 1:] + rates[:, :-1]) * np.diff(np.log(waits)), axis=1)
    race /= max(race[:, -1].sum(), 1e-300)
    times = np.unique(np.concatenate([[0], rts, typical * _STRAY_TIMES]))
    own, chances = np.array([np.interp(times, rts, row) for row in race]), np.array([[len(lineup) - 1], [1]])
    return times, (1 - lapse) * own + lapse * chances / len(lineup) * np.arctan(times / typical) * 2 / math.pi
