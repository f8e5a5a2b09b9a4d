"""A user's table as it is stored: every cell as text, with the file's own row numbers."""

import codecs
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
import pyarrow as pa
from pydantic import Field, field_validator

from cogfit_science.files.archive import Archive
from cogfit_science.specs.errors import quoted
from cogfit_science.specs.fields import Count, Spec, Text, omitted

ROW = ""
"""The name of the column of row numbers. No column of a user's is left without a name."""
FILE = " "
"""The name of the column that says which of an archive's files a row is from."""
SOURCE_FILE = "source_file"
"""A short name for that file, in a column that a spec can use."""

Delimiter = Literal["\t", ";", ",", "|", " "]
Decimal = Literal[".", ","]
Format = Literal["text", "excel", "parquet", "spss", "json", "eprime"]


class ReadOptions(Spec):
    """How to read a file. Whatever is left out is worked out from the file."""

    format: Format | None = omitted()
    encoding: Text | None = None
    delimiter: Delimiter | None = None
    decimal: Decimal | None = None
    """Null on a dataset whose cells did not agree on one; each column then decides for itself."""
    header_row: Annotated[Count, Field(ge=1, le=10_000)] | None = None
    """The row that names the columns, counting from 1."""
    sheet: Text | None = omitted()
    """Of a workbook."""
    files: Text | None = omitted()
    """Which of an archive's files are its tables, such as `*_test.csv`."""

    @field_validator("encoding")
    @classmethod
    def _is_text_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode(name or "utf-8")
        except (LookupError, UnicodeError):
            raise ValueError(f"Unknown encoding {quoted(name)}. Try 'utf-8', 'utf-16' or 'cp1252'.") from None
        return name and codecs.lookup(name).name


@dataclass(frozen=True)
class Dataset:
    cells: pa.Table
    read: ReadOptions
    files: Callable[[], Archive] | None = None
    """What was uploaded, as files."""
    is_archive: bool = False
    """Whether `cells` only lists those files."""
    packed: pa.Table | None = None
    """The job's table that it is, if that has lists, which `cells` leaves out."""

    @cached_property
    def columns(self) -> list[str]:
        return [name for name in self.cells.column_names if name not in (ROW, FILE)]

    @classmethod
    def of(cls, table: pa.Table) -> "Dataset":
        """A job's table, as it would be read from its CSV."""
        plain = [field.name for field in table.schema if not pa.types.is_nested(field.type)]
        cells = {ROW: np.arange(len(table)) + 2} | {name: table[name].cast(pa.string()).fill_null("") for name in plain}
        packed = table if len(plain) < table.num_columns else None
        return cls(pa.table(cells), ReadOptions(decimal=".", header_row=1), packed=packed)
