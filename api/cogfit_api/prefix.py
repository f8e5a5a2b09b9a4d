"""Serves the API under a path that a proxy gives it, such as /cogfit, whether or not the proxy strips that path."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cogfit_jobs.settings import PATH_PREFIX


def route_path(scope: Scope) -> str:
    """Returns a request's path as the routes name it."""
    return str(scope["path"].removeprefix(scope.get("root_path", "")))


class Prefix:
    def __init__(self, app: ASGIApp, prefix: str) -> None:
        self.app, self.prefix = app, prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        forwarded = Headers(scope=scope).get("X-Forwarded-Prefix", "") if scope["type"] == "http" else ""
        prefix = (self.prefix or (forwarded if re.fullmatch(PATH_PREFIX, forwarded) else "")).rstrip("/")
        if not prefix or scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def locating(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if headers.get("Location", "").startswith("/"):
                    headers["Location"] = prefix + headers["Location"]
            await send(message)

        path = scope["path"] if scope["path"].startswith(f"{prefix}/") else prefix + scope["path"]
        return await self.app({**scope, "root_path": prefix, "path": path}, receive, locating)
