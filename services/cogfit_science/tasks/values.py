"""The parameters of simulated people: drawn from distributions, or read from a table."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from cogfit_science.arrays import Floats
from cogfit_science.errors import InputError, listed
from cogfit_science.models.parameters import Setting, Settings, check_names
from cogfit_science.models.priors import Distribution
from cogfit_science.models.protocol import Model, Parameter
from cogfit_science.readers.parameter_table import read_parameters
from cogfit_science.readers.table import Dataset
from cogfit_science.streams import stream

_BATCH = 10_000
_LEAST_KEPT = 0.01


def draw(
    model: Model, settings: Settings, given: Mapping[str, float | Distribution], count: int, seed: int
) -> tuple[dict[str, float | Distribution], pa.Table]:
    """Every parameter's value or distribution in full, and a column of values for each."""
    check_names(model, given, "values")
    resolved, columns = {}, {}
    for parameter in model.parameters:
        name, (lowest, highest) = parameter.name, parameter.bounds
        value = given[name] if name in given else _default(parameter, settings[name], varies=True)
        ends = (value.bounds or parameter.bounds) if isinstance(value, Distribution) else (value, value)
        if ends[0] < lowest or ends[1] > highest:
            got = list(ends) if isinstance(value, Distribution) else value
            raise InputError(f"{name} must lie from {lowest:g} to {highest:g}; got {got}.", at=("values", name))
        if isinstance(value, Distribution):
            value = value.model_copy(update={"bounds": ends})
            columns[name] = _truncated(value, ends, count, stream(seed, "values", name), name)
        else:
            columns[name] = np.full(count, float(value))
        resolved[name] = value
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


def read(model: Model, settings: Settings, dataset: Dataset) -> tuple[pa.Table, pa.Table, list[str]]:
    """The people's keys, a column of values for each parameter, and warnings."""
    keys, found, warnings = read_parameters(dataset, {p.name: p.bounds for p in model.parameters}, model.names)
    complete = np.logical_and.reduce([~np.isnan(column) for column in found.values()])
    if not complete.any():
        raise InputError(f"Nobody in the table has a value for each of {listed(found)}.", at=("values",))
    if not complete.all():
        names = listed(keys["participant"].filter(~complete).to_pylist(), 5)
        warnings.append(f"{(~complete).sum():,} of {len(keys):,} people lack a value, and are left out ({names}).")
    absent = [p for p in model.parameters if p.name not in found]
    defaults = {p.name: _default(p, settings[p.name], varies=False) for p in absent}
    if typical := [f"{name} = {value}" for name, value in defaults.items() if settings[name].free]:
        warnings.append(f"Parameters that the table lacks take their typical values: {', '.join(typical)}.")
    columns = found | {name: np.full(len(keys), value, dtype=float) for name, value in defaults.items()}
    return keys.filter(complete), pa.table({p.name: columns[p.name][complete] for p in model.parameters}), warnings


def prior_medians(model: Model, settings: Settings) -> Floats:
    """The best guess at each parameter without any data. A method that uses no priors is set beside the model's own."""
    guesses: list[float | None] = []
    for parameter in model.parameters:
        setting = settings[parameter.name]
        if setting.bounds:
            drawn = Distribution(**dict(setting.prior or parameter.prior)).draw(200_000, np.random.default_rng(0))
            inside = drawn[(drawn >= setting.bounds[0]) & (drawn <= setting.bounds[1])]
            guesses.append(np.median(inside) if len(inside) else np.clip(np.median(drawn), *setting.bounds))
        else:
            guesses.append(setting.fixed)
    return np.array(guesses, dtype=float)
