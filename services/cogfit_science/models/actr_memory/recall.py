"""The log-likelihood of recalls and their RTs, given the activations.

Trials go in blocks through rows of a buffer, so that the loop over them vectorises.
"""

import math

from cogfit_science.likelihoods.race.layout import SHORTEST_DECISION
from cogfit_science.models.actr_memory import layout as at
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import inline, leaf, select, stack
from cogfit_science.numerics.special import exp, log

_BLOCK, _FIRST, _COUNT = 64, at.PLACES + at.ORDER.index("tau"), 7
# Each parameter's row holds its values, and then its slopes. The activation's does likewise.
_TAU, _S, _LAPSE, _F, _EXPONENT, _S_RT, _T_ER, _ACTIVATION, _CORRECT, _RT, _STRAY, _TERM, _ROWS = range(
    0, 13 * _BLOCK, _BLOCK
)


@inline
def _logistic(z: float) -> tuple[float, float]:
    """And its log."""
    small = exp(-abs(z))
    return select(z > 0, 1.0, small) / (1 + small), select(z > 0, 0.0, z) - log(1 + small)


@inline
def _trial(rows: Floats, i: int) -> None:
    activation, per_s, lapse, stray = rows[_ACTIVATION + i], 1 / rows[_S + i], rows[_LAPSE + i], rows[_STRAY + i]
    sign = 2 * rows[_CORRECT + i] - 1
    z = sign * (activation - rows[_TAU + i]) * per_s
    chance, log_modelled = _logistic(z)

    per_F, per_f, per_s_rt = 1 / rows[_F + i], 1 / rows[_EXPONENT + i], 1 / rows[_S_RT + i]
    is_timed, is_late = rows[_RT + i] > 0, rows[_RT + i] > rows[_T_ER + i]
    time = select(is_late, rows[_RT + i] - rows[_T_ER + i], 1.0)
    y, per_time = (log(time * per_F) * per_f + activation) * per_s_rt, 1 / time
    below, log_below = _logistic(y)
    ramp = select(time < SHORTEST_DECISION, time * (1 / SHORTEST_DECISION), 1.0)  # as in the race
    latency = 2 * log_below - y + log(ramp * ramp * (3 - 2 * ramp) * per_f * per_s_rt * per_time)
    log_modelled += select(is_timed, select(is_late, latency, -math.inf), 0.0)

    # Without strays the terms stay in logs, where they cannot underflow.
    modelled = exp(select(lapse > 0, log_modelled, select(log_modelled > -300, log_modelled, -300.0)))
    density = (1 - lapse) * modelled + lapse * stray
    share = (1 - lapse) * modelled / density
    rows[_TERM + i], rows[_LAPSE + i] = select(lapse > 0, log(density), log_modelled), (stray - modelled) / density

    by_z, timed_share = share * (1 - chance) * per_s, select(is_timed & is_late, share, 0.0)
    by_y = timed_share * (1 - 2 * below)
    by_log_time = by_y * per_f * per_s_rt + timed_share * (6 * (1 - ramp) / (3 - 2 * ramp) - 1)
    rows[_TAU + i], rows[_S + i], rows[_F + i] = -by_z * sign, -by_z * z, -by_y * per_f * per_s_rt * per_F
    rows[_EXPONENT + i] = -(by_y * (y - activation * per_s_rt) + timed_share) * per_f
    rows[_S_RT + i], rows[_T_ER + i] = -(by_y * y + timed_share) * per_s_rt, -by_log_time * per_time
    rows[_ACTIVATION + i] = by_z * sign + by_y * per_s_rt


@leaf
def observe(values: Floats, fields: Floats, gradient: Floats) -> float:
    """It leaves among the fields each scored trial's log-likelihood, and the slope of that in its activation."""
    rows, places, total, t = stack(_ROWS), stack(_BLOCK), 0.0, 0
    while t < fields.shape[1]:
        size = 0
        while t < fields.shape[1] and size < _BLOCK:
            if fields[at.SCORED, t]:
                for k in range(_COUNT):
                    place = fields[_FIRST + k, t]
                    rows[k * _BLOCK + size] = values[int(place)] if place >= 0 else 1.0
                rows[_ACTIVATION + size], rows[_CORRECT + size] = fields[at.ACTIVATION, t], fields[at.CORRECT, t]
                rows[_RT + size], rows[_STRAY + size], places[size] = fields[at.RT, t], fields[at.STRAY, t], t
                size += 1
            t += 1
        for i in range(size):
            _trial(rows, i)
        for i in range(size):
            own = int(places[i])
            fields[at.TERM, own], fields[at.WORTH, own] = rows[_TERM + i], rows[_ACTIVATION + i]
            total += rows[_TERM + i]
            for k in range(_COUNT):
                if fields[_FIRST + k, own] >= 0:
                    gradient[int(fields[_FIRST + k, own])] += rows[k * _BLOCK + i]
    return total
