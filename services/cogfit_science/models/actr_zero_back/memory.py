"""Declarative memory during the task: the one activation function of the simulator and the likelihood.

A chunk is a kind, a category and an item. With B for its base level (see `likelihoods.base_level`), and with `cat` and
`item` equal to 1 where it matches the stimulus, its activation before noise is (Rice & Stocco, 2021)

    a cue:        A = B + 2 Wg / 3 + (1 + cat + item) Wi / 4 - (1 - cat)
    a stimulus:   A = B + c        + (2 + cat + item) Wi / 4 - (1 - cat).

The simulator knows which chunk each trial retrieved. The likelihood knows only each chunk's chance of it. Both pass
that to `retrieve`, and it counts as so much of a reference.
"""

from typing import NamedTuple

from cogfit_science.likelihoods import base_level
from cogfit_science.likelihoods.block import VECTOR
from cogfit_science.models.actr_zero_back import layout as at
from cogfit_science.models.actr_zero_back import timing
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import inline, leaf, select, view
from cogfit_science.numerics.special import log

ABSENT = -1e3
"""The activation of the chunks that pad a row, which never win."""


class Memory(NamedTuple):
    exact: bool
    events: Floats
    chunks: Floats
    tape: Floats
    log_ages: Floats


class Parameters(NamedTuple):
    c: float
    Wg: float
    Wi: float
    F: float
    d: float
    s: float
    t_shift: float
    lapse: float


class Context(NamedTuple):
    """What a stimulus adds to a chunk's activation: multiples of three parameters, less a penalty for mismatch."""

    c: float
    Wg: float
    Wi: float
    penalty: float


@inline
def empty_memory(data: Floats) -> Memory:
    count, width = int(data[at.EVENTS]), int(data[at.WIDTH])
    chunks = at.HEADER + at.EVENT_FIELDS * count
    tape = chunks + at.CHUNK_FIELDS * width
    memory = Memory(
        data[at.EXACT] > 0,
        view(data, at.HEADER, (at.EVENT_FIELDS, count)),
        view(data, chunks, (at.CHUNK_FIELDS, width)),
        view(data, tape, (count, at.TAPE_ROWS, width)),
        view(data, tape + count * at.TAPE_ROWS * width, (count, width)),
    )
    for j in range(width):
        memory.chunks[at.COUNT, j] = memory.chunks[at.ADJOINT, j] = 0.0
    return memory


@inline
def candidates(memory: Memory, t: int) -> int:
    """Returns how many chunks compete at an event, padded to whole vectors. None do at a cue."""
    return (int(memory.events[at.LIVE, t]) + VECTOR - 1) & -VECTOR


@inline
def _value(memory: Memory, t: int, values: Floats, parameter: int) -> float:
    return float(values[int(memory.events[at.PLACES + parameter, t])])


@inline
def parameters_at(memory: Memory, t: int, values: Floats) -> Parameters:
    return Parameters(
        _value(memory, t, values, at.C),
        _value(memory, t, values, at.WG),
        _value(memory, t, values, at.WI),
        _value(memory, t, values, at.F),
        _value(memory, t, values, at.D),
        _value(memory, t, values, at.S),
        _value(memory, t, values, at.T_SHIFT),
        _value(memory, t, values, at.LAPSE),
    )


@inline
def shown(memory: Memory, t: int) -> tuple[float, float]:
    """Returns an event's category and item."""
    chunk = int(memory.events[at.CHUNK, t])
    return memory.chunks[at.CATEGORY, chunk], memory.chunks[at.ITEM, chunk]


@inline
def context(memory: Memory, j: int, category: float, item: float) -> Context:
    """A cue holds two of the goal's three sources of activation.

    The imaginal buffer's four are the position, which every chunk holds, the kind, the category and the item.
    """
    cue = memory.chunks[at.IS_CUE, j]
    same_category = 1.0 if memory.chunks[at.CATEGORY, j] == category else 0.0
    same_item = 1.0 if memory.chunks[at.ITEM, j] == item else 0.0
    return Context(1 - cue, cue * (2 / 3), (2 - cue + same_category + same_item) / 4, 1 - same_category)


