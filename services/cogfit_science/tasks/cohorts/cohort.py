"""Simulated people: their parameters' values and their schedules."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from cogfit_science.design import resolution
from cogfit_science.design.design import CELL, Design, Designer
from cogfit_science.design.fitted import fitted_values
from cogfit_science.design.model import Model
from cogfit_science.design.settings import Settings, resolve_settings
from cogfit_science.files.table import Dataset
from cogfit_science.models.registry import AnyModel
from cogfit_science.numerics.arrays import Floats, Ints, Trials, scored
from cogfit_science.numerics.streams import stream
from cogfit_science.specs.errors import InputError, listed, quoted
from cogfit_science.tasks.cohorts import values
from cogfit_science.tasks.cohorts.spec import CohortSpec
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.fitting import batching
from cogfit_science.tasks.protocol import Inputs, Tables, costing
from cogfit_science.trials.roles import Units
from cogfit_science.trials.selection import Selection, select_trials
from cogfit_science.trials.spec import TrialsSpec
from cogfit_science.trials.tables import from_table
from cogfit_science.trials.variables import Wanted

MOST_TRIALS = 20_000_000
DEFAULT_PARTICIPANTS, DEFAULT_TRIALS = 25, 80
_ENOUGH_TRIALS = 20_000  # to meet every condition of a made-up schedule

S = TypeVar("S", bound=CohortSpec)


@dataclass(frozen=True)
class Cohort:
    keys: pa.Table
    values: pa.Table
    """A column for each parameter."""
    schedules: Selection | None
    own: Ints
    """Which of the schedules each person runs."""
    warnings: list[str]
    sample: Trials
    """Trials that have every condition."""

    def sizes(self, trials: int | None) -> Ints:
        return self.schedules.sizes[self.own] if self.schedules else np.full(len(self.keys), trials)

    def each_schedule(self) -> Iterator[Trials]:
        if not self.schedules:
            return iter([self.sample])
        return batching.unpack({"trials": self.schedules.trials, "sizes": pa.table({"rows": self.schedules.sizes})})

    def units(self, trials: int | None, work: Floats, *, together: bool = False) -> list[Tables]:
        """A schedule that several people share travels once in each unit."""
        units = []
        for first, end in [(0, len(work))] if together else batching.batches(work):
            unit = {"keys": self.keys[first:end], "values": self.values[first:end]}
            if chosen := self.schedules:
                needed, own = np.unique(self.own[first:end], return_inverse=True)
                starts = np.cumsum(chosen.sizes) - chosen.sizes
                rows = np.concatenate([np.arange(starts[k], starts[k] + chosen.sizes[k]) for k in needed])
                unit["trials"] = chosen.trials.select(chosen.roles).take(rows)
                unit["sizes"], unit["own"] = pa.table({"rows": chosen.sizes[needed]}), pa.table({"schedule": own})
            else:
                unit["own"] = pa.table({"trials": [trials] * (end - first)})
            units.append(unit | costing(work[first:end].sum() / batching.WORK_A_SECOND))
        return units


def gather(spec: S, inputs: Inputs, counts: list[int] | None) -> tuple[S, Cohort]:
    """`counts` are the numbers of trials that the spec asks for."""
    assert spec.seed is not None
    model, model_spec = spec.model.build(), _resolved(spec)
    model.trials.check_deadline(spec.deadline)
    variables = resolution.formula_variables(model_spec)
    schedules, resolved = _schedules(spec, inputs, model, counts, variables)
    if schedules:
        sample = from_table(schedules.trials.select(schedules.roles))
    else:
        sample = _made_up(spec, model, min(max(counts or [DEFAULT_TRIALS]), _ENOUGH_TRIALS), np.random.default_rng(0))
    for name in variables.keys() - {name.removeprefix("~") for name in sample}:
        message = f"The trials have no {quoted(name)}. Give its levels under factors, or a schedule that has it."
        raise InputError(message, at=variables[name].at)
    model_spec, design = resolution.resolve_design(model_spec, sample)
    settings, terms, resolved["model"] = model_spec.parameters, values.terms_of(design), model_spec
    several = schedules.keys if schedules and len(schedules.keys) > 1 else None
    if isinstance(spec.values, dict):
        if several and spec.participants not in (None, len(several)):
            raise InputError(f"The schedule is that of {len(several):,} participants.", at=("participants",))
        count = len(several) if several else spec.participants or DEFAULT_PARTICIPANTS
        keys = several or pa.table({"participant": [str(number) for number in range(1, count + 1)]})
        given, drawn = values.draw(model, settings, terms, spec.values, count, spec.seed)
        resolved |= {"values": given, "participants": count}
        warnings: list[str] = []
    else:
        keys, drawn, warnings = values.read(model, settings, terms, _table_of_values(spec, inputs, settings))
        if spec.participants not in (None, len(keys)):
            raise InputError(f"The table of values has {len(keys):,} people. Leave this out.", at=("participants",))

    own = _match(keys, several) if several else np.zeros(len(keys), dtype=np.int64)
    cohort = Cohort(keys, drawn, schedules, own, (schedules.warnings if schedules else []) + warnings, sample)
    if (total := cohort.sizes(sum(counts or [DEFAULT_TRIALS])).sum()) > MOST_TRIALS:
        message = f"This makes {total:,} trials, and a job may simulate {MOST_TRIALS:,}."
        raise InputError(message, at=("schedule" if schedules else "trials",))
    return spec.model_copy(update=resolved), cohort


def check(spec: CohortSpec) -> None:
    settings = _resolved(spec).parameters
    if isinstance(spec.values, dict):
        terms = {name: 0.0 for name in spec.values if ":" in name}  # only the schedule can say which there are
        values.draw(spec.model.build(), settings, terms, spec.values, 1, 0)


def _resolved(spec: CohortSpec) -> AnyModel:
    settings = resolve_settings(spec.model.build(), spec.model.parameters, priors=True, trade_offs=True)
    return spec.model.model_copy(update={"parameters": settings})


def _table_of_values(spec: CohortSpec, inputs: Inputs, settings: Settings) -> Dataset:
    """Where a fit has formulas, its estimates stand for its coefficients."""
    parent, source = inputs.jobs.get("values"), inputs.datasets["values"]
    if not (parent and parent.spec["task"] == "fit" and "estimate" in source.columns):
        return source
    fit = FitSpec.model_validate(parent.spec)
    varied = {name: setting for name, setting in fit.model.parameters.items() if setting.varies}
    for name, own in varied.items():
        if name not in settings or (settings[name].terms.terms, settings[name].levels) != (own.terms.terms, own.levels):
            message = f"The fit gave {name} the formula {quoted(own.formula or '')}, with the references {own.levels}."
            raise InputError(f"{message} Give it the same here.", at=("model", "parameters", name))
    if not varied:
        return source
    keys, found = fitted_values(fit.model, fit.by, parent.table)
    return Dataset.of(pa.table(batching.columns(keys) | batching.columns(found)))


def _made_up(spec: CohortSpec, model: Model, count: int, rng: np.random.Generator) -> Trials:
    schedule = model.schedule(count, rng)
    turns, conditions = (np.cumsum(scored(schedule)) - 1) // model.accumulators, {}
    for name, levels in spec.factors.items():
        if name in {"participant", "rt", "correct", "response", "deadline", "scored", "", *schedule} or name[0] == "~":
            raise InputError(f"The trials have a column {quoted(name)} of their own. Rename it.", at=("factors", name))
        turns, level = np.divmod(turns, len(levels))
        conditions[name] = np.array(levels, dtype=object)[level]
    return conditions | schedule


def _schedules(
    spec: CohortSpec, inputs: Inputs, model: Model, counts: list[int] | None, variables: dict[str, Wanted]
) -> tuple[Selection | None, dict[str, Any]]:
    """Those that were given, and how they were read."""
    if spec.schedule is None:
        if spec.columns or spec.units != Units():
            raise InputError(
                "This describes a schedule, but none is given.", at=("columns" if spec.columns else "units",)
            )
        if max(counts or [0]) > (most := model.trials.most_trials):
            raise InputError(f"With this model, one person may have {most:,} trials at most.", at=("trials",))
        return None, {}
    for field in ("trials",) * bool(counts) + ("factors",) * bool(spec.factors):
        raise InputError(f"Give {field} or a schedule, not both.", at=(field,))
    assert model.trials.schedule
    reading = TrialsSpec(columns=spec.columns, units=spec.units)
    chosen = select_trials(inputs.datasets["schedule"], model.trials.schedule, reading, set(), variables)
    return chosen, {"columns": chosen.resolved.columns, "units": chosen.resolved.units}


def _match(keys: pa.Table, scheduled: pa.Table) -> Ints:
    index = {name: k for k, name in enumerate(scheduled["participant"].to_pylist())}
    names = keys["participant"].to_pylist()
    if absent := [name for name in names if name not in index]:
        message = (
            f"There is no schedule for {listed(absent, 5)}. It has participants such as {quoted(next(iter(index)))}."
        )
        raise InputError(message, at=("schedule",))
    return np.array([index[name] for name in names])


class Person(NamedTuple):
    design: Design
    values: Floats
    trials: Trials
    rng: np.random.Generator
    """The stream to go on with."""


def people(spec: CohortSpec, designer: Designer, unit: Tables) -> Iterator[Person]:
    assert spec.seed is not None
    schedules = list(batching.unpack(unit)) if "trials" in unit else []
    each = zip(batching.labels(unit["keys"]), unit["values"].to_pylist(), unit["own"][0].to_pylist(), strict=True)
    for key, named, own in each:
        rng = stream(spec.seed, *key, "simulation", "" if schedules else str(own))
        design, schedule = designer(schedules[own] if schedules else _made_up(spec, designer.model, own, rng))
        limits = {"deadline": np.full(len(schedule[CELL]), spec.deadline)} if spec.deadline else {}
        found = design.values_at(named)
        _require_possible(design, found, key[0])
        yield Person(design, found, design.respond(schedule | limits, found, rng), rng)


def _require_possible(design: Design, found: Floats, participant: str) -> None:
    cells = design.slots_at(found)[design.places]
    for k, spread in enumerate(design.matrices):
        name, (lowest, highest) = spread.parameter.name, spread.parameter.bounds
        if spread.varies and not (inside := (cells[..., k] >= lowest) & (cells[..., k] <= highest)).all():
            message = f"The terms make {name} {cells[..., k][~inside][0]:g} in some trials of {quoted(participant)}"
            raise InputError(f"{message}, and it must lie from {lowest:g} to {highest:g}.", at=("values",))
