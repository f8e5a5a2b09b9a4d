"""The posterior predictive check of a hierarchical fit.

    theta_i^r ~ p(theta_i | y)         r = 1 … R, spread evenly over the chains
    y_i^r     ~ p(y_i | theta_i^r)     on participant i's schedule of trials
    T_c(y) is set beside T_c(y^1) … T_c(y^R)

y is everyone's trials, theta_i participant i's parameters, and y^r a replicate of the whole study. T_c is the accuracy,
or a quantile of the correct RTs, in condition c, with the participants' trials pooled. A replicated response outside
the fit's window of RTs is left out, as an observed one was.

Source: Gelman, Meng and Stern (1996), Posterior predictive assessment of model fitness via realized discrepancies,
Statistica Sinica 6.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cogfit_science.numerics.arrays import Floats, Trials, scored
from cogfit_science.reporting.drawing import Lookup
from cogfit_science.tasks.fit import finished
from cogfit_science.tasks.fit.conditions import data_factors, levels_by_trial
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.trials.tables import from_table
from cogfit_science.trials.variables import natural_order

REPLICATES = 40
MEASURES = ("Accuracy", "RT, 10% quantile (s)", "Median RT (s)", "RT, 90% quantile (s)")

_QUANTILES = (0.1, 0.5, 0.9)
_MOST_PEOPLE, _MOST_CONDITIONS = 200, 8


class PredictiveCheck(NamedTuple):
    factors: list[str]
    conditions: list[str]
    observed: Floats
    """The observed statistics, by condition and measure."""
    replicated: Floats
    """The simulated statistics, by replicate, condition and measure."""


def check(spec: FitSpec, table: Lookup, rng: np.random.Generator) -> PredictiveCheck:
    posterior, all_trials = finished.posterior_draws(table.file, REPLICATES), table("trials")
    fits = finished.batch(all_trials, posterior.keys[:_MOST_PEOPLE])
    runs_by_person = [
        [person.design.respond(person.trials, values, rng) for values in person.values_of_draws(drawn)]
        for person, drawn in zip(
            finished.participants(spec.model, fits), posterior.values[:_MOST_PEOPLE].to_pylist(), strict=True
        )
    ]
    observed, factors = from_table(fits["trials"]), data_factors(spec, all_trials)
    labels = np.array([", ".join(levels) for levels in levels_by_trial(observed, factors).tolist()])
    conditions = sorted(set(labels[scored(observed)].tolist()), key=natural_order)[:_MOST_CONDITIONS]
    replicated = []
    for runs in zip(*runs_by_person, strict=True):
        study = {name: np.concatenate([run[name] for run in runs]) for name in ("rt", "correct")}
        outside = (study["rt"] < observed.get("rt_min", 0)) | (study["rt"] > observed.get("rt_max", np.inf))
        replicated.append(_statistics(study | {"scored": scored(observed) & ~outside}, labels, conditions))
    return PredictiveCheck(factors, conditions, _statistics(observed, labels, conditions), np.array(replicated))


def _statistics(trials: Trials, labels: NDArray[np.str_], conditions: list[str]) -> Floats:
    """Returns each of `MEASURES` in each condition, or NaN where no trial gives it."""
    statistics = np.full((len(conditions), len(MEASURES)), np.nan)
    for row, condition in zip(statistics, conditions, strict=True):
        if (among := (labels == condition) & scored(trials)).any():
            rts = trials["rt"][among & ~np.isnan(trials["rt"]) & trials["correct"]]
            quantiles = np.quantile(rts, _QUANTILES) if len(rts) else [np.nan] * len(_QUANTILES)
            row[:] = trials["correct"][among].mean(), *quantiles
    return statistics
