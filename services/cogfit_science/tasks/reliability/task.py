"""The `reliability` task: whether each of a fit's measures tells people apart, in halves of the trials or in sessions.

The first round refits the halves. A second simulates other numbers of trials and, if some parameters are unreliable,
refits the halves with each of them shared.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.design.design_matrix import labelled, term_name
from cogfit_science.design.settings import anchor_cautions
from cogfit_science.inference.optimise.method import OptimiseSpec
from cogfit_science.inference.registry import METHODS
from cogfit_science.numerics.arrays import Ints
from cogfit_science.specs.errors import InputError, choices, listed, quoted
from cogfit_science.tasks import tabular
from cogfit_science.tasks.cohorts import pilot
from cogfit_science.tasks.fit import finished
from cogfit_science.tasks.fit.refits import for_estimates
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.fitting import batching, fit_tables, predictions
from cogfit_science.tasks.protocol import Inputs, Reach, Result, Step, Tables, Task, concatenated
from cogfit_science.tasks.reliability import figure, growth, halves, remedies, table
from cogfit_science.tasks.reliability.agreement import FEWEST_PEOPLE
from cogfit_science.tasks.reliability.report import report_text
from cogfit_science.tasks.reliability.spec import ReliabilitySpec

_UNEQUAL = 1.5
"""Trial counts are unequal if their 90% quantile is over this many times their 10% quantile."""
_ALONE = (
    "A hierarchical fit draws each person's estimates together, which would pass for reliability. So these figures "
    "are for each person fitted alone, by the posterior mode, and without any items' effects."
)


def plan(spec: ReliabilitySpec, inputs: Inputs) -> tuple[ReliabilitySpec, Step]:
    result = inputs.job("job", "fit")
    stated = FitSpec.model_validate(result.spec)
    fit, summary = _for_halves(stated), result.table("fits").filter(pc.field("fitted"))
    keys, counts = summary.select(["participant", *fit.by]), summary["n_trials"].to_numpy()
    _check(spec, fit, keys)
    typical = _typical(stated, result, keys, counts)
    fits = finished.batch(result.table("trials"), keys)
    fits |= {"typical": pa.table(typical), "places": pa.table({"fit": np.arange(len(keys))})}
    few, many = np.quantile(counts, [0.1, 0.9])
    splits = [*range(spec.splits), *[halves.ALIKE] * bool(typical and many > _UNEQUAL * few)]
    carried = fits | {"counts": summary.select(["n_trials"]), "whole": _whole(fit, result, fits)}
    alone, errors = pilot.for_simulations(fit, result), pilot.plan(stated, result)
    carried |= errors.carried | {
        "parent": pa.table({"spec": [fit.model_dump_json()], "alone": [alone.model_dump_json()]})
    }
    warnings = [_ALONE] * METHODS[stated.method.name].joint + anchor_cautions(fit.model.build(), fit.model.parameters)
    units, later = halves.units(fit, fits, splits) + errors.units, _second_round_seconds(spec, fit, alone, fits)
    return spec, Step(warnings=warnings, units=units, carried=carried, later=later)


def _second_round_seconds(spec: ReliabilitySpec, fit: FitSpec, alone: FitSpec, fits: Tables) -> float:
    """Supposes that every parameter will turn out unreliable, as is usual with few trials."""
    free = [name for name, setting in fit.model.parameters.items() if setting.bounds and not setting.shared]
    sharing = remedies.units(fit, fits, spec.splits, free * spec.remedies)
    return growth.usual_seconds(alone, fits) + sum(Step(units=sharing).seconds)


def _for_halves(fit: FitSpec) -> FitSpec:
    fit = for_estimates(fit)
    if not isinstance(fit.method, OptimiseSpec):
        raise InputError(f"A fit by {fit.method.name} cannot be made on half the trials. Fit by 'map'.", at=("job",))
    return fit


def _check(spec: ReliabilitySpec, fit: FitSpec, keys: pa.Table) -> None:
    for name in set(fit.by).intersection([*table.SCHEMA.names, *halves.SCHEMA.names]):
        raise InputError(f"The results have a column {quoted(name)} of their own. Rename it.", at=("job",))
    if spec.across is not None and spec.across not in fit.by:
        advice = choices(spec.across, fit.by) if fit.by else "Fit each of its levels apart, by 'map' with it in by."
        raise InputError(f"The fit was not made by {quoted(spec.across)}. {advice}", at=("across",))
    sessions = keys.group_by("participant").aggregate([(spec.across or "participant", "count_distinct")]).column(1)
    if (people := int((sessions.to_numpy() >= (2 if spec.across else 1)).sum())) < FEWEST_PEOPLE:
        who = f"participants with two levels of {quoted(spec.across)}" if spec.across else "participants"
        raise InputError(f"Reliability takes {FEWEST_PEOPLE} {who}, and the fit has {people}.", at=("job",))


def _typical(fit: FitSpec, result: Result, keys: pa.Table, counts: Ints) -> dict[str, list[float]]:
    """Returns the median values of the fits with the most trials, which the priors have pulled least."""
    known, values, _ = finished.estimates(fit, result.table)
    fullest = set(tabular.labels(keys.filter(counts >= np.quantile(counts, 0.75))))
    values = values.filter(np.array([key in fullest for key in tabular.labels(known)], dtype=bool))
    return {name: [float(np.median(values[name]))] for name in values.column_names if len(values)}


def _whole(fit: FitSpec, result: Result, fits: Tables) -> pa.Table:
    """Returns each fit's measures from all its trials, as the job gave them."""
    model, factors, rows = fit.model.build(), fit_tables.factors(fit.model.parameters), []
    place_of = {key: place for place, key in enumerate(tabular.labels(fits["keys"]))}
    for place, trials in enumerate(batching.unpack(fits)):
        observed = zip(halves.BEHAVIOUR, predictions.observe(model, trials), strict=True)
        rows += [{"fit": place, "measure": name, "estimate": value} for name, value in observed]
    for name in ["estimates", *["coefficients"] * any(setting.varies for setting in fit.model.parameters.values())]:
        for row in result.table(name).to_pylist():
            levels = {factor: row[factor] for factor in factors if row.get(factor) is not None}
            measure = term_name(row["parameter"], row["term"]) if "term" in row else labelled(row["parameter"], levels)
            place = place_of[tuple(row[column] for column in fits["keys"].column_names)]
            rows.append({"fit": place, "measure": measure, "estimate": row["estimate"]})
    return pa.Table.from_pylist(rows, pa.schema(map(halves.SCHEMA.field, ("fit", "measure", "estimate"))))


