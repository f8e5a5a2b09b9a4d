"""The distributions of RT that a model predicts."""

from fastapi import APIRouter

from cogfit_api.context import Context
from cogfit_api.retries import SPENDS_KEY
from cogfit_db.resources import NotFoundError
from cogfit_jobs.service import Service
from cogfit_science import explorer
from cogfit_science.explorer import Densities, Exploring
from cogfit_science.specs.errors import quoted

router = APIRouter(prefix="/v1/models", tags=["models"])


@router.post("/{name}/densities", dependencies=[SPENDS_KEY])
async def get_densities(context: Context, name: str, exploring: Exploring) -> Densities:
    """Get the densities of correct and error RTs under an accumulator model, such as `lba` or `ddm`."""
    if not explorer.has_densities(name):
        raise NotFoundError(f"There is no accumulator model {quoted(name)}.")
    return await context.offload("Computing these densities", _densities, name, exploring)


def _densities(service: Service, name: str, exploring: Exploring) -> Densities:
    return explorer.densities(name, exploring)
