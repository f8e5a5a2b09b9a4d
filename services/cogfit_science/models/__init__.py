"""The registry of models."""

from typing import Annotated, get_args

from pydantic import Field

from cogfit_science.models.actr_lba import LbaSpec
from cogfit_science.models.actr_zero_back import ZeroBackSpec
from cogfit_science.models.protocol import Model

_Specs = LbaSpec | ZeroBackSpec

AnyModel = Annotated[_Specs, Field(discriminator="name")]
MODELS: dict[str, Model] = {
    name: spec(name=name).build() for spec in get_args(_Specs) for name in get_args(spec.__annotations__["name"])
}
"""With their default options."""
