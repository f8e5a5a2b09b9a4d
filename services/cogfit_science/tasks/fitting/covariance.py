"""How the errors of one fit's estimates go together, whichever method made it.

Let H be minus the Hessian of the log-likelihood, in units of the reported standard errors. Priors, pooling and sharing
each add precision to single parameters, which is a diagonal D >= 0. It is found as that which brings each variance of
(H + D)^-1 down to 1. That matrix gives the correlations, and the standard errors stay as they were reported.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cogfit_science.likelihoods.protocol import evaluate
from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.tasks.fitting.attempts import Fitted

_NUDGE, _SWEEPS = 1e-4, 20
_ENTANGLED, _USUAL_SPREAD = 0.8, 0.1


class Errors(NamedTuple):
    moved: Ints
    """The design's parameters that have a standard error."""
    sizes: Floats
    correlations: Floats
    from_curvature: Floats
    """The standard errors that H + D gives. The reported ones are larger if they allow for more than this fit."""


def errors(fitted: Fitted) -> Errors:
    design, trials, fit = fitted
    moved = np.flatnonzero(design.free & (fit.summary.se[: len(fit.values)] > 0))
    sizes, data = fit.summary.se[moved], design.likelihood(trials).data
    points = fit.values + np.vstack([0 * fit.values, _NUDGE * sizes[:, None] * np.eye(len(fit.values))[moved]])
    gradients = np.nan_to_num([evaluate(design.kernels.loglik, point, data)[1][moved] for point in points])
    hessian = (gradients[0] - gradients[1:]) * sizes / _NUDGE
    curvatures, directions = np.linalg.eigh((hessian + hessian.T) / 2)
    hessian, added = directions * curvatures.clip(1e-3) @ directions.T, np.zeros(len(moved))
    for _ in range(_SWEEPS):
        covariance = np.linalg.inv(hessian + np.diag(added))
        added = np.maximum(added + (1 - 1 / np.diag(covariance)) / 2, 0)
    sds = np.sqrt(np.diag(covariance))
    return Errors(moved, sizes, covariance / np.outer(sds, sds), sds * sizes)


def slot_axes(fitted: Fitted) -> Floats:
    """Returns independent ways in which the slots may be off, each one standard error long."""
    (design, _, fit), (moved, sizes, correlations, _) = fitted, errors(fitted)
    steps = np.zeros((len(moved), len(fit.values)))
    steps[:, moved] = _NUDGE * np.linalg.cholesky(correlations).T * sizes
    slots = design.slots_at(fit.values)
    return np.reshape([design.slots_at(fit.values + step) - slots for step in steps], (-1, len(slots))) / _NUDGE


def with_trade_offs(fitted: Fitted) -> Fitted:
    """Marks a model's rate of forgetting, and any parameter with which it trades off so far that neither is set.

    That is where their errors correlate closely, and the rate's error is larger than people's usual differences.
    """
    design, _, fit = fitted
    owners = np.array([name.partition("[")[0] for name in design.settings])
    is_estimated = np.equal(fit.statuses[: len(owners)], "estimated")
    is_loose = is_estimated & np.isin(owners, design.model.rates) & (fit.summary.se[: len(owners)] > _USUAL_SPREAD)
    if not is_loose.any():
        return fitted
    moved, _, correlations, sizes = errors(fitted)
    pairs = (np.abs(correlations) > _ENTANGLED) & (owners[moved, None] != owners[moved])
    pairs &= is_estimated[moved, None] & is_loose[moved] & (sizes > _USUAL_SPREAD)
    marked = moved[pairs.any(axis=0) | pairs.any(axis=1)]
    statuses = ["trade_off" if k in marked else status for k, status in enumerate(fit.statuses)]
    return fitted._replace(fit=replace(fit, statuses=statuses))
