"""A job's progress, as server-sent events."""

import json
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Header, Response
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from cogfit_api.context import Context
from cogfit_api.problems import EVENT_STREAM, RETRY, come_back
from cogfit_api.routes.jobs import Progress
from cogfit_db import tables
from cogfit_db.engine import UNAVAILABLE
from cogfit_db.resources import NotFoundError, Row

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

_LOOK, _KEEP_ALIVE = 0.25, 15
_LONGEST = 300  # the client then reconnects, and its key or link is checked again


def _id(job: Row) -> str:
    return f"{job.state}-{job.units_done}-{job.units_total}"


def _event(job: Row) -> str:
    """Formats a job's state as an event. It has no links, since a signed link here must lead to nothing else."""
    progress = Progress.of(job).model_dump()
    data = json.dumps({"id": job.id, "state": job.state, "progress": progress, "error": job.error})
    return f"event: {'end' if job.state in tables.ENDED else 'progress'}\nid: {_id(job)}\ndata: {data}\n\n"


@router.get(
    "/{job_id}/events",
    response_class=Response,
    responses={200: {"content": {EVENT_STREAM: {}}}, 204: {"description": "The client has seen the end"}},
)
async def follow_job(context: Context, job_id: str, last_event_id: Annotated[str | None, Header()] = None) -> Response:
    """Stream `progress` events and then one `end`. Each has the whole state, so a reconnect misses nothing."""
    fetch = partial(context.get, tables.jobs, job_id)
    try:
        first = await run_in_threadpool(fetch)
    except UNAVAILABLE:
        return come_back()
    if first.state in tables.ENDED and last_event_id == _id(first):
        return Response(status_code=204)  # which stops an EventSource from reconnecting

    async def events(job: Row, seen: str | None) -> AsyncIterator[str]:
        yield RETRY
        start = spoke = time.monotonic()
        with suppress(NotFoundError, *UNAVAILABLE):
            while (now := time.monotonic()) < start + _LONGEST:
                if _id(job) != seen or now > spoke + _KEEP_ALIVE:
                    yield _event(job) if _id(job) != seen else ":\n\n"
                    seen, spoke = _id(job), now
                if job.state in tables.ENDED:
                    return
                await context.endings.pause(job_id, _LOOK)
                job = await run_in_threadpool(fetch)

    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(events(first, last_event_id), media_type=EVENT_STREAM, headers=headers)
