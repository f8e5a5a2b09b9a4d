"""R's .rds and .rda files. They are parsed as data, so nothing in them runs."""

import warnings
from collections.abc import Iterator
from typing import Any

from cogfit_science.files.table import Dataset, ReadOptions
from cogfit_science.files.tidy import damaged
from cogfit_science.files.workspace import Columns, main_table

_WORKSPACES = (b"RDX2\n", b"RDX3\n", b"RDA2\n", b"RDA3\n")
MARKS = (*_WORKSPACES, b"X\n\0\0\0\2", b"X\n\0\0\0\3")


def read_r(content: bytes, options: ReadOptions) -> Dataset:
    import rdata

    try:
        with warnings.catch_warnings(action="ignore"):  # It warns of each class that it reads as a plainer one.
            saved = rdata.conversion.convert(rdata.parser.parse_data(content), default_encoding="utf-8")
        tables = dict(_tables("", saved) if content.startswith(_WORKSPACES) else _tables("data", saved))
    except MemoryError:
        raise
    except Exception as error:  # The library raises all kinds of error for a damaged file.
        raise damaged("R data", error) from None
    return main_table(tables, options)


def _tables(name: str, value: Any) -> Iterator[tuple[str, Columns]]:
    """A list of data frames that are alike, as `split` makes, is one table, with their names in `element`."""
    import pandas as pd

    if getattr(value, "ndim", 0) == 2 and hasattr(value, "to_pandas"):  # This is a matrix with named columns.
        value = value.to_pandas()
    if isinstance(value, pd.DataFrame):
        yield name, {str(column): cells for column, cells in value.items()}
    elif isinstance(value, dict | list):
        items = dict(enumerate(value, start=1)) if isinstance(value, list) else value
        layouts = {tuple(item) if isinstance(item, pd.DataFrame) else None for item in items.values()}
        if name and len(items) > 1 and len(layouts) == 1 and None not in layouts:
            yield from _tables(name, pd.concat(items, names=["element"]).reset_index(0, allow_duplicates=True))
        else:
            for key, item in items.items():
                yield from _tables(f"{name}${key}" if name else str(key), item)
