"""How well each fit's distribution of choices and RTs matches its group's."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.design.observable import Observable
from cogfit_science.numerics.arrays import Trials
from cogfit_science.specs.errors import listed

COLUMNS = ("ks", "p", "observed_accuracy", "predicted_accuracy", "observed_median", "predicted_median")
_POOR = 0.01


def score(predicted: Observable, trials: Trials) -> tuple[float, ...]:
    """Kolmogorov and Smirnov's test of the responses, with the errors placed before the correct ones."""
    from scipy.special import kolmogorov

    responded = ~np.isnan(trials["rt"])
    rts, correct = trials["rt"][responded], trials["correct"][responded]
    places, count = np.sort(predicted.places(rts, correct)), len(rts)
    distance = float(np.abs(places - (np.arange(count) + 0.5) / count).max()) + 0.5 / count
    p = kolmogorov(distance * (math.sqrt(count) + 0.12 + 0.11 / math.sqrt(count)))  # Stephens's correction
    return distance, p, correct.mean(), predicted.accuracy, np.median(rts), float(predicted.quantiles(None, 0.5))


def warnings(goodness: pa.Table) -> list[str]:
    if not len(poor := goodness.filter(pc.field("p") < _POOR).sort_by("p")):
        return []
    who = listed(pc.unique(poor["participant"]).to_pylist(), 5)
    return [f"The model describes {len(poor):,} of {len(goodness):,} groups poorly ({who}); see the table 'goodness'."]
