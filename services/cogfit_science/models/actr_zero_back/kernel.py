"""The zero-back log-likelihood and its gradient.

With S, f, q_j and H as in `retrieval`, a key press has the density f(key, l), where l is its RT less the fixed times. A
miss has the chance S(l_max), where l_max is the longest latency that gives a response. `likelihoods.observation` mixes
either with the contaminants', and gives the weight w with which the model produced the trial.

Which chunk won is hidden. So each one that yields the key gains its chance of having won as part of a reference:

    r_j = w q_j / H.

That strengthens it for later trials, so the gradient comes from a second sweep, backwards in time. There a chunk's
adjoint a_j is what one more reference would add to the log-likelihood of all later trials. With R = sum_j a_j r_j, and
k = 1 for a trial that is scored, the derivative in an activation is

    (r_j (1 - q_j) (k - R + a_j) - (k w + R (1 - w)) q_j) / s.
"""

import math

from cogfit_science.likelihoods import base_level
from cogfit_science.likelihoods.observation_kernel import mixture, mixture_derivatives
from cogfit_science.models.actr_zero_back import layout as at
from cogfit_science.models.actr_zero_back import timing, window
from cogfit_science.models.actr_zero_back.memory import (
    Memory,
    Parameters,
    activate,
    candidates,
    context,
    decision_time,
    empty_memory,
    interruption,
    list_ages,
    motor_time,
    parameters_at,
    remember,
    remember_cue,
    retrieve,
    shown,
    yields,
)
from cogfit_science.models.actr_zero_back.retrieval import compete, log_of, value_of
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import kernel, leaf, reduction, select, stack, view
from cogfit_science.numerics.special import log

_PARAMETERS = at.PARAMETERS
_SHORT_TAPE = 2**15
"""A tape this short goes on the stack, which stays in the cache while a sampler passes from one person to the next."""
_LOG_LATENCY, _MARGIN, _W_DIFFERENCE = range(3)


@leaf
def _observe(memory: Memory, t: int, parameters: Parameters) -> float:
    """Takes one stimulus into memory, and returns its log-likelihood."""
    events, above, s, lapse = memory.events, memory.tape[t, at.ABOVE], parameters.s, parameters.lapse
    key, decided = events[at.KEY, t], interruption(memory, t)
    latency = longest = decided - timing.REQUEST
    contaminant = timing.CONTAMINANT_MISSES
    if key != at.MISS:
        motor = motor_time(key, events[at.LAST_KEY, t])
        latency = events[at.RT, t] - motor - timing.REQUEST - timing.PRODUCTION - 1000 * parameters.t_shift
        decided = decision_time(events[at.RT, t], motor)
        contaminant = (1 - timing.CONTAMINANT_MISSES) / 2 * 1000 / events[at.DURATION, t]
    # Half a millisecond is the rounding of the clock.
    is_possible = key == at.MISS or 0 < latency < min(longest, 1000 * parameters.F) + 0.5
    events[at.LATENCY, t] = latency if is_possible else longest

    # The level is the activation that gives that latency or, for a miss, the least that gives a response.
    level = log(1000 * parameters.F / events[at.LATENCY, t])
    events[at.LEVEL, t] = level = max(level, 0.0) if key == at.MISS else level

    activate(memory, t, parameters)
    survivor, hazard = compete(memory, t, key, level, 1 / s, above)
    factor = 1.0 if key == at.MISS else (1000 * hazard / (s * latency) if is_possible else 0.0)
    modelled = value_of(survivor) * factor
    likelihood = mixture(modelled, contaminant, lapse)
    if likelihood > 1e-300:
        loglik = log(likelihood)
        weight, events[at.D_LAPSE, t] = mixture_derivatives(modelled, contaminant, lapse, 1 / likelihood)
    else:  # only without contaminants, where the logarithms still hold
        loglik = log_of(survivor) + math.log(factor)
        weight, events[at.D_LAPSE, t] = mixture_derivatives(1.0 * (factor > 0), 0.0, lapse, 1.0)
    events[at.WEIGHT, t] = weight

    item, share = shown(memory, t)[1], select(hazard > 0, weight / hazard, 0.0)
    for j in range(candidates(memory, t)):
        chance = share * above[j] * yields(memory, j, item, key)
        retrieve(memory, t, j, select(memory.chunks[at.COUNT, j] > 0, chance, 0.0))
    remember(memory, t, decided)
    return loglik if events[at.SCORED, t] else 0.0


@leaf
def _exact_adjoints(memory: Memory, t: int, values: Floats) -> None:
    """With the exact base level, a reference counts for less in each later trial as it decays."""
    events, adjoints, count = memory.events, memory.chunks[at.ADJOINT], memory.events.shape[1]
    onsets, traces = events[at.ONSET, t + 1 :], events[at.FIRST_TRACE, t + 1 :]
    since, decay_slots = events[at.DECIDED, t] - timing.REQUEST, events[at.PLACES + at.D, t + 1 :]
    for e in range(len(onsets)):
        traces[e] = values[int(decay_slots[e])]
    for e in range(len(onsets)):
        traces[e] = base_level.trace((onsets[e] - since) * 1e-3, traces[e])[0]
    for j in range(candidates(memory, t)):
        adjoints[j] = 0.0
    for later in range(t + 1, count):
        trace, d_strengths = events[at.FIRST_TRACE, later], memory.tape[later, at.STRENGTH]
        for j in range(min(candidates(memory, t), candidates(memory, later))):
            adjoints[j] += trace * d_strengths[j]


