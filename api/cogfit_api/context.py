"""What a route needs to know about its request."""

from dataclasses import dataclass
from typing import Annotated

import sqlalchemy as sa
from fastapi import Depends, Request
from fastapi.security import HTTPBearer

from cogfit_api.waiting import Endings
from cogfit_db import resources
from cogfit_db.engine import reading
from cogfit_db.resources import Caller, Row
from cogfit_jobs.service import Service

# This only describes the key in the schema; the gate has checked it.
_BEARER = HTTPBearer(auto_error=False, scheme_name="ApiKey")


@dataclass(frozen=True)
class RequestContext:
    service: Service
    endings: Endings
    caller: Caller

    def get(self, table: sa.Table, id: str) -> Row:
        with reading(self.service.engine) as connection:
            return resources.get(connection, table, self.caller, id)


async def _context(request: Request, _: Annotated[object, Depends(_BEARER)]) -> RequestContext:
    return RequestContext(request.state.service, request.state.endings, request.state.caller)


Context = Annotated[RequestContext, Depends(_context)]
