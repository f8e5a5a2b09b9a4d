"""The practice that simulated learners get, unless a job gives its own."""

import numpy as np

from cogfit_science.numerics.arrays import Trials


def schedule(count: int, rng: np.random.Generator) -> Trials:
    """There is a trial every 6 s. Each item is studied and then tested ten times, at lags of 1 to hundreds."""
    items = -(-count // 10)
    shown = np.sort(np.append(np.arange(items), np.arange(count) % items))
    firsts = np.searchsorted(shown, shown)
    moments = np.cumsum(np.exp(rng.uniform(0, np.log(100), len(shown))))
    order = np.argsort(moments - moments[firsts] + 5.0 * shown, kind="stable")
    return {
        "item": (shown[order] + 1).astype(str).astype(object),
        "onset": 6.0 * np.arange(len(order)),
        "sitting": np.ones(len(order), dtype=np.int64),
        "scored": (np.arange(len(shown)) != firsts)[order],
    }
