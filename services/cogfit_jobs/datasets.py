"""Uploads: kept as their original bytes, and parsed once into the copy that jobs read."""

import errno
import hashlib
import io
import shutil
import tempfile
from functools import partial
from typing import IO, Any, NamedTuple, cast

import sqlalchemy as sa

from cogfit_db import blobs, queue, resources
from cogfit_db.engine import reading
from cogfit_db.requests import Once
from cogfit_db.resources import Caller, NotFoundError, Row, new_id
from cogfit_db.tables import dataset_chunks, datasets
from cogfit_jobs import crashes, quotas
from cogfit_jobs.formats import read_cells, write_cells
from cogfit_jobs.provenance import versions
from cogfit_jobs.service import Service
from cogfit_science.files.archive import Archive
from cogfit_science.files.table import FILE, Dataset, ReadOptions
from cogfit_science.files.table_files import whole
from cogfit_science.uploads import read_upload

_HEADROOM = 256 << 20
_OF_CONTENT = ("kind", "size", "n_rows", "columns", "read")


class Upload(NamedTuple):
    caller: Caller
    name: str
    options: ReadOptions
    key: str | None
    """This is the request's Idempotency-Key."""


def sha256_of(file: IO[bytes]) -> str:
    return hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest()


def ingest(service: Service, upload: Upload, file: IO[bytes]) -> Row:
    """Reads and stores an upload, never holding an archive in memory."""
    file.seek(0)
    sha256 = sha256_of(file)
    return _from_twin(service, upload, sha256) or _from_file(service, upload, sha256, file)


def holding(engine: sa.Engine, caller: Caller, sha256: str) -> Row:
    """Finds a dataset of the project's that has this content."""
    with reading(engine) as connection:
        row = connection.execute(_with_content(caller, sha256)).first()
    if row is None:
        raise NotFoundError("This project has no file with that SHA-256. Upload the file.")
    return row


def ingest_again(service: Service, upload: Upload, source: Row) -> Row:
    """Makes a dataset of the file that another was made of."""
    if row := _from_twin(service, upload, source.sha256):
        return row
    with tempfile.TemporaryFile() as file:
        shutil.copyfileobj(original(service.engine, source.id), file, blobs.CHUNK)
        return _from_file(service, upload, source.sha256, file)


def _with_content(caller: Caller, sha256: str) -> sa.Select[*tuple[Any, ...]]:
    return datasets.select().filter_by(project_id=caller.project_id, sha256=sha256).limit(1)


def _recipe(options: ReadOptions) -> str:
    """Hashes all besides a file that decides how it is read."""
    return hashlib.sha256(ascii([options.model_dump(), queue.code_of(versions())]).encode()).hexdigest()


def _once(upload: Upload, sha256: str) -> Once:
    return Once(upload.caller, upload.key, ascii([sha256, upload.name, upload.options.model_dump()]))


def _record(connection: sa.Connection, upload: Upload, id: str, sha256: str, **content: Any) -> Row:
    name = "".join(filter(str.isprintable, upload.name))[-200:]
    fields = {"id": id, "name": name, "sha256": sha256, "recipe": _recipe(upload.options), **content}
    fields["asked"] = upload.options.model_dump()
    return connection.execute(datasets.insert().values(**upload.caller.as_owner, **fields).returning(datasets)).one()


def _from_twin(service: Service, upload: Upload, sha256: str) -> Row | None:
    """Reads nothing if this is a retry, or if the project has the same file read in the same way."""
    id, once = new_id("ds"), _once(upload, sha256)
    twins = _with_content(upload.caller, sha256).filter_by(recipe=_recipe(upload.options))
    with service.engine.begin() as connection:
        twin = connection.execute(twins.with_for_update(read=True, key_share=True)).first()
        if earlier := once.claim(connection, {"": id}) if twin else once.recall(connection):
            return resources.get(connection, datasets, upload.caller, earlier[""])
        quotas.check(connection, service.settings, upload.caller)
        if twin is None:
            return None
        row = _record(connection, upload, id, sha256, **{name: getattr(twin, name) for name in _OF_CONTENT})
        blobs.duplicate(connection, dataset_chunks, twin.id, id)
    return row


def _from_file(service: Service, upload: Upload, sha256: str, file: IO[bytes]) -> Row:
    id, size = new_id("ds"), file.seek(0, io.SEEK_END)
    # Postgres stops altogether if its log cannot grow, and everything is written there first.
    if (folder := service.settings.database_folder) and shutil.disk_usage(folder).free < 3 * size + _HEADROOM:
        raise OSError(errno.ENOSPC, "The upload would fill the disk.")
    file.seek(0)
    with crashes.blamed_on_file():
        dataset = read_upload(file, upload.options)
    kind, read = "archive" if dataset.is_archive else "table", dataset.read.model_dump()
    content = {"kind": kind, "size": size, "n_rows": len(dataset.cells), "columns": dataset.columns, "read": read}
    with service.engine.begin() as connection:
        if earlier := _once(upload, sha256).claim(connection, {"": id}):
            return resources.get(connection, datasets, upload.caller, earlier[""])
        row = _record(connection, upload, id, sha256, **content)
        with blobs.storing(connection, dataset_chunks, row) as store:
            store.copy("original", file)
            with store.open("cells") as sink:
                write_cells(dataset.cells, sink)
            if dataset.is_archive and dataset.files and (repacked := dataset.files().file) is not file:
                with repacked:
                    store.copy("zip", repacked)
        quotas.check(connection, service.settings, upload.caller, afresh=True)
    return row


def original(engine: sa.Engine, dataset_id: str) -> blobs.Blob:
    return blobs.Blob(engine, dataset_chunks, dataset_id, "original")


def files(engine: sa.Engine, dataset: Row) -> Archive:
    content = original(engine, dataset.id)
    if dataset.kind == "table":
        return Archive.of_one(dataset.name.removesuffix(".gz"), whole(cast(IO[bytes], content)))
    if content.read(2) != b"PK":
        content = blobs.Blob(engine, dataset_chunks, dataset.id, "zip")
    return Archive(cast(IO[bytes], content))


def load(engine: sa.Engine, dataset: Row) -> Dataset:
    cells = read_cells(blobs.Blob(engine, dataset_chunks, dataset.id, "cells").read())
    has_files = FILE not in cells.column_names  # an archive of trials has become a table
    return Dataset(
        cells,
        ReadOptions(**dataset.read),
        partial(files, engine, dataset) if has_files else None,
        dataset.kind == "archive",
    )
