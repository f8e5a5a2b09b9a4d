"""The density of a key press at any RT, and the chance of none by then, as `retrieval` and `window` define them."""

import numpy as np

from cogfit_science.likelihoods.observation_kernel import mixture
from cogfit_science.models.actr_zero_back import layout as at
from cogfit_science.models.actr_zero_back import timing
from cogfit_science.models.actr_zero_back.memory import Memory, empty_memory, interruption, motor_time, parameters_at
from cogfit_science.models.actr_zero_back.window import Latency, add_no_response, add_term, latency_at
from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.numerics.compiled import call, entry, leaf


@leaf
def _chance(memory: Memory, t: int, values: Floats, key: float, rt: float, unused: Floats) -> float:
    parameters, duration = parameters_at(memory, t, values), memory.events[at.DURATION, t]
    longest = Latency(min(interruption(memory, t) - timing.REQUEST, 1000 * parameters.F), 0.0, 0.0)
    if key == at.MISS:
        modelled = add_no_response(memory, t, parameters, rt, longest, 1.0, unused)
        return mixture(modelled, 1 - (1 - timing.CONTAMINANT_MISSES) * min(rt / duration, 1.0), parameters.lapse)
    latency = latency_at(rt, motor_time(key, memory.events[at.LAST_KEY, t]), longest, parameters)
    modelled = add_term(memory, t, parameters, key, latency, 1.0, unused) if latency.value < longest.value else 0.0
    contaminant = (1 - timing.CONTAMINANT_MISSES) / 2 / duration if rt <= duration else 0.0
    return 1000 * mixture(modelled, contaminant, parameters.lapse)


@entry
def answer(loglik: int, values: Floats, data: Floats, events: Ints, keys: Floats, rts: Floats, chances: Floats) -> None:
    """The likelihood's kernel runs first, since it leaves every trial's activations on the tape. RTs are in ms."""
    unused = np.empty(max(len(values), at.PARAMETERS))
    data[at.POINTWISE] = 1.0
    call(loglik, values, data, unused)
    memory = empty_memory(data)
    for k in range(len(events)):
        chances[k] = _chance(memory, events[k], values, keys[k], rts[k], unused)
