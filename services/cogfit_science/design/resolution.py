"""What a job's trials, taken together, settle about its model: the responses, the factors and their references."""

from typing import TypeVar

import numpy as np
import pyarrow as pa

from cogfit_science.design.design import Design, Designer
from cogfit_science.design.grid import MATCHES
from cogfit_science.design.model import ACCUMULATOR, MATCH
from cogfit_science.design.settings import ModelSpec, Setting
from cogfit_science.files import cells
from cogfit_science.numerics.arrays import Floats, Ints, Trials, scored
from cogfit_science.specs.errors import InputError, choices, quoted
from cogfit_science.trials.variables import MOST_CODES, Wanted, natural_order, stored

MOST_FREE = 100

S = TypeVar("S", bound=ModelSpec)


def formula_variables(spec: ModelSpec) -> dict[str, Wanted]:
    """The variables that a resolved spec's formulas take from the data."""
    found, built_in = dict[str, Wanted](), spec.build().built_in
    for parameter, setting in spec.parameters.items():
        for name, kind in setting.terms.kinds.items():
            own = Wanted("factor" if name in setting.levels else kind, ("model", "parameters", parameter, "formula"))
            if name in built_in and kind == "numeric":
                raise InputError(f"{name} is a factor.", at=own.at)
            if name in found and {found[name].kind, own.kind} == {"factor", "numeric"}:
                raise InputError(f"{quoted(name)} cannot be a factor in one formula and numeric in another.", at=own.at)
            found[name] = own if own.kind or name not in found else found[name]
    return {name: own for name, own in found.items() if name not in built_in}


def resolve_design(spec: S, trials: Trials) -> tuple[S, Design]:
    """A resolved spec with every factor's reference, and the design of one group that had all these trials."""
    spec = spec.completed(trials)
    model, counted = spec.build(), scored(trials)
    levels = {MATCH: MATCHES, ACCUMULATOR: list(model.responses)} if model.built_in else {}
    for name, own in formula_variables(spec).items():
        values = pa.array(stored(trials, name)[counted], from_pandas=True).unique()
        is_codes = pa.types.is_integer(values.type) and len(values) <= MOST_CODES
        if own.kind == "numeric" and pa.types.is_string(values.type):
            raise InputError(f"{quoted(name)} holds text, so it cannot be numeric.", at=own.at)
        if own.kind == "factor" or (own.kind is None and (is_codes or pa.types.is_string(values.type))):
            levels[name] = sorted(values.cast(pa.string()).to_pylist(), key=natural_order)
    settings = {name: _with_references(name, setting, levels) for name, setting in spec.parameters.items()}
    spec = spec.model_copy(update={"parameters": settings})
    design, _ = Designer(spec)(trials)
    if design.free.sum() > MOST_FREE:
        message = f"The formulas make {design.free.sum():,} free parameters, and a fit may have {MOST_FREE}."
        raise InputError(message, at=("model", "parameters"))
    return spec, design


def _with_references(parameter: str, setting: Setting, levels: dict[str, list[str]]) -> Setting:
    references = {}
    for name in filter(levels.__contains__, setting.terms.kinds):
        given = setting.levels.get(name, levels[name][0])
        spelled = {cells.folded(level): level for level in levels[name]}
        if cells.folded(given) not in spelled:
            message = f"{quoted(name)} has no level {quoted(given)}. {choices(given, levels[name])}"
            raise InputError(message, at=("model", "parameters", parameter, "reference", name))
        references[name] = spelled[cells.folded(given)]
    return setting.model_copy(update={"reference": references or None})


def effort(design: Design, sizes: Ints, power: float = 2) -> Floats:
    """What the model's effort becomes with so many cells and parameters, for the whole of a fit."""
    model, more = design.model, np.minimum(len(design.places) - 1, sizes)
    growth: float = max(design.free.sum() / len(model.parameters), 1) ** power
    return (model.effort(sizes) + 10.0 * more) * growth
