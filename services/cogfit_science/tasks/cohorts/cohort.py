"""A cohort of simulated people: gathered from a spec, split into units, and unpacked in a worker."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from cogfit_science.design import resolution
from cogfit_science.design.design import Design, Designer
from cogfit_science.design.settings import resolve_settings
from cogfit_science.models.registry import AnyModel
from cogfit_science.numerics.arrays import Floats, Ints, Trials
from cogfit_science.numerics.streams import stream
from cogfit_science.specs.errors import InputError, quoted
from cogfit_science.tasks import tabular
from cogfit_science.tasks.cohorts import between, person, schedules, value_tables, values
from cogfit_science.tasks.cohorts.spec import CohortSpec
from cogfit_science.tasks.fitting import batching
from cogfit_science.tasks.protocol import Inputs, Tables, costing
from cogfit_science.trials.selection import Selection
from cogfit_science.trials.tables import from_table

MOST_TRIALS = 20_000_000
DEFAULT_PARTICIPANTS, DEFAULT_TRIALS = 25, 80

_ENOUGH_TRIALS = 20_000
"""A made-up schedule of this length meets every condition."""


@dataclass(frozen=True)
class Cohort:
    keys: pa.Table
    values: pa.Table
    """A row for each person, and a column for each parameter and term."""
    between: pa.Table
    """Each person's values of the variables that differ only between people."""
    schedules: Selection | None
    schedule_of: Ints
    """Which of the schedules each person runs."""
    warnings: list[str]
    sample: Trials
    """Trials that have every condition."""

    def sizes(self, trials: int | None) -> Ints:
        return self.schedules.sizes[self.schedule_of] if self.schedules else np.full(len(self.keys), trials)

    def each_schedule(self) -> Iterator[Trials]:
        """Yields the schedules, as the first person would have them."""
        each = iter([self.sample])
        if self.schedules:
            each = batching.each_fit(from_table(self.schedules.trials), self.schedules.sizes)
        return (between.added(schedule, self.between[:1]) for schedule in each)

    def units(self, trials: int | None, work: Floats, *, together: bool = False) -> list[Tables]:
        """Splits the people into units, each of which has one copy of every schedule that its people run.

        A unit's `assignments` give each person the place of their `schedule`, or else a number of `trials` to make up.
        """
        units = []
        for first, end in [(0, len(work))] if together else batching.batches(work):
            unit = {"keys": self.keys[first:end], "values": self.values[first:end]}
            if self.between.num_columns:
                unit["between"] = self.between[first:end]
            if given := self.schedules:
                needed, places = np.unique(self.schedule_of[first:end], return_inverse=True)
                starts = np.cumsum(given.sizes) - given.sizes
                rows = np.concatenate([np.arange(starts[k], starts[k] + given.sizes[k]) for k in needed])
                unit["trials"] = given.trials.select(given.roles).take(rows)
                unit["sizes"] = pa.table({"rows": given.sizes[needed]})
                unit["assignments"] = pa.table({"schedule": places})
            else:
                unit["assignments"] = pa.table({"trials": [trials] * (end - first)})
            units.append(unit | costing(work[first:end].sum() / batching.WORK_A_SECOND))
        return units


def people(spec: CohortSpec, designer: Designer, unit: Tables) -> Iterator[person.Person]:
    """Simulates the people of a unit that `Cohort.units` made."""
    assert spec.seed is not None
    given = [] if spec.schedule is None else list(batching.unpack(unit))
    each = zip(tabular.labels(unit["keys"]), unit["values"].to_pylist(), unit["assignments"].to_pylist(), strict=True)
    for place, (key, named_values, assignment) in enumerate(each):
        rng = stream(spec.seed, *key, "simulation", "" if given else str(assignment["trials"]))
        if given:
            schedule = given[assignment["schedule"]]
        else:
            schedule = schedules.made_up(spec, designer.model, assignment["trials"], rng)
        if spec.between:
            schedule = between.added(schedule, unit["between"].slice(place, 1))
        yield person.simulate(designer, key[0], named_values, schedule, spec.deadline, rng)


