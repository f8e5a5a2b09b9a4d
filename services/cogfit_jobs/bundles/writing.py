"""Writes a bundle, holding no more than a part of one file in memory."""

import hashlib
import io
import json
import re
import shutil
import time
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any, NamedTuple, cast

import sqlalchemy as sa

from cogfit_db import blobs
from cogfit_db.resources import Caller, Row
from cogfit_jobs import datasets, renderings, results
from cogfit_jobs.bundles import contents
from cogfit_jobs.bundles.contents import Entry
from cogfit_jobs.bundles.crate import Crate, title_of
from cogfit_jobs.bundles.manifest import (
    MANIFEST,
    METADATA,
    BundledDataset,
    BundledJob,
    Manifest,
    members_sha256,
    table_path,
)
from cogfit_jobs.bundles.readme import readme
from cogfit_jobs.service import Service
from cogfit_jobs.views import Part, View
from cogfit_science.files.archive import open_upload
from cogfit_science.tasks.registry import TASKS
from cogfit_science.uploads import is_one_table

_MOST_CSV_CELLS = 2_000_000
_PACKED = (".zip", ".gz", ".tgz", ".xlsx", ".parquet", ".nc")


class Order(NamedTuple):
    caller: Caller
    job_ids: Sequence[str]
    with_data: bool
    licence: str | None


class _Hashing(io.RawIOBase):
    def __init__(self, sink: IO[bytes]) -> None:
        self._sink, self.digest = sink, hashlib.sha256()

    def write(self, content: Any) -> int:
        self.digest.update(content)
        return self._sink.write(content)


class _Writer:
    def __init__(self, engine: sa.Engine, archive: zipfile.ZipFile, crate: Crate) -> None:
        self._engine, self._archive, self._crate = engine, archive, crate
        self.failures: list[str] = []

    @contextmanager
    def open(self, path: str, owner: str, description: str) -> Iterator[IO[bytes]]:
        info = zipfile.ZipInfo(path, time.gmtime()[:6])
        info.compress_type = zipfile.ZIP_STORED if path.lower().endswith(_PACKED) else zipfile.ZIP_DEFLATED
        info.compress_level, info.external_attr = 1, 0o100644 << 16
        with self._archive.open(info, "w", force_zip64=True) as member:
            yield cast(IO[bytes], hashing := _Hashing(member))
        self._crate.add_file(path, owner, description, info.file_size, hashing.digest.hexdigest())

    def add(self, path: str, owner: str, description: str, content: bytes | blobs.Blob) -> None:
        with self.open(path, owner, description) as sink:
            shutil.copyfileobj(io.BytesIO(content) if isinstance(content, bytes) else content, sink, blobs.CHUNK)

    def add_dataset(self, row: Row, path: str | None) -> BundledDataset:
        content = cast(IO[bytes], datasets.original(self._engine, row.id))
        is_archive = not is_one_table(content)
        members = members_sha256(open_upload(content)) if is_archive and not path else None
        # What was worked out for an archive's trials need not suit its other files, such as a table of people.
        read = row.asked if is_archive and row.asked else row.read
        dataset = BundledDataset(**row._asdict() | {"read": read}, path=path, members_sha256=members)
        if path:
            self.add(path, row.id, "Data, as they were uploaded.", datasets.original(self._engine, row.id))
        else:
            self._crate.add_absent(row.id, dataset)
        return dataset

    def add_job(self, entry: Entry, tables: list[str]) -> BundledJob:
        job, folder = entry.job, entry.name
        spec = {key: value for key, value in job.spec.items() if key != "webhook"}  # Its URL may hold a secret.
        self.add(f"{folder}/spec.json", job.id, "The resolved spec.", _json(spec))
        for table in tables:
            self._add_table(entry, table)
        for name in job.files if entry.is_whole else ():
            self.add(f"{folder}/{name}", job.id, "A file of results.", results.open_file(self._engine, job, name))
        for file in (*entry.figures, *entry.pages):
            self._add_rendering(entry, file)
        self._crate.add_action(entry)
        withheld = [table for table in job.tables if table not in tables]
        return BundledJob(id=job.id, spec=spec, versions=job.versions, tables=tables, withheld=withheld)

    def _add_table(self, entry: Entry, table: str) -> None:
        job, stored = entry.job, results.open_table(self._engine, entry.job, table)
        self.add(table_path(entry.name, table), job.id, f"The table {table}, exactly as it was stored.", stored)
        view, offset = View(stored), cast(int | None, 0)
        if view.total * len(view.columns) <= _MOST_CSV_CELLS:
            with self.open(f"{entry.name}/{table}.csv", job.id, f"The table {table}.") as sink:
                while offset is not None:
                    offset = view.write_csv(offset, sink).following

    def _add_rendering(self, entry: Entry, file: str) -> None:
        job, path = entry.job, f"{entry.name}/{file}"
        if not (rendering := renderings.latest(self._engine, job, file)):
            self.failures.append(path)
        elif file == renderings.SUMMARY:
            methods = json.loads(rendering.content)["methods"] + "\n"
            self.add(f"{entry.name}/methods.txt", job.id, "A paragraph on the methods.", methods.encode())
        elif file == renderings.REPORT:
            self.add(path, job.id, "The report.", rendering.content)
        else:
            self.add(path, job.id, TASKS[job.task].caption(file.removesuffix(".svg")), rendering.content)


def write(service: Service, order: Order, offset: int, file: IO[bytes]) -> Part:
    """Writes the whole bundle as one part. Its figures and reports have been rendered, or have failed to be."""
    listed = contents.entries(service.engine, order.caller, order.job_ids, with_data=order.with_data)
    tables, title = contents.tables_of(service.engine, listed), title_of([entry.job for entry in listed])
    crate = Crate(title, order.licence)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        writer = _Writer(service.engine, archive, crate)
        bundled = {
            row.id: writer.add_dataset(row, f"data/{number}-{_portable(row.name)}" if order.with_data else None)
            for number, row in enumerate(contents.datasets_of(service.engine, listed), start=1)
        }
        steps = {entry.name: writer.add_job(entry, tables[entry.name]) for entry in listed}
        manifest = Manifest(datasets=bundled, steps=steps)
        writer.add(MANIFEST, "", "What cogfit needs to repeat the jobs.", _json(manifest.model_dump(mode="json")))
        writer.add("README.md", "", "A guide to this bundle.", readme(manifest, writer.failures).encode())
        archive.writestr(METADATA, crate.metadata())
    return Part(None)


def _portable(name: str) -> str:
    """Returns a name that every system's unzipping and zipping leave as it is."""
    return re.sub(r"[^A-Za-z0-9._-]", "_", name)[-80:].rstrip(".")


def _json(content: object) -> bytes:
    return (json.dumps(content, indent=1, ensure_ascii=False) + "\n").encode()
