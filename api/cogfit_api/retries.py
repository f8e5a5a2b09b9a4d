"""`Idempotency-Key`: tells a retry from a new request."""

import hashlib
import json
from typing import Annotated

from fastapi import Depends, Header, Request
from starlette.concurrency import run_in_threadpool

from cogfit_api.context import Context
from cogfit_api.prefix import route_path
from cogfit_db.requests import HEADER, Once

Key = Annotated[
    str | None,
    Header(
        alias=HEADER,
        min_length=1,
        max_length=255,
        description="For 7 days, the same request with the same key gets what the first one made.",
    ),
]


async def _once(context: Context, request: Request, key: Key = None) -> Once:
    """Fingerprints a request. Neither the order of its body's keys nor its spacing makes it another request."""
    if key is None:
        return Once(context.caller)
    try:
        body = json.dumps(await request.json(), sort_keys=True)
    except ValueError:  # the route will refuse it, or takes no body
        body = ""
    return Once(context.caller, key, hashlib.sha256(ascii([route_path(request.scope), body]).encode()).hexdigest())


Retriable = Annotated[Once, Depends(_once)]


async def _spend(context: Context, once: Retriable, key: Key = None) -> None:
    def claim() -> None:
        with context.service.engine.begin() as connection:
            once.claim(connection, {})

    if key is not None and not context.caller.read_only:
        await run_in_threadpool(claim)


SPENDS_KEY = Depends(_spend)
"""A POST that is harmless to repeat depends on this, which only refuses a key that was used for something else."""
