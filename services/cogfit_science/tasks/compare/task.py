"""The `compare` task: which fit of the same trials is best, by information criteria, prediction or evidence."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from cogfit_science.inference.optimise.method import OptimiseSpec
from cogfit_science.inference.registry import METHODS
from cogfit_science.specs.errors import InputError
from cogfit_science.tasks.compare import across_people, evidence, folds, loo, same_trials, table
from cogfit_science.tasks.compare.report import report_text
from cogfit_science.tasks.compare.spec import CompareSpec
from cogfit_science.tasks.fit.refits import for_estimates
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.protocol import Inputs, Reach, Result, Step, Tables, Task


def check(spec: CompareSpec) -> None:
    if spec.folds == 1:
        raise InputError("Give 2 or more, or 0 for no cross-validation.", at=("folds",))


def plan(spec: CompareSpec, inputs: Inputs) -> tuple[CompareSpec, Step]:
    check(spec)
    results = [inputs.job(f"jobs/{index}", "fit") for index in range(len(spec.jobs))]
    fits = [_fit_of(result, index) for index, result in enumerate(results)]
    if _is_joint(fits[0]):
        spec = spec.model_copy(update={"folds": 0})
    for index, fit in enumerate(fits):
        _require_comparable(fits[0], fit, index)
    tables = [result.table("trials") for result in results]
    rescored = same_trials.under_common_limits(fits, tables)
    refits = [*[folds.NO_FOLD] * bool(rescored), *range(spec.folds)]
    units, summaries, first_trials = [], [], None
    for index, (job, fit, result, trials) in enumerate(zip(spec.jobs, fits, results, rescored or tables, strict=True)):
        summary, (ordered, places) = result.table("fits"), same_trials.in_shared_order(fit, trials)
        first_trials = first_trials or ordered
        same_trials.require_same(first_trials, ordered, at=("jobs", index))
        summaries += [row | {"index": index, "job": job, "label": _label(fit)} for row in _scores(summary)]
        if _is_joint(fit):
            job_units = loo.units(fit, trials.append_column("fold", pa.array(places)), result)
            if spec.evidence:
                is_rescored = not same_trials.in_shared_order(fit, tables[index])[0].equals(ordered)
                job_units.insert(0, evidence.unit(fit, result, trials, is_rescored=is_rescored))
        else:
            trials = trials.append_column("fold", pa.array(folds.assign(spec, ordered)[places]))
            job_units = folds.units(fit, trials, summary, refits)
        units += [unit | {"fit": pa.table({"index": [index], "spec": [fit.model_dump_json()]})} for unit in job_units]
    tests = across_people.plan(results)
    units, carried = units + tests.units, {"fits": pa.Table.from_pylist(summaries)} | tests.carried
    step = Step(units=units, carried=carried) if units else combine(spec, [], carried)
    return spec, replace(step, warnings=[same_trials.RESCORED] * bool(rescored) + step.warnings)


def combine(spec: CompareSpec, results: Sequence[Tables], carried: Tables) -> Step:
    """Puts any refits to all the trials in the place of the jobs' own fits, before the table is made."""
    results, stated = list(results), carried["fits"].to_pylist()
    if refitted := [result["fits"] for result in results if "fits" in result]:
        labels = {row["index"]: {name: row[name] for name in ("index", "job", "label")} for row in stated}
        rows = [row | labels[part["index"][0].as_py()] for part in refitted for row in _scores(part)]
        rows += [row for row in stated if row["loglik"] is None]
        carried = carried | {"fits": pa.Table.from_pylist(rows).sort_by("index")}
    return table.combine(spec, [result for result in results if result.keys() != {"fits"}], carried)


def _scores(summary: pa.Table) -> list[dict[str, Any]]:
    """Picks what is compared out of a table of `fits`."""
    rows = summary.select(["participant", "n_trials", "n_parameters", "loglik", "message"]).to_pylist()
    k, n, loglik, bic = (summary[name].to_numpy() for name in ("n_parameters", "n_trials", "loglik", "bic"))
    surcharges = np.nan_to_num(bic - (k * np.log(np.maximum(n, 1)) - 2 * loglik)).round(8)
    return [row | {"bic_surcharge": surcharge} for row, surcharge in zip(rows, surcharges.tolist(), strict=True)]


def _is_joint(fit: FitSpec) -> bool:
    """Says whether everyone was fitted at once, in which case posterior draws take the place of refits."""
    return METHODS[fit.method.name].joint


def _fit_of(result: Result, index: int) -> FitSpec:
    """Returns the job's spec as a refit needs it, which is without intervals."""
    fit = FitSpec.model_validate(result.spec)
    if _is_joint(fit):
        return fit
    if not isinstance(fit.method, OptimiseSpec):
        raise InputError(f"A fit by {fit.method.name} has no likelihood to compare.", at=("jobs", index))
    return for_estimates(fit)


def _require_comparable(first: FitSpec, other: FitSpec, index: int) -> None:
    # A model without accumulators has two outcomes as well: a correct response and an error.
    if len({max(fit.model.build().accumulators, 2) for fit in (first, other)}) > 1:
        message = "One fit predicts which of several errors was made, and another only that one was."
        raise InputError(f"{message} Their likelihoods cannot be compared.", at=("jobs", index))
    if _is_joint(first) != _is_joint(other):
        method = (first if _is_joint(first) else other).method.name
        raise InputError(f"A fit by {method} can be compared only with others by {method}.", at=("jobs", index))


def _label(fit: FitSpec) -> str:
    """Returns the user's labels for the job, or else a description of its model."""
    name = " ".join([fit.model.name, *(f"by {name}" for name in fit.by)])
    formulas = [f"{name} {setting.formula}" for name, setting in fit.model.parameters.items() if setting.varies]
    shared = [f"{name} shared" for name, setting in fit.model.parameters.items() if setting.shared]
    constant = [f"{name} constant" for name in getattr(fit.method, "constant", ())]
    return ", ".join(fit.labels.values()) or ", ".join([name, *formulas, *shared, *constant])


def run(spec: CompareSpec, unit: Tables, reach: Reach) -> Tables:
    if across_people.is_part(unit):
        return across_people.run(unit, reach)
    (job,) = unit["fit"].to_pylist()
    fit, index = FitSpec.model_validate_json(job["spec"]), job["index"]
    if evidence.is_part(unit):
        assert spec.seed is not None
        return evidence.run(spec.seed, index, unit)
    return loo.run(fit, index, unit) if _is_joint(fit) else folds.run(spec, fit, index, unit)


TASK = Task(
    "compare",
    "Compares fits of the same trials.",
    plan,
    report_text,
    run,
    combine,
    check=check,
    tables=("comparison", "across_people"),
)
