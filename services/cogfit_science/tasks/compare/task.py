"""The `compare` task: which of several fits of the same trials does best, by AIC, BIC, cross-validation or PSIS-LOO."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.design import resolution
from cogfit_science.inference.optimise.method import OptimiseSpec
from cogfit_science.specs.errors import InputError, listed
from cogfit_science.tasks.compare import folds, loo
from cogfit_science.tasks.compare.report import report_text
from cogfit_science.tasks.compare.spec import CompareSpec
from cogfit_science.tasks.compare.table import combine
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.protocol import Inputs, Reach, Result, Step, Tables, Task

_SCORED_BY = ("participant", "rt", "correct", "deadline", "rt_min", "rt_max", "scored", "onset", "item")


def check(spec: CompareSpec) -> None:
    if spec.folds == 1:
        raise InputError("Give 2 or more, or 0 for no cross-validation.", at=("folds",))


def plan(spec: CompareSpec, inputs: Inputs) -> tuple[CompareSpec, Step]:
    check(spec)
    assert spec.seed is not None
    units, fits, first, choices, kinds = [], [], None, set[int](), set[bool]()
    for index, job in enumerate(spec.jobs):
        result = inputs.job(f"jobs/{index}", "fit")
        fit, trials = _fit_of(result, index), result.table("trials")
        others = {
            *fit.by,
            *resolution.formula_variables(fit.model).keys() - {role.name for role in fit.model.build().trials.roles},
        }
        compared = trials.select([name for name in _SCORED_BY if name in trials.column_names and name not in others])
        if len(choices := choices | {max(fit.model.build().accumulators, 2)}) > 1:
            message = "One fit predicts which of several errors was made, and another only that one was."
            raise InputError(f"{message} Their likelihoods cannot be compared.", at=("jobs", index))
        order = pc.sort_indices(compared, [(name, "ascending") for name in compared.column_names]).to_numpy()
        first = first or compared.take(order)
        _require_same(first, compared.take(order), index)
        label = ", ".join(fit.labels.values()) or _describe(fit)
        fits += [
            row | {"index": index, "job": job, "label": label}
            for row in result.table("fits")
            .select(["participant", "n_trials", "n_parameters", "loglik", "message"])
            .to_pylist()
        ]
        if len(kinds := kinds | {fit.method.name == "bayes"}) > 1:
            raise InputError("A fit by bayes can be compared only with others by bayes.", at=("jobs", index))
        own = []
        if fit.method.name == "bayes":
            own = loo.units(trials.append_column("fold", pa.array(np.argsort(order))), result)
        elif spec.folds:
            trials = trials.append_column("fold", pa.array(folds.assign(spec, first)[np.argsort(order)]))
            own = folds.units(spec, fit, trials, result.table("fits"))
        units += [unit | {"fit": pa.table({"index": [index], "spec": [fit.model_dump_json()]})} for unit in own]
    carried = {"fits": pa.Table.from_pylist(fits)}
    spec = spec.model_copy(update={"folds": 0}) if True in kinds else spec
    return spec, Step(units=units, carried=carried) if units else combine(spec, [], carried)


def _describe(fit: FitSpec) -> str:
    name = " ".join([fit.model.name, *(f"by {name}" for name in fit.by)])
    return ", ".join(
        [name, *(f"{p} {setting.formula}" for p, setting in fit.model.parameters.items() if setting.varies)]
    )


def _fit_of(result: Result, index: int) -> FitSpec:
    fit = FitSpec.model_validate(result.spec)
    if fit.method.name == "bayes":
        return fit
    if not isinstance(fit.method, OptimiseSpec):
        raise InputError(f"A fit by {fit.method.name} has no likelihood to compare.", at=("jobs", index))
    return fit.model_copy(update={"method": fit.method.model_copy(update={"intervals": False})})


def _require_same(first: pa.Table, other: pa.Table, index: int) -> None:
    if first.column_names != other.column_names:
        difference = f"only one of them has {listed(sorted({*first.column_names} ^ {*other.column_names}))}"
    elif len(first) != len(other):
        difference = f"that has {len(first):,}, and this {len(other):,}"
    elif not first.equals(other):
        difference = f"they differ in {listed(name for name in first.column_names if first[name] != other[name])}"
    else:
        return
    raise InputError(f"This fit is not of the same trials as the first: {difference}.", at=("jobs", index))


def run(spec: CompareSpec, unit: Tables, reach: Reach) -> Tables:
    (which,) = unit["fit"].to_pylist()
    fit, index = FitSpec.model_validate_json(which["spec"]), which["index"]
    return loo.run(fit, index, unit) if "draws" in unit else folds.run(spec, fit, index, unit)


TASK = Task(
    "compare",
    "Compares fits of the same trials.",
    plan,
    report_text,
    run,
    combine,
    check=check,
    tables=("comparison",),
)