def gather[S: CohortSpec](spec: S, inputs: Inputs, counts: list[int] | None) -> tuple[S, Cohort]:
    """Returns the resolved spec and its cohort. `counts` are the numbers of trials that the spec asks for."""
    seed = spec.seed
    assert seed is not None
    model, model_spec, sizes = spec.model.build(), _with_settings(spec.model), counts or [DEFAULT_TRIALS]
    model.trials.check_deadline(spec.deadline)
    variables = {
        name: use for name, use in resolution.formula_variables(model_spec).items() if name not in spec.between
    }
    if given := schedules.read(spec, inputs, model, counts, variables):
        spec = spec.model_copy(update={"columns": given.resolved.columns, "units": given.resolved.units})
        sample = from_table(given.trials.select(given.roles))
    else:
        sample = schedules.made_up(spec, model, min(max(sizes), _ENOUGH_TRIALS), np.random.default_rng(0))
    for name in variables.keys() - {name.removeprefix("~") for name in sample}:
        message = (
            f"The trials have no {quoted(name)}. Give its levels under factors or between, or a schedule that has it."
        )
        raise InputError(message, at=variables[name].at)
    for name in spec.between:
        schedules.require_new(name, {*sample, *model.names, *model.built_in}, "between")

    def resolved(of_people: pa.Table) -> tuple[AnyModel, Design]:
        return resolution.resolve_design(model_spec, between.mixed_into(sample, of_people))

    scheduled = given.keys if given and len(given.keys) > 1 else None
    warnings = list(given.warnings) if given else []
    if isinstance(spec.values, dict):
        keys, of_people = between.assign(spec, _keys(spec, scheduled))
        in_full, design = resolved(of_people)
        drawn, people_values = values.draw(
            model, in_full.parameters, values.terms_of(design), spec.values, len(keys), seed
        )
        spec = spec.model_copy(update={"values": drawn, "participants": len(keys)})
    else:
        # The terms must be known to read the table, which only then says who the people are.
        in_full, design = resolved(between.examples(spec))
        keys, people_values, table_warnings = value_tables.read(
            model, in_full.parameters, values.terms_of(design), inputs
        )
        warnings += table_warnings
        if spec.participants not in (None, len(keys)):
            raise InputError(f"The table of values has {len(keys):,} people. Leave this out.", at=("participants",))
        keys, of_people = between.assign(spec, keys)
        in_full = resolved(of_people)[0] if spec.between else in_full

    schedule_of = schedules.match(keys, scheduled) if scheduled else np.zeros(len(keys), dtype=np.int64)
    cohort = Cohort(keys, people_values, of_people, given, schedule_of, warnings, between.mixed_into(sample, of_people))
    if (total := cohort.sizes(sum(sizes)).sum()) > MOST_TRIALS:
        message = f"This makes {total:,} trials, and a job may simulate {MOST_TRIALS:,}."
        raise InputError(message, at=("schedule" if given else "trials",))
    return spec.model_copy(update={"model": in_full}), cohort


def check(spec: CohortSpec) -> None:
    """Raises for the faults in the model's settings and in `values` that need no inputs to see."""
    settings = _with_settings(spec.model).parameters
    if isinstance(spec.values, dict):
        terms = {name: 0.0 for name in spec.values if ":" in name}  # Only the schedule can say which terms exist.
        values.draw(spec.model.build(), settings, terms, spec.values, 1, 0)


def _with_settings(model: AnyModel) -> AnyModel:
    settings = resolve_settings(model.build(), model.parameters, priors=True, trade_offs=True)
    return model.model_copy(update={"parameters": settings})


def _keys(spec: CohortSpec, scheduled: pa.Table | None) -> pa.Table:
    """Names the people whose values are drawn: as the schedule does if it has several, and otherwise by number."""
    if scheduled is None:
        count = spec.participants or DEFAULT_PARTICIPANTS
        return pa.table({"participant": [str(number) for number in range(1, count + 1)]})
    if spec.participants not in (None, len(scheduled)):
        raise InputError(f"The schedule is that of {len(scheduled):,} participants.", at=("participants",))
    return scheduled
