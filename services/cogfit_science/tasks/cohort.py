"""Simulated people, as `simulate` and `recover` describe them: their parameters' values and their schedules."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

import numpy as np
import pyarrow as pa
from pydantic import Discriminator, Field, Tag

from cogfit_science.arrays import Floats, Ints, Trials, scored
from cogfit_science.errors import InputError, listed, quoted
from cogfit_science.models import AnyModel, parameters
from cogfit_science.models.priors import Distribution
from cogfit_science.models.protocol import Model
from cogfit_science.readers.roles import Column, Units
from cogfit_science.readers.selection import Deadline, Selection, TrialsSpec, select_trials
from cogfit_science.spec import Count, Data, Number, Source, TaskSpec, Text, omitted
from cogfit_science.streams import stream
from cogfit_science.tasks import groups, values
from cogfit_science.tasks.protocol import Inputs, Tables

MOST_TRIALS = 20_000_000
DEFAULT_PARTICIPANTS, DEFAULT_TRIALS = 25, 80

TrialCount = Annotated[Count, Field(ge=1)]


def _kind_of_value(given: Any) -> str:
    return "a distribution" if isinstance(given, dict | Distribution) else "a number"


def _kind_of_values(given: Any) -> str:
    return "by parameter" if isinstance(given, dict) and not {"job", "step", "table"} & set(given) else "a table"


_Value = Annotated[
    Annotated[Number, Tag("a number")] | Annotated[Distribution, Tag("a distribution")], Discriminator(_kind_of_value)
]
_Values = Annotated[
    Annotated[dict[Text, _Value], Tag("by parameter")] | Annotated[Data, Tag("a table")], Discriminator(_kind_of_values)
]


class CohortSpec(TaskSpec):
    model: AnyModel
    participants: Annotated[Count, Field(ge=1, le=groups.MOST_GROUPS)] | None = omitted()
    """How many people, unless `values` or `schedule` lists them."""
    values: _Values = {}
    """A number or a distribution for any parameter; or a table of people, such as a fit's estimates."""
    schedule: Data | None = omitted()
    """The trials to run, for everyone or by participant. Without it, each person gets one made up."""
    deadline: Deadline | None = omitted()
    """In seconds. A trial that would take longer has no response."""
    columns: dict[Text, Column] = {}
    """Of the schedule."""
    units: Units = Units()

    def sources(self) -> dict[str, Source]:
        given = {"values": self.values, "schedule": self.schedule}
        return {field: Source.of(data) for field, data in given.items() if not isinstance(data, dict | None)}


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

    def sizes(self, trials: int | None) -> Ints:
        return self.schedules.sizes[self.own] if self.schedules else np.full(len(self.keys), trials)

    def units(self, trials: int | None, work: Floats) -> list[Tables]:
        """A schedule that several people share travels once in each unit."""
        units = []
        for first, end in groups.batches(work):
            unit = {"keys": self.keys[first:end], "values": self.values[first:end]}
            if chosen := self.schedules:
                needed, own = np.unique(self.own[first:end], return_inverse=True)
                starts = np.cumsum(chosen.sizes) - chosen.sizes
                rows = np.concatenate([np.arange(starts[k], starts[k] + chosen.sizes[k]) for k in needed])
                unit["trials"] = chosen.trials.select(chosen.roles).take(rows)
                unit["sizes"], unit["own"] = pa.table({"rows": chosen.sizes[needed]}), pa.table({"schedule": own})
            else:
                unit["own"] = pa.table({"trials": [trials] * (end - first)})
            units.append(unit)
        return units


def gather(spec: S, inputs: Inputs, model: Model, counts: list[int] | None) -> tuple[S, Cohort]:
    """`counts` are the numbers of trials that the spec asks for."""
    assert spec.seed is not None
    model.trials.check_deadline(spec.deadline)
    settings = parameters.resolve(model, spec.model.parameters, priors=True, ridges=True)
    schedules, resolved = _schedules(spec, inputs, model, counts)
    several = schedules.keys if schedules and len(schedules.keys) > 1 else None
    if isinstance(spec.values, dict):
        if several and spec.participants not in (None, len(several)):
            raise InputError(f"The schedule is that of {len(several):,} participants.", at=("participants",))
        count = len(several) if several else spec.participants or DEFAULT_PARTICIPANTS
        keys = several or pa.table({"participant": [str(number) for number in range(1, count + 1)]})
        given, drawn = values.draw(model, settings, spec.values, count, spec.seed)
        resolved |= {"values": given, "participants": count}
        warnings: list[str] = []
    else:
        keys, drawn, warnings = values.read(model, settings, inputs.datasets["values"])
        if spec.participants not in (None, len(keys)):
            raise InputError(f"The table of values has {len(keys):,} people. Leave this out.", at=("participants",))

    own = _match(keys, several) if several else np.zeros(len(keys), dtype=np.int64)
    cohort = Cohort(keys, drawn, schedules, own, (schedules.warnings if schedules else []) + warnings)
    if (total := cohort.sizes(sum(counts or [DEFAULT_TRIALS])).sum()) > MOST_TRIALS:
        message = f"This makes {total:,} trials, and a job may simulate {MOST_TRIALS:,}."
        raise InputError(message, at=("schedule" if schedules else "trials",))
    return spec.model_copy(update=resolved), cohort


def check(spec: CohortSpec) -> None:
    model = spec.model.build()
    settings = parameters.resolve(model, spec.model.parameters, priors=True, ridges=True)
    if isinstance(spec.values, dict):
        values.draw(model, settings, spec.values, 1, 0)


def _schedules(
    spec: CohortSpec, inputs: Inputs, model: Model, counts: list[int] | None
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
    if counts:
        raise InputError("Give trials or a schedule, not both.", at=("trials",))
    assert model.trials.schedule
    reading = TrialsSpec(columns=spec.columns, units=spec.units)
    chosen = select_trials(inputs.datasets["schedule"], model.trials.schedule, reading, set())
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


def people(spec: CohortSpec, model: Model, unit: Tables) -> Iterator[tuple[Trials, np.random.Generator]]:
    """Each of a unit's people's simulated trials, and the stream to go on with."""
    assert spec.seed is not None
    schedules = list(groups.unpack(unit)) if "trials" in unit else []
    each = zip(groups.labels(unit["keys"]), unit["values"].to_pylist(), unit["own"][0].to_pylist(), strict=True)
    for key, own_values, own in each:
        rng = stream(spec.seed, *key, "simulation", "" if schedules else str(own))
        schedule = schedules[own] if schedules else model.schedule(own, rng)
        limits = {"deadline": np.full(len(scored(schedule)), spec.deadline)} if spec.deadline else {}
        yield model.respond(schedule | limits, own_values, rng), rng
