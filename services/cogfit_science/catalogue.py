"""What cogfit can fit, in the form in which users see it."""

from pydantic import BaseModel

from cogfit_science.methods import METHODS
from cogfit_science.models import MODELS
from cogfit_science.models.priors import Prior
from cogfit_science.models.protocol import Model
from cogfit_science.readers.roles import PARTICIPANT, STUDY
from cogfit_science.tasks import TASKS


class Described(BaseModel):
    name: str
    meaning: str


class ParameterEntry(Described, use_attribute_docstrings=True):
    fixed: float | None
    """Its value, if it is fixed by default."""
    bounds: tuple[float, float]
    prior: Prior


class RoleEntry(Described):
    usual_names: list[str]


class ModelEntry(Described):
    parameters: list[ParameterEntry]
    derived: list[Described]
    roles: list[RoleEntry]
    tasks: list[str]
    methods: list[str]


class Catalogue(BaseModel):
    models: list[ModelEntry]
    methods: list[Described]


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
            )
            for p in model.parameters
        ],
        derived=[Described(name=d.name, meaning=d.meaning) for d in model.derived],
        roles=[
            RoleEntry(name=r.name, meaning=r.meaning, usual_names=f"{r.usual} {r.last_resort}".split())
            for r in (PARTICIPANT, *model.trials.roles, STUDY)
        ],
        tasks=list(TASKS),
        methods=list(METHODS),
    )


def catalogue() -> Catalogue:
    methods = [Described(name=method.name, meaning=method.summary) for method in METHODS.values()]
    return Catalogue(models=[_entry(model) for model in MODELS.values()], methods=methods)
