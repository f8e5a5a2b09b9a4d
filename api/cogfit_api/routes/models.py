"""The catalogue of models."""

from fastapi import APIRouter

from cogfit_api.context import Context
from cogfit_science.catalogue import Catalogue, catalogue

router = APIRouter(prefix="/v1/models", tags=["models"])


@router.get("")
async def list_models(context: Context) -> Catalogue:
    """Each model's parameters, bounds, priors, column roles, tasks and methods, and the presets."""
    return catalogue()
