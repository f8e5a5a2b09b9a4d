"""`rmse_powell`: the procedure of Rice & Stocco (2021), Powell's method on the RMSE of one noisy run.

The model's `rmse` defines the distance between the data and a simulated run, and SciPy minimises it within the bounds.
Each evaluation simulates afresh, so the objective is random.
"""

from typing import Literal

import numpy as np

from cogfit_science.design.design import Design
from cogfit_science.inference.method import Method, OnlyRound
from cogfit_science.inference.protocol import Fit, Summary
from cogfit_science.inference.statuses import Doubts, judge
from cogfit_science.numerics.arrays import Floats, Trials
from cogfit_science.reporting.references import RICE, cite
from cogfit_science.specs.fields import Spec

_ON_BOUND = 1e-3  # This is a share of the range, since the line searches only approach a bound.


class PowellSpec(Spec):
    name: Literal["rmse_powell"]


def _fit(design: Design, trials: Trials, rng: np.random.Generator) -> Fit:
    from scipy.optimize import minimize

    assert design.model.rmse
    distance, settings = design.model.rmse(trials, design.cells(trials)), design.settings
    free = {k: p for k, p in enumerate(design.parameters) if settings[p.name].free}
    bounds = np.array([settings[p.name].bounds for p in free.values()], dtype=float).reshape(-1, 2)
    values, columns = np.array([settings[p.name].fixed for p in design.parameters], dtype=float), list(free)

    def objective(x: Floats) -> float:
        values[columns] = x
        return distance(design.slots_at(values), rng)

    # The paper starts in the middle of its bounds. A model's own are too wide for that to be plausible.
    x = np.array([p.typical if p.bounds == tuple(b) else b.mean() for p, b in zip(free.values(), bounds, strict=True)])
    converged, message = True, None
    if free:
        result = minimize(objective, x, method="Powell", bounds=bounds)
        x, converged = np.clip(result.x, *bounds.T), bool(result.success)
        message = None if converged else f"Powell's method did not converge: {result.message}"
    rmse = objective(x)  # This is a fresh run, since the lowest of many noisy ones flatters the fit.

    near = np.abs(x[:, None] - bounds).min(axis=1, initial=np.inf) < _ON_BOUND * np.diff(bounds)[:, 0]
    on_bound = {p.name for p, flag in zip(free.values(), near, strict=True) if flag}
    statuses, _ = judge(design, Doubts(on_bound=on_bound))
    summary = Summary.of_estimates(design.with_derived(values))
    return Fit(summary, values, statuses, np.nan, converged, message, {"rmse": rmse})


RMSE_POWELL = Method[PowellSpec](
    name="rmse_powell",
    summary="Rice & Stocco's procedure: Powell's method on the RMSE of one noisy run. Its estimates are mostly noise.",
    uses_priors=False,
    start=lambda spec: OnlyRound(_fit),
    evaluations=lambda spec: 1500,
    describe=lambda spec: f"Powell's method minimised the RMSE between the data and one simulated run {cite(RICE)}.",
    suits=lambda model: model.rmse is not None,
    shares=False,
    allows_trade_offs=True,
    scores=("rmse",),
    caution="rmse_powell searches a noisy objective, so its estimates change with the seed about as much as people "
    "differ, and have no intervals. The default method recovers parameters far better.",
)
