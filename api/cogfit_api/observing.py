"""Gives each request an id, a line in the log and a place in the metrics."""

import asyncio
import logging
import re
import secrets
import time

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cogfit_api.problems import problem, unexpected
from cogfit_jobs import logs

REQUEST_ID = "X-Request-ID"

REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)
_REQUESTS = Counter("cogfit_http_requests", "Answered by this API", ["method", "route", "status"], registry=REGISTRY)
_SECONDS = Histogram("cogfit_http_request_seconds", "Not counting `Prefer: wait`", ["route"], registry=REGISTRY)

_METHODS = ("GET", "POST", "PATCH", "DELETE")
_STOPPING = "This API is stopping. Try again shortly, with the same Idempotency-Key if the request had one."
_log = logging.getLogger(__name__)


class Observer:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        headers, start, status = Headers(scope=scope), time.perf_counter(), 0
        given = headers.get(REQUEST_ID, "")
        request_id = given if re.fullmatch(r"[\w.-]{1,100}", given, re.ASCII) else secrets.token_hex(8)

        async def stamping(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).update({REQUEST_ID: request_id, "X-Content-Type-Options": "nosniff"})
            await send(message)

        with logs.bound(request_id=request_id):
            try:
                await self.app(scope, receive, stamping)
            except asyncio.CancelledError:  # Uvicorn would answer 500, which no client tries again.
                if not status:
                    await problem(503, _STOPPING, {"Retry-After": "2"})(scope, receive, stamping)
            except Exception as error:
                _log.exception("A request failed")
                if not status:  # else it ends unfinished, so that no client takes part of a download for the whole
                    await unexpected(error)(scope, receive, stamping)
            seconds, route = time.perf_counter() - start, getattr(scope.get("route"), "name", "none")
            _REQUESTS.labels(scope["method"] if scope["method"] in _METHODS else "other", route, status).inc()
            if "prefer" not in headers:
                _SECONDS.labels(route).observe(seconds)
            caller, job_id = scope["state"].get("caller"), scope.get("path_params", {}).get("job_id")
            # The query stays out, since it may name participants.
            fields = {"method": scope["method"], "path": scope["path"][:200], "status": status}
            known = {"key_id": caller and caller.key_id, "job_id": job_id and job_id[:60]}
            logs.note(_log, "Request", **fields, seconds=round(seconds, 4), **{k: v for k, v in known.items() if v})
        return None
