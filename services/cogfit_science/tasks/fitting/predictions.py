"""Each fit's mean RT and accuracy, observed and predicted, and how well the two agree across the fits.

    r    = sum_i (x_i - mean x)(y_i - mean y) / sqrt(sum_i (x_i - mean x)^2 sum_i (y_i - mean y)^2)
    p    = I(1 - r^2; n/2 - 1, 1/2)
    bias = mean(y - x)
    mae  = mean |y - x|

x_i is the observed and y_i the predicted measure of fit i, over the n fits that have both. I is the regularised
incomplete beta function, so p is that of the two-sided test of t = r sqrt((n - 2) / (1 - r^2)) on n - 2 degrees of
freedom.

Source: Rice and Stocco (2021), who judge their fits by these two correlations.
"""

import math
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cogfit_science.design.model import Model
from cogfit_science.numerics.arrays import Floats, Trials, scored
from cogfit_science.tasks.tabular import tabulate


class Measures(NamedTuple):
    rt: float
    accuracy: float


class _Agreement(NamedTuple):
    r: float
    p: float
    bias: float
    mae: float


MEASURES = Measures._fields
COLUMNS = [f"{side}_{measure}" for side in ("observed", "predicted") for measure in MEASURES]


def observe(model: Model, trials: Trials) -> Measures:
    """Averages the scored trials. A miss counts as an error, and has no RT."""
    counted = scored(trials)
    rts = trials["rt"][counted & ~np.isnan(trials["rt"]) & (trials["correct"] | model.times_errors)]
    return Measures(
        rt=rts.mean() if len(rts) else math.nan,
        accuracy=trials["correct"][counted].mean() if counted.any() else math.nan,
    )


def pearson(x: Floats, y: Floats) -> float:
    """Correlates the pairs that have both values. The result is NaN with under three, or if either is constant."""
    both = np.isfinite(x + y)
    x, y = x[both], y[both]
    if len(x) < 3 or any(np.ptp(side) <= 1e-12 * np.abs(side).max() for side in (x, y)):
        return math.nan
    return float(np.corrcoef(x, y)[0, 1])


def correlations(predictions: pa.Table) -> pa.Table:
    from scipy.special import betainc

    counts, agreements = [], []
    for measure in MEASURES:
        observed, predicted = (predictions[f"{side}_{measure}"].to_numpy() for side in ("observed", "predicted"))
        errors = (predicted - observed)[np.isfinite(predicted + observed)]
        n, r = len(errors), pearson(observed, predicted)
        bias, mae = (errors.mean(), np.abs(errors).mean()) if n else (math.nan, math.nan)
        counts.append(n)
        agreements.append(_Agreement(r, betainc(n / 2 - 1, 0.5, 1 - r * r), bias, mae))
    return tabulate(pa.table({"measure": MEASURES, "n": counts}), _Agreement._fields, np.array(agreements))
