"""People in the zero-back task, run straight from the equations of Rice and Stocco (2021), in seconds.

A parameter is a number, or an array with a value for each person. The base level is ACT-R's optimised one, or the
exact sum over references.
"""

from typing import Any

import numpy as np
import pyarrow as pa

_TRIAL_TYPES = ["target"] * 2 + ["lure"] * 3 + ["nonlure"] * 5
_ITEMS = 6  # A block shows its target and five other items.
_REQUEST, _FIRST_CUE, _PRODUCTION, _SHOWN, _SLOT, _NOTICE = 0.185, 0.785, 0.05, 2.0, 2.5, 0.085


def population(rng: np.random.Generator, people: int) -> dict[str, Any]:
    """Draws c, Wg, Wi and d as the paper found them."""
    return {
        "c": rng.normal(-0.43, 0.22, people).clip(-1, 1),
        "Wg": rng.normal(0.93, 0.33, people).clip(0, 2),
        "Wi": rng.normal(0.68, 0.34, people).clip(0, 2),
        "d": rng.normal(0.53, 0.1, people).clip(0.2, 0.8),
    }


def _block_items(rng: np.random.Generator) -> list[int]:
    """Numbers a block's cue and stimuli. The target is 0, and a lure repeats an earlier item that is not."""
    while (kinds := rng.permutation(_TRIAL_TYPES).tolist()).index("lure") < kinds.index("nonlure"):
        pass
    items = [0]
    for kind in kinds:
        newest = max(items)
        items.append(0 if kind == "target" else newest + 1 if kind == "nonlure" else int(rng.integers(newest)) + 1)
    return items


def study(
    rng: np.random.Generator,
    people: int,
    blocks: int = 8,
    *,
    c: Any = -0.43,
    Wg: Any = 0.93,
    Wi: Any = 0.68,
    F: Any = 2.5,
    d: Any = 0.53,
    s: Any = 0.2,
    t_shift: Any = 0,
    exact: bool = False,
) -> pa.Table:
    """Runs people labelled 0, 1 and so on through blocks of a cue and ten stimuli, four blocks a day."""
    c, Wg, Wi, d, s = (np.broadcast_to(value, people)[:, None] for value in (c, Wg, Wi, d, s))
    # Each block has a chunk for each of its items as a stimulus, and a last one for its cue.
    chunk_block, chunk_item = np.divmod(np.arange(blocks * (_ITEMS + 1)), _ITEMS + 1)
    is_cue, chunk_item = chunk_item == _ITEMS, chunk_item % _ITEMS
    references, created = np.zeros((2, people, len(is_cue)))
    everyone, last_key, events = np.arange(people), np.full(people, -1), []
    traces: list[tuple[Any, Any, Any]] = []  # Each has everyone's chunk, its time and its number of references.
    for block in range(blocks):
        start = 27.5 * block + 15 * ((block + 2) // 4) + 86_400 * (block // 4)
        for place, item in enumerate(np.array([_block_items(rng) for _ in everyone]).T):
            onset, key, rt = start + _SLOT * place, np.full(people, -1), np.full(people, np.nan)
            stored = np.full(people, _REQUEST if block else _FIRST_CUE)
            if place:
                same_category = chunk_block % 4 == block % 4
                same_item = (chunk_block == block) & (chunk_item == item[:, None])
                with np.errstate(divide="ignore"):
                    activation = np.log(references / (1 - d)) - d * np.log(onset + _REQUEST - created)
                    if exact:
                        chunks, times, counts = np.transpose(traces, (1, 2, 0))
                        strengths = np.zeros(references.shape)
                        lags = np.where(counts > 0, onset + _REQUEST - times, 1)
                        np.add.at(strengths, (everyone[:, None], chunks.astype(int)), counts * lags**-d)
                        activation = np.log(strengths)
                activation += np.where(is_cue, 2 * Wg / 3, c) - ~same_category
                activation += Wi / 4 * (2 - is_cue + same_category + same_item)
                activation += s * rng.logistic(size=activation.shape)
                winner, highest = activation.argmax(axis=1), activation.max(axis=1)
                decided = _REQUEST + F * np.exp(-highest)
                responds = (highest >= 0) & (decided <= _SHOWN + _NOTICE)
                decided = decided + _PRODUCTION + t_shift
                key = np.where(responds, same_item[everyone, winner], -1)
                motor = np.where(last_key < 0, 0.21, np.where(key == last_key, 0.06, 0.16))
                rt, last_key = np.where(responds, decided + motor, np.nan), np.where(responds, key, last_key)
                references[everyone, winner] += responds
                traces.append((winner, onset + decided, responds))
                stored = np.minimum(np.where(responds, decided, np.inf), _SHOWN + _NOTICE)
            chunk = everyone, block * (_ITEMS + 1) + (item if place else _ITEMS)
            created[chunk] = np.where(references[chunk] > 0, created[chunk], onset + stored)
            references[chunk] += 2
            traces.append((chunk[1] + 0 * everyone, onset + stored, np.full(people, 2)))
            events.append(np.broadcast_arrays(everyone, block, place, onset, item, key, rt))
    person, block_of, place_of, onsets, items, keys, rts = np.transpose(events, (1, 2, 0)).reshape(7, -1)
    return pa.table(
        {
            "participant": person.astype(int).astype(str),
            "block": block_of.astype(int) + 1,
            "kind": np.where(place_of > 0, "stimulus", "cue"),
            "onset": onsets,
            "category": np.array(["body", "face", "place", "tool"])[block_of.astype(int) % 4],
            "item": np.char.add("item", (block_of * _ITEMS + items).astype(int).astype(str)),
            "response": pa.array(np.where(keys > 0, "target", "nontarget"), mask=keys < 0),
            "rt": pa.array(rts.round(3), from_pandas=True),
        }
    )
