"""A job's figures and its report."""

import time
from collections.abc import Sequence
from functools import partial
from operator import not_
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Response
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from cogfit_api.context import Context, RequestContext
from cogfit_api.problems import problem
from cogfit_db import tables
from cogfit_db.resources import Row
from cogfit_jobs import renderings
from cogfit_jobs.summary import Summary
from cogfit_science.reporting.drawing import Format
from cogfit_science.specs.errors import quoted
from cogfit_science.specs.fields import Spec

router = APIRouter(prefix="/v1/jobs", tags=["results"])

_PICTURES = {"svg": "image/svg+xml", "png": "image/png"}
_INERT = {
    "Content-Security-Policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "private, max-age=3600",
}
LONGEST_RENDERING = 60


class FigureQuery(Spec):
    format: Format = "svg"


@router.get(
    "/{job_id}/figures/{name}",
    response_class=Response,
    responses={200: {"content": {media_type: {} for media_type in _PICTURES.values()}}},
)
async def get_figure(context: Context, job_id: str, name: str, query: Annotated[FigureQuery, Query()]) -> Response:
    """Get a figure. The first request waits while a worker draws it, and gets 500 with the cause if that fails."""
    return await _rendered(context, job_id, f"{name}.{query.format}", _PICTURES[query.format])


@router.get("/{job_id}/report", response_class=Response, responses={200: {"content": {"text/html": {}}}})
async def get_report(context: Context, job_id: str) -> Response:
    """Get one page with the result, warnings, figures, exclusions, a methods paragraph and the provenance."""
    return await _rendered(context, job_id, renderings.REPORT, "text/html")


@router.get("/{job_id}/summary", response_model=Summary)
async def get_summary(context: Context, job_id: str) -> Response:
    """Get the report's finding, main table, captions and methods paragraph."""
    return await _rendered(context, job_id, renderings.SUMMARY, "application/json")


async def render_untried(context: RequestContext, job: Row, files: Sequence[str], deadline: float) -> None:
    untried = await run_in_threadpool(renderings.untried, context.service.engine, job, files)
    await _render(context, job, untried, deadline)


async def _render(context: RequestContext, job: Row, files: Sequence[str], deadline: float) -> None:
    """Has workers render some files, and waits until each is done or has failed."""
    if not files:
        return
    await run_in_threadpool(renderings.request, context.service, job, files)
    is_pending = partial(renderings.is_pending, context.service.engine, job, files)
    if await context.endings.wait(job.id, deadline - time.monotonic(), is_pending, not_):
        raise HTTPException(503, "No worker has rendered this yet. Try again shortly.", {"Retry-After": "5"})


async def _rendered(context: Context, job_id: str, file: str, media_type: str) -> Response:
    engine, job = context.service.engine, await run_in_threadpool(context.get, tables.jobs, job_id)
    if (content := await run_in_threadpool(renderings.stored, engine, job, file)) is not None:
        return Response(content, headers=_INERT, media_type=media_type)
    deadline = time.monotonic() + LONGEST_RENDERING
    if file == renderings.REPORT:
        await render_untried(context, job, [f"{name}.svg" for name in job.figures], deadline)
    await _render(context, job, [file], deadline)
    if rendering := await run_in_threadpool(renderings.latest, engine, job, file):
        headers = _INERT if rendering.is_final else _INERT | {"Cache-Control": "no-store"}
        return Response(rendering.content, headers=headers, media_type=media_type)
    what = "The report could not be written"
    if media_type in _PICTURES.values():
        what = f"The figure {quoted(Path(file).stem)} could not be drawn"
    cause = await run_in_threadpool(renderings.failure, engine, job, file) or "The worker's log has the details."
    return problem(500, f"{what}, which does not affect the job's other results. {cause}")
