"""What cogfit can fit, in the form in which users see it."""

from typing import Any

from pydantic import BaseModel

from cogfit_science.design.model import Model
from cogfit_science.explorer import has_densities
from cogfit_science.inference.registry import METHODS
from cogfit_science.models.registry import MODELS
from cogfit_science.numerics.priors import Distribution, Prior
from cogfit_science.specs.presets import PRESETS
from cogfit_science.tasks.registry import TASKS
from cogfit_science.trials.roles import PARTICIPANT, STUDY


class Described(BaseModel):
    name: str
    meaning: str


class ParameterEntry(Described, use_attribute_docstrings=True):
    fixed: float | None
    """The parameter's value, if it is fixed by default."""
    bounds: tuple[float, float]
    prior: Prior
    formula: str | None
    """The parameter's default formula, if it has one."""
    shared: bool
    """Whether everyone has one value of it by default."""
    pooled: bool
    """Whether its prior is learned from the study by default."""
    population: Distribution | None
    """How the parameter varies between simulated people, where it is free."""


class RoleEntry(Described):
    usual_names: list[str]


class ModelEntry(Described):
    parameters: list[ParameterEntry]
    derived: list[Described]
    roles: list[RoleEntry]
    tasks: list[str]
    methods: list[str]
    has_densities: bool


class PresetEntry(Described, use_attribute_docstrings=True):
    tasks: dict[str, dict[str, Any]]
    """What the preset fills in, by task."""


class Catalogue(BaseModel):
    models: list[ModelEntry]
    methods: list[Described]
    tasks: list[Described]
    presets: list[PresetEntry]


def _entry(model: Model) -> ModelEntry:
    return ModelEntry(
        name=model.name,
        meaning=model.summary,
        parameters=[
            ParameterEntry(
                name=p.name,
                meaning=p.meaning,
                fixed=p.typical if p.fixed else None,
                bounds=p.bounds,
                prior=p.prior,
                formula=p.formula,
                shared=p.shared,
                pooled=p.pooled,
                population=p.population,
            )
            for p in model.parameters
        ],
        derived=[Described(name=d.name, meaning=d.meaning) for d in model.derived],
        roles=[
            RoleEntry(name=r.name, meaning=r.meaning, usual_names=f"{r.usual} {r.last_resort}".split())
            for r in (PARTICIPANT, *model.trials.roles, STUDY)
        ],
        tasks=[name for name, task in TASKS.items() if task.takes_model],
        methods=[name for name, method in METHODS.items() if method.suits(model)],
        has_densities=has_densities(model.name),
    )


def catalogue() -> Catalogue:
    return Catalogue(
        models=[_entry(model) for model in MODELS.values()],
        methods=[Described(name=method.name, meaning=method.summary) for method in METHODS.values()],
        tasks=[Described(name=task.name, meaning=task.summary) for task in TASKS.values()],
        presets=[
            PresetEntry(name=name, meaning=preset.meaning, tasks=preset.tasks) for name, preset in PRESETS.items()
        ],
    )
