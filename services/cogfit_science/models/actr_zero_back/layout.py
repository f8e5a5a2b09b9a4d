"""The array in which one person's schedule reaches the compiled code, with room for that code to work in.

After a header come three blocks: a row of `events` for each event field, a row of `chunks` for each
chunk field, and the `tape`, which has rows of chunks for every event. Chunks are numbered in order
of creation, so those that exist at any time come first. Times are in milliseconds.
"""

import numpy as np

from cogfit_science.likelihoods.protocol import Cells
from cogfit_science.numerics.arrays import Floats, Trials

LANES = 8
HEADER = 8
MOST_EVENTS = 4096
"""A power of two. Time and the tape grow with the events times the chunks."""

# Event fields: the schedule, what was observed, when the event's references were laid down, and scratch.
ONSET, DURATION, CHUNK, CUE, LIVE, KEY, RT, SCORED, STORED, DECIDED = range(10)
FIRST_TRACE, FIRST_SLOPE, SECOND_TRACE, SECOND_SLOPE, LATENCY, HAZARD, MODELLED, STRAY, TERM = range(10, 19)
PLACES, PARAMETERS = 19, 8
"""From this field on, where the kernel finds the value that each parameter has at the event."""
EVENT_FIELDS = PLACES + PARAMETERS

IS_CUE, CATEGORY, ITEM, COUNT, LOG_COUNT, CREATED, WORTH = range(7)
CHUNK_FIELDS = 7

ACTIVATION, STRENGTH, BY_DECAY, ABOVE, RETRIEVED = range(5)
TAPE_ROWS = 5

# What a simulated run gives for each event.
RUN_RT, RUN_KEY, FOUND_CUE = range(3)
OUTCOMES = 3

MISS, NONTARGET, TARGET = -1.0, 0.0, 1.0


def pack(schedule: Trials, cells: Cells, exact: bool) -> Floats:
    cues = schedule["kind"] == "cue"
    shown = zip(cues.tolist(), schedule["category"].tolist(), schedule["item"].tolist(), strict=True)
    chunks: dict[tuple[bool, str, str], int] = {}
    own = np.array([chunks.setdefault(chunk, len(chunks)) for chunk in shown])
    count, width = len(own), -(-len(chunks) // LANES) * LANES

    data = np.zeros(HEADER + EVENT_FIELDS * count + (CHUNK_FIELDS + TAPE_ROWS * count) * width + LANES)
    data = data[-(data.ctypes.data // 8 + EVENT_FIELDS * count) % LANES :]  # no vector of chunks straddles a cache line
    data[:4] = count, width, exact, cells.size
    events = events_in(data)
    events[ONSET] = np.rint(1000 * (schedule["onset"] - schedule["onset"][0]))
    events[DURATION] = np.rint(1000 * schedule["duration"])
    events[CHUNK], events[PLACES:] = own, cells.places[cells.of, 0].T
    events[CUE] = own[np.maximum.accumulate(np.arange(count) * cues)]
    events[LIVE, 1:] = (np.maximum.accumulate(own)[:-1] + 1) * ~cues[1:]  # a cue starts no retrieval

    slots = data[HEADER + events.size :][: CHUNK_FIELDS * width].reshape(CHUNK_FIELDS, width)
    for field, labels in zip((IS_CUE, CATEGORY, ITEM), zip(*chunks, strict=True), strict=True):
        codes: dict[object, int] = {False: 0, True: 1}
        slots[field, : len(chunks)] = [codes.setdefault(label, len(codes)) for label in labels]
    return data


def pack_observed(trials: Trials, cells: Cells, exact: bool) -> Floats:
    data = pack(trials, cells, exact)
    events = events_in(data)
    events[KEY] = np.where(np.isnan(trials["rt"]), MISS, trials["response"] == "target")
    events[RT] = 1000 * trials["rt"]
    events[SCORED] = trials["scored"]
    return data


def events_in(data: Floats) -> Floats:
    return data[HEADER : HEADER + EVENT_FIELDS * int(data[0])].reshape(EVENT_FIELDS, -1)
