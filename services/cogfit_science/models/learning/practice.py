"""The practice that simulated learners get, and the lags of any practice."""

import numpy as np

from cogfit_science.models.learning.activation import by_item
from cogfit_science.numerics.arrays import Floats, Trials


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


def covariates(trials: Trials) -> dict[str, Floats]:
    """Returns the seconds since each trial's item was last shown, and which showing of the item it is."""
    order, firsts = by_item(trials)
    lags, showings = np.empty((2, len(order)))
    showings[order] = np.arange(len(order)) - firsts + 1
    lags[order] = np.diff(trials["onset"][order], prepend=0)
    return {"lag": np.where(showings > 1, lags, np.nan), "showing": showings}


def table(trials: Trials) -> Trials:
    """Returns the columns that say which showing each trial is."""
    practice = covariates(trials)
    showings = practice["showing"].astype(np.int64)
    return {"item": trials["item"], "onset": trials["onset"], "showing": showings, "lag": practice["lag"]}
