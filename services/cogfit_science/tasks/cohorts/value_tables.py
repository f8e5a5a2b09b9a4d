"""The parameters of simulated people, read from a table such as a fit's estimates."""

import json
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cogfit_science.design.design_matrix import term_name
from cogfit_science.design.fitted import fitted_values
from cogfit_science.design.model import Model
from cogfit_science.design.settings import Setting, Settings
from cogfit_science.files.table import Dataset
from cogfit_science.people.parameter_table import read_parameters
from cogfit_science.specs.errors import InputError, listed, quoted
from cogfit_science.specs.formulas import INTERCEPT
from cogfit_science.tasks import tabular
from cogfit_science.tasks.cohorts.values import TERM_BOUNDS, intercepts, typical_value
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.protocol import Inputs


class People(NamedTuple):
    keys: pa.Table
    values: pa.Table
    """A column for each parameter and term."""
    warnings: list[str]


def read(model: Model, settings: Settings, terms: Collection[str], inputs: Inputs) -> People:
    """Reads the table in the spec's field `values`. A person who lacks one of its values is left out."""
    bounds = {p.name: p.bounds for p in model.parameters} | dict.fromkeys([*intercepts(settings), *terms], TERM_BOUNDS)
    keys, given, warnings = read_parameters(_dataset(inputs, settings), bounds, [*model.names, *bounds])
    complete = np.logical_and.reduce([~np.isnan(column) for column in given.values()])
    if not complete.any():
        raise InputError(f"Nobody in the table has a value for each of {listed(given)}.", at=("values",))
    if not complete.all():
        names = listed(keys["participant"].filter(~complete).to_pylist(), 5)
        warnings.append(f"{(~complete).sum():,} of {len(keys):,} people lack a value, and are left out ({names}).")
    absent = [p for p in model.parameters if not given.keys() & {p.name, term_name(p.name, INTERCEPT)}]
    defaults = {p.name: typical_value(p, settings[p.name]) for p in absent}
    if typical := [f"{name} = {value}" for name, value in defaults.items() if settings[name].free]:
        warnings.append(f"Parameters that the table lacks take their typical values: {', '.join(typical)}.")
    if lacking := [name for name in terms if name not in given]:
        warnings.append(f"Terms that the table lacks are 0: {listed(lacking)}.")
    columns = given | {name: np.full(len(keys), value, dtype=float) for name, value in defaults.items()}
    values = pa.table({name: columns[name][complete] for name in bounds if name in columns})
    return People(keys.filter(complete), values, warnings)


def _meaning(setting: Setting) -> object:
    """Returns all that decides what a formula's coefficients mean."""
    return setting.terms.terms, setting.levels, setting.summed, setting.scaling


def _dataset(inputs: Inputs, settings: Settings) -> Dataset:
    """Returns the table, except that the estimates of a fit with formulas stand for its coefficients."""
    parent, source = inputs.jobs.get("values"), inputs.datasets["values"]
    if not (parent and parent.spec["task"] == "fit" and "estimate" in source.columns):
        return source
    fit = FitSpec.model_validate(parent.spec)
    with_formulas = {name: setting for name, setting in fit.model.parameters.items() if setting.varies}
    for name, fitted in with_formulas.items():
        wanted = settings.get(name)
        if wanted is None or _meaning(wanted) != _meaning(fitted):
            formula = f"the formula {quoted(fitted.formula or '')}, with the references {fitted.levels}"
            formula += " and sum coding" * bool(fitted.summed)
            formula += f" and the scaling {json.dumps(fitted.scaling)}" * bool(fitted.scaling)
            raise InputError(f"The fit gave {name} {formula}. Give it the same here.", at=("model", "parameters", name))
    if not with_formulas:
        return source
    keys, values = fitted_values(fit.model, fit.by, parent.table)
    return Dataset.of(pa.table(tabular.columns(keys) | tabular.columns(values)))
