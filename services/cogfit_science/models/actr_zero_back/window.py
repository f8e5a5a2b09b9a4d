"""The chance that a trial is kept by a window on the RTs, which `likelihoods.observation` divides its likelihood by.

With S and f as in `retrieval`, a miss has the chance S(l_max), where l_max is the longest latency of a response.
Repeating the last key is quicker than changing it. So if the RT x leaves the latency a for a change and b for a repeat,
both held to between 0 and l_max, the chance of no response by x is

    N(x) = S(a) - integral from a to b of f(last key, l) dl,

which Gauss-Legendre quadrature gives. A window from x_1 to x_2 keeps N(x_1) - N(x_2) + S(l_max) of the trials.
"""

import math
from typing import NamedTuple

from numpy.polynomial.legendre import leggauss

from cogfit_science.likelihoods.observation_kernel import mixture, mixture_derivatives
from cogfit_science.models.actr_zero_back import layout as at
from cogfit_science.models.actr_zero_back import timing
from cogfit_science.models.actr_zero_back.memory import Memory, Parameters, candidates, interruption, shown, yields
from cogfit_science.models.actr_zero_back.retrieval import compete, value_of
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import inline, leaf

_NODES, _WEIGHTS = (tuple(half.tolist()) for half in ((leggauss(4)[0] + 1) / 2, leggauss(4)[1] / 2))


class Latency(NamedTuple):
    """A latency in ms, with its derivatives."""

    value: float
    d_shift: float
    d_F: float


@inline
def latency_at(rt: float, motor: float, longest: Latency, parameters: Parameters) -> Latency:
    latency = rt - motor - timing.REQUEST - timing.PRODUCTION - 1000 * parameters.t_shift
    if latency >= longest.value:
        return longest
    return Latency(latency, -1000.0, 0.0) if latency > 0 else Latency(0.0, 0.0, 0.0)


@leaf
def add_term(
    memory: Memory, t: int, parameters: Parameters, key: float, latency: Latency, weight: float, gradient: Floats
) -> float:
    """Returns f(key, l) or, for a miss, S(l). Its derivatives, times the weight, go to the gradient and the chunks."""
    if latency.value <= 0:
        return 1.0 if key == at.MISS else 0.0
    level, per_s, item = math.log(1000 * parameters.F / latency.value), 1 / parameters.s, shown(memory, t)[1]
    # The row of chances belongs to the trial's own likelihood, so these borrow one that is not needed again.
    above, activations = memory.chunks[at.LOG_COUNT], memory.tape[t, at.ACTIVATION]
    survivor, hazard = compete(memory, t, key, level, per_s, above)
    per_hazard = 0.0 if key == at.MISS else value_of(survivor) * per_s / latency.value
    value = value_of(survivor) if key == at.MISS else per_hazard * hazard
    d_level, d_log_s = 0.0, -value * (key != at.MISS)
    for j in range(candidates(memory, t)):
        d_activation = above[j] * (per_hazard * yields(memory, j, item, key) * (1 - above[j]) - value) * per_s
        memory.chunks[at.D_WINDOW, j] += weight * d_activation
        d_level -= d_activation
        d_log_s -= d_activation * (activations[j] - level)
    d_latency = -(d_level + value * (key != at.MISS)) / latency.value
    gradient[at.S] += weight * d_log_s * per_s
    gradient[at.F] += weight * (d_level / parameters.F + d_latency * latency.d_F)
    gradient[at.T_SHIFT] += weight * d_latency * latency.d_shift
    return value


@leaf
def add_no_response(
    memory: Memory, t: int, parameters: Parameters, rt: float, longest: Latency, sign: float, gradient: Floats
) -> float:
    """Returns N(rt), and adds its derivatives with a sign."""
    last_key = memory.events[at.LAST_KEY, t]
    a = latency_at(rt, timing.FIRST_PRESS if last_key == at.MISS else timing.OTHER_KEY, longest, parameters)
    b = latency_at(rt, timing.FIRST_PRESS if last_key == at.MISS else timing.SAME_KEY, longest, parameters)
    chance = add_term(memory, t, parameters, at.MISS, a, sign, gradient)
    span = Latency(b.value - a.value, b.d_shift - a.d_shift, b.d_F - a.d_F)
    for k in range(len(_NODES) if span.value > 0 else 0):
        u, weight = _NODES[k], _WEIGHTS[k]
        node = Latency(a.value + u * span.value, a.d_shift + u * span.d_shift, a.d_F + u * span.d_F)
        mass = weight * add_term(memory, t, parameters, last_key, node, -sign * weight * span.value, gradient)
        chance -= mass * span.value
        gradient[at.T_SHIFT] -= sign * mass * span.d_shift
        gradient[at.F] -= sign * mass * span.d_F
    return chance


@leaf
def renormalise(
    memory: Memory, t: int, parameters: Parameters, earliest: float, latest: float, gradient: Floats
) -> float:
    """Returns what the window adds to a trial's log-likelihood.

    Its derivatives in the parameters go to the gradient, and those in the activations to the chunks. Both start at 0.
    """
    duration, timeout = memory.events[at.DURATION, t], interruption(memory, t) - timing.REQUEST
    longest = Latency(timeout, 0.0, 0.0) if timeout < 1000 * parameters.F else Latency(1000 * parameters.F, 0.0, 1000.0)
    modelled = add_no_response(memory, t, parameters, earliest, longest, 1.0, gradient)
    if latency_at(latest, timing.FIRST_PRESS, longest, parameters).value < longest.value:
        modelled -= add_no_response(memory, t, parameters, latest, longest, -1.0, gradient)
        modelled += add_term(memory, t, parameters, at.MISS, longest, 1.0, gradient)
    presses = (min(max(latest, 0.0), duration) - min(max(earliest, 0.0), duration)) / duration
    contaminant = timing.CONTAMINANT_MISSES + (1 - timing.CONTAMINANT_MISSES) * presses
    kept = mixture(modelled, contaminant, parameters.lapse)
    if not kept > 1e-100:
        return -math.inf
    d_modelled, (_, d_lapse) = (
        -(1 - parameters.lapse) / kept,
        mixture_derivatives(modelled, contaminant, 0.0, -1 / kept),
    )
    for k in range(at.PARAMETERS):
        gradient[k] = d_lapse if k == at.LAPSE else d_modelled * gradient[k]
    for j in range(candidates(memory, t)):
        memory.chunks[at.D_WINDOW, j] *= d_modelled
    return -math.log(kept)
