"""The `recover` task: simulates people, fits them, and sets the estimates beside the truth."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field, field_validator

from cogfit_science import methods
from cogfit_science.arrays import Floats, scored
from cogfit_science.errors import InputError, quoted
from cogfit_science.figures import recovery as figures
from cogfit_science.methods import DEFAULT_METHOD, METHODS, AnyMethod
from cogfit_science.methods.protocol import Fit
from cogfit_science.models.parameters import anchored
from cogfit_science.spec import omitted
from cogfit_science.tasks import cohort, fit, fit_tables, groups, values
from cogfit_science.tasks.cohort import CohortSpec, TrialCount
from cogfit_science.tasks.predictions import pearson
from cogfit_science.tasks.protocol import Inputs, Reach, Step, Tables, Task, concatenated


class RecoverSpec(CohortSpec):
    task: Literal["recover"]
    trials: Annotated[list[TrialCount], Field(min_length=1, max_length=50)] | None = omitted()
    """The same people are simulated and fitted with each of these numbers of trials; by default 80."""
    method: AnyMethod = DEFAULT_METHOD

    @field_validator("trials", mode="before")
    @classmethod
    def _one_or_several(cls, given: Any) -> Any:
        return [given] if isinstance(given, int) else given


def plan(spec: RecoverSpec, inputs: Inputs) -> tuple[RecoverSpec, Step]:
    model_spec, method_spec = methods.resolve(spec.model, spec.method)
    model, evaluations = model_spec.build(), METHODS[method_spec.name].evaluations(method_spec)
    counts = sorted(set(spec.trials)) if spec.trials else None
    spec, people = cohort.gather(spec, inputs, model, counts)
    if clash := set(people.keys.column_names) & {"trials", "truth", *fit_tables.COLUMNS}:
        raise InputError(f"The results have a column {quoted(clash.pop())} of their own. Rename it.", at=("values",))
    counts = None if spec.schedule else counts or [cohort.DEFAULT_TRIALS]
    each: Sequence[int | None] = counts or [None]
    units = [unit for n in each for unit in people.units(n, model.effort(people.sizes(n)) * evaluations)]
    resolved = spec.model_copy(update={"model": model_spec, "method": method_spec, "trials": counts})
    return resolved, Step(warnings=people.warnings + fit.cautions(model_spec, method_spec), units=units)


def run(spec: RecoverSpec, unit: Tables, reach: Reach) -> Tables:
    model, settings, method = spec.model.build(), spec.model.parameters, METHODS[spec.method.name]
    fitter, fits, sizes = method.fitter(spec.method, model, settings), [], []
    for trials, rng in cohort.people(spec, model, unit):
        fits.append(fit.attempt(fitter, trials, rng))
        sizes.append(int(scored(trials).sum()))
    keys = unit["keys"].add_column(0, "trials", pa.array(sizes))
    estimates = fit_tables.estimates(model, keys, fits)
    truths = anchored(model, settings, groups.matrix(unit["values"]))[[isinstance(found, Fit) for found in fits]]
    truth = pa.array(np.ravel([model.with_derived(row) for row in truths]), pa.float64())
    return {
        "recovered": estimates.add_column(estimates.column_names.index("estimate"), "truth", truth),
        "fits": fit_tables.summary(method, settings, keys, np.array(sizes), fits),
    }


def combine(spec: RecoverSpec, results: Sequence[Tables], carried: Tables) -> Step:
    tables, model = concatenated(results), spec.model.build()
    recovered, shape = tables["recovered"], (-1, len(model.names))
    names = ("trials", "truth", "estimate", "lower", "upper")
    sizes, *numbers = (recovered[name].to_numpy().reshape(shape) for name in names)
    intervals = recovered["lower"].null_count + recovered["upper"].null_count < 2 * len(recovered)
    free = {name for name, setting in spec.model.parameters.items() if setting.free}
    free |= {quantity.name for quantity in model.derived if free.intersection(quantity.of)}
    guesses = model.with_derived(values.prior_medians(model, spec.model.parameters))
    rows = [
        {
            "trials": size,
            "parameter": name,
            **_score(intervals, guesses[k], *(x[sizes[:, k] == size, k] for x in numbers)),
        }
        for size in sorted(pc.unique(tables["fits"]["trials"]).to_pylist())
        for k, name in enumerate(model.names)
        if name in free
    ]
    columns = [("trials", pa.int64()), ("parameter", pa.string())]
    columns += [*((name, pa.float64()) for name in ("mae", "prior_mae", "bias", "r", "coverage")), ("n", pa.int64())]
    recovery = pa.Table.from_pylist(rows, pa.schema(columns))
    warnings = fit_tables.warnings({"fits": tables["fits"], "estimates": recovered})
    return Step({"recovery": recovery, **tables}, warnings, figures=list(TASK.figures) if rows else [])


def _score(
    intervals: bool, guess: float, truth: Floats, estimate: Floats, lower: Floats, upper: Floats
) -> dict[str, float | None]:
    """Over the people who have an estimate. An open end covers everything beyond it."""
    known = ~np.isnan(estimate)
    if not known.any():
        return {"n": 0}
    errors, r = (estimate - truth)[known], pearson(truth, estimate)
    covered = ~(lower > truth + 1e-12) & ~(upper < truth - 1e-12)
    return {
        "mae": np.abs(errors).mean(),
        "prior_mae": np.abs(guess - truth)[known].mean(),
        "bias": errors.mean(),
        "r": None if np.isnan(r) else r,
        "coverage": covered[known].mean() if intervals else None,
        "n": len(errors),
    }


def check(spec: RecoverSpec) -> None:
    methods.resolve(spec.model, spec.method)
    cohort.check(spec)


TASK = Task(
    "recover",
    "Simulates people, fits them, and compares the estimates with the truth.",
    plan,
    run,
    combine,
    check=check,
    figures={"recovery": figures.recovery, "errors": figures.errors},
)
