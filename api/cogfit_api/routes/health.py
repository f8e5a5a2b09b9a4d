"""Checks for supervisors and load balancers. They need no key."""

import threading
import time

import sqlalchemy as sa
from fastapi import APIRouter, HTTPException, Request
from pydantic import BaseModel

from cogfit_db.engine import accepts_connections

router = APIRouter(tags=["health"])


class Health(BaseModel):
    status: str


class _Probe:
    """Tries a new connection at most once a second, since anyone may ask, and each costs Postgres a process."""

    def __init__(self) -> None:
        self._turn, self._stale_at, self._outcome = threading.Lock(), 0.0, False

    def passes(self, engine: sa.Engine) -> bool:
        with self._turn:
            if time.monotonic() > self._stale_at:
                self._outcome, self._stale_at = accepts_connections(engine), time.monotonic() + 1
            return self._outcome


_probe = _Probe()


@router.get("/healthz")
async def check_alive() -> Health:
    """Check that the API's process answers."""
    return Health(status="alive")


@router.get("/readyz")
def check_ready(request: Request) -> Health:
    """Check that a job submitted now would run. If not, the answer is 503, with the reason."""
    if obstacle := request.state.service.obstacle():
        raise HTTPException(503, obstacle)
    if not _probe.passes(request.state.service.engine):
        raise HTTPException(503, "The database refuses new connections.")
    return Health(status="ready")
