"""Checks a request's key and size before anything reads its body.

A dependency would be too late, since FastAPI reads the whole of an upload before it runs them.
"""

from sqlalchemy.exc import ProgrammingError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cogfit_api.problems import problem, unavailable
from cogfit_db import keys
from cogfit_db.engine import UNAVAILABLE
from cogfit_db.resources import Caller
from cogfit_db.schema import NOT_MIGRATED
from cogfit_jobs.service import Service

MOST_SPEC_BYTES = 1 << 20
PUBLIC = ("/healthz", "/readyz", "/docs", "/openapi.json")


class Gate:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self.app, self.service = app, service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in PUBLIC:
            return await self.app(scope, receive, send)
        limit = self.service.settings.max_upload_bytes if scope["path"] == "/v1/datasets" else MOST_SPEC_BYTES
        too_large = f"The body is over the limit of {limit:,} bytes."
        refusal = await self._check_key(scope)
        if refusal is None and int(Headers(scope=scope).get("content-length", 0)) > limit:
            refusal = problem(413, too_large)
        if refusal is None and ("\0" in scope["path"] or b"%00" in scope["query_string"]):
            refusal = problem(400, "A URL cannot hold a NUL character.")
        if refusal:
            return await refusal(scope, receive, send)

        received = 0

        async def counting() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, too_large)
            return message

        return await self.app(scope, counting, send)

    async def _check_key(self, scope: Scope) -> Response | None:
        scheme, _, key = Headers(scope=scope).get("authorization", "").partition(" ")
        challenge = {"WWW-Authenticate": "Bearer"}
        if scheme.lower() != "bearer" or not key.strip():
            return problem(401, "Send an API key, in the header 'Authorization: Bearer KEY'.", challenge)
        try:
            caller = await run_in_threadpool(self._identify, key.strip())
        except UNAVAILABLE:
            return unavailable()
        except ProgrammingError:  # even the table of keys is missing
            return problem(503, NOT_MIGRATED)
        scope["state"]["caller"] = caller
        return None if caller else problem(401, "This API key is unknown or revoked.", challenge)

    def _identify(self, key: str) -> Caller | None:
        with self.service.engine.connect() as connection:
            return keys.identify(connection, key)
