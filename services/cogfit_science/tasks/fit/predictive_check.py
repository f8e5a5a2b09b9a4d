"""The posterior predictive check of a hierarchical fit.

    theta_i^r ~ p(theta_i | y)         r = 1 … R, spread evenly over the chains
    y_i^r     ~ p(y_i | theta_i^r)     on participant i's schedule of trials
    T_c(y) is set beside T_c(y^1) … T_c(y^R)

y is everyone's trials, theta_i participant i's parameters, and y^r a replicate of the whole study. T_c is the accuracy,
or a quantile of the correct RTs, in condition c, with the participants' trials pooled. A replicated response outside
its trial's window of RTs is left out, as an observed one was.

Source: Gelman, Meng and Stern (1996), Posterior predictive assessment of model fitness via realized discrepancies,
Statistica Sinica 6.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from cogfit_science.design.design import Design
from cogfit_science.likelihoods.observation import window_of
from cogfit_science.numerics.arrays import Floats, Ints, Trials, scored
from cogfit_science.reporting.drawing import Lookup
from cogfit_science.tasks.fit import finished
from cogfit_science.tasks.fit.conditions import data_factors, levels_by_trial
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.trials.tables import from_table
from cogfit_science.trials.variables import natural_order

REPLICATES = 40
MEASURES = ("Accuracy", "RT, 10% quantile (s)", "Median RT (s)", "RT, 90% quantile (s)")

_QUANTILES = (0.1, 0.5, 0.9)
_MOST_PEOPLE = 200


class PredictiveCheck(NamedTuple):
    factors: list[str]
    conditions: list[tuple[str, ...]]
    people: int
    """How many participants the check covers."""
    observed: Floats
    """The observed statistics, by condition and measure."""
    replicated: Floats
    """The simulated statistics, by replicate, condition and measure."""


def check(spec: FitSpec, table: Lookup, rng: np.random.Generator) -> PredictiveCheck:
    posterior, all_trials = finished.posterior_draws(table.file, REPLICATES), table("trials")
    fits = finished.batch(all_trials, posterior.keys[:_MOST_PEOPLE])
    runs_by_person = [
        [
            _replicate(*each, person.trials, rng)
            for each in person.design.by_draw(person.values_of_draws(drawn), posterior.items)
        ]
        for person, drawn in zip(
            finished.participants(spec.model, fits), posterior.values[:_MOST_PEOPLE].to_pylist(), strict=True
        )
    ]
    observed, factors = from_table(fits["trials"]), data_factors(spec, all_trials)
    rows_of, counted = defaultdict[tuple[str, ...], list[int]](list), np.flatnonzero(scored(observed))
    for row, levels in zip(counted.tolist(), levels_by_trial(observed, factors)[counted].tolist(), strict=True):
        rows_of[tuple(levels)].append(row)
    conditions = sorted(rows_of, key=lambda levels: list(map(natural_order, levels)))
    rows = [np.array(rows_of[levels]) for levels in conditions]
    replicated = []
    for runs in zip(*runs_by_person, strict=True):
        study = {name: np.concatenate([run[name] for run in runs]) for name in runs[0]}
        replicated.append(_statistics(study, [among[study["seen"][among]] for among in rows]))
    return PredictiveCheck(factors, conditions, len(runs_by_person), _statistics(observed, rows), np.array(replicated))


def _replicate(design: Design, values: Floats, trials: Trials, rng: np.random.Generator) -> Trials:
    run, (lower, upper) = design.respond(trials, values, rng), window_of(trials) or (0, np.inf)
    return {"rt": run["rt"], "correct": run["correct"], "seen": ~((run["rt"] < lower) | (run["rt"] > upper))}


def _statistics(trials: Trials, rows: list[Ints]) -> Floats:
    """Returns each of `MEASURES` for each condition's rows, or NaN where no trial gives it."""
    statistics = np.full((len(rows), len(MEASURES)), np.nan)
    for measures, among in zip(statistics, rows, strict=True):
        if len(among):
            rts, correct = trials["rt"][among], trials["correct"][among]
            rts = rts[correct & ~np.isnan(rts)]
            measures[:] = correct.mean(), *(np.quantile(rts, _QUANTILES) if len(rts) else [np.nan] * len(_QUANTILES))
    return statistics
