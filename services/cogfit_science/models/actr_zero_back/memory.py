"""Declarative memory during the task: the one activation function of the simulator and the likelihood.

The simulator knows which chunk each trial retrieved. The likelihood knows only each chunk's chance
of it. Both pass that to `retrieve`, and it counts as so much of a reference.
"""

from typing import NamedTuple

from cogfit_science.likelihoods import base_level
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


@inline
def empty_memory(data: Floats) -> Memory:
    count, width = int(data[0]), int(data[1])
    chunks = at.HEADER + at.EVENT_FIELDS * count
    memory = Memory(
        data[2] > 0,
        view(data, at.HEADER, (at.EVENT_FIELDS, count)),
        view(data, chunks, (at.CHUNK_FIELDS, width)),
        view(data, chunks + at.CHUNK_FIELDS * width, (count, at.TAPE_ROWS, width)),
    )
    for j in range(width):
        memory.chunks[at.COUNT, j] = memory.chunks[at.WORTH, j] = 0.0
    return memory


@inline
def candidates(memory: Memory, t: int) -> int:
    """How many chunks compete at an event, padded to whole vectors; none at a cue."""
    return (int(memory.events[at.LIVE, t]) + at.LANES - 1) & -at.LANES


@inline
def parameters_at(memory: Memory, t: int, values: Floats, own: Floats) -> None:
    for k in range(at.PARAMETERS):
        own[k] = values[int(memory.events[at.PLACES + k, t])]


@inline
def shown(memory: Memory, t: int) -> tuple[float, float]:
    """An event's category and item."""
    own = int(memory.events[at.CHUNK, t])
    return memory.chunks[at.CATEGORY, own], memory.chunks[at.ITEM, own]


@inline
def context(memory: Memory, j: int, category: float, item: float) -> tuple[float, float, float, float]:
    """What a stimulus adds to a chunk's activation: multiples of c, Wg and Wi, and a mismatch penalty.

    A cue holds two of the goal's three sources. The imaginal buffer's four are the position, which
    every chunk holds, the kind, the category and the item.
    """
    cue = memory.chunks[at.IS_CUE, j]
    same_category = 1.0 if memory.chunks[at.CATEGORY, j] == category else 0.0
    same_item = 1.0 if memory.chunks[at.ITEM, j] == item else 0.0
    return 1 - cue, cue * (2 / 3), (2 - cue + same_category + same_item) / 4, 1 - same_category


@leaf
def _exact_levels(memory: Memory, t: int, now: float, d: float) -> None:
    events, rows = memory.events, memory.tape[t]
    for e in range(t):
        events[at.FIRST_TRACE, e], events[at.FIRST_SLOPE, e] = base_level.trace((now - events[at.STORED, e]) * 1e-3, d)
    for e in range(t):
        lag = (now - events[at.DECIDED, e]) * 1e-3
        events[at.SECOND_TRACE, e], events[at.SECOND_SLOPE, e] = base_level.trace(lag, d)
    strengths, slopes = rows[at.STRENGTH], rows[at.BY_DECAY]
    for j in range(candidates(memory, t)):
        strengths[j] = slopes[j] = 0.0
    for e in range(t):
        left, slope, own = events[at.SECOND_TRACE, e], events[at.SECOND_SLOPE, e], int(events[at.CHUNK, e])
        retrieved = memory.tape[e, at.RETRIEVED]
        for j in range(candidates(memory, e)):
            strengths[j] += left * retrieved[j]
            slopes[j] += slope * retrieved[j]
        strengths[own] += left + events[at.FIRST_TRACE, e]
        slopes[own] += slope + events[at.FIRST_SLOPE, e]
    for j in range(candidates(memory, t)):
        strengths[j] = strength = strengths[j] if strengths[j] > 0 else 1.0
        rows[at.ACTIVATION, j] = log(strength)
        slopes[j] /= strength


@inline
def activate(memory: Memory, t: int, c: float, Wg: float, Wi: float, d: float) -> None:
    """Put on the tape each chunk's activation at a stimulus, before noise, and what its gradient needs."""
    chunks, rows, now = memory.chunks, memory.tape[t], memory.events[at.ONSET, t] + timing.REQUEST
    if memory.exact:
        _exact_levels(memory, t, now, d)
    else:
        for j in range(candidates(memory, t)):
            age = (now - chunks[at.CREATED, j]) * 1e-3
            rows[at.ACTIVATION, j], rows[at.BY_DECAY, j] = base_level.optimised(chunks[at.LOG_COUNT, j], age, d)
            rows[at.STRENGTH, j] = select(chunks[at.COUNT, j] > 0, chunks[at.COUNT, j], 1.0)
    category, item = shown(memory, t)
    for j in range(candidates(memory, t)):
        by_c, by_goal, by_imaginal, penalty = context(memory, j, category, item)
        activation = rows[at.ACTIVATION, j] + c * by_c + Wg * by_goal + Wi * by_imaginal - penalty
        rows[at.ACTIVATION, j] = select(chunks[at.COUNT, j] > 0, activation, ABSENT)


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
    """Store an event's own chunk, twice. `decided` counts from the onset."""
    events, chunks = memory.events, memory.chunks
    onset, own = events[at.ONSET, t], int(events[at.CHUNK, t])
    stored = min(decided, interruption(memory, t)) if events[at.LIVE, t] else decided
    events[at.STORED, t], events[at.DECIDED, t] = onset + stored, onset + decided
    if chunks[at.COUNT, own] == 0:
        chunks[at.CREATED, own] = onset + stored
    _add_references(memory, own, 2.0)


@inline
def remember_cue(memory: Memory, t: int) -> None:
    remember(memory, t, timing.REQUEST if t else timing.FIRST_CUE)


@inline
def interruption(memory: Memory, t: int) -> float:
    """From a stimulus's onset to noticing that it has gone."""
    return float(memory.events[at.DURATION, t] + timing.NOTICE)


@inline
def motor_time(key: float, last_key: float) -> float:
    return timing.FIRST_PRESS if last_key == at.MISS else (timing.SAME_KEY if key == last_key else timing.OTHER_KEY)


@inline
def decision_time(rt: float, motor: float) -> float:
    """When a key press was decided on. That of a stray press is taken to be no sooner than any other can be."""
    return max(rt - motor, timing.REQUEST + timing.PRODUCTION)
