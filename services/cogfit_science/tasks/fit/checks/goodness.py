"""The table `goodness`: for each fit, whether it misses its trials, and by how much.

Its p is that of `smooth_test`. The size of a misfit is Kolmogorov and Smirnov's distance, with the errors placed before
the correct responses:

    u = F_e(t)                for an error at t
    u = F_e(inf) + F_c(t)     for a correct response at t
    ks = max_i |u_(i) - (i - 1/2) / n| + 1 / (2 n)

F_e(t) and F_c(t) are the predicted chances of an error and of a correct response by the time t, among the timed
responses that the windows and deadlines let through. u_(i) is the i-th smallest of the n places.

Source of the adjusted p: Benjamini and Hochberg (1995), Controlling the false discovery rate, Journal of the Royal
Statistical Society B 57.
"""

import math
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.design.observable import Observable
from cogfit_science.numerics.arrays import scored
from cogfit_science.specs.errors import listed
from cogfit_science.tasks import tabular


class Goodness(NamedTuple):
    ks: float
    p: float
    observed_accuracy: float
    predicted_accuracy: float
    observed_median: float
    predicted_median: float


ADJUSTED = "p_adjusted"
COLUMNS = Goodness._fields
_POOR = 0.01


def score(predicted: Observable, p: float) -> Goodness:
    """A choice model's accuracy is among its responses. In a model that has misses of its own, they are errors."""
    model, trials = predicted.design.model, predicted.trials
    is_timed = scored(trials) & (trials["rt"] > 0) & (trials["correct"] | model.times_errors)
    observed = trials["correct"][scored(trials) if model.misses else is_timed].mean()
    expected = predicted.correct_chances[predicted.group_of].mean() if model.misses else predicted.accuracy
    if not len(predicted.times):
        return Goodness(math.nan, p, observed, expected, math.nan, math.nan)
    rows = predicted.rows[predicted.is_timed[predicted.rows]]
    errors, corrects = (np.interp(trials["rt"][rows], predicted.times, row) for row in predicted.cumulative)
    places = np.sort(np.where(trials["correct"][rows], 1 - predicted.accuracy + corrects, errors))
    distance = np.abs(places - (np.arange(len(rows)) + 0.5) / len(rows)).max() + 0.5 / len(rows)
    medians = np.median(trials["rt"][is_timed]), float(predicted.quantiles(None, 0.5))
    return Goodness(distance, p, observed, expected, *medians)


def with_adjusted_p(goodness: pa.Table) -> pa.Table:
    p = goodness["p"].to_numpy()
    order, adjusted = p.argsort()[: np.isfinite(p).sum()], np.full(len(p), np.nan)
    adjusted[order[::-1]] = np.minimum.accumulate((p[order] * len(order) / np.arange(1, len(order) + 1))[::-1])
    return goodness.append_column(ADJUSTED, tabular.nullable(adjusted))


def warnings(goodness: pa.Table) -> list[str]:
    if not len(poor := goodness.filter(pc.less(goodness[ADJUSTED], _POOR))):
        return []
    poor = poor.sort_by("p")
    tally, who = f"{len(poor):,} of {len(goodness):,} fits", listed(pc.unique(poor["participant"]).to_pylist(), 5)
    size = ""
    if len(distances := 100 * poor["ks"].drop_null().to_numpy()):
        span = " to ".join(dict.fromkeys(f"{end:.0f}" for end in (distances.min(), distances.max())))
        size = f" Where the observed and predicted distributions differ most, it is by {span}% of the responses."
    return [f"The model describes the trials poorly in {tally} ({who}); see the tables 'goodness' and 'checks'.{size}"]
