"""Tables as bytes: Parquet to keep, Arrow between a job's steps, and CSV to hand out."""

import io
import zipfile
from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from cogfit_science.tasks.protocol import Tables

ROW_GROUP = 65_536


def to_parquet(table: pa.Table) -> bytes:
    sink = io.BytesIO()
    pq.write_table(table, sink, row_group_size=ROW_GROUP)
    return sink.getvalue()


def from_parquet(content: bytes) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(content)).read()


def pack(tables: Tables) -> bytes:
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w") as archive:
        for name, table in tables.items():
            stream = pa.BufferOutputStream()
            with pa.ipc.new_stream(stream, table.schema) as writer:
                writer.write_table(table)
            archive.writestr(name, stream.getvalue().to_pybytes())
    return sink.getvalue()


def unpack(content: bytes) -> Tables:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: pa.ipc.open_stream(archive.read(name)).read_all() for name in archive.namelist()}


def to_csv(table: pa.Table | pa.RecordBatch, *, header: bool) -> bytes:
    sink = io.BytesIO()
    pyarrow.csv.write_csv(table, sink, pyarrow.csv.WriteOptions(include_header=header))
    return sink.getvalue()


def for_spreadsheets(schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Iterator[bytes]:
    """CSV in which no text can be taken for a formula."""
    names = _defuse(pa.array(schema.names)).to_pylist()
    yield to_csv(schema.empty_table().rename_columns(names), header=True)
    for batch in batches:
        columns = [_defuse(column) if pa.types.is_string(column.type) else column for column in batch.columns]
        yield to_csv(pa.table(columns, names=names), header=False)


def _defuse(texts: pa.Array) -> pa.Array:
    number = pc.match_substring_regex(texts, r"^[-+][0-9]*\.?[0-9]+$")
    return pc.if_else(number, texts, pc.replace_substring_regex(texts, r"^([-+=@\t\r])", r"'\1"))
