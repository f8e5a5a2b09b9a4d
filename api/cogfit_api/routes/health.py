"""Checks for supervisors and load balancers. They need no key."""

from fastapi import APIRouter, HTTPException, Request
from pydantic import BaseModel

router = APIRouter(tags=["health"])


class Health(BaseModel):
    status: str


@router.get("/healthz")
async def check_alive() -> Health:
    """Check that the API's process answers."""
    return Health(status="alive")


@router.get("/readyz")
def check_ready(request: Request) -> Health:
    """Check that a job submitted now would run. If not, the answer is 503, with the reason."""
    if obstacle := request.state.service.obstacle():
        raise HTTPException(503, obstacle)
    return Health(status="ready")