def run(spec: ReliabilitySpec, unit: Tables, reach: Reach) -> Tables:
    assert spec.seed is not None
    module = pilot if pilot.REFITTED in unit else growth if growth.GROWTH in unit else halves
    made: Tables = module.run(spec.seed, unit)
    return made


def _second_round(spec: ReliabilitySpec, made: Tables, carried: Tables, refits: pa.Table) -> Step:
    (parent,), reliability = carried["parent"].to_pylist(), table.tabulate(spec, carried, refits, {})
    fit, alone = (FitSpec.model_validate_json(parent[name]) for name in ("spec", "alone"))
    fits = {name: carried[name] for name in ("keys", "trials", "sizes", "typical", "places")}
    assert spec.seed is not None
    people = growth.shuffled(pilot.people(fit, carried | made), len(fits["keys"]), spec.seed)
    units = growth.units(alone, fits, people, reliability)
    if spec.remedies:
        units += remedies.units(fit, fits, spec.splits, table.unreliable(reliability, list(fit.model.parameters)))
    return Step(units=units, carried=carried | {"halves": refits, "people": people})


def combine(spec: ReliabilitySpec, results: Sequence[Tables], carried: Tables) -> Step:
    made = concatenated(results)
    refits = pa.concat_tables([part["halves"] for part in (carried, made) if "halves" in part])
    if "halves" not in carried and (step := _second_round(spec, made, carried, refits)).units:
        return step
    curves = growth.curves(made[growth.GROWTH], carried["people"]) if growth.GROWTH in made else {}
    reliability = table.tabulate(spec, carried, refits, curves)
    rows = refits.filter((pc.field("shared") == "") & (pc.field("split") != halves.ALIKE))
    numbered = {name: pc.add(rows[name], 1) for name in ("split", "half")}
    measures = {"measure": rows["measure"], "estimate": tabular.nullable(rows["estimate"].to_numpy())}
    by_half = pa.table(tabular.columns(carried["keys"].take(rows["fit"])) | numbered | measures)
    warnings = []
    if lacking := sorted(set(pc.unique(rows["measure"]).to_pylist()) - set(reliability["measure"].to_pylist())):
        warnings.append(f"Left out, as the same in everyone or known for too few people: {listed(lacking, 8)}.")
    tables = {"reliability": reliability, "halves": by_half}
    return Step(tables, warnings, figures=list(TASK.figures) if len(reliability) else [])


TASK = Task(
    "reliability",
    "Says how reliable a fit's parameters are, between halves of the trials or between sessions.",
    plan,
    report_text,
    run,
    combine,
    figures={"reliability": figure.reliability},
    tables=("reliability", "halves"),
)
