"""Each group's mean RT and accuracy, observed and predicted, and how well the two agree across groups."""

import math

import numpy as np
import pyarrow as pa

from cogfit_science.design.model import Model
from cogfit_science.numerics.arrays import Floats, Trials, scored
from cogfit_science.tasks.fitting.batching import nullable

MEASURES = ("rt", "accuracy")
COLUMNS = [f"{side}_{measure}" for side in ("observed", "predicted") for measure in MEASURES]


def observe(model: Model, trials: Trials) -> tuple[float, float]:
    """A miss is an error, and has no RT."""
    counted = scored(trials)
    rts = trials["rt"][counted & ~np.isnan(trials["rt"]) & (trials["correct"] | model.times_errors)]
    return rts.mean() if len(rts) else math.nan, trials["correct"][counted].mean() if counted.any() else math.nan


def pearson(x: Floats, y: Floats) -> float:
    """Over the pairs that have both. NaN with fewer than three, or where either is constant."""
    both = np.isfinite(x + y)
    x, y = x[both], y[both]
    if len(x) < 3 or any(np.ptp(side) <= 1e-12 * np.abs(side).max() for side in (x, y)):
        return math.nan
    return float(np.corrcoef(x, y)[0, 1])


def correlations(predictions: pa.Table) -> pa.Table:
    from scipy.special import betainc

    counts, numbers = [], []
    for measure in MEASURES:
        observed, predicted = (predictions[f"{side}_{measure}"].to_numpy() for side in ("observed", "predicted"))
        errors = (predicted - observed)[np.isfinite(predicted + observed)]
        n, r = len(errors), pearson(observed, predicted)
        spread = (errors.mean(), np.abs(errors).mean()) if n else (math.nan, math.nan)
        counts.append(n)
        numbers.append((r, betainc(n / 2 - 1, 0.5, 1 - r * r), *spread))
    found = zip(("r", "p", "bias", "mae"), np.transpose(numbers), strict=True)
    return pa.table({"measure": MEASURES, "n": counts, **{name: nullable(column) for name, column in found}})
