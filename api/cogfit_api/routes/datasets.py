"""Uploading and keeping datasets."""

from datetime import datetime
from functools import partial
from typing import Annotated, Literal, Self

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Form, Query, Response, UploadFile
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ValidationError

from cogfit_api.context import Context
from cogfit_api.downloads import download
from cogfit_api.paging import Page, Paging
from cogfit_api.problems import fault_in
from cogfit_api.retries import Key
from cogfit_db import resources, tables
from cogfit_db.engine import reading
from cogfit_db.resources import Row
from cogfit_jobs import datasets
from cogfit_science.files.table import ReadOptions
from cogfit_science.specs.errors import InputError
from cogfit_science.specs.fields import Spec

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])
# An upload keeps a thread and a connection for long, and all other requests share 40 and 20 of those.
_AT_ONCE = CapacityLimiter(6)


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
    name = upload.file.filename or "upload"
    ingest = partial(datasets.ingest, context.service, context.caller, name, upload.file.file, upload.options(), key)
    row = await to_thread.run_sync(ingest, limiter=_AT_ONCE)
    response.headers["Location"] = f"{router.prefix}/{row.id}"
    return Dataset.of(row)


@router.get("")
def list_datasets(context: Context, query: Annotated[Paging, Query()]) -> Page[Dataset]:
    """List the project's datasets, newest first."""
    with reading(context.service.engine) as connection:
        rows = resources.newest(
            connection, tables.datasets, context.caller, query.position(context.caller), query.limit + 1
        )
    return query.page(context.caller, rows, Dataset.of)


@router.get("/{dataset_id}")
def get_dataset(context: Context, dataset_id: str) -> Dataset:
    return Dataset.of(context.get(tables.datasets, dataset_id))


@router.get(
    "/{dataset_id}/content",
    response_class=StreamingResponse,
    responses={200: {"content": {"application/octet-stream": {}}}},
)
def get_dataset_content(context: Context, dataset_id: str) -> StreamingResponse:
    """Download the bytes that were uploaded."""
    row = context.get(tables.datasets, dataset_id)
    content = datasets.original(context.service.engine, row)
    return download(content.chunks(), row.name, "application/octet-stream", content.size)


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(context: Context, dataset_id: str) -> None:
    """Delete a dataset. This is refused with 409 while any job that used it is kept."""
    with context.service.engine.begin() as connection:
        resources.delete_dataset(connection, context.caller, dataset_id)
