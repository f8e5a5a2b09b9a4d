"""The people and the conditions that a job's studies are drawn from: a pilot's, and whatever the spec states."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.design import resolution
from cogfit_science.design.design_matrix import term_name
from cogfit_science.design.settings import factors_and_covariates
from cogfit_science.numerics.arrays import Trials, scored
from cogfit_science.numerics.streams import stream
from cogfit_science.specs.errors import InputError
from cogfit_science.specs.formulas import INTERCEPT
from cogfit_science.tasks import tabular
from cogfit_science.tasks.cohorts import values
from cogfit_science.tasks.cohorts.person import require_within_bounds
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.power.spec import PowerSpec
from cogfit_science.tasks.simulate.spec import SimulateSpec
from cogfit_science.trials.tables import from_table
from cogfit_science.trials.variables import natural_order, stored

_MOST_NUMBERS, _MOST_PEOPLE = 10, 1000
_SAMPLE, _CHANCE_MEAN = 20_000, 4
"""A mean of this many people is taken for 0 if it is within this many standard errors."""


def with_conditions(spec: PowerSpec, pilot: FitSpec, table: pa.Table) -> PowerSpec:
    """Fills in the variables and the deadline of the pilot's trials, where the spec has none of its own."""
    trials, is_factor = from_table(table), factors_and_covariates(pilot.model.parameters)
    counted, made_up = scored(trials), pilot.model.build().schedule(2, np.random.default_rng(0))
    people, given = trials["participant"][counted], {*spec.factors, *spec.between, *made_up}
    filled: dict[str, Any] = {"factors": dict(spec.factors), "between": dict(spec.between)}
    for name in (name for name in resolution.formula_variables(pilot.model) if name not in given):
        column = stored(trials, name)[counted]
        levels = pc.unique(pa.array(column))
        if is_factor[name]:
            taken = sorted(levels.cast(pa.string()).to_pylist(), key=natural_order)
        elif len(levels) <= _MOST_NUMBERS:
            taken = sorted(map(float, levels.to_pylist()))
        else:
            taken = np.quantile(column, (np.arange(_MOST_NUMBERS) + 0.5) / _MOST_NUMBERS).tolist()
        is_within = ((people[1:] == people[:-1]) & (column[1:] != column[:-1])).any()
        filled["factors" if is_within else "between"][name] = taken
    if spec.deadline is None and "deadline" in trials and np.isfinite(deadline := np.median(trials["deadline"])):
        filled["deadline"] = float(deadline)
    return spec.model_copy(update=filled)


def from_pilot(people: pa.Table, stated: Collection[str], simulation: SimulateSpec, sample: Trials) -> pa.Table:
    """Keeps the values that the spec does not state, of enough people to stand for them all.

    Someone whose estimates were on a bound may have been moved past it, and is left out.
    """
    replaced = {*stated, *(term_name(name, INTERCEPT) for name in stated)}
    rows = np.random.default_rng(0).permutation(len(people))[:_MOST_PEOPLE]
    people = people.take(rows).drop_columns([name for name in people.column_names if name in replaced])
    typical = {row["name"]: row["mean"] for row in summary(simulation, people).to_pylist()}
    design, inside = resolution.resolve_design(simulation.model, sample)[1], []
    for place, named in enumerate(people.to_pylist()):
        with suppress(InputError):
            require_within_bounds(design, design.values_at(typical | named), "")
            inside.append(place)
    return people.take(inside) if inside else people


def draw(simulation: SimulateSpec, pilot: pa.Table, count: int, seed: int) -> pa.Table:
    """Returns the values of some people. Each takes all that the pilot gives from one of its people."""
    assert isinstance(simulation.values, dict)
    model, given = simulation.model, simulation.values
    columns = tabular.columns(values.draw(model.build(), model.parameters, given, given, count, seed)[1])
    if pilot.num_columns:
        columns |= tabular.columns(pilot.take(stream(seed, "pilot").integers(len(pilot), size=count)))
    return pa.table({name: column for name, column in columns.items() if term_name(name, INTERCEPT) not in columns})


def summary(simulation: SimulateSpec, pilot: pa.Table) -> pa.Table:
    """Makes the table `population`."""
    rows, drawn = [], draw(simulation, pilot, _SAMPLE, 0)
    for name in drawn.column_names:
        is_piloted = name in pilot.column_names
        column = (pilot if is_piloted else drawn)[name].to_numpy()
        mean, sd = column.mean(), column.std() if np.ptp(column) else 0
        if sd and not is_piloted:  # A sample's mean is good to two digits.
            mean = float(f"{mean:.2g}") if abs(mean) > _CHANCE_MEAN * sd / np.sqrt(_SAMPLE) else 0
        rows.append({"name": name, "mean": float(f"{mean:.3g}"), "sd": float(f"{sd:.2g}"), "from_pilot": is_piloted})
    return pa.Table.from_pylist(rows)
