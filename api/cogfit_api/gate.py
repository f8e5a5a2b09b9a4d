"""Checks a request's key and size before anything reads its body.

A dependency would be too late, since FastAPI reads the whole of an upload before it runs them.
"""

import re
from functools import partial
from itertools import accumulate

from sqlalchemy.exc import ProgrammingError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cogfit_api import links
from cogfit_api.prefix import route_path
from cogfit_api.problems import EVENT_STREAM, come_back, problem, unavailable
from cogfit_api.routes import console
from cogfit_db import keys, shared_links
from cogfit_db.engine import UNAVAILABLE, reading
from cogfit_db.resources import Caller
from cogfit_db.schema import NOT_MIGRATED
from cogfit_jobs.service import Service

MOST_SPEC_BYTES, MOST_DEPTH = 1 << 20, 32
PUBLIC = ("/healthz", "/readyz", "/docs", "/openapi.json", *console.FILES)
DOCS_ASSETS = "/docs/assets/"

_SESSIONS = "/v1/sessions"
_CHANGE_NOTHING = re.compile(rf"/v1/models/.*|{_SESSIONS}")
_NOT_NESTING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[^"{}\[\]]++', re.DOTALL)


def _depth(json: bytes) -> int:
    return max(accumulate(1 if mark in b"{[" else -1 for mark in _NOT_NESTING.sub(b"", json)), default=0)


class Gate:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self.app, self.service = app, service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or (path := route_path(scope)) in PUBLIC or path.startswith(DOCS_ASSETS):
            return await self.app(scope, receive, send)
        is_upload = path in ("/v1/datasets", "/v1/bundles")
        limit = self.service.settings.max_upload_bytes if is_upload else MOST_SPEC_BYTES
        too_large = f"The body is over the limit of {limit:,} bytes."
        refusal = await self._check_key(scope)
        if refusal is None and int(Headers(scope=scope).get("content-length", 0)) > limit:
            refusal = problem(413, too_large)
        if refusal is None and ("\0" in scope["path"] or b"%00" in scope["query_string"]):
            refusal = problem(400, "A URL cannot hold a NUL character.")
        if refusal:
            return await refusal(scope, receive, send)

        received, spec = 0, bytearray()

        async def counting() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, too_large)
            if not is_upload:
                spec.extend(message.get("body", b""))
                if not message.get("more_body") and _depth(bytes(spec)) > MOST_DEPTH:
                    raise HTTPException(400, f"The body is nested past the limit of {MOST_DEPTH} levels.")
            return message

        return await self.app(scope, counting, send)

    async def _check_key(self, scope: Scope) -> Response | None:
        headers, challenge = Headers(scope=scope), {"WWW-Authenticate": "Bearer"}
        scheme, _, key = headers.get("authorization", "").partition(" ")
        link = links.TOKEN.search(scope["query_string"])
        scope["query_string"] = links.TOKEN.sub(b"", scope["query_string"])
        key, path = key.strip() * (scheme.lower() == "bearer"), route_path(scope)
        if links.signer_of(key):
            identify = partial(self._by_token, key, links.SESSION, *[links.SIGN_IN] * (path == _SESSIONS))
            fault = "This sign-in has ended. Sign in again, with your API key."
        elif key:
            identify, fault = partial(self._by_key, key), "This API key is unknown or revoked."
        elif link and scope["method"] == "GET":
            identify = partial(self._by_token, link[1].decode(), path)
            fault = "This link is not valid, or no longer. Read the job again for a new one."
        else:
            return problem(401, "Send an API key, in the header 'Authorization: Bearer KEY'.", challenge)
        try:
            caller = await run_in_threadpool(identify)
        except UNAVAILABLE:
            return come_back() if headers.get("accept") == EVENT_STREAM else unavailable()
        except ProgrammingError:  # even the table of keys is missing
            return problem(503, NOT_MIGRATED)
        scope["state"]["caller"] = caller
        if caller is None and not key and "text/html" in headers.get("accept", ""):
            return console.ended_link(challenge)
        if caller is None:
            return problem(401, fault, challenge)
        if caller.read_only and scope["method"] not in ("GET", "HEAD") and not _CHANGE_NOTHING.fullmatch(path):
            return problem(403, "This API key is read-only.")
        return None

    def _by_key(self, key: str) -> Caller | None:
        with reading(self.service.engine) as connection:
            return keys.identify(connection, key)

    def _by_token(self, token: str, *purposes: str) -> Caller | None:
        if not (signer := links.signer_of(token)):
            return None
        with reading(self.service.engine) as connection:
            key_id = signer if signer.startswith("key_") else shared_links.key_of(connection, signer)
            caller = keys.by_id(connection, key_id) if key_id else None
        return caller if caller and any(links.opens(token, caller, purpose) for purpose in purposes) else None
