"""The distributions of RT that an accumulator model predicts at some values, for sliders to move."""

from functools import cache
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field

from cogfit_science.design import resolution
from cogfit_science.design.design import Design, Designer
from cogfit_science.design.parameters import Parameter
from cogfit_science.design.settings import Setting, resolve_settings
from cogfit_science.likelihoods.chances import CORRECT, ERROR, Queries
from cogfit_science.models.registry import DEFAULTS
from cogfit_science.numerics.arrays import Floats, Trials
from cogfit_science.specs.errors import InputError, choices, quoted
from cogfit_science.specs.fields import Number, Spec, Text
from cogfit_science.tasks.cohorts import values as population

_SHOWN, _PEOPLE = 200, 500
_ALL_TIMES = np.geomspace(1e-3, 1e3, 3000)


class Exploring(Spec, json_schema_extra={"examples": [{"values": {}}]}):
    values: Annotated[dict[Text, Number], Field(max_length=50)] = {}
    """Values by the sliders' names. The others are those of a typical simulated person."""


class Slider(BaseModel):
    name: str
    meaning: str
    value: float
    lowest: float
    highest: float


class Densities(BaseModel, use_attribute_docstrings=True):
    sliders: list[Slider]
    rt: list[float]
    correct: list[float]
    """The density of a correct response at each `rt`, whose area is the accuracy."""
    error: list[float]
    accuracy: float


def has_densities(name: str) -> bool:
    return any(spec.name == name and spec.build().responses for spec in DEFAULTS)


@cache
def _typical_person(name: str) -> tuple[Design, Floats, Trials]:
    """Returns the design without lapses, the medians of simulated people's values, and some trials at those."""
    spec = next(spec for spec in DEFAULTS if spec.name == name)
    model, rng = spec.build(), np.random.default_rng(0)
    settings, schedule = resolve_settings(model, {"lapse": Setting(fixed=0)}, priors=True), model.schedule(1000, rng)
    spec, _ = resolution.resolve_design(spec.model_copy(update={"parameters": settings}), schedule)
    design, schedule = Designer(spec)(schedule)
    _, people = population.draw(model, spec.parameters, population.terms_of(design), {}, _PEOPLE, seed=0)
    values = design.values_at({name: float(np.median(people[name])) for name in people.column_names}).round(2)
    return design, values, design.respond(schedule, values, rng)


def _slider(parameter: Parameter, typical: float, value: float) -> Slider:
    lowest, highest = parameter.bounds
    if not lowest <= value <= highest:
        message = f"{parameter.name} must lie from {lowest:g} to {highest:g}; got {value:g}."
        raise InputError(message, at=("values", parameter.name))
    ends = np.clip((typical - 2, typical + 2) if lowest < 0 else (typical / 10, 3 * typical or 1), lowest, highest)
    return Slider(name=parameter.name, meaning=parameter.meaning, value=value, lowest=ends[0], highest=ends[1])


def densities(name: str, exploring: Exploring) -> Densities:
    design, typical, trials = _typical_person(name)
    free = {design.parameters[k].name: k for k in np.flatnonzero(design.free)}
    values = typical.copy()
    for given, value in exploring.values.items():
        if given not in free:
            raise InputError(f"{quoted(given)} has no slider. {choices(given, free)}", at=("values", given))
        values[free[given]] = value
    sliders = [_slider(design.parameters[k], typical[k], values[k]) for k in free.values()]

    # The axis is the typical person's, so that the curves move and it stays.
    shown = np.linspace(0, 2 * np.nanquantile(trials["rt"], 0.95), _SHOWN + 1)[1:]
    times = np.append(shown, _ALL_TIMES)
    queries = Queries(np.zeros(2 * len(times), np.int64), np.repeat([CORRECT, ERROR], len(times)), np.tile(times, 2))
    chances = design.model.chances(trials, design.slots_at(values)[None], design.cells(trials), queries)
    correct, error = np.nan_to_num(chances, posinf=0).reshape(2, -1)
    of_correct, of_error = (np.trapezoid(curve[_SHOWN:], _ALL_TIMES) for curve in (correct, error))
    return Densities(
        sliders=sliders,
        rt=shown.tolist(),
        correct=correct[:_SHOWN].tolist(),
        error=error[:_SHOWN].tolist(),
        accuracy=of_correct / (of_correct + of_error or 1),
    )
