"""Learners who practise items and forget them, drawn straight from ACT-R's equations (Anderson, 2007).

An item's activation is A = ln sum_j lag_j^-d over its earlier showings. It is recalled if A, plus logistic noise of the
scale s, is above tau, and that takes t_er + F e^(-f (A + logistic noise of the scale s_rt)) seconds.
"""

from typing import Any

import numpy as np

from tests.support.independent.races import Columns

_SECONDS_A_TRIAL = 6.0


def practice(rng: np.random.Generator, items: int, showings: int) -> Columns:
    """Brings in an item every few trials, and shows it again after gaps of one trial to about a hundred."""
    moments = np.cumsum(np.exp(rng.uniform(0, np.log(100), (items, showings))), axis=1)
    order = np.argsort((moments - moments[:, :1] + 5.0 * np.arange(items)[:, None]).ravel())
    return {"item": order // showings, "onset": _SECONDS_A_TRIAL * np.arange(len(order))}


def activations(item: Any, onset: Any, d: float, c: float = 0) -> Any:
    """With `c`, a trace decays at d + c e^A, for the A at which it was laid (Pavlik & Anderson, 2005)."""
    levels, traces = np.full(len(item), -np.inf), dict[Any, list[tuple[float, float]]]()
    for trial, (shown, now) in enumerate(zip(item.tolist(), onset.tolist(), strict=True)):
        earlier = traces.setdefault(shown, [])
        strength = sum((now - then) ** -decay for then, decay in earlier)
        if earlier:
            levels[trial] = np.log(strength)
        earlier.append((now, d + c * strength))
    return levels


def learner(
    rng: np.random.Generator,
    items: int = 30,
    showings: int = 11,
    *,
    d: float = 0.5,
    c: float = 0,
    offset: Any = 0,
    tau: Any = -1.2,
    s: Any = 0.3,
    F: Any = 1,
    f: Any = 0.7,
    s_rt: Any = 0.35,
    t_er: Any = 0.5,
    schedule: Columns | None = None,
) -> Columns:
    """Returns `item`, `onset`, `correct` and `rt`. An error, as on an item's first showing, has no RT.

    Any parameter after `c` may have a value for each trial. A `schedule` takes the place of `items` and `showings`.
    """
    schedule = schedule or practice(rng, items, showings)
    level = activations(schedule["item"], schedule["onset"], d, c) + offset
    correct = level + s * rng.logistic(size=len(level)) > tau
    rt = t_er + F * np.exp(-f * (level + s_rt * rng.logistic(size=len(level))))
    return schedule | {"correct": correct, "rt": np.where(correct, rt, np.nan)}
