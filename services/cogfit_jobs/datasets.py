"""Uploads: kept as their original bytes, and parsed once into the copy that jobs read."""

import hashlib
import io
from functools import partial
from typing import IO, cast

import sqlalchemy as sa

from cogfit_db import blobs
from cogfit_db.resources import Caller, Row, new_id
from cogfit_db.tables import dataset_chunks, datasets
from cogfit_jobs.formats import from_parquet, to_parquet
from cogfit_science.readers.archive import Archive, is_archive
from cogfit_science.readers.table import FILE, Dataset, ReadOptions
from cogfit_science.readers.upload import read_upload


def ingest(engine: sa.Engine, caller: Caller, name: str, file: IO[bytes], options: ReadOptions) -> Row:
    """An archive is never held in memory."""
    dataset = read_upload(file, options)
    parsed, size = to_parquet(dataset.cells), file.seek(0, io.SEEK_END)
    file.seek(0)
    record = datasets.insert().values(
        id=new_id("ds"),
        **caller._asdict(),
        name="".join(filter(str.isprintable, name))[-200:],
        kind="archive" if dataset.is_archive else "table",
        sha256=hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest(),
        size=size,
        n_rows=len(dataset.cells),
        columns=dataset.columns,
        read=dataset.read.model_dump(),
    )
    with engine.begin() as connection:
        row = connection.execute(record.returning(datasets)).one()
        blobs.copy(connection, dataset_chunks, row.id, "original", file)
        blobs.write(connection, dataset_chunks, row.id, "cells", parsed)
        if dataset.is_archive and dataset.files and (repacked := dataset.files().file) is not file:
            with repacked:
                blobs.copy(connection, dataset_chunks, row.id, "zip", repacked)
    return row


def original(engine: sa.Engine, dataset: Row) -> blobs.Blob:
    return blobs.Blob(engine, dataset_chunks, dataset.id, "original")


def files(engine: sa.Engine, dataset: Row) -> Archive:
    content = original(engine, dataset)
    start = content.read(512)
    if not is_archive(start):
        return Archive.of_one(dataset.name, start + content.read())
    if not start.startswith(b"PK"):
        content = blobs.Blob(engine, dataset_chunks, dataset.id, "zip")
    return Archive(cast(IO[bytes], content))


def load(engine: sa.Engine, dataset: Row) -> Dataset:
    cells = from_parquet(blobs.Blob(engine, dataset_chunks, dataset.id, "cells").read())
    has_files = FILE not in cells.column_names  # an archive of HCP's task files has become a table
    return Dataset(
        cells,
        ReadOptions(**dataset.read),
        partial(files, engine, dataset) if has_files else None,
        dataset.kind == "archive",
    )
