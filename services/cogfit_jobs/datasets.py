"""Uploads: kept as their original bytes, and parsed once into the copy that jobs read."""

import hashlib

import sqlalchemy as sa

from cogfit_db import blobs
from cogfit_db.resources import Caller, Row, new_id
from cogfit_db.tables import dataset_chunks, datasets
from cogfit_jobs.formats import from_parquet, to_parquet
from cogfit_science.readers.table import Dataset, ReadOptions
from cogfit_science.readers.upload import read_upload


def ingest(engine: sa.Engine, caller: Caller, name: str, content: bytes, options: ReadOptions) -> Row:
    dataset = read_upload(content, options)
    parsed = to_parquet(dataset.cells)
    record = datasets.insert().values(
        id=new_id("ds"),
        **caller._asdict(),
        name="".join(filter(str.isprintable, name))[-200:],
        sha256=hashlib.sha256(content).hexdigest(),
        size=len(content),
        n_rows=len(dataset.cells),
        columns=dataset.columns,
        read=dataset.read.model_dump(),
    )
    with engine.begin() as connection:
        row = connection.execute(record.returning(datasets)).one()
        blobs.write(connection, dataset_chunks, row.id, "original", content)
        blobs.write(connection, dataset_chunks, row.id, "cells", parsed)
    return row


def original(engine: sa.Engine, dataset: Row) -> blobs.Blob:
    return blobs.Blob(engine, dataset_chunks, dataset.id, "original")


def load(engine: sa.Engine, dataset: Row) -> Dataset:
    content = blobs.Blob(engine, dataset_chunks, dataset.id, "cells").read()
    return Dataset(from_parquet(content), ReadOptions(**dataset.read))
