"""The registry of models: those built in, and those that an operator has installed."""

from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from cogfit_science.design.model import Model
from cogfit_science.design.parameters import Derived, Parameter
from cogfit_science.design.settings import ModelSpec
from cogfit_science.models import plugins
from cogfit_science.models.actr_lba.model import ActrLbaSpec
from cogfit_science.models.actr_memory.model import MemorySpec
from cogfit_science.models.actr_zero_back.model import ZeroBackSpec
from cogfit_science.models.ddm.model import DdmSpec
from cogfit_science.models.lba.model import LbaSpec
from cogfit_science.models.lnr.model import LnrSpec
from cogfit_science.models.rdm.model import RdmSpec

_BUILT_IN: list[type[ModelSpec]] = [ActrLbaSpec, LbaSpec, LnrSpec, ZeroBackSpec, MemorySpec, DdmSpec, RdmSpec]
PLUGINS = plugins.installed(list(map(plugins.name_of, _BUILT_IN)))
_SPECS = [*_BUILT_IN, *(plugin.spec for plugin in PLUGINS)]

if TYPE_CHECKING:
    AnyModel = ModelSpec
else:
    AnyModel = Annotated[reduce(or_, _SPECS), Field(discriminator="name")]

DEFAULTS: list[AnyModel] = [spec(name=plugins.name_of(spec)) for spec in _SPECS]
MODELS: dict[str, Model] = {spec.name: spec.build() for spec in DEFAULTS}
"""With their default options."""
_QUANTITIES: list[Parameter | Derived] = [
    q for m in MODELS.values() for part in (m.parameters, m.derived) for q in part
]
_IN_SECONDS = {quantity.name for quantity in _QUANTITIES if quantity.meaning.endswith(", in seconds")}


def with_unit(name: str) -> str:
    """For an axis. The name may be that of a cell, such as `t0[E=speed]`."""
    return f"{name} (s)" if name.partition("[")[0] in _IN_SECONDS else name
