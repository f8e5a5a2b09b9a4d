"""The `simulate` task: a model's trials for people whose parameters are known."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from cogfit_science.design.design import CELL, Designer
from cogfit_science.specs.errors import InputError, quoted
from cogfit_science.tasks import tabular
from cogfit_science.tasks.cohorts import cohort
from cogfit_science.tasks.protocol import Inputs, Reach, Step, Tables, Task, concatenated
from cogfit_science.tasks.simulate.report import report_text
from cogfit_science.tasks.simulate.spec import SimulateSpec
from cogfit_science.trials.tables import to_table

_EFFORT_A_ROW = 200
"""The work of making up one row of a schedule and of a table, beside which the simulation is little."""


def plan(spec: SimulateSpec, inputs: Inputs) -> tuple[SimulateSpec, Step]:
    model = spec.model.build()
    spec, people = cohort.gather(spec, inputs, [spec.trials] if spec.trials else None)
    trials = None if spec.schedule else spec.trials or cohort.DEFAULT_TRIALS
    sizes = people.sizes(trials)
    units = people.units(trials, model.effort(sizes) + _EFFORT_A_ROW * sizes)
    return spec.model_copy(update={"trials": trials}), Step(warnings=people.warnings, units=units)


def run(spec: SimulateSpec, unit: Tables, reach: Reach) -> Tables:
    model, keys = spec.model.build(), unit["keys"]
    people = list(cohort.people(spec, Designer(spec.model), unit))
    trials = {
        name: np.concatenate([person.trials[name] for person in people]) for name in people[0].trials if name != CELL
    }
    if clash := set(keys.column_names) & set(trials):
        raise InputError(f"The trials have a column {quoted(clash.pop())} of their own. Rename it.", at=("values",))
    labels = keys.take(np.repeat(np.arange(len(keys)), [len(person.trials["rt"]) for person in people]))
    # A derived quantity gets a column if it has one value for a person.
    names = [d.name for d in model.derived if not any(spec.model.parameters[name].varies for name in d.of)]
    by_person = [dict(zip(p.design.names, p.design.with_derived(p.values), strict=True)) for p in people]
    derived = {name: [quantities[name] for quantities in by_person] for name in names}
    between = tabular.columns(unit["between"]) if spec.between else {}
    return {
        "trials": to_table(trials, tabular.columns(labels)),
        "values": pa.table(tabular.columns(keys) | between | tabular.columns(unit["values"]) | derived),
    }


def combine(spec: SimulateSpec, results: Sequence[Tables], carried: Tables) -> Step:
    return Step(concatenated(results))


TASK = Task(
    "simulate",
    "Simulates people whose parameters are known.",
    plan,
    report_text,
    run,
    combine,
    check=cohort.check,
    tables=("trials", "values"),
)
