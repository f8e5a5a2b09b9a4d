"""The trials that simulated people are given: read from a table, or made up by the model."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa

from cogfit_science.design.model import Model
from cogfit_science.numerics.arrays import Ints, Trials, scored
from cogfit_science.specs.errors import InputError, listed, quoted
from cogfit_science.tasks.cohorts.spec import CohortSpec
from cogfit_science.tasks.protocol import Inputs
from cogfit_science.trials.roles import Units
from cogfit_science.trials.selection import Selection, select_trials
from cogfit_science.trials.spec import TrialsSpec
from cogfit_science.trials.variables import Wanted

_SIMULATED_COLUMNS = {"participant", "rt", "correct", "response", "deadline", "scored", ""}


def made_up(spec: CohortSpec, model: Model, count: int, rng: np.random.Generator) -> Trials:
    """Returns the model's schedule of `count` trials, which take the combinations of the spec's factors in turn."""
    schedule = model.schedule(count, rng)
    # A race's answers also come in turn, so a level lasts for one round of them, or else the two would be confounded.
    answers = len(model.responses) if "answer" in schedule else 1
    turns, conditions = (np.cumsum(scored(schedule)) - 1) // answers, {}
    for name, levels in spec.factors.items():
        require_new(name, schedule, "factors")
        turns, level = np.divmod(turns, len(levels))
        conditions[name] = np.array(levels, dtype=object if isinstance(levels[0], str) else None)[level]
    return conditions | schedule


def require_new(name: str, taken: Collection[str], field: str) -> None:
    if name in _SIMULATED_COLUMNS or name in taken or name.startswith("~"):
        raise InputError(f"The trials have a column {quoted(name)} of their own. Rename it.", at=(field, name))


def read(
    spec: CohortSpec, inputs: Inputs, model: Model, counts: list[int] | None, variables: dict[str, Wanted]
) -> Selection | None:
    """Returns the schedules that the spec names, if any. `counts` are the numbers of trials that it asks for."""
    if spec.schedule is None:
        if spec.columns or spec.units != Units():
            field = "columns" if spec.columns else "units"
            raise InputError("This describes a schedule, but none is given.", at=(field,))
        if max(counts or [0]) > (most := model.trials.most_trials):
            raise InputError(f"With this model, one person may have {most:,} trials at most.", at=("trials",))
        return None
    if counts or spec.factors:
        field = "trials" if counts else "factors"
        raise InputError(f"Give {field} or a schedule, not both.", at=(field,))
    if model.trials.schedule is None:
        raise InputError(f"{model.name} cannot read a schedule. Give trials instead.", at=("schedule",))
    reading = TrialsSpec(columns=spec.columns, units=spec.units)
    return select_trials(inputs.datasets["schedule"], model.trials.schedule, reading, set(), variables)


def match(keys: pa.Table, scheduled: pa.Table) -> Ints:
    """Returns, for each person in `keys`, the place of their schedule among the `scheduled` participants."""
    index = {name: k for k, name in enumerate(scheduled["participant"].to_pylist())}
    names = keys["participant"].to_pylist()
    if absent := [name for name in names if name not in index]:
        example = quoted(next(iter(index)))
        message = f"There is no schedule for {listed(absent, 5)}. It has participants such as {example}."
        raise InputError(message, at=("schedule",))
    return np.array([index[name] for name in names])
