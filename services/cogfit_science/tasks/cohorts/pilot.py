"""The people behind a finished fit: values that differ as the participants' true ones do.

Estimates differ more than people, since each has an error. Simulating from them would count that error twice. So each
fit is simulated at its estimates and made again, which gives the errors' covariance E and the mean bias b. With S for
the estimates' covariance, and E v = lambda S v for each direction v,

    person = mean - b + sum over directions of sqrt(max(1 - lambda, 0)) * (the estimates' departure in that direction)

Their covariance is then S - E. A hierarchical fit has already parted the two, and its draws are taken as they are.
"""

import math

import numpy as np
import pyarrow as pa

from cogfit_science.design import resolution
from cogfit_science.design.design import Design
from cogfit_science.inference.registry import METHODS
from cogfit_science.numerics.arrays import Floats, scored
from cogfit_science.numerics.streams import stream
from cogfit_science.tasks import tabular
from cogfit_science.tasks.cohorts.values import intercepts
from cogfit_science.tasks.fit import finished, refits
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.fitting import batching
from cogfit_science.tasks.fitting.attempts import Attempts, Fitted
from cogfit_science.tasks.protocol import Result, Step, Tables
from cogfit_science.trials.tables import from_table

VALUES, REFITTED = "pilot's values", "pilot refitted"
"""These name what a step carries, and what its units give."""

_MOST_REFITS, _FEWEST_COPIES, _MOST_COPIES = 400, 2, 8
_DRAWS_A_PERSON = 20


def plan(fit: FitSpec, result: Result) -> Step:
    """Returns the units that measure the errors, if any are needed, and what `people` needs carried."""
    if METHODS[fit.method.name].joint:
        drawn = finished.posterior_draws(result.file, _DRAWS_A_PERSON).values
        columns = {name: drawn[name].combine_chunks().flatten() for name in drawn.column_names}
        settings, count = fit.model.parameters, len(next(iter(columns.values())))
        # The draws lack what is fixed, and the intercept of a formula that has none.
        known = {name: setting.fixed for name, setting in settings.items() if not (setting.bounds or setting.varies)}
        known |= dict.fromkeys(intercepts(settings), 0.0)
        return Step(carried={VALUES: pa.table({name: [value] * count for name, value in known.items()} | columns)})
    keys, values, _ = finished.estimates(fit, result.table)
    if not len(keys):
        return Step(carried={VALUES: values})
    copies = int(np.clip(math.ceil(_MOST_REFITS / len(keys)), _FEWEST_COPIES, _MOST_COPIES))
    chosen = np.linspace(0, len(keys) - 1, min(len(keys), _MOST_REFITS // _FEWEST_COPIES)).astype(int)
    fits, alone = finished.batch(result.table("trials"), keys.take(chosen)), for_simulations(fit, result)
    _, design = resolution.resolve_design(alone.model, from_table(fits["trials"]))
    effort = resolution.effort(design, finished.sizes(fits), trials=fits["trials"])
    work = copies * (effort * METHODS[alone.method.name].evaluations(alone.method) + batching.WORK_A_SIMULATED_FIT)
    common = {REFITTED: pa.table({"spec": [alone.model_dump_json()], "copies": [copies]})}
    units = [unit | common for unit in finished.units(fits, work, values=values.take(chosen))]
    return Step(units=units, carried={VALUES: values})


def for_simulations(fit: FitSpec, result: Result) -> FitSpec:
    """Returns the spec by which one simulated person is fitted alone."""
    alone = refits.alone(fit, result.table("estimates"))
    return alone.model_copy(update={"method": refits.quick(alone.method)})


def run(seed: int, unit: Tables) -> Tables:
    """Gives each fit's mean error and, as a matrix laid flat, the covariance of its errors."""
    ((text, copies),) = tabular.labels(unit[REFITTED])
    fit, names = FitSpec.model_validate_json(text), unit["values"].column_names
    attempts, biases, covariances = Attempts(fit.model, fit.method), [], []
    for (key, design, real), named in zip(
        finished.participants(fit.model, unit), unit["values"].to_pylist(), strict=True
    ):
        rng, errors = stream(seed, *key, "pilot"), []
        for _ in range(int(copies)):
            trials = refits.simulated(design, real, design.values_at(named), rng)
            refit = attempts.within(design, refits.subset(trials, scored(trials), real), rng)
            if isinstance(refit, Fitted):
                errors.append(_errors(design, refit, named))
        if len(errors := [row for row in errors if np.isfinite(row).all()]) > 1:
            biases.append(np.mean(errors, axis=0))
            covariances.append(np.cov(errors, rowvar=False).reshape(len(names) ** 2))
    lists = pa.list_(pa.float64())
    return {REFITTED: pa.table({"bias": pa.array(biases, lists), "covariance": pa.array(covariances, lists)})}


def _errors(design: Design, refit: Fitted, named: dict[str, float]) -> Floats:
    estimates = refits.named(design, refit.fit.summary.estimate)
    return np.array([estimates.get(name, value) - value for name, value in named.items()])


def people(fit: FitSpec, tables: Tables) -> pa.Table:
    """Takes what was carried and the units' results. Returns a row for each person, as `Design.values_at` takes it."""
    table, refitted = tables[VALUES], tables[REFITTED].to_pylist() if REFITTED in tables else []
    if not refitted:
        return table
    values, settings = tabular.matrix(table), fit.model.parameters
    # Pooling has already drawn a parameter's estimates together.
    is_alone = np.array([not settings[name.partition(":")[0]].pooled for name in table.column_names])
    if not (moved := np.flatnonzero(is_alone & (np.ptp(values, axis=0) > 1e-9))).size:
        return table
    bias, errors = (np.mean([row[name] for row in refitted], axis=0) for name in ("bias", "covariance"))
    estimates = values[:, moved]
    true = without_errors(estimates, errors.reshape(len(bias), -1)[np.ix_(moved, moved)]) - bias[moved]
    values[:, moved] = true.clip(estimates.min(axis=0), estimates.max(axis=0))
    return pa.table(list(values.T), names=table.column_names)


def without_errors(estimates: Floats, errors: Floats) -> Floats:
    """Draws rows towards their mean, until the covariance `errors` is gone from theirs."""
    mean, sds = estimates.mean(axis=0), estimates.std(axis=0, ddof=1)
    scores, sizes, axes = np.linalg.svd((estimates - mean) / sds, full_matrices=False)
    kept = sizes > 1e-8 * sizes[0]  # A pilot may have fewer people than values.
    whitening = axes[kept].T / sizes[kept] * math.sqrt(len(estimates) - 1) / sds[:, None]
    shares, directions = np.linalg.eigh(whitening.T @ errors @ whitening)
    shrunk = scores[:, kept] @ (directions * np.sqrt((1 - shares).clip(min=0))) @ directions.T
    true: Floats = mean + shrunk * sizes[kept] @ axes[kept] * sds
    return true
