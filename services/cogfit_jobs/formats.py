"""Tables as bytes: Parquet to keep, Arrow between a job's steps, and CSV to hand out."""

import io
import zipfile
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from cogfit_science.tasks.protocol import Tables

_ROW_GROUP = 65_536
_WIDE = 1000
_PLAIN = {"use_dictionary": False, "compression": "none", "write_statistics": False}
_CODED = {"dictionary_pagesize_limit": 1 << 15, "write_statistics": False}  # soon gives up on a column such as RTs
_SQUEEZED = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
_LEAST_SQUEEZED = 1 << 15


def _is_bulk(table: pa.Table | pa.RecordBatch) -> bool:
    """Measurements do not compress, and dictionaries for thousands of columns cost more than the values."""
    return table.num_columns > _WIDE or any(map(pa.types.is_nested, table.schema.types))


def write_parquet(parts: Iterable[pa.Table | pa.RecordBatch], sink: Any) -> None:
    """Writes the parts as one Parquet file. There must be a part, if only an empty one."""
    with ExitStack() as stack:
        writer = None
        for part in parts:
            options = _PLAIN if _is_bulk(part) else _CODED
            writer = writer or stack.enter_context(pq.ParquetWriter(sink, part.schema, **options))
            writer.write(part, _ROW_GROUP)
            del part  # before the next is made


def from_parquet(content: bytes) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(content)).read()


def write_cells(cells: pa.Table, sink: Any) -> None:
    """Parquet has a cost for each column, so a very wide upload is kept as Arrow, which reads six times as fast."""
    if cells.num_columns > _WIDE:
        sink.write(pack({"cells": cells}))
    else:
        write_parquet([cells], sink)


def read_cells(content: bytes) -> pa.Table:
    return from_parquet(content) if content.startswith(b"PAR1") else unpack(content)["cells"]


def pack(tables: Tables) -> bytes:
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w") as archive:
        for name, table in tables.items():
            stream = pa.BufferOutputStream()
            options = _SQUEEZED if table.nbytes > _LEAST_SQUEEZED and not _is_bulk(table) else None
            with pa.ipc.new_stream(stream, table.schema, options=options) as writer:
                writer.write_table(table)
            archive.writestr(name, memoryview(stream.getvalue()).cast("B"))
    return sink.getvalue()


def unpack(content: bytes) -> Tables:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: pa.ipc.open_stream(archive.read(name)).read_all() for name in archive.namelist()}


def to_csv(table: pa.Table, *, header: bool) -> bytes:
    # For a batch without rows, Arrow writes out whatever its buffer holds.
    sink, filled = io.BytesIO(), pa.Table.from_batches(filter(len, table.to_batches()), table.schema)
    pyarrow.csv.write_csv(filled, sink, pyarrow.csv.WriteOptions(include_header=header))
    return sink.getvalue()


def for_spreadsheets(table: pa.Table, *, header: bool) -> bytes:
    """Returns CSV in which no text can be taken for a formula."""
    columns = [_defuse(column) if pa.types.is_string(column.type) else column for column in table.columns]
    return to_csv(pa.table(columns, names=_defuse(pa.array(table.column_names)).to_pylist()), header=header)


def _defuse(texts: pa.Array) -> pa.Array:
    number = pc.match_substring_regex(texts, r"^[-+][0-9]*\.?[0-9]+$")
    return pc.if_else(number, texts, pc.replace_substring_regex(texts, r"^([-+=@\t\r])", r"'\1"))
