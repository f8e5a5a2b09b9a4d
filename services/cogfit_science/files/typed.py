"""Parquet and SPSS files, whose cells have types. They become text like any other's."""

import io
from collections.abc import Iterable, Mapping

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cogfit_science.files.table import Dataset, ReadOptions
from cogfit_science.files.tidy import check_size, damaged, named_columns
from cogfit_science.specs.errors import InputError

_TICKS = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_MOST_UNPACKED = 8 << 30


def read_parquet(content: bytes, options: ReadOptions) -> Dataset:
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        check_size(file.metadata.num_rows, file.metadata.num_columns)
        if sum(file.metadata.row_group(k).total_byte_size for k in range(file.num_row_groups)) > _MOST_UNPACKED:
            raise InputError(f"The table is past the limit of {_MOST_UNPACKED >> 30} GiB unpacked.", at=("file",))
        table = file.read()
        columns = zip(table.column_names, table.columns, strict=True)
        texts = [(name, as_text(column)) for name, column in columns if not is_opaque(column.type)]
    except (pa.ArrowException, OSError, ValueError) as error:
        raise damaged("Parquet", error) from None
    return named_columns(texts, options.model_copy(update={"decimal": options.decimal or "."}))


def is_opaque(kind: pa.DataType) -> bool:
    return bool(pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType))


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_duration(column.type):
        column = pc.divide(column.cast(pa.int64()).cast(pa.float64(), safe=False), _TICKS[column.type.unit])
    return column.cast(pa.string())


def read_spss(content: bytes, options: ReadOptions) -> Dataset:
    import pyreadstat

    try:
        _, about = pyreadstat.read_sav(io.BytesIO(content), metadataonly=True, output_format="dict")
        check_size(about.number_rows or 0, about.number_columns or 0)
        values, about = pyreadstat.read_sav(
            io.BytesIO(content), output_format="dict", disable_datetime_conversion=True, encoding=options.encoding
        )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError) as error:
        raise damaged("SPSS", error) from None
    texts = [(name, _labelled(column, about.variable_value_labels.get(name, {}))) for name, column in values.items()]
    return named_columns(texts, options.model_copy(update={"decimal": options.decimal or "."}))


def _labelled(values: Iterable[object], labels: Mapping[float, str]) -> pa.Array:
    """Labels stand in for codes only if every code has one, so a label on 999 leaves a column of RTs as it is."""
    column = pa.array(values, from_pandas=True)
    codes = column.drop_null().unique()
    names = [labels.get(code) for code in codes.to_pylist()]
    if names and None not in names and len(set(names)) == len(names):
        return pa.array(names).take(pc.index_in(column, codes))
    return column.cast(pa.string())
