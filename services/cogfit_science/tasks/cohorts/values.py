"""The parameters of simulated people, drawn from distributions."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np
import pyarrow as pa

from cogfit_science.design.design import Design
from cogfit_science.design.design_matrix import term_name
from cogfit_science.design.model import Model
from cogfit_science.design.parameters import Parameter
from cogfit_science.design.settings import Setting, Settings, check_names
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.priors import Distribution, Prior
from cogfit_science.numerics.streams import stream
from cogfit_science.specs.errors import InputError, choices, quoted
from cogfit_science.specs.formulas import INTERCEPT

_BATCH = 10_000
_LEAST_KEPT = 0.01
TERM_BOUNDS = (-1e6, 1e6)


def terms_of(design: Design) -> dict[str, Distribution | float]:
    """Returns the name and the default of each term of the design's formulas, except for the intercepts."""
    return {
        term_name(matrix.parameter.name, term): matrix.parameter.effects.get(term, 0.0)
        for matrix in design.matrices
        for term in matrix.terms
        if matrix.varies and term != INTERCEPT
    }


def intercepts(settings: Settings) -> list[str]:
    return [term_name(name, INTERCEPT) for name, setting in settings.items() if setting.varies]


def draw(
    model: Model,
    settings: Settings,
    terms: Mapping[str, float | Distribution],
    given: Mapping[str, float | Distribution],
    count: int,
    seed: int,
) -> tuple[dict[str, float | Distribution], pa.Table]:
    """Returns every parameter's and term's value or distribution in full, and a column of `count` values for each."""
    check_names(model, (name for name in given if ":" not in name), "values")
    for name in given.keys() - {*model.names, *terms, *intercepts(settings)}:
        known = choices(name, terms) if terms else "No parameter has a formula."
        raise InputError(f"{quoted(name)} is not a term of a formula. {known}", at=("values", name))
    shared = {name for name, setting in settings.items() if setting.shared}
    defaults = {p.name: _population(p, settings[p.name]) for p in model.parameters} | {**terms}
    for name, value in defaults.items():
        if isinstance(value, Distribution) and name.partition(":")[0] in shared:
            defaults[name] = round(_median(value, value.bounds or TERM_BOUNDS), 2)
    resolved = defaults | {**given}
    limits, columns = {p.name: p.bounds for p in model.parameters}, {}
    for name, value in resolved.items():
        lowest, highest = bounds = limits.get(name, TERM_BOUNDS)
        ends = (value.bounds or bounds) if isinstance(value, Distribution) else (value, value)
        if ends[0] < lowest or ends[1] > highest:
            got = list(ends) if isinstance(value, Distribution) else value
            raise InputError(f"{name} must lie from {lowest:g} to {highest:g}; got {got}.", at=("values", name))
        if isinstance(value, Distribution):
            resolved[name] = value = value.model_copy(update={"bounds": ends})
            columns[name] = truncated(value, ends, count, stream(seed, "values", name), ("values", name))
        else:
            columns[name] = np.full(count, float(value))
    return resolved, pa.table(columns)


def typical_value(parameter: Parameter, setting: Setting) -> float:
    if setting.fixed is not None:
        return setting.fixed
    assert setting.bounds
    return float(np.clip(parameter.typical, *setting.bounds))


def _population(parameter: Parameter, setting: Setting) -> float | Distribution:
    """Returns how a parameter that the spec gives no value varies between people, within the setting's bounds."""
    if setting.fixed is not None or parameter.population is None:
        return typical_value(parameter, setting)
    assert setting.bounds
    lower, upper = parameter.population.bounds or parameter.bounds
    lower, upper = max(lower, setting.bounds[0]), min(upper, setting.bounds[1])
    return parameter.population.model_copy(update={"bounds": (lower, upper) if lower < upper else setting.bounds})


def truncated(
    people: Distribution, ends: tuple[float, float], count: int, rng: np.random.Generator, at: tuple[str, str]
) -> Floats:
    """Draws in batches of one size, so that more participants leave the first ones as they were."""
    kept: list[Floats] = []
    while sum(map(len, kept)) < count:
        drawn = people.draw(_BATCH, rng)
        kept.append(drawn[(drawn >= ends[0]) & (drawn <= ends[1])])
        if len(kept[0]) < _LEAST_KEPT * _BATCH:
            message = f"Under 1% of this distribution lies from {ends[0]:g} to {ends[1]:g}, where {at[1]} must."
            raise InputError(message, at=at)
    return np.concatenate(kept)[:count]


def prior_medians(design: Design) -> Floats:
    """Returns the best guess at each parameter without data. For a method without priors, the model's stand in."""
    guesses: list[float | None] = []
    for parameter in design.parameters:
        setting = design.settings[parameter.name]
        if setting.bounds:
            guesses.append(_median(setting.prior or parameter.prior, setting.bounds))
        else:
            guesses.append(setting.fixed)
    return np.array(guesses, dtype=float)


@lru_cache(64)
def _median(prior: Prior | Distribution, bounds: tuple[float, float]) -> float:
    drawn = Distribution(**dict(prior)).draw(200_000, np.random.default_rng(0))
    inside = drawn[(drawn >= bounds[0]) & (drawn <= bounds[1])]
    return float(np.median(inside) if len(inside) else np.clip(np.median(drawn), *bounds))
