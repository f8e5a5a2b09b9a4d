"""The registry of models."""

from typing import Annotated, get_args

from pydantic import Field

from cogfit_science.design.model import Model
from cogfit_science.models.actr_lba.model import ActrLbaSpec
from cogfit_science.models.actr_memory.model import MemorySpec
from cogfit_science.models.actr_zero_back.model import ZeroBackSpec
from cogfit_science.models.lba.model import LbaSpec
from cogfit_science.models.lnr.model import LnrSpec

_Specs = ActrLbaSpec | LbaSpec | LnrSpec | ZeroBackSpec | MemorySpec

AnyModel = Annotated[_Specs, Field(discriminator="name")]
DEFAULTS: list[AnyModel] = [spec(name=get_args(spec.__annotations__["name"])[0]) for spec in get_args(_Specs)]
MODELS: dict[str, Model] = {spec.name: spec.build() for spec in DEFAULTS}
"""With their default options."""


def with_unit(name: str) -> str:
    """For an axis. The name may be that of a cell, such as `t0[E=speed]`."""
    meanings = (p.meaning for model in MODELS.values() for p in model.parameters if p.name == name.partition("[")[0])
    return f"{name} (s)" if any(meaning.endswith(", in seconds") for meaning in meanings) else name
