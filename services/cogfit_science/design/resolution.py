"""What a job's trials, taken together, decide about its model: the responses, the factors and the scalings."""

import numpy as np
import pyarrow as pa

from cogfit_science.design import transforms
from cogfit_science.design.design import Design, Designer
from cogfit_science.design.grid import MATCHES
from cogfit_science.design.model import ACCUMULATOR, MATCH
from cogfit_science.design.settings import ModelSpec, Setting
from cogfit_science.files import cells
from cogfit_science.numerics.arrays import Floats, Ints, Trials, scored
from cogfit_science.specs.errors import InputError, choices, quoted
from cogfit_science.trials.factors import is_factor
from cogfit_science.trials.variables import Wanted, natural_order, stored

MOST_FREE = 100


def formula_variables(spec: ModelSpec) -> dict[str, Wanted]:
    """Lists the variables that a resolved spec's formulas take from the data."""
    variables, built_in = dict[str, Wanted](), spec.build().built_in
    for parameter, setting in spec.parameters.items():
        for name, kind in (setting.terms.kinds | dict.fromkeys(setting.terms.items, "factor")).items():
            use = Wanted("factor" if name in setting.levels else kind, ("model", "parameters", parameter, "formula"))
            if name in setting.levels and name in (
                transform.variable for transform in setting.terms.transforms.values()
            ):
                raise InputError(f"{quoted(name)} is transformed as a number, so it has no reference.", at=use.at)
            if name in built_in and kind == "numeric":
                raise InputError(f"{name} is a factor.", at=use.at)
            if name in variables and {variables[name].kind, use.kind} == {"factor", "numeric"}:
                raise InputError(f"{quoted(name)} cannot be a factor in one formula and numeric in another.", at=use.at)
            variables[name] = use if use.kind or name not in variables else variables[name]
    return {name: use for name, use in variables.items() if name not in built_in}


def resolve_design[S: ModelSpec](spec: S, trials: Trials) -> tuple[S, Design]:
    """Gives a resolved spec its references and scalings. Also returns the design of one fit of all these trials."""
    spec = spec.completed(trials)
    model, counted = spec.build(), scored(trials)
    levels = {MATCH: MATCHES, ACCUMULATOR: list(model.responses)} if MATCH in model.built_in else {}
    for name, use in formula_variables(spec).items():
        values = pa.array(stored(trials, name)[counted], from_pandas=True).unique()
        is_text, is_whole = pa.types.is_string(values.type), pa.types.is_integer(values.type)
        if use.kind == "numeric" and is_text:
            raise InputError(f"{quoted(name)} holds text, so it cannot be numeric.", at=use.at)
        if is_factor(use.kind, len(values), is_text=is_text, is_whole=is_whole):
            levels[name] = sorted(values.cast(pa.string()).to_pylist(), key=natural_order)
    settings = {
        name: _with_scaling(name, _with_references(name, setting, levels), trials)
        for name, setting in spec.parameters.items()
    }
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
    # A sum code depends on all the levels, which one participant may not have.
    summed = {name: levels[name] for name in references if setting.coding == "sum"}
    return setting.model_copy(update={"reference": references or None, "summed": summed or None})


def _with_scaling(parameter: str, setting: Setting, trials: Trials) -> Setting:
    formula, at = setting.terms, ("model", "parameters", parameter, "formula")
    variables = {t.variable: stored(trials, t.variable)[scored(trials)] for t in formula.transforms.values()}
    scaling = transforms.scaling_of(formula, variables, at, setting.scaling)
    return setting.model_copy(update={"scaling": scaling or None})


def effort(design: Design, sizes: Ints, power: float = 2, trials: pa.Table | None = None) -> Floats:
    """Scales the model's effort to a design. A search grows as that `power` of the number of free parameters."""
    plain, more_cells = design.model.effort(sizes), np.minimum(len(design.places) - 1, sizes)
    if trials is not None and design.model.history_effort:
        plain = plain + design.model.history_effort(trials, sizes)
    growth: float = max(design.free.sum() / len(design.model.parameters), 1) ** power
    # Cells cost less once there are so many that the kernel takes rows.
    cells = np.minimum(10.0 * more_cells, sizes + 400.0) if design.has_covariates else 10.0 * more_cells
    return (plain + cells) * growth
