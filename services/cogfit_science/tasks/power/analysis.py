"""Turns a spec into the jobs that make and analyse one study: a `simulate`, a `fit`, and `effects` on that fit.

A term has a part within people and a part between them, either of which may be empty. Everyone is fitted with the parts
within. The tested term's part within is then a coefficient of each person, which `effects` regresses on its part
between. A term that has no part within is tested on the estimates.
"""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np

from cogfit_science.design.design import Design
from cogfit_science.design.design_matrix import DesignMatrix, term_name
from cogfit_science.design.settings import Setting
from cogfit_science.inference import registry
from cogfit_science.models.registry import AnyModel
from cogfit_science.numerics.arrays import Trials
from cogfit_science.specs.errors import InputError, choices, quoted
from cogfit_science.specs.fields import Spec
from cogfit_science.specs.formulas import INTERCEPT, Term
from cogfit_science.tasks.cohorts import cohort
from cogfit_science.tasks.effects.spec import EffectsSpec
from cogfit_science.tasks.fit import task as fit_task
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.power import terms
from cogfit_science.tasks.power.spec import PowerSpec
from cogfit_science.tasks.protocol import Inputs
from cogfit_science.tasks.simulate.spec import SimulateSpec

FILE = "analysis.json"


class Question(Spec):
    """An `effects` job, and the term that is read from its results."""

    spec: EffectsSpec
    term: str


class Analysis(Spec):
    simulate: SimulateSpec
    fit: FitSpec
    test: Question
    others: Question | None = None
    """The same test of the parameters that the tested variables leave unchanged, if the fit lets any show it."""


class Simulation(NamedTuple):
    model: AnyModel
    """The model as it was stated, with all the terms that the spec names."""
    spec: SimulateSpec
    sample: Trials
    """Trials that have every condition."""


class _Split(NamedTuple):
    """A coefficient's parts, such as `emphasis[speed]`, by their variable."""

    within: dict[str, str]
    between: dict[str, str]


def simulation(spec: PowerSpec, model: AnyModel) -> Simulation:
    if ":" not in spec.test:
        raise InputError("The test is of a term, such as 'B:emphasis[speed]' or 't0:group[patient]'.", at=("test",))
    built = model.build()
    variables = {*spec.factors, *spec.between, *built.built_in, *built.schedule(2, np.random.default_rng(0))}
    for name, at in {**{name: ("values", name) for name in spec.values if ":" in name}, spec.test: ("test",)}.items():
        model = terms.with_term(model, name, variables, at)
    fields = {name: getattr(spec, name) for name in ("seed", "values", "factors", "between", "deadline")}
    stated = SimulateSpec(task="simulate", model=model, participants=max(spec.participants), **fields)
    resolved, people = cohort.gather(stated, Inputs(), [max(spec.trials)])
    assert isinstance(resolved.values, dict)
    if spec.test not in (known := [name for name in resolved.values if ":" in name]):
        raise InputError(f"{quoted(spec.test)} is not an effect. {choices(spec.test, known)}", at=("test",))
    return Simulation(model, resolved, people.sample)


def of(spec: PowerSpec, simulated: Simulation, changed: Collection[str]) -> tuple[Analysis, Design]:
    """`changed` has the terms whose mean is not 0. Also returns the design of a fit."""
    assert spec.method
    model, simulate, sample = simulated
    settings, built_in = simulate.model.parameters, model.build().built_in
    fitted = terms.without(model, settings, spec.between)
    _, design = fit_task.resolve_design(*registry.resolve(fitted, spec.method), sample, ())
    matrices = {m.parameter.name: m for m in design.matrices if m.setting.bounds and not m.setting.shared}
    parameter, _, coefficient = spec.test.partition(":")
    if parameter not in matrices:
        message = f"{parameter} is fixed or shared in the fit, so no estimates of it differ between people."
        raise InputError(message, at=("test",))

    setting, formula = settings[parameter], settings[parameter].terms
    tested = _split(setting, coefficient, spec.between)
    across = [
        tuple(part for part in term if formula.variable(part) in spec.between)
        for term in formula.terms
        if set(map(formula.variable, term)) - spec.between.keys() == tested.within.keys()
    ]
    term = ":".join(tested.between.values()) or INTERCEPT
    if tested.within:
        outcomes = list(_coefficients(matrices[parameter], tested.within, ()))
        test = _question(setting, "coefficients", outcomes, across, term)
    else:
        of_cells = {*setting.levels, *spec.between}
        usable = [each for each in formula.terms if set(map(formula.variable, each)) <= of_cells]
        test = _question(setting, "estimates", [parameter], usable, term)

    conditions = {variable: part for variable, part in tested.within.items() if variable not in built_in}
    variables = {*conditions, *tested.between}
    unchanged = [
        matrix
        for name, matrix in matrices.items()
        if name != parameter and variables and not _is_changed(name, settings[name], variables, changed)
    ]
    if conditions:
        outcomes = [name for matrix in unchanged for name in _coefficients(matrix, conditions, built_in)]
    else:
        outcomes = [matrix.parameter.name for matrix in unchanged]
    others = _question(setting, "coefficients" if conditions else "estimates", outcomes, across, term)

    data: dict[str, Any] = {"data": {"job": "simulate", "table": "trials"}, "runs": 0, "checks": {"skip": True}}
    fit = FitSpec(task="fit", model=fitted, method=spec.method, **data)
    return Analysis(simulate=simulate, fit=fit, test=test, others=others if outcomes else None), design


def _split(setting: Setting, coefficient: str, between: Collection[str]) -> _Split:
    split, formula = _Split({}, {}), setting.terms
    for part in terms.parts(coefficient):
        variable = formula.variable(part if part in formula.transforms else part.partition("[")[0])
        (split.between if variable in between else split.within)[variable] = part
    return split


def _coefficients(matrix: DesignMatrix, wanted: dict[str, str], ignored: Collection[str]) -> Iterator[str]:
    """Yields a fit's coefficients that have just these parts, besides any of the `ignored` variables."""
    for term in matrix.terms:
        parts = _split(matrix.setting, term, ignored).within
        if parts == wanted:
            yield term_name(matrix.parameter.name, term)


def _is_changed(parameter: str, setting: Setting, variables: set[str], changed: Collection[str]) -> bool:
    coefficients = [name.partition(":")[2] for name in changed if name.startswith(f"{parameter}:")]
    return any(variables <= _split(setting, coefficient, ()).within.keys() for coefficient in coefficients)


def _question(setting: Setting, table: str, outcomes: list[str], fixed: list[Term], term: str) -> Question:
    variables = {setting.terms.variable(part) for each in fixed for part in each}
    spec = {
        "task": "effects",
        "data": {"job": "fit", "table": table},
        "outcomes": outcomes,
        "formula": terms.written(setting, fixed, ()),
        "reference": {name: level for name, level in setting.levels.items() if name in variables},
        "coding": setting.coding,
    }
    return Question(spec=EffectsSpec.model_validate(spec), term=term)
