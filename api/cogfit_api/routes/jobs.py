"""Submitting, following and ending jobs."""

from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Annotated, Any, Literal, Self

from fastapi import APIRouter, Body, Header, Query, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from cogfit_api import examples
from cogfit_api.context import Context
from cogfit_api.links import signed
from cogfit_api.paging import Page, Paging
from cogfit_api.problems import Problem
from cogfit_api.retries import SPENDS_KEY, Retriable
from cogfit_api.waiting import LONGEST_WAIT, seconds_preferred
from cogfit_db import queue, resources, tables
from cogfit_db.engine import UNAVAILABLE, reading
from cogfit_db.requests import Once
from cogfit_db.resources import Caller, ConflictError, Row
from cogfit_jobs.submit import Submission, parse, plan_only, submit
from cogfit_science.tasks.registry import JobSpec

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

State = Literal["waiting", "queued", "running", "succeeded", "failed", "cancelled"]
Prefer = Annotated[
    str | None,
    Header(description=f"`wait=SECONDS` holds the reply until the job ends, up to {LONGEST_WAIT} s."),
]


class Progress(BaseModel):
    """Progress counts units of work, such as a batch of fits. `total` grows when a task starts another round."""

    done: int
    total: int


class Rerun(BaseModel, use_attribute_docstrings=True):
    """All but `of` are null until the rerun has succeeded, and stay so if the first job has no results."""

    of: str
    identical: bool | None = None
    largest_difference: float | None = None
    """This is the largest difference between two numbers in the same place of the two jobs' tables."""
    where: str | None = None
    """This names the table and the column of the largest difference."""
    mismatches: list[str] | None = None
    """Tables that differ in shape, and columns that differ in text or in what is missing."""


class Delivery(BaseModel, use_attribute_docstrings=True):
    delivered: bool
    attempts: int
    outcome: str | None
    """This says how the last attempt at delivery ended."""


class Job(BaseModel, use_attribute_docstrings=True):
    id: str
    task: str
    state: State
    progress: Progress
    spec: dict[str, Any]
    """The spec with everything filled in. Submitted again, it gives the same numbers."""
    reading: list[str]
    """How the data were read, in short lines. It is empty until the job has been planned."""
    warnings: list[str]
    error: Problem | None
    tables: list[str]
    """The main result comes first."""
    figures: list[str]
    files: list[str]
    links: dict[str, str]
    """Paths to the job (`self`), its `provenance` and each of its tables and `files/NAME`. Those to its `events`,
    its `report` and each of its `figures/NAME` are signed, and need no key for at least 12 hours."""
    webhook: Delivery | None
    rerun: Rerun | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @classmethod
    def of(cls, caller: Caller, row: Row) -> Self:
        path = f"{router.prefix}/{row.id}"
        links = {"self": path, "provenance": f"{path}/provenance"}
        links |= {name: f"{path}/tables/{name}" for name in row.tables}
        links |= {f"files/{name}": f"{path}/files/{name}" for name in row.files}
        for_browsers = ["events", *["report"] * (row.state == "succeeded"), *(f"figures/{f}" for f in row.figures)]
        links |= {name: signed(caller, f"{path}/{name}") for name in for_browsers}
        return cls(**row._asdict(), progress=Progress(done=row.units_done, total=row.units_total), links=links)


class DryRun(BaseModel, use_attribute_docstrings=True):
    """What a job would do. One that must wait for another job cannot be planned yet, and has only its `spec`."""

    spec: dict[str, Any]
    """The spec with everything filled in."""
    warnings: list[str]
    seconds: float | None
    """Roughly how long the job would keep one core."""
    reading: list[str]
    """How the data were read, in short lines."""
    counts: dict[str, int]
    """Such as `participants` and `trials`."""


class JobQuery(Paging):
    state: State | None = None


async def awaited(context: Context, job_id: str, seconds: float, response: Response) -> Row:
    if seconds:
        response.headers["Preference-Applied"] = f"wait={seconds:g}"
    fetch = partial(context.get, tables.jobs, job_id)
    return await context.endings.wait(job_id, seconds, fetch, lambda job: job.state in tables.ENDED)


@router.post("", status_code=202, response_model=Job, responses={200: {"model": DryRun, "description": "A dry run"}})
async def submit_job(
    context: Context,
    spec: Annotated[JobSpec, Body(openapi_examples=examples.JOBS)],
    request: Request,
    response: Response,
    once: Retriable,
    prefer: Prefer = None,
    dry_run: Annotated[bool, Query(description="Say what the job would do, and queue nothing.")] = False,
) -> Job | Response:
    """Check a spec against its data, and queue it."""
    if dry_run:
        planned = await run_in_threadpool(plan_only, context.service, context.caller, spec)
        return JSONResponse(DryRun(**planned).model_dump(mode="json"))
    submission = Submission(spec, await request.json(), resources.new_id("job"))
    return await _accept(context, submission, once, prefer, response)


@router.post("/{job_id}/rerun", status_code=202)
async def rerun_job(context: Context, job_id: str, response: Response, once: Retriable, prefer: Prefer = None) -> Job:
    """Make a new job from this one's resolved spec and seed. Its `rerun` says how far their results differ."""
    first = await run_in_threadpool(context.get, tables.jobs, job_id)
    if first.state not in tables.ENDED:
        raise ConflictError(f"This job is {first.state}. Wait for it to end.")
    submission = Submission(parse(first.spec), first.spec, resources.new_id("job"), rerun_of=first.id)
    return await _accept(context, submission, once, prefer, response)


async def _accept(context: Context, submission: Submission, once: Once, prefer: str | None, response: Response) -> Job:
    job = (await run_in_threadpool(submit, context.service, context.caller, [submission], once))[submission.name]
    response.headers["Location"] = f"{router.prefix}/{job.id}"
    if seconds := seconds_preferred(prefer):
        with suppress(*UNAVAILABLE):  # the job is accepted, and the reply must say so
            job = await awaited(context, job.id, seconds, response)
    return Job.of(context.caller, job)


@router.get("")
def list_jobs(context: Context, query: Annotated[JobQuery, Query()]) -> Page[Job]:
    """List the project's jobs, newest first."""
    equal = query.model_dump(include={"state"}, exclude_none=True)
    with reading(context.service.engine) as connection:
        rows = resources.newest(
            connection, tables.jobs, context.caller, query.position(context.caller), query.limit + 1, **equal
        )
    return query.page(context.caller, rows, partial(Job.of, context.caller))


@router.get("/{job_id}")
async def get_job(context: Context, job_id: str, response: Response, prefer: Prefer = None) -> Job:
    return Job.of(context.caller, await awaited(context, job_id, seconds_preferred(prefer), response))


@router.post("/{job_id}/cancel", dependencies=[SPENDS_KEY])
def cancel_job(context: Context, job_id: str) -> Job:
    """Stop a job. This is refused with 409 if it has succeeded or failed."""
    context.get(tables.jobs, job_id)
    with context.service.engine.begin() as connection:
        queue.end(connection, job_id, "cancelled")
    job = context.get(tables.jobs, job_id)
    if job.state != "cancelled":
        raise ConflictError(f"This job has already {job.state}.")
    return Job.of(context.caller, job)


@router.delete("/{job_id}", status_code=204)
def delete_job(context: Context, job_id: str) -> None:
    """Delete a job and its results. This gets 409 until the job has ended, and while a job that used it is kept."""
    with context.service.engine.begin() as connection:
        resources.delete_job(connection, context.caller, job_id)
