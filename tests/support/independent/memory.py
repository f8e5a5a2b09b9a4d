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


def adaptive_learner(rng: np.random.Generator, difficulties: Any, trials: int, **values: float) -> Columns:
    """Like `learner`, with an item for each difficulty. A missed one comes back soon, and any other ever later."""
    v, traces = {"d": 0.5, "tau": -1.2, "s": 0.3, "F": 1, "f": 0.7, "s_rt": 0.35, "t_er": 0.5} | values, list[Any]()
    due, shown = 4.0 * np.arange(len(difficulties)), [list[float]() for _ in difficulties]
    for trial in range(trials + len(difficulties)):
        item, now, correct, rt = int(due.argmin()), _SECONDS_A_TRIAL * trial, False, np.nan
        if shown[item]:
            level = np.log(sum((now - then) ** -v["d"] for then in shown[item])) - difficulties[item]
            if correct := level + v["s"] * rng.logistic() > v["tau"]:
                rt = v["t_er"] + v["F"] * np.exp(-v["f"] * (level + v["s_rt"] * rng.logistic()))
        shown[item].append(now)
        due[item] = trial + rng.uniform(1, 2) * (6 * len(shown[item]) if correct else 2)
        traces.append((item, now, correct, rt))
    return dict(zip(("item", "onset", "correct", "rt"), map(np.array, zip(*traces, strict=True)), strict=True))