@reduction
def _differentiate(memory: Memory, t: int, parameters: Parameters, gradient: Floats) -> None:
    """Adds what one stimulus gives the gradient, through its own likelihood and through the later trials'."""
    events, rows, adjoints = memory.events, memory.tape[t], memory.chunks[at.ADJOINT]
    per_s, key, scored, weight = 1 / parameters.s, events[at.KEY, t], events[at.SCORED, t], events[at.WEIGHT, t]
    later = 0.0
    for j in range(candidates(memory, t)):
        later += adjoints[j] * rows[at.RETRIEVED, j]
    d_log_density = scored * weight + later * (1 - weight)
    gradient[at.LAPSE] += (scored - later) * events[at.D_LAPSE, t] - later / (1 - parameters.lapse)

    level, (category, item) = events[at.LEVEL, t], shown(memory, t)
    d_c, d_Wg, d_Wi, d_decay, d_log_s, d_level = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    for j in range(candidates(memory, t)):
        above, added = rows[at.ABOVE, j], context(memory, j, category, item)
        through_winning = rows[at.RETRIEVED, j] * (1 - above) * (scored - later + adjoints[j])
        d_activation = (through_winning - d_log_density * above) * per_s
        d_log_s -= d_activation * (rows[at.ACTIVATION, j] - level)
        d_level -= d_activation
        d_activation += memory.chunks[at.D_WINDOW, j]
        d_c += d_activation * added.c
        d_Wg += d_activation * added.Wg
        d_Wi += d_activation * added.Wi
        d_decay += d_activation * rows[at.D_DECAY, j]
        rows[at.STRENGTH, j] = d_strength = d_activation / rows[at.STRENGTH, j]  # the row holds this from now on
        adjoints[j] += d_strength
    gradient[at.C] += d_c
    gradient[at.WG] += d_Wg
    gradient[at.WI] += d_Wi
    gradient[at.D] += d_decay
    gradient[at.S] += (d_log_s - (0.0 if key == at.MISS else d_log_density)) * per_s
    gradient[at.F] += d_level / parameters.F if key != at.MISS or level > 0 else 0.0
    gradient[at.T_SHIFT] += 0.0 if key == at.MISS else (d_level + d_log_density) * 1000 / events[at.LATENCY, t]


@kernel
def loglik(values: Floats, data: Floats, gradient: Floats) -> float:
    memory, total, last_key, trial_gradient = empty_memory(data), 0.0, at.MISS, stack(_PARAMETERS)
    events, count, room = memory.events, memory.events.shape[1], stack(_SHORT_TAPE)
    if memory.tape.size <= _SHORT_TAPE and not data[at.POINTWISE]:
        memory = Memory(memory.exact, events, memory.chunks, view(room, 0, memory.tape.shape), memory.log_ages)
    for t in range(count):
        if events[at.LIVE, t]:
            events[at.LAST_KEY, t] = last_key
            if not data[at.HAS_AGES]:
                list_ages(memory, t)
            events[at.LOGLIK, t] = _observe(memory, t, parameters_at(memory, t, values))
            last_key = last_key if events[at.KEY, t] == at.MISS else events[at.KEY, t]
        else:
            remember_cue(memory, t)
    data[at.HAS_AGES] = 1.0
    for k in range(int(data[at.SLOTS])):
        gradient[k] = 0.0
    for t in range(count - 1, -1, -1):
        if not events[at.LIVE, t]:
            continue
        parameters = parameters_at(memory, t, values)
        for k in range(at.PARAMETERS):
            trial_gradient[k] = 0.0
        if data[at.HAS_WINDOW]:
            for j in range(candidates(memory, t)):
                memory.chunks[at.D_WINDOW, j] = 0.0
            if events[at.SCORED, t]:
                earliest, latest = events[at.EARLIEST, t], events[at.LATEST, t]
                events[at.LOGLIK, t] += window.renormalise(memory, t, parameters, earliest, latest, trial_gradient)
        if memory.exact:
            _exact_adjoints(memory, t, values)
        _differentiate(memory, t, parameters, trial_gradient)
        total += events[at.LOGLIK, t]
        for k in range(at.PARAMETERS):
            gradient[int(events[at.PLACES + k, t])] += trial_gradient[k]
    return total


@kernel
def derived(parameters: Floats, data: Floats, gradient: Floats) -> float:
    """Returns log_latency = ln F - 2 Wg/3 - Wi/2, margin = c + Wi/4 - 2 Wg/3, or W_difference = Wg - Wi."""
    c, Wg, Wi, F = parameters[at.C], parameters[at.WG], parameters[at.WI], parameters[at.F]
    for k in range(at.PARAMETERS):
        gradient[k] = 0.0
    if data[0] == _W_DIFFERENCE:
        gradient[at.WG], gradient[at.WI] = 1.0, -1.0
        return float(Wg - Wi)
    gradient[at.WG] = -2 / 3
    if data[0] == _LOG_LATENCY:
        gradient[at.F], gradient[at.WI] = 1 / F, -1 / 2
        return float(math.log(F) - 2 * Wg / 3 - Wi / 2)
    gradient[at.C], gradient[at.WI] = 1.0, 1 / 4
    return float(c + Wi / 4 - 2 * Wg / 3)
