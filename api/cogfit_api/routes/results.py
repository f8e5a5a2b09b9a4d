"""A job's tables and provenance, and estimates across jobs."""

from datetime import datetime
from typing import IO, Annotated, Any, Literal, Self

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from cogfit_api.context import Context
from cogfit_api.downloads import Download
from cogfit_api.paging import Page, Paging, cursor_at
from cogfit_db import estimates, tables
from cogfit_db.engine import reading
from cogfit_db.resources import Caller, Row
from cogfit_jobs import provenance, results
from cogfit_jobs.service import Service
from cogfit_jobs.views import Part, View, write_bytes
from cogfit_science.files.table import ReadOptions
from cogfit_science.inference.protocol import Status
from cogfit_science.specs.fields import Text, omitted

router = APIRouter(prefix="/v1", tags=["results"])

_CSV, _PARQUET, _BYTES = "text/csv", "application/vnd.apache.parquet", "application/octet-stream"


class RowPaging(Paging):
    limit: Annotated[int, Field(ge=1, le=10_000)] = 1000


class TableQuery(RowPaging):
    format: Literal["json", "csv", "parquet"] = "json"
    """JSON is paged; the others come whole."""
    sort: Text | None = None
    """The column by which JSON's rows are ordered. Empty cells come last."""
    descending: bool = False


class TablePage(Page[dict[str, Any]]):
    columns: list[str]
    total: int


@router.get(
    "/jobs/{job_id}/tables/{name}",
    response_model=TablePage,
    responses={200: {"content": {_CSV: {}, _PARQUET: {}}}},
)
async def get_table(context: Context, job_id: str, name: str, query: Annotated[TableQuery, Query()]) -> Response:
    arguments = context, _write_table, context.caller, job_id, name, query
    if query.format == "json":
        return Download(*arguments, media_type="application/json")
    return Download(*arguments, media_type=_CSV if query.format == "csv" else _PARQUET, name=f"{name}.{query.format}")


def _write_table(
    service: Service, caller: Caller, job_id: str, name: str, query: TableQuery, offset: int, file: IO[bytes]
) -> Part:
    view = View(results.open_table(service.engine, service.get(tables.jobs, caller, job_id), name))
    if query.format != "json":
        return (view.write_csv if query.format == "csv" else view.write_parquet)(offset, file)
    offset = query.position(caller) or 0
    if query.sort is None:
        rows = view.rows(offset, query.limit)
    else:
        rows = view.sorted_rows(offset, query.limit, query.sort, descending=query.descending)
    cursor = cursor_at(caller, following) if (following := view.following(offset, rows)) else None
    page = TablePage(items=rows.to_pylist(), next_cursor=cursor, columns=view.columns, total=view.total)
    file.write(page.model_dump_json().encode())
    return Part(None)


@router.get("/jobs/{job_id}/files/{name}", response_class=Response, responses={200: {"content": {_BYTES: {}}}})
async def get_file(context: Context, job_id: str, name: str) -> Response:
    """Download one of a job's files, such as a hierarchical fit's `draws.nc`, which ArviZ opens."""
    return Download(context, _write_file, context.caller, job_id, name, media_type=_BYTES, name=name)


def _write_file(service: Service, caller: Caller, job_id: str, name: str, offset: int, file: IO[bytes]) -> Part:
    return write_bytes(results.open_file(service.engine, service.get(tables.jobs, caller, job_id), name), offset, file)


class Input(BaseModel):
    """An input is a dataset, with its name, hash and read options; or a job, or one of its tables."""

    field: str
    dataset: str | None = omitted()
    name: str | None = omitted()
    sha256: str | None = omitted()
    read: ReadOptions | None = omitted()
    job: str | None = omitted()
    table: str | None = omitted()


class Submitter(BaseModel):
    project: str
    key_id: str
    key_name: str


class Worker(BaseModel):
    name: str
    units: int
    versions: dict[str, str]


class Origin(BaseModel, use_attribute_docstrings=True):
    job: str
    inputs: list[Input]
    submitted_spec: dict[str, Any]
    spec: dict[str, Any]
    """The resolved spec states every column, unit, bound and prior."""
    seed: int
    versions: dict[str, str]
    """These are the versions in the process that planned the job. Each worker lists its own."""
    workers: list[Worker]
    submitted_by: Submitter
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class Provenance(Origin):
    parents: list[Origin]
    """Every job that this one depends on, however indirectly, oldest first."""


@router.get("/jobs/{job_id}/provenance")
def get_provenance(context: Context, job_id: str) -> Provenance:
    job = context.get(tables.jobs, job_id)
    with reading(context.service.engine) as connection:
        parents = [Origin(**provenance.trace(connection, parent)) for parent in provenance.ancestors(connection, job)]
        return Provenance(**provenance.trace(connection, job), parents=parents)


class EstimateQuery(RowPaging):
    participant: Text | None = None
    parameter: Text | None = None
    model: Text | None = None
    job: Text | None = None


class Estimate(BaseModel, use_attribute_docstrings=True):
    job: str
    model: str
    participant: str
    group: dict[str, str]
    """The values of the `by` columns, and of the formulas' factors."""
    parameter: str
    estimate: float | None
    se: float | None
    lower: float | None
    upper: float | None
    status: Status
    provenance: str
    """The path to the job's provenance."""

    @classmethod
    def of(cls, row: Row) -> Self:
        path = f"{router.prefix}/jobs/{row.job_id}/provenance"
        return cls(**row._asdict(), job=row.job_id, group=row.factors, provenance=path)


@router.get("/estimates")
def list_estimates(context: Context, query: Annotated[EstimateQuery, Query()]) -> Page[Estimate]:
    """List the estimates of all the project's jobs, oldest first."""
    filters = query.model_dump(exclude=set(Paging.model_fields))
    with reading(context.service.engine) as connection:
        rows = estimates.search(connection, context.caller, query.position(context.caller), query.limit, **filters)
    return query.page(context.caller, rows, Estimate.of)
