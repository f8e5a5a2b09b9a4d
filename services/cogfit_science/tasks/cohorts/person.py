"""Simulates one person, from their parameters' values and their schedule."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from cogfit_science.design.design import CELL, Design, Designer
from cogfit_science.numerics.arrays import Floats, Trials
from cogfit_science.specs.errors import InputError, quoted


class Person(NamedTuple):
    design: Design
    values: Floats
    trials: Trials
    rng: np.random.Generator
    """The person's random stream, with which a fit of these trials goes on."""


def simulate(
    designer: Designer,
    participant: str,
    named_values: Mapping[str, float],
    schedule: Trials,
    deadline: float | None,
    rng: np.random.Generator,
) -> Person:
    design, schedule = designer(schedule)
    if deadline:
        schedule = schedule | {"deadline": np.full(len(schedule[CELL]), deadline)}
    values = design.values_at(named_values)
    require_within_bounds(design, values, participant)
    return Person(design, values, design.respond(schedule, values, rng), rng)


def require_within_bounds(design: Design, values: Floats, participant: str) -> None:
    """Refuses terms that add up to a value which the parameter cannot have."""
    cells = design.slots_at(values)[design.places]
    for k, matrix in enumerate(design.matrices):
        name, (lowest, highest), by_cell = matrix.parameter.name, matrix.parameter.bounds, cells[..., k]
        if matrix.varies and not (inside := (by_cell >= lowest) & (by_cell <= highest)).all():
            message = f"The terms make {name} {by_cell[~inside][0]:g} in some trials of {quoted(participant)}"
            raise InputError(f"{message}, and it must lie from {lowest:g} to {highest:g}.", at=("values",))
