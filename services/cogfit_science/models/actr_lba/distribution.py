"""The race's densities and distribution functions at given times, from its kernel."""

import math

import numpy as np

from cogfit_science.arrays import Floats, Trials
from cogfit_science.models.actr_lba.layout import pack, typical_rt

_SCORES = np.linspace(-5.5, 5.5, 70)
_STRAY_TIMES = np.geomspace(0.01, 1e4, 60)


def densities(values: Floats, rts: Floats) -> Floats:
    """Of an error and of a correct response, without stray trials."""
    from cogfit_science.models.actr_lba import kernel

    found, plain = np.empty((2, len(rts))), np.append(values[:7], 0.0)
    for row, wins in zip(found, _ONE_TRIAL, strict=True):
        kernel.each_density(kernel.loglik.address, plain, wins.copy(), rts, row)
    return found


_ONE_TRIAL = [pack([np.ones(count) for count in wins], 1) for wins in ((0, 1), (1, 0))]


def decision_times(values: Floats) -> Floats:
    """A grid that follows each accumulator, however narrow or wide."""
    mus, sigmas, F, start_range = values[:2, None], values[2:4, None], values[4], values[5]
    b = F / (1 - start_range / 2)
    far = math.log(b) - mus + sigmas * _SCORES
    near = np.linspace(far[:, 0] + math.log(max(1 - start_range, 1e-4)), far[:, len(_SCORES) // 2], 30)
    times: Floats = np.exp(np.unique(np.clip(np.concatenate([far.ravel(), near.ravel()]), -20, 20).round(6)))
    return times


def cumulative(values: Floats, trials: Trials) -> tuple[Floats, Floats]:
    """Times, and the chance of an error and of a correct response by each."""
    t_er, lapse, typical, waits = values[6], values[7], typical_rt(trials), decision_times(values)
    rates = densities(values, t_er + waits) * waits
    race = np.zeros(rates.shape)
    race[:, 1:] = np.cumsum((rates[:, 1:] + rates[:, :-1]) * np.diff(np.log(waits)), axis=1)
    race /= max(race[:, -1].sum(), 1e-300)
    times = np.unique(np.concatenate([[0], t_er + waits, typical * _STRAY_TIMES]))
    own = np.array([np.interp(times, t_er + waits, row) for row in race])
    return times, (1 - lapse) * own + lapse * np.arctan(times / typical) / math.pi
