"""The array in which one person's schedule reaches the compiled code, with room for that code to work in.

After a header come four blocks: a row of `events` for each event field; a row of `chunks` for each chunk field; the
`tape`, which has rows of chunks for every event; and the log of each chunk's age at each event. Chunks are numbered in
order of creation, so those that exist at any time come first. Times are in milliseconds.
"""

import numpy as np

from cogfit_science.likelihoods.block import VECTOR
from cogfit_science.likelihoods.observation import window_of
from cogfit_science.likelihoods.protocol import Cells
from cogfit_science.numerics.arrays import Floats, Trials

# The header, which is padded to a whole vector. The kernel always leaves each trial's log-likelihood, and with
# POINTWISE it leaves the tape too. It sets HAS_AGES once it has listed the ages, since the data alone settle those.
EVENTS, WIDTH, EXACT, SLOTS, HAS_WINDOW, POINTWISE, HAS_AGES = range(7)
HEADER = VECTOR
MOST_EVENTS = 4096
"""A power of two. Time and the tape grow with the events times the chunks."""

C, WG, WI, F, D, S, T_SHIFT, LAPSE, PARAMETERS = range(9)

# The events' fields: the schedule, what was observed, when the event's references were laid down, and scratch.
ONSET, DURATION, CHUNK, CUE, LIVE, KEY, RT, SCORED, STORED, DECIDED = range(10)
FIRST_TRACE, FIRST_D_TRACE, SECOND_TRACE, SECOND_D_TRACE, LATENCY, LAST_KEY, WEIGHT, D_LAPSE, LOGLIK = range(10, 19)
LEVEL = 19
EARLIEST, LATEST = 20, 21
"""These are the ends of the trial's window."""
PLACES = 22
"""From this field on, the rows have the slot of each parameter at the event."""
EVENT_FIELDS = PLACES + PARAMETERS

IS_CUE, CATEGORY, ITEM, COUNT, LOG_COUNT, CREATED, ADJOINT, D_WINDOW, CHUNK_FIELDS = range(9)
ACTIVATION, STRENGTH, D_DECAY, ABOVE, RETRIEVED, TAPE_ROWS = range(6)

# What a simulated run gives for each event.
RUN_RT, RUN_KEY, FOUND_CUE, OUTCOMES = range(4)

MISS, NONTARGET, TARGET = -1.0, 0.0, 1.0


def pack(schedule: Trials, cells: Cells, exact: bool) -> Floats:
    cues = schedule["kind"] == "cue"
    shown = zip(cues.tolist(), schedule["category"].tolist(), schedule["item"].tolist(), strict=True)
    chunks: dict[tuple[bool, str, str], int] = {}
    numbers = np.array([chunks.setdefault(chunk, len(chunks)) for chunk in shown])
    count, width = len(numbers), -(-len(chunks) // VECTOR) * VECTOR

    data = np.zeros(HEADER + EVENT_FIELDS * count + (CHUNK_FIELDS + (TAPE_ROWS + 1) * count) * width + VECTOR)
    data = data[
        -(data.ctypes.data // 8 + EVENT_FIELDS * count) % VECTOR :
    ]  # no vector of chunks straddles a cache line
    data[:HAS_WINDOW] = count, width, exact, cells.size
    events = events_in(data)
    events[ONSET] = np.rint(1000 * (schedule["onset"] - schedule["onset"][0]))
    events[DURATION] = np.rint(1000 * schedule["duration"])
    events[CHUNK], events[PLACES:] = numbers, cells.places[cells.of, 0].T
    events[CUE] = numbers[np.maximum.accumulate(np.arange(count) * cues)]
    events[LIVE, 1:] = (np.maximum.accumulate(numbers)[:-1] + 1) * ~cues[1:]  # a cue starts no retrieval

    chunk_fields = data[HEADER + events.size :][: CHUNK_FIELDS * width].reshape(CHUNK_FIELDS, width)
    for field, labels in zip((IS_CUE, CATEGORY, ITEM), zip(*chunks, strict=True), strict=True):
        codes: dict[object, int] = {False: 0, True: 1}
        chunk_fields[field, : len(chunks)] = [codes.setdefault(label, len(codes)) for label in labels]
    return data


def pack_observed(trials: Trials, cells: Cells, exact: bool) -> Floats:
    data = pack(trials, cells, exact)
    events = events_in(data)
    events[KEY] = np.where(np.isnan(trials["rt"]), MISS, trials["response"] == "target")
    events[RT] = 1000 * trials["rt"]
    events[SCORED] = trials["scored"] & ~trials["sets_cut"] if "sets_cut" in trials else trials["scored"]
    if window := window_of(trials):
        data[HAS_WINDOW], events[EARLIEST], events[LATEST] = 1, 1000 * window.earliest, 1000 * window.latest
    return data


def events_in(data: Floats) -> Floats:
    return data[HEADER : HEADER + EVENT_FIELDS * int(data[EVENTS])].reshape(EVENT_FIELDS, -1)
