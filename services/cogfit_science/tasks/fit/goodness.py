"""Goodness of fit: how well a fit's distribution of choices and RTs matches the responses that it was fitted to.

Each response is given a place from 0 to 1, with the errors before the correct responses. If the model is right the
places are uniform, and Kolmogorov and Smirnov's test asks whether they are:

    u = F_e(t)                for an error at t
    u = F_e(inf) + F_c(t)     for a correct response at t
    D = max_i |u_(i) - (i - 1/2) / n| + 1 / (2 n)
    p = Q(D (sqrt(n) + 0.12 + 0.11 / sqrt(n))),    Q(x) = 2 sum_{k >= 1} (-1)^(k - 1) exp(-2 k^2 x^2)

F_e(t) and F_c(t) are the predicted chances of an error and of a correct response by the time t, among the responses
that the window and the deadlines let through. u_(i) is the i-th smallest of the n places. The parameters were fitted to
the same responses, so p tends to be too large.

Source of the correction for n: Stephens (1970), Use of the Kolmogorov-Smirnov, Cramér-von Mises and related statistics
without extensive tables, Journal of the Royal Statistical Society B 32.
"""

import math
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.design.observable import Observable
from cogfit_science.numerics.arrays import Trials
from cogfit_science.specs.errors import listed


class Goodness(NamedTuple):
    ks: float
    p: float
    observed_accuracy: float
    predicted_accuracy: float
    observed_median: float
    predicted_median: float


COLUMNS = Goodness._fields
_POOR = 0.01


def score(predicted: Observable, trials: Trials) -> Goodness:
    from scipy.special import kolmogorov

    responded = ~np.isnan(trials["rt"])
    rts, correct = trials["rt"][responded], trials["correct"][responded]
    places, count = np.sort(predicted.places(rts, correct)), len(rts)
    distance = float(np.abs(places - (np.arange(count) + 0.5) / count).max()) + 0.5 / count
    return Goodness(
        ks=distance,
        p=kolmogorov(distance * (math.sqrt(count) + 0.12 + 0.11 / math.sqrt(count))),
        observed_accuracy=correct.mean(),
        predicted_accuracy=predicted.accuracy,
        observed_median=np.median(rts),
        predicted_median=float(predicted.quantiles(None, 0.5)),
    )


def warnings(goodness: pa.Table) -> list[str]:
    if not len(poor := goodness.filter(pc.field("p") < _POOR).sort_by("p")):
        return []
    tally, who = f"{len(poor):,} of {len(goodness):,} fits", listed(pc.unique(poor["participant"]).to_pylist(), 5)
    return [f"The model describes the trials poorly in {tally} ({who}); see the table 'goodness'."]
