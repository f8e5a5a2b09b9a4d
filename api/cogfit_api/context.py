"""What a route needs to know about its request."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import Depends, Request
from fastapi.security import HTTPBearer

from cogfit_api.subprocesses.pool import Pool, Work
from cogfit_api.subprocesses.turns import Turns
from cogfit_api.waiting import Endings
from cogfit_db.resources import Caller, Row
from cogfit_jobs.service import Service

# This only describes the key in the schema; the gate has checked it.
_BEARER = HTTPBearer(auto_error=False, scheme_name="ApiKey")


@dataclass(frozen=True)
class RequestContext:
    service: Service
    endings: Endings
    pool: Pool
    downloads: Turns
    caller: Caller

    async def offload[T](self, work: Work, function: Callable[..., T], *arguments: Any, **options: Any) -> T:
        """Has a subprocess do work that grows with the data. See `Pool.run`."""
        return await self.pool.run(work, self.caller.project_id, function, *arguments, **options)

    def get(self, table: sa.Table, id: str) -> Row:
        return self.service.get(table, self.caller, id)


async def _context(request: Request, _: Annotated[object, Depends(_BEARER)]) -> RequestContext:
    state = request.state
    return RequestContext(state.service, state.endings, state.pool, state.downloads, state.caller)


Context = Annotated[RequestContext, Depends(_context)]
