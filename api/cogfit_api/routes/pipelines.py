"""Submitting several jobs that read each other."""

import time
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Body, Request, Response
from pydantic import BaseModel

from cogfit_api import examples
from cogfit_api.context import Context
from cogfit_api.retries import Retriable
from cogfit_api.routes.jobs import Job, Prefer, awaited
from cogfit_api.waiting import seconds_preferred
from cogfit_db.engine import UNAVAILABLE
from cogfit_jobs import pipelines
from cogfit_jobs.pipelines import PipelineSpec

router = APIRouter(prefix="/v1/pipelines", tags=["jobs"])


class Pipeline(BaseModel):
    steps: dict[str, Job]


@router.post("", status_code=202)
async def submit_pipeline(
    context: Context,
    pipeline: Annotated[PipelineSpec, Body(openapi_examples=examples.PIPELINES)],
    request: Request,
    response: Response,
    once: Retriable,
    prefer: Prefer = None,
) -> Pipeline:
    """Queue a job for each step, or else none."""
    as_written = await request.json()  # `pipeline` has had it checked.
    jobs = await context.offload("Planning this job", pipelines.submit_pipeline, context.caller, as_written, once)
    if seconds := seconds_preferred(prefer):
        deadline = time.monotonic() + seconds
        with suppress(*UNAVAILABLE):  # the jobs are accepted, and the reply must say so
            for name, job in jobs.items():
                jobs[name] = await awaited(context, job.id, max(deadline - time.monotonic(), 0), response)
        response.headers["Preference-Applied"] = f"wait={seconds:g}"
    return Pipeline(steps={name: Job.of(context.caller, job) for name, job in jobs.items()})
