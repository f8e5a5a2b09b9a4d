"""The variables that differ only between simulated people, such as their group or age."""

from math import prod
from typing import Any

import numpy as np
import pyarrow as pa

from cogfit_science.files import cells
from cogfit_science.numerics.arrays import Trials
from cogfit_science.numerics.priors import Distribution
from cogfit_science.numerics.streams import stream
from cogfit_science.specs.errors import InputError, choices, quoted
from cogfit_science.tasks.cohorts import values
from cogfit_science.tasks.cohorts.spec import CohortSpec
from cogfit_science.trials.tables import from_table

_ENOUGH_ROWS, _EXAMPLES = 200_000, 20


def assign(spec: CohortSpec, keys: pa.Table) -> tuple[pa.Table, pa.Table]:
    """Returns each person's keys and variables. People take the combinations of levels in turn.

    A variable that a table of values has among its labels is taken from there, and is no longer one of the keys.
    """
    assert spec.seed is not None
    turns, combinations, columns = np.arange(len(keys)), 1, dict[str, Any]()
    for name, given in spec.between.items():
        if name in keys.column_names:
            columns[name], keys = _labelled(name, given, keys[name].to_pylist()), keys.drop_columns(name)
            if len(keys.group_by(keys.column_names).aggregate([])) < len(keys):
                message = f"In the table of values, {quoted(name)} differs within a participant."
                raise InputError(message, at=("between", name))
        elif isinstance(given, Distribution):
            ends, rng = given.bounds or values.TERM_BOUNDS, stream(spec.seed, "between", name)
            columns[name] = values.truncated(given, ends, len(keys), rng, ("between", name))
        else:
            turns, level = np.divmod(turns, len(given))
            columns[name], combinations = pa.array(given).take(level), combinations * len(given)
    if combinations > len(keys):
        message = f"This makes {combinations:,} groups, which is more than the {len(keys):,} participants."
        raise InputError(message, at=("between",))
    return keys, pa.table(columns)


def examples(spec: CohortSpec) -> pa.Table:
    """Returns the variables of some made-up people, who have every level."""
    groups = prod(len(given) for given in spec.between.values() if isinstance(given, list))
    return assign(spec, pa.table({"participant": np.arange(min(_EXAMPLES * groups, _ENOUGH_ROWS))}))[1]


def _labelled(name: str, given: Any, labels: list[str]) -> pa.Array:
    if isinstance(given, Distribution):
        try:
            return pa.array(labels).cast(pa.float64())
        except pa.ArrowInvalid:
            raise InputError(f"In the table of values, {quoted(name)} is no number.", at=("between", name)) from None
    levels = {cells.folded(str(level)): level for level in given}
    for label in (label for label in labels if cells.folded(label) not in levels):
        message = f"The table of values has {quoted(label)} for {quoted(name)}. {choices(label, map(str, given))}"
        raise InputError(message, at=("between", name))
    return pa.array([levels[cells.folded(label)] for label in labels])


def added(schedule: Trials, people: pa.Table) -> Trials:
    """Gives each of these people an equal stretch of the schedule's rows, with their variables. One person has all."""
    rows = len(next(iter(schedule.values())))
    variables = from_table(people.take(np.arange(rows) * len(people) // rows)) if people.num_columns else {}
    return variables | schedule | variables


def mixed_into(sample: Trials, people: pa.Table) -> Trials:
    """Returns trials that have every condition, and everyone's variables."""
    if not people.num_columns:
        return sample
    copies = min(len(people), -(-_ENOUGH_ROWS // len(next(iter(sample.values())))))
    return added({name: np.tile(column, copies) for name, column in sample.items()}, people)
