"""Matches the people of two tables, whose ids may be written differently."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from cogfit_science.files.cells import folded
from cogfit_science.numerics.arrays import Ints


def _bare(id: str) -> str:
    """Remove BIDS's prefix, and the zeros that pad a number."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", re.sub(r"^sub(j|ject)?[-_ ]?(?=\d)|^sub-", "", folded(id)))


def _number(id: str) -> str:
    numbers = re.findall(r"\d+", bare := _bare(id))
    return str(max(numbers[::-1], key=len)) if numbers else bare


def match(ours: Sequence[str], theirs: Sequence[str]) -> Ints:
    """Return the place of each of our ids among theirs, or -1.

    Ids are compared in the plainest form that matches most, of those in which neither side's
    collide. A label such as NYU_0050952 counts as its number only against a side of bare numbers,
    so that control01 is never patient01.
    """
    forms: list[Callable[[str], str]] = [str, folded, _bare]
    if any(all(_bare(id).isdecimal() for id in side) for side in (ours, theirs)):
        forms.append(_number)
    best = np.full(len(ours), -1)
    for form in forms:
        places, keys = {form(id): place for place, id in enumerate(theirs)}, list(map(form, ours))
        matched = np.array([places.get(key, -1) for key in keys], dtype=np.int64)
        if len(places) == len(theirs) and len(set(keys)) == len(keys) and (matched >= 0).sum() > (best >= 0).sum():
            best = matched
    return best
