"""Leave-one-trial-out cross-validation of a hierarchical fit, by Pareto-smoothed importance sampling."""

import numpy as np

from cogfit_science.arrays import Floats, Trials, scored
from cogfit_science.models.design import Design

MOST_DRAWS = 1000
DOUBTFUL = 0.7
"""The Pareto shape past which a trial's figure cannot be trusted."""


def pointwise(design: Design, trials: Trials, values: Floats) -> Floats:
    """The log-likelihood by draw and scored trial."""
    from cogfit_science.compiled.batches import evaluate_each

    whole, address, rows = design.likelihood(trials), design.kernels.loglik, np.arange(len(scored(trials)))
    if whole.terms is not None:
        return evaluate_each(address, values, whole.data, whole.terms)
    alone = (design.likelihood(trials | {"scored": rows == row}).data for row in rows[scored(trials)])
    return np.column_stack([evaluate_each(address, values, data) for data in alone])


def psis(logliks: Floats) -> tuple[Floats, Floats]:
    """Each trial's expected log predictive density, and its Pareto shape."""
    from arviz_stats.base import array_stats

    elpd, shapes = np.log(len(logliks)) - np.logaddexp.reduce(-logliks), np.zeros(logliks.shape[1])
    if (has_tail := np.ptp(np.sort(logliks, axis=0)[:20], axis=0) > 1e-9).any():  # a stray trial's may not move
        elpd[has_tail], shapes[has_tail], _ = array_stats.loo(logliks[None, :, has_tail], chain_axis=0, draw_axis=1)
    return elpd, shapes
