"""The catalogue of models, and the mapping between ACT-R and the LBA."""

from typing import Annotated

from fastapi import APIRouter, Body
from fastapi.openapi.models import Example

from cogfit_api.context import Context
from cogfit_api.retries import SPENDS_KEY
from cogfit_science.catalogue import Catalogue, catalogue
from cogfit_science.models.actr_lba.mapping import Mapped, MappingSpec, mapped

router = APIRouter(prefix="/v1/models", tags=["models"])

_ACTR = {"mu_c": -0.5, "mu_f": -1.5, "sigma_c": 1, "sigma_f": 1.5, "F": 1.5, "start_range": 0.5, "t_er": 0.75}
_LBA = {"meanlog_v": [-0.5, -1.5], "sdlog_v": [1, 1.5], "A": 1, "b": 2, "t0": 0.75}
_MAPPINGS = {
    "actr": Example(summary="From ACT-R to the LBA", value={"actr": _ACTR, "points": 20}),
    "lba": Example(summary="The same model, from the LBA to ACT-R", value={"lba": _LBA, "points": 20}),
}


@router.get("")
async def list_models(context: Context) -> Catalogue:
    """List each model's parameters, bounds, priors, column roles, tasks and methods, and the presets."""
    return catalogue()


@router.post("/actr_lba/mapping", dependencies=[SPENDS_KEY])
def map_parameters(context: Context, spec: Annotated[MappingSpec, Body(openapi_examples=_MAPPINGS)]) -> Mapped:
    """Map ACT-R's parameters to the LBA's, or back, and give the RT densities that both predict."""
    return mapped(spec)
