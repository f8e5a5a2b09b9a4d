"""The records that pass between a method's rounds, as tables and back.

A record is a named tuple of arrays, numbers, None and other records. Its table has one row, with a column for each
array, and the rest as JSON in its metadata. Nothing is pickled, and only the types that the method lists are built.
"""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

_LAYOUT = b"record"


def to_table(record: object) -> pa.Table:
    columns: dict[str, pa.Array] = {}

    def described(value: object, path: str) -> object:
        if isinstance(value, np.ndarray):
            columns[path] = pa.LargeListArray.from_arrays([0, value.size], value.ravel())
            return {"column": path, "shape": value.shape}
        if isinstance(value, tuple) and hasattr(value, "_asdict"):
            fields = {name: described(field, f"{path}/{name}") for name, field in value._asdict().items()}
            return {"type": type(value).__name__, "fields": fields}
        if value is None or isinstance(value, int | float | str):
            return value
        raise TypeError(f"A record cannot hold a {type(value).__name__}, as {path} does.")

    layout = json.dumps(described(record, type(record).__name__))
    return pa.table(columns, metadata={_LAYOUT: layout})


def from_table(table: pa.Table, types: Iterable[type]) -> Any:
    named = {kind.__name__: kind for kind in types}

    def built(layout: Any) -> Any:
        if not isinstance(layout, dict):
            return layout
        if "type" in layout:
            return named[layout["type"]](**{name: built(field) for name, field in layout["fields"].items()})
        # Numba would compile each kernel a second time for a read-only array.
        values = table[layout["column"]][0].values.to_numpy(zero_copy_only=False, writable=True)
        return values.reshape(layout["shape"])

    return built(json.loads(table.schema.metadata[_LAYOUT]))