@leaf
def _exact_levels(memory: Memory, t: int, now: float, d: float) -> None:
    events, rows = memory.events, memory.tape[t]
    for e in range(t):
        events[at.FIRST_TRACE, e], events[at.FIRST_D_TRACE, e] = base_level.trace(
            (now - events[at.STORED, e]) * 1e-3, d
        )
    for e in range(t):
        lag = (now - events[at.DECIDED, e]) * 1e-3
        events[at.SECOND_TRACE, e], events[at.SECOND_D_TRACE, e] = base_level.trace(lag, d)
    strengths, d_decays = rows[at.STRENGTH], rows[at.D_DECAY]
    for j in range(candidates(memory, t)):
        strengths[j] = d_decays[j] = 0.0
    for e in range(t):
        trace, d_trace, chunk = events[at.SECOND_TRACE, e], events[at.SECOND_D_TRACE, e], int(events[at.CHUNK, e])
        retrieved = memory.tape[e, at.RETRIEVED]
        for j in range(candidates(memory, e)):
            strengths[j] += trace * retrieved[j]
            d_decays[j] += d_trace * retrieved[j]
        strengths[chunk] += trace + events[at.FIRST_TRACE, e]
        d_decays[chunk] += d_trace + events[at.FIRST_D_TRACE, e]
    for j in range(candidates(memory, t)):
        strengths[j] = strength = strengths[j] if strengths[j] > 0 else 1.0
        rows[at.ACTIVATION, j] = log(strength)
        d_decays[j] /= strength


@inline
def list_ages(memory: Memory, t: int) -> None:
    """Fills in the log of each chunk's age at a stimulus, which the optimised base level needs."""
    now = memory.events[at.ONSET, t] + timing.REQUEST
    for j in range(0 if memory.exact else candidates(memory, t)):
        memory.log_ages[t, j] = base_level.log_of_lag((now - memory.chunks[at.CREATED, j]) * 1e-3)


@inline
def _activation(memory: Memory, j: int, level: float, category: float, item: float, parameters: Parameters) -> float:
    added = context(memory, j, category, item)
    spread = parameters.c * added.c + parameters.Wg * added.Wg + parameters.Wi * added.Wi - added.penalty
    return select(memory.chunks[at.COUNT, j] > 0, level + spread, ABSENT)


@inline
def activate(memory: Memory, t: int, parameters: Parameters) -> None:
    """Puts on the tape each chunk's activation at a stimulus, before noise, and what its gradient needs."""
    chunks, rows, (category, item) = memory.chunks, memory.tape[t], shown(memory, t)
    if memory.exact:
        _exact_levels(memory, t, memory.events[at.ONSET, t] + timing.REQUEST, parameters.d)
        for j in range(candidates(memory, t)):
            rows[at.ACTIVATION, j] = _activation(memory, j, rows[at.ACTIVATION, j], category, item, parameters)
        return
    for j in range(candidates(memory, t)):
        level, rows[at.D_DECAY, j] = base_level.optimised(chunks[at.LOG_COUNT, j], memory.log_ages[t, j], parameters.d)
        rows[at.STRENGTH, j] = select(chunks[at.COUNT, j] > 0, chunks[at.COUNT, j], 1.0)
        rows[at.ACTIVATION, j] = _activation(memory, j, level, category, item, parameters)


@inline
def _add_references(memory: Memory, j: int, count: float) -> None:
    memory.chunks[at.COUNT, j] = total = memory.chunks[at.COUNT, j] + count
    memory.chunks[at.LOG_COUNT, j] = log(total if total > 0 else 1.0)


@inline
def retrieve(memory: Memory, t: int, j: int, chance: float) -> None:
    memory.tape[t, at.RETRIEVED, j] = chance
    _add_references(memory, j, chance)


@inline
def remember(memory: Memory, t: int, decided: float) -> None:
    """Stores an event's own chunk, twice. `decided` counts from the onset."""
    events, chunks = memory.events, memory.chunks
    onset, chunk = events[at.ONSET, t], int(events[at.CHUNK, t])
    stored = min(decided, interruption(memory, t)) if events[at.LIVE, t] else decided
    events[at.STORED, t], events[at.DECIDED, t] = onset + stored, onset + decided
    if chunks[at.COUNT, chunk] == 0:
        chunks[at.CREATED, chunk] = onset + stored
    _add_references(memory, chunk, 2.0)


@inline
def remember_cue(memory: Memory, t: int) -> None:
    remember(memory, t, timing.REQUEST if t else timing.FIRST_CUE)


@inline
def interruption(memory: Memory, t: int) -> float:
    """Returns the time from a stimulus's onset to noticing that it has gone."""
    return float(memory.events[at.DURATION, t] + timing.NOTICE)


@inline
def yields(memory: Memory, j: int, item: float, key: float) -> float:
    """Returns 1 if retrieving a chunk leads to pressing that key while that item is on the screen, and else 0."""
    return select(memory.chunks[at.ITEM, j] == item, 1.0 * (key == at.TARGET), 1.0 * (key == at.NONTARGET))


@inline
def motor_time(key: float, last_key: float) -> float:
    return timing.FIRST_PRESS if last_key == at.MISS else (timing.SAME_KEY if key == last_key else timing.OTHER_KEY)


@inline
def decision_time(rt: float, motor: float) -> float:
    """Returns when a key press was decided on. A contaminant's is taken to be no sooner than any other can be."""
    return max(rt - motor, timing.REQUEST + timing.PRODUCTION)
