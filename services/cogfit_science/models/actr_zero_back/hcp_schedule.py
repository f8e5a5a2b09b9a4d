"""Schedules like that of the Human Connectome Project's zero-back blocks."""

import numpy as np

from cogfit_science.models.actr_zero_back.schedules import Clock, trial_types
from cogfit_science.numerics.arrays import Trials

_CATEGORIES = ("body", "face", "place", "tool")
_BLOCK = ("target",) * 2 + ("lure",) * 3 + ("nonlure",) * 5
_CUE, _BLANK, _REST = 2.5, 0.5, 15.0  # seconds
_EVENTS = len(_BLOCK) + 1


def hcp_schedule(clock: Clock, count: int, rng: np.random.Generator) -> Trials:
    """A session has a block of each of four categories, with a rest after the second. Every block has new items."""
    blocks = -(-count // len(_BLOCK))
    order = rng.permuted(np.tile(np.arange(4), (-(-blocks // 4), 1)), axis=1).ravel()[:blocks]
    picks = rng.random((blocks, len(_BLOCK))).tolist()
    items: list[int] = []
    for index, kinds in enumerate(rng.permuted(np.tile(_BLOCK, (blocks, 1)), axis=1).tolist()):
        if (lure := kinds.index("lure")) < (nonlure := kinds.index("nonlure")):  # a lure repeats an earlier item
            kinds[lure], kinds[nonlure] = kinds[nonlure], kinds[lure]
        cue, shown = index // 4 * 6 + 1, 0
        items.append(cue)
        for kind, pick in zip(kinds, picks[index], strict=True):
            shown += kind == "nonlure"
            items.append(cue + {"target": 0, "lure": 1 + int(pick * shown), "nonlure": shown}[kind])

    block, place = np.divmod(np.arange(count + blocks), _EVENTS)
    slot, cues = clock.stimulus_duration + _BLANK, place == 0
    length = _CUE + len(_BLOCK) * slot
    start = block * length + (block + 2) // 4 * _REST + block // 4 * clock.session_gap
    categories, numbers = np.array(_CATEGORIES, dtype=object)[order[block]], np.array(items[: len(block)])
    return {
        "block": block + 1,
        "kind": np.array(["stimulus", "cue"], dtype=object)[cues.astype(int)],
        "onset": start + np.where(cues, 0, _CUE + (place - 1) * slot),
        "duration": np.where(cues, np.nan, clock.stimulus_duration),
        "category": categories,
        "item": np.array([f"{c}{n:02}" for c, n in zip(categories, numbers.tolist(), strict=True)], dtype=object),
        "trial_type": trial_types(cues, numbers),
        "scored": ~cues,
    }
