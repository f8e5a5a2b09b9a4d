"""The zero-back model's memory loop in PyACTUp: the same chunks and activations, with no motor times or timeouts."""

from collections.abc import Mapping
from typing import Any

import pyactup

from cogfit_science.numerics.arrays import Trials


def run(schedule: Trials, values: Mapping[str, float]) -> list[tuple[str, str]]:
    """Returns the kind and the item of the chunk that each stimulus retrieves."""
    memory = pyactup.Memory(noise=values["s"], decay=values["d"], temperature=1, mismatch=1, optimized_learning=True)
    memory.similarity(["category"], True)
    retrieved, category, item = [], "", ""

    def spreading(chunk: Any) -> float:
        shared: float = (chunk["category"] == category) + (chunk["item"] == item)
        if chunk["kind"] == "cue":
            return 2 * values["Wg"] / 3 + values["Wi"] / 4 * (1 + shared)
        return values["Wi"] / 4 * (2 + shared) + values["c"]

    memory.extra_activation = spreading
    for kind, category, item, onset in zip(*(schedule[k] for k in ("kind", "category", "item", "onset")), strict=True):
        memory.time = onset + 0.185
        if kind == "stimulus":
            winner = memory.retrieve({"category": category}, partial=True, rehearse=True)
            retrieved.append((winner["kind"], winner["item"]))
            memory.advance(0.35)  # about when the decision would come
        for _ in range(2):
            memory.learn({"kind": kind, "category": category, "item": item})
    return retrieved
