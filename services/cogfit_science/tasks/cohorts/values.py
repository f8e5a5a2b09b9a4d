"""The parameters of simulated people: drawn from distributions, or read from a table."""

from collections.abc import Collection, Mapping
from functools import lru_cache

import numpy as np
import pyarrow as pa

from cogfit_science.design.design import Design
from cogfit_science.design.design_matrix import term_name
from cogfit_science.design.model import Model
from cogfit_science.design.parameters import Parameter
from cogfit_science.design.settings import Setting, Settings, check_names
from cogfit_science.files.table import Dataset
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.priors import Distribution, Prior
from cogfit_science.numerics.streams import stream
from cogfit_science.people.parameter_table import read_parameters
from cogfit_science.specs.errors import InputError, choices, listed, quoted
from cogfit_science.specs.formulas import INTERCEPT

_BATCH = 10_000
_LEAST_KEPT = 0.01
_ANY_TERM = (-1e6, 1e6)


def terms_of(design: Design) -> dict[str, Distribution | float]:
    """The names under which its formulas' terms take values, with their defaults. An intercept has none."""
    return {
        term_name(spread.parameter.name, term): spread.parameter.effects.get(term, 0.0)
        for spread in design.matrices
        for term in spread.terms
        if spread.varies and term != INTERCEPT
    }


def _intercepts(settings: Settings) -> list[str]:
    return [term_name(name, INTERCEPT) for name, setting in settings.items() if setting.varies]


def draw(
    model: Model,
    settings: Settings,
    terms: Mapping[str, float | Distribution],
    given: Mapping[str, float | Distribution],
    count: int,
    seed: int,
) -> tuple[dict[str, float | Distribution], pa.Table]:
    """Every parameter's and term's value or distribution in full, and a column of values for each."""
    check_names(model, (name for name in given if ":" not in name), "values")
    for name in given.keys() - {*model.names, *terms, *_intercepts(settings)}:
        known = choices(name, terms) if terms else "No parameter has a formula."
        raise InputError(f"{quoted(name)} is not a term of a formula. {known}", at=("values", name))
    resolved = {p.name: _default(p, settings[p.name], varies=True) for p in model.parameters} | {**terms, **given}
    limits, columns = {p.name: p.bounds for p in model.parameters}, {}
    for name, value in resolved.items():
        lowest, highest = bounds = limits.get(name, _ANY_TERM)
        ends = (value.bounds or bounds) if isinstance(value, Distribution) else (value, value)
        if ends[0] < lowest or ends[1] > highest:
            got = list(ends) if isinstance(value, Distribution) else value
            raise InputError(f"{name} must lie from {lowest:g} to {highest:g}; got {got}.", at=("values", name))
        if isinstance(value, Distribution):
            resolved[name] = value = value.model_copy(update={"bounds": ends})
            columns[name] = _truncated(value, ends, count, stream(seed, "values", name), name)
        else:
            columns[name] = np.full(count, float(value))
    return resolved, pa.table(columns)


def _default(parameter: Parameter, setting: Setting, *, varies: bool) -> float | Distribution:
    if setting.fixed is not None:
        return setting.fixed
    assert setting.bounds
    if varies and (people := parameter.population):
        lower, upper = people.bounds or parameter.bounds
        shared = max(lower, setting.bounds[0]), min(upper, setting.bounds[1])
        return people.model_copy(update={"bounds": shared if shared[0] < shared[1] else setting.bounds})
    return float(np.clip(parameter.typical, *setting.bounds))


def _truncated(
    people: Distribution, ends: tuple[float, float], count: int, rng: np.random.Generator, name: str
) -> Floats:
    """In batches of one size, so that more participants leave the first ones as they were."""
    kept: list[Floats] = []
    while sum(map(len, kept)) < count:
        drawn = people.draw(_BATCH, rng)
        kept.append(drawn[(drawn >= ends[0]) & (drawn <= ends[1])])
        if len(kept[0]) < _LEAST_KEPT * _BATCH:
            message = f"Under 1% of this distribution lies from {ends[0]:g} to {ends[1]:g}, where {name} must."
            raise InputError(message, at=("values", name))
    return np.concatenate(kept)[:count]


def read(
    model: Model, settings: Settings, terms: Collection[str], dataset: Dataset
) -> tuple[pa.Table, pa.Table, list[str]]:
    """The people's keys, a column of values for each parameter and term, and warnings."""
    bounds = {p.name: p.bounds for p in model.parameters} | dict.fromkeys([*_intercepts(settings), *terms], _ANY_TERM)
    keys, found, warnings = read_parameters(dataset, bounds, [*model.names, *bounds])
    complete = np.logical_and.reduce([~np.isnan(column) for column in found.values()])
    if not complete.any():
        raise InputError(f"Nobody in the table has a value for each of {listed(found)}.", at=("values",))
    if not complete.all():
        names = listed(keys["participant"].filter(~complete).to_pylist(), 5)
        warnings.append(f"{(~complete).sum():,} of {len(keys):,} people lack a value, and are left out ({names}).")
    absent = [p for p in model.parameters if not found.keys() & {p.name, term_name(p.name, INTERCEPT)}]
    defaults = {p.name: _default(p, settings[p.name], varies=False) for p in absent}
    if typical := [f"{name} = {value}" for name, value in defaults.items() if settings[name].free]:
        warnings.append(f"Parameters that the table lacks take their typical values: {', '.join(typical)}.")
    if lacking := [name for name in terms if name not in found]:
        warnings.append(f"Terms that the table lacks are 0: {listed(lacking)}.")
    columns = found | {name: np.full(len(keys), value, dtype=float) for name, value in defaults.items()}
    return (
        keys.filter(complete),
        pa.table({name: columns[name][complete] for name in bounds if name in columns}),
        warnings,
    )


def prior_medians(design: Design) -> Floats:
    """The best guess at each parameter without any data. A method that uses no priors is set beside the model's own."""
    guesses: list[float | None] = []
    for parameter in design.parameters:
        setting = design.settings[parameter.name]
        if setting.bounds:
            guesses.append(_median(setting.prior or parameter.prior, setting.bounds))
        else:
            guesses.append(setting.fixed)
    return np.array(guesses, dtype=float)


@lru_cache(64)
def _median(prior: Prior, bounds: tuple[float, float]) -> float:
    drawn = Distribution(**dict(prior)).draw(200_000, np.random.default_rng(0))
    inside = drawn[(drawn >= bounds[0]) & (drawn <= bounds[1])]
    return float(np.median(inside) if len(inside) else np.clip(np.median(drawn), *bounds))
