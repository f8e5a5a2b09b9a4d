"""Uploading and keeping datasets."""

from datetime import datetime
from typing import IO, Annotated, Literal, Self

from fastapi import APIRouter, Form, Query, Response, UploadFile
from pydantic import BaseModel, Field, ValidationError
from starlette.concurrency import run_in_threadpool

from cogfit_api.context import Context
from cogfit_api.downloads import Download
from cogfit_api.paging import Page, Paging
from cogfit_api.retries import Key
from cogfit_api.subprocesses.pool import Allowance
from cogfit_api.validation import fault_in
from cogfit_db import deletion, resources, tables
from cogfit_db.engine import reading, transact
from cogfit_db.resources import Row
from cogfit_jobs import datasets
from cogfit_jobs.service import Service
from cogfit_jobs.views import Part, write_bytes
from cogfit_science.files.archive import MOST_GROWTH
from cogfit_science.files.table import ReadOptions
from cogfit_science.specs.errors import InputError
from cogfit_science.specs.fields import Spec, Text

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])

_LEAST_ALLOWANCE = 256 << 20
_EXAMPLE_SHA256 = "0f4d676f117f0a7983b2b48e8a2fc799f0c38515a6c00a94d79915c47f2080f9"
"""That of examples/retrieval.csv, which the steps in /docs upload first."""


class Upload(Spec):
    file: UploadFile
    read: str = "{}"
    """JSON with any of `format`, `encoding`, `delimiter`, `decimal`, `header_row`, `sheet` and `files`."""

    def options(self) -> ReadOptions:
        try:
            return ReadOptions.model_validate_json(self.read)
        except ValidationError as invalid:
            error = invalid.errors()[0]
            at, message = fault_in(error, error["loc"], dict.fromkeys(ReadOptions.model_fields))
            raise InputError(message, at=("read", *at)) from None


class Copy(Spec, json_schema_extra={"examples": [{"sha256": _EXAMPLE_SHA256, "name": "retrieval.csv"}]}):
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
    name: Annotated[str, Field(min_length=1, max_length=1000)] = "upload"
    read: ReadOptions = ReadOptions()


class DatasetQuery(Paging):
    name: Text | None = None
    """Text that the name holds, in any letter case."""


class Shape(BaseModel):
    rows: int
    columns: int


class Dataset(BaseModel, use_attribute_docstrings=True):
    id: str
    name: str
    kind: Literal["table", "archive"]
    """An archive of scans has a row for each of its files."""
    sha256: str
    size: int
    shape: Shape
    columns: list[str]
    read: ReadOptions
    created_at: datetime

    @classmethod
    def of(cls, row: Row) -> Self:
        return cls(**row._asdict(), shape=Shape(rows=row.n_rows, columns=len(row.columns)))


@router.post("", status_code=201)
async def upload_dataset(
    context: Context,
    upload: Annotated[Upload, Form(media_type="multipart/form-data")],
    response: Response,
    key: Key = None,
) -> Dataset:
    """Store a table, or an archive of tables or of scans. The reply says how it was read."""
    request = datasets.Upload(context.caller, upload.file.filename or "upload", upload.options(), key)
    await run_in_threadpool(put_on_disk, upload.file.file)
    limited = {"file": upload.file.file, "allowance": allowance_for(upload.file.size or 0)}
    return _created(await context.offload("Reading this file", datasets.ingest, request, **limited), response)


@router.post("/copies", status_code=201)
async def copy_dataset(context: Context, copy: Copy, response: Response, key: Key = None) -> Dataset:
    """Make a dataset of a file that the project has already, without sending it again. 404 if it has no such file."""
    source = await run_in_threadpool(datasets.holding, context.service.engine, context.caller, copy.sha256)
    arguments = datasets.ingest_again, datasets.Upload(context.caller, copy.name, copy.read, key), source
    return _created(
        await context.offload("Reading this file", *arguments, allowance=allowance_for(source.size)), response
    )


def put_on_disk(file: IO[bytes]) -> None:
    """A small upload is held in memory until it is asked for its handle."""
    file.fileno()
    file.flush()


def allowance_for(size: int) -> Allowance:
    """Limits what a file may expand to in memory, whatever its format, as archives are limited on the disk."""
    most = _LEAST_ALLOWANCE + MOST_GROWTH * size
    message = (
        f"This file expands to over {most >> 20:,} MiB, which is past the limit for its size. Remove any cells or "
        "columns that are very long, repeated or empty, and save it as CSV."
    )
    return Allowance(most, InputError(message, at=("file",)))


def _created(row: Row, response: Response) -> Dataset:
    response.headers["Location"] = f"{router.prefix}/{row.id}"
    return Dataset.of(row)


@router.get("")
def list_datasets(context: Context, query: Annotated[DatasetQuery, Query()]) -> Page[Dataset]:
    """List the project's datasets, newest first."""
    named = [tables.datasets.c.name.icontains(query.name, autoescape=True)] if query.name else []
    with reading(context.service.engine) as connection:
        rows = resources.newest(
            connection, tables.datasets, context.caller, query.position(context.caller), query.limit, *named
        )
    return query.page(context.caller, rows, Dataset.of)


@router.get("/{dataset_id}")
def get_dataset(context: Context, dataset_id: str) -> Dataset:
    return Dataset.of(context.get(tables.datasets, dataset_id))


@router.get(
    "/{dataset_id}/content",
    response_class=Response,
    responses={200: {"content": {"application/octet-stream": {}}}},
)
def get_dataset_content(context: Context, dataset_id: str) -> Response:
    """Download the bytes that were uploaded."""
    row = context.get(tables.datasets, dataset_id)
    return Download(context, _write_content, row.id, media_type="application/octet-stream", name=row.name or "upload")


def _write_content(service: Service, dataset_id: str, offset: int, file: IO[bytes]) -> Part:
    return write_bytes(datasets.original(service.engine, dataset_id), offset, file)


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(context: Context, dataset_id: str) -> None:
    """Delete a dataset. This is refused with 409 while any job that used it is kept."""
    transact(context.service.engine, deletion.delete_dataset, context.caller, dataset_id)
