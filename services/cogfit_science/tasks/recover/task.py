"""The `recover` task: simulates people, fits them, and sets the estimates beside the truth."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.design import resolution
from cogfit_science.inference import registry
from cogfit_science.inference.registry import METHODS
from cogfit_science.numerics.arrays import Floats, scored
from cogfit_science.specs.errors import InputError, quoted
from cogfit_science.tasks.cohorts import cohort, values
from cogfit_science.tasks.fit import task as fit
from cogfit_science.tasks.fitting import batching, fit_tables, jointly
from cogfit_science.tasks.fitting.attempts import Attempts, Fitted
from cogfit_science.tasks.fitting.predictions import pearson
from cogfit_science.tasks.protocol import Inputs, Reach, Step, Tables, Task, concatenated
from cogfit_science.tasks.recover import figures
from cogfit_science.tasks.recover.report import report_text
from cogfit_science.tasks.recover.spec import RecoverSpec

_NUMBERS = ("truth", "estimate", "lower", "upper", "guess")
_SCORING = pa.schema({"trials": pa.int64(), "name": pa.string()} | dict.fromkeys(_NUMBERS, pa.float64()))


def plan(spec: RecoverSpec, inputs: Inputs) -> tuple[RecoverSpec, Step]:
    model_spec, method_spec = registry.resolve(spec.model, spec.method)
    counts = sorted(set(spec.trials)) if spec.trials else None
    spec, people = cohort.gather(spec, inputs, counts)
    if clash := set(people.keys.column_names) & {"trials", "truth", *fit_tables.COLUMNS}:
        raise InputError(f"The results have a column {quoted(clash.pop())} of their own. Rename it.", at=("values",))
    model_spec, design = fit.settle(
        model_spec, method_spec, people.sample, [*people.keys.column_names, "trials", "truth"]
    )
    evaluations, joint = METHODS[method_spec.name].evaluations(method_spec), METHODS[method_spec.name].joint
    if joint:
        method_spec = joint.settle(method_spec, design, people.each_schedule(), len(people.keys))
    counts = None if spec.schedule else counts or [cohort.DEFAULT_TRIALS]
    each: Sequence[int | None] = counts or [None]
    work = {n: resolution.effort(design, people.sizes(n)) * evaluations for n in each}
    units = [unit for n in each for unit in people.units(n, work[n], together=bool(joint))]
    resolved = spec.model_copy(update={"model": model_spec, "method": method_spec, "trials": counts})
    return resolved, Step(warnings=people.warnings + fit.cautions(model_spec, method_spec), units=units)


def run(spec: RecoverSpec, unit: Tables, reach: Reach) -> Tables:
    fitter, sizes = Attempts(spec.model, spec.method), []
    truths, scoring = {"estimates": list[float](), "coefficients": []}, []
    method, people, alarms = METHODS[spec.method.name], list(cohort.people(spec, fitter.designer, unit)), list[str]()
    if method.joint:
        pooled, fits = jointly.in_one_go(spec, fitter, [person.trials for person in people], people[0].rng)
        alarms = pooled.alarms
    else:
        fits = [fitter.within(person.design, person.trials, person.rng) for person in people]
    for (design, values_of_person, trials, _), found in zip(people, fits, strict=True):
        sizes.append(int(scored(trials).sum()))
        truth, guess = (
            design.with_derived(x) for x in (design.anchored(values_of_person), values.prior_medians(design))
        )
        for quantity, row in zip(design.quantities, design.rows, strict=True):
            estimate, _, lower, upper = found.fit.numbers[row, :4] if isinstance(found, Fitted) else [np.nan] * 4
            if isinstance(found, Fitted):
                truths["coefficients" if quantity.term else "estimates"].append(truth[row] if row >= 0 else np.nan)
            if row >= 0 and quantity.weights[design.free].any():
                own = sizes[-1], quantity.name, truth[row], estimate, lower, upper, guess[row]
                scoring.append(dict(zip(_SCORING.names, own, strict=True)))
    keys, tables = unit["keys"].add_column(0, "trials", pa.array(sizes)), {}
    for name, table in fit_tables.estimates(method, spec.model.parameters, keys, fits).items():
        column = batching.nullable(np.array(truths[name]))
        tables["recovered" if name == "estimates" else name] = table.add_column(
            table.column_names.index("estimate"), "truth", column
        )
    summary = fit_tables.summary(method, keys, np.array(sizes), fits)
    return tables | {
        "fits": summary,
        "scoring": pa.Table.from_pylist(scoring, _SCORING),
        "alarms": pa.table({"text": pa.array(alarms, pa.string())}),
    }


def combine(spec: RecoverSpec, results: Sequence[Tables], carried: Tables) -> Step:
    tables = concatenated(results)
    recovered, scoring, alarms = tables["recovered"], tables.pop("scoring"), tables.pop("alarms")[0].to_pylist()
    intervals = recovered["lower"].null_count + recovered["upper"].null_count < 2 * len(recovered)
    sizes, names = scoring["trials"].to_numpy(), scoring["name"].combine_chunks().dictionary_encode()
    numbers, codes = batching.matrix(scoring.select(_NUMBERS)), names.indices.to_numpy()
    rows = [
        {"trials": size, "parameter": name, **_score(intervals, *numbers[(sizes == size) & (codes == code)].T)}
        for size in sorted(pc.unique(tables["fits"]["trials"]).to_pylist())
        for code, name in enumerate(names.dictionary.to_pylist())
    ]
    columns = [("trials", pa.int64()), ("parameter", pa.string())]
    columns += [*((name, pa.float64()) for name in ("mae", "prior_mae", "bias", "r", "coverage")), ("n", pa.int64())]
    recovery = pa.Table.from_pylist(rows, pa.schema(columns))
    warnings = fit_tables.warnings({"fits": tables["fits"], "estimates": recovered})
    return Step(
        {"recovery": recovery, **tables},
        warnings,
        alarms=alarms,
        figures=list(TASK.figures) if len(recovered) and rows else [],
    )


def _score(
    intervals: bool, truth: Floats, estimate: Floats, lower: Floats, upper: Floats, guess: Floats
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
    registry.resolve(spec.model, spec.method)
    cohort.check(spec)


TASK = Task(
    "recover",
    "Simulates people, fits them, and compares the estimates with the truth.",
    plan,
    report_text,
    run,
    combine,
    check=check,
    figures={"recovery": figures.recovery, "errors": figures.errors},
    tables=("recovery", "recovered", "coefficients", "fits"),
)
