"""A job's tables and provenance, and estimates across jobs."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

import pyarrow.parquet as pq
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from cogfit_api.context import Context
from cogfit_api.downloads import download
from cogfit_api.paging import Page, Paging, cursor_at
from cogfit_db import estimates, tables
from cogfit_db.resources import Row
from cogfit_jobs import formats, provenance, results
from cogfit_science.methods.protocol import Status
from cogfit_science.readers.table import ReadOptions
from cogfit_science.spec import Text

router = APIRouter(prefix="/v1", tags=["results"])

_CSV, _PARQUET = "text/csv", "application/vnd.apache.parquet"


class RowPaging(Paging):
    limit: Annotated[int, Field(ge=1, le=10_000)] = 1000


class TableQuery(RowPaging):
    format: Literal["json", "csv", "parquet"] = "json"
    """JSON is paged; the others come whole."""


class TablePage(Page[dict[str, Any]]):
    columns: list[str]
    total: int


@router.get(
    "/jobs/{job_id}/tables/{name}",
    response_model=TablePage,
    responses={200: {"content": {_CSV: {}, _PARQUET: {}}}},
)
def get_table(context: Context, job_id: str, name: str, query: Annotated[TableQuery, Query()]) -> Response | TablePage:
    content = results.open_table(context.service.engine, context.get(tables.jobs, job_id), name)
    file_name = f"{name}.{query.format}"
    if query.format == "parquet":
        return download(content.chunks(), file_name, _PARQUET, content.size)
    file = pq.ParquetFile(content, pre_buffer=False)
    if query.format == "csv":
        return download(
            formats.for_spreadsheets(file.schema_arrow, file.iter_batches(use_threads=False)), file_name, _CSV
        )
    offset, total = query.position or 0, file.metadata.num_rows
    return TablePage(
        items=results.read_rows(file, offset, query.limit).to_pylist(),
        next_cursor=cursor_at(offset + query.limit) if offset + query.limit < total else None,
        columns=file.schema_arrow.names,
        total=total,
    )


class Input(BaseModel):
    field: str
    dataset: str
    name: str
    sha256: str
    read: ReadOptions


class Submitter(BaseModel):
    project: str
    key_id: str
    key_name: str


class Worker(BaseModel):
    name: str
    units: int
    versions: dict[str, str]


class Provenance(BaseModel, use_attribute_docstrings=True):
    job: str
    inputs: list[Input]
    submitted_spec: dict[str, Any]
    spec: dict[str, Any]
    """Resolved: every column, unit, bound and prior."""
    seed: int
    versions: dict[str, str]
    """Of the API that planned the job. Each worker has its own."""
    workers: list[Worker]
    submitted_by: Submitter
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


@router.get("/jobs/{job_id}/provenance")
def get_provenance(context: Context, job_id: str) -> Provenance:
    job = context.get(tables.jobs, job_id)
    with context.service.engine.connect() as connection:
        return Provenance(**provenance.trace(connection, job))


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
    """The values of the `by` columns."""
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
    """Estimates from all the project's jobs, oldest first."""
    filters = query.model_dump(exclude=set(Paging.model_fields))
    with context.service.engine.connect() as connection:
        rows = estimates.search(connection, context.caller, query.position, query.limit + 1, **filters)
    return query.page(rows, Estimate.of)
