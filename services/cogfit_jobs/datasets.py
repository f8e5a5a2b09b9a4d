"""Uploads: kept as their original bytes, and parsed once into the copy that jobs read."""

import errno
import hashlib
import io
import shutil
from functools import partial
from typing import IO, cast

import sqlalchemy as sa

from cogfit_db import blobs, resources
from cogfit_db.engine import reading
from cogfit_db.requests import Once
from cogfit_db.resources import Caller, Row, new_id
from cogfit_db.tables import dataset_chunks, datasets
from cogfit_jobs.formats import from_parquet, to_parquet
from cogfit_jobs.service import Service
from cogfit_science.files.archive import Archive
from cogfit_science.files.table import FILE, Dataset, ReadOptions
from cogfit_science.uploads import lone_table, read_upload

_HEADROOM = 256 << 20


def ingest(service: Service, caller: Caller, name: str, file: IO[bytes], options: ReadOptions, key: str | None) -> Row:
    """Reads and stores an upload, never holding an archive in memory. `key` is the request's Idempotency-Key."""
    id = new_id("ds")
    sha256 = hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest()
    size = file.tell()
    once = Once(caller, key, ascii([sha256, name, options.model_dump()]))
    with reading(service.engine) as connection:
        if earlier := once.recall(connection):
            return resources.get(connection, datasets, caller, earlier[""])
    # Postgres stops altogether if its log cannot grow, and everything is written there first.
    if (folder := service.settings.database_folder) and shutil.disk_usage(folder).free < 3 * size + _HEADROOM:
        raise OSError(errno.ENOSPC, "The upload would fill the disk.")
    file.seek(0)
    dataset = read_upload(file, options)
    parsed = to_parquet(dataset.cells)
    record = datasets.insert().values(
        id=id,
        **caller.as_owner,
        name="".join(filter(str.isprintable, name))[-200:],
        kind="archive" if dataset.is_archive else "table",
        sha256=sha256,
        size=size,
        n_rows=len(dataset.cells),
        columns=dataset.columns,
        read=dataset.read.model_dump(),
    )
    with service.engine.begin() as connection:
        if earlier := once.claim(connection, {"": id}):
            return resources.get(connection, datasets, caller, earlier[""])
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
    if dataset.kind == "table":
        return Archive.of_one(dataset.name.removesuffix(".gz"), lone_table(cast(IO[bytes], content)) or b"")
    if content.read(2) != b"PK":
        content = blobs.Blob(engine, dataset_chunks, dataset.id, "zip")
    return Archive(cast(IO[bytes], content))


def load(engine: sa.Engine, dataset: Row) -> Dataset:
    cells = from_parquet(blobs.Blob(engine, dataset_chunks, dataset.id, "cells").read())
    has_files = FILE not in cells.column_names  # an archive of trials has become a table
    return Dataset(
        cells,
        ReadOptions(**dataset.read),
        partial(files, engine, dataset) if has_files else None,
        dataset.kind == "archive",
    )
