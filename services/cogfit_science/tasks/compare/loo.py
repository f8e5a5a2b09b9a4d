"""Leave-one-trial-out cross-validation of a hierarchical fit, by Pareto-smoothed importance sampling (PSIS-LOO).

    r_j^s    = 1 / p(y_j | theta^s)
    elpd_j   = ln(sum_s w_j^s p(y_j | theta^s) / sum_s w_j^s)
    elpd_loo = sum_j elpd_j

y_j is one of a participant's trials, and theta^s that participant's parameters in posterior draw s. The weights w_j^s
are the ratios r_j^s, with the largest replaced by quantiles of a generalised Pareto distribution that is fitted to
them. That distribution's shape k_j says whether elpd_j can be trusted. ArviZ does the smoothing, with the draws taken
as independent. Where the largest ratios are all equal there is no tail to fit, so w = r and k = 0.

Source: Vehtari, Gelman and Gabry (2017), Practical Bayesian model evaluation using leave-one-out cross-validation and
WAIC, Statistics and Computing 27.
"""

import numpy as np
import pyarrow as pa

from cogfit_science.numerics.arrays import Floats, scored
from cogfit_science.tasks.fit import finished
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.protocol import Result, Tables

_WORK_A_TRIAL = 6e4
_TAIL = 20
MOST_DRAWS = 1000
DOUBTFUL = 0.7
"""Past this Pareto shape, a trial's elpd cannot be trusted."""


def psis(logliks: Floats) -> tuple[Floats, Floats]:
    """Returns each trial's elpd and Pareto shape, from the log-likelihood by draw and trial."""
    from arviz_stats.base import array_stats

    elpd, shapes = np.log(len(logliks)) - np.logaddexp.reduce(-logliks), np.zeros(logliks.shape[1])
    # A trial that only a lapse can explain may have the same likelihood in every draw.
    if (has_tail := np.ptp(np.sort(logliks, axis=0)[:_TAIL], axis=0) > 1e-9).any():
        elpd[has_tail], shapes[has_tail], _ = array_stats.loo(logliks[None, :, has_tail], chain_axis=0, draw_axis=1)
    return elpd, shapes


def units(fit: FitSpec, trials: pa.Table, result: Result) -> list[Tables]:
    """Makes units of a job's participants. A trial's `fold` is its place in an order that all the jobs share."""
    posterior = finished.posterior_draws(result.file, MOST_DRAWS)
    fits = finished.batch(trials, posterior.keys)
    units = finished.units(fits, finished.sizes(fits).astype(float) * _WORK_A_TRIAL, draws=posterior.values)
    for unit in units if posterior.items else ():  # A unit takes only the items that its people have met.
        names = sorted(
            {name for person in finished.participants(fit.model, unit) for name in person.design.items.names}
        )
        unit["items"] = pa.table({"name": names, "effects": [posterior.items[name] for name in names]})
    return units


def run(fit: FitSpec, index: int, unit: Tables) -> Tables:
    parts, effects = [], dict[str, Floats]()
    if "items" in unit:
        effects |= zip(unit["items"]["name"].to_pylist(), unit["items"]["effects"].to_numpy(), strict=True)
    for person, drawn in zip(finished.participants(fit.model, unit), unit["draws"].to_pylist(), strict=True):
        (participant,), design, trials = person
        elpd, shapes = psis(design.pointwise(trials, person.values_of_draws(drawn), effects))
        labels = {"index": pa.repeat(index, len(elpd)), "participant": pa.repeat(participant, len(elpd))}
        parts.append(pa.table(labels | {"trial": trials["fold"][scored(trials)], "elpd": elpd, "shape": shapes}))
    return {"loo": pa.concat_tables(parts)}
