"""The registry of models."""

from typing import Annotated

from pydantic import Field, field_validator

from cogfit_science.errors import choices, quoted
from cogfit_science.models import actr_lba
from cogfit_science.models.parameters import Setting
from cogfit_science.models.protocol import Model
from cogfit_science.spec import Spec, Text

MODELS: dict[str, Model] = {model.name: model for model in [actr_lba.MODEL]}


class ModelSpec(Spec):
    name: Annotated[str, Field(json_schema_extra={"enum": list(MODELS)})]
    parameters: dict[Text, Setting] = {}
    """Changes to the model's defaults, by parameter."""

    @field_validator("name")
    @classmethod
    def _registered(cls, name: str) -> str:
        if name not in MODELS:
            raise ValueError(f"There is no model {quoted(name)}. {choices(name, MODELS)}")
        return name
