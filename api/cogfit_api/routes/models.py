"""The catalogue of models, and the mapping between ACT-R and the LBA."""

from fastapi import APIRouter

from cogfit_api.context import Context
from cogfit_api.retries import SPENDS_KEY
from cogfit_science.catalogue import Catalogue, catalogue
from cogfit_science.models.actr_lba.mapping import Mapped, MappingSpec, mapped

router = APIRouter(prefix="/v1/models", tags=["models"])


@router.get("")
async def list_models(context: Context) -> Catalogue:
    """List each model's parameters, bounds, priors, column roles, tasks and methods, and the presets."""
    return catalogue()


@router.post("/actr_lba/mapping", dependencies=[SPENDS_KEY])
def map_parameters(context: Context, spec: MappingSpec) -> Mapped:
    """Map ACT-R's parameters to the LBA's, or back, and give the RT densities that both predict."""
    return mapped(spec)
