"""Submitting, following and ending jobs."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any, Literal, Self

from fastapi import APIRouter, Body, Header, Query, Request, Response
from fastapi.responses import JSONResponse
from pydantic import AfterValidator, BaseModel, Field
from starlette.concurrency import run_in_threadpool

from cogfit_api import examples
from cogfit_api.context import Context
from cogfit_api.links import signed
from cogfit_api.paging import Page, Paging
from cogfit_api.problems import Problem
from cogfit_api.retries import SPENDS_KEY, Retriable
from cogfit_api.waiting import LONGEST_WAIT, seconds_preferred
from cogfit_db import deletion, queue, resources, search, tables
from cogfit_db.engine import UNAVAILABLE, reading, transact
from cogfit_db.resources import Caller, ConflictError, Row
from cogfit_jobs.submit import plan_only, submit_one
from cogfit_science.specs.errors import InputError
from cogfit_science.specs.fields import LONGEST_TEXT, MOST_LABELS, Spec, Text, omitted
from cogfit_science.tasks.registry import JobSpec
from cogfit_science.trials.preview import Preview

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

State = Literal["waiting", "queued", "running", "succeeded", "failed", "cancelled"]
Moment = Annotated[datetime, AfterValidator(lambda time: time.replace(tzinfo=time.tzinfo or UTC))]
Prefer = Annotated[
    str | None,
    Header(description=f"`wait=SECONDS` holds the reply until the job ends, up to {LONGEST_WAIT} s."),
]


class Progress(BaseModel, use_attribute_docstrings=True):
    """Progress counts units of work, such as a batch of fits. `total` grows when a task starts another round."""

    done: int
    total: int
    stage: str | None = Field(None, exclude_if=lambda stage: stage is None)
    """A hierarchical fit says which round is running, and why. Other jobs leave this out."""

    @classmethod
    def of(cls, job: Row) -> Self:
        return cls(done=job.units_done, total=job.units_total, stage=job.stage)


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
    not_compared: list[str] | None = omitted()
    """Only the repeat of a bundle has this, which lists the tables that were left out with its data."""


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
    labels: dict[str, str]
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
        return cls(**row._asdict(), progress=Progress.of(row), links=links)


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
    preview: Preview | None
    """For a fit, the people and the RTs as they were read."""


# With a schema here, a generated client would have to tell a dry run from a job after every submission.
_DRY_RUN = f"A dry run's JSON, with {', '.join(f'`{name}`' for name in DryRun.model_fields)}."


class JobQuery(Paging):
    state: State | None = None
    task: Text | None = None
    model: Text | None = None
    dataset: Text | None = None
    """The id of a dataset that the job has read."""
    label: Annotated[list[Annotated[str, Field(max_length=2 * LONGEST_TEXT + 1)]], Field(max_length=10)] = []
    """`KEY:VALUE`, or a key alone. Give it again for jobs that have several."""
    since: Moment | None = None
    """Jobs submitted at this time or later. A time without a zone is in UTC, and a date is its midnight."""
    until: Moment | None = None
    """Jobs submitted before this time."""


class JobChange(Spec, json_schema_extra={"examples": [{"labels": {"study": "main", "draft": None}}]}):
    labels: dict[Text, Text | None]
    """These are set, or removed if they are null. The job's other labels stay."""


async def awaited(context: Context, job_id: str, seconds: float, response: Response) -> Row:
    if seconds:
        response.headers["Preference-Applied"] = f"wait={seconds:g}"
    fetch = partial(context.get, tables.jobs, job_id)
    return await context.endings.wait(job_id, seconds, fetch, lambda job: job.state in tables.ENDED)


@router.post("", status_code=202, response_model=Job, responses={200: {"description": _DRY_RUN}})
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
    as_written = await request.json()  # `spec` has had it checked.
    if dry_run:
        planned = await context.offload("Planning this job", plan_only, context.caller, as_written)
        return JSONResponse(DryRun(**planned).model_dump(mode="json"))
    job = await context.offload("Planning this job", submit_one, context.caller, as_written, once, None)
    return await _accepted(context, job, prefer, response)


@router.post("/{job_id}/rerun", status_code=202)
async def rerun_job(context: Context, job_id: str, response: Response, once: Retriable, prefer: Prefer = None) -> Job:
    """Make a new job from this one's resolved spec and seed. Its `rerun` says how far their results differ."""
    first = await run_in_threadpool(context.get, tables.jobs, job_id)
    if first.state not in tables.ENDED:
        raise ConflictError(f"This job is {first.state}. Wait for it to end.")
    job = await context.offload("Planning this job", submit_one, context.caller, first.spec, once, first.id)
    return await _accepted(context, job, prefer, response)


async def _accepted(context: Context, job: Row, prefer: str | None, response: Response) -> Job:
    response.headers["Location"] = f"{router.prefix}/{job.id}"
    if seconds := seconds_preferred(prefer):
        with suppress(*UNAVAILABLE):  # the job is accepted, and the reply must say so
            job = await awaited(context, job.id, seconds, response)
    return Job.of(context.caller, job)


@router.get("")
def list_jobs(context: Context, query: Annotated[JobQuery, Query()]) -> Page[Job]:
    """List the project's jobs that meet all the filters, newest first."""
    conditions = search.conditions(**query.model_dump(exclude=set(Paging.model_fields), exclude_none=True))
    with reading(context.service.engine) as connection:
        rows = resources.newest(
            connection, tables.jobs, context.caller, query.position(context.caller), query.limit, *conditions
        )
    return query.page(context.caller, rows, partial(Job.of, context.caller))


@router.get("/{job_id}")
async def get_job(context: Context, job_id: str, response: Response, prefer: Prefer = None) -> Job:
    return Job.of(context.caller, await awaited(context, job_id, seconds_preferred(prefer), response))


@router.patch("/{job_id}")
def change_job(context: Context, job_id: str, change: JobChange) -> Job:
    """Change a job's labels, at any time."""
    with context.service.engine.begin() as connection:
        job = resources.get(connection, tables.jobs, context.caller, job_id, lock=True)
        labels = {key: value for key, value in (job.spec["labels"] | change.labels).items() if value is not None}
        if len(labels) > MOST_LABELS:
            raise InputError(f"This makes {len(labels)} labels, and a job may have {MOST_LABELS}.", at=("labels",))
        return Job.of(context.caller, search.relabel(connection, job, labels))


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
    transact(context.service.engine, deletion.delete_job, context.caller, job_id)
