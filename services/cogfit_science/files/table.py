"""A user's table as it is stored: every cell as text, with the file's own row numbers."""

import codecs
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, Field, field_validator

from cogfit_science.files.archive import Archive
from cogfit_science.specs.errors import quoted
from cogfit_science.specs.fields import Count, Spec, Text, omitted

ROW = ""
"""The column of row numbers has this name. No column of a user's is left without a name."""
FILE = " "
"""The column that says which of an archive's files a row is from has this name."""
SOURCE_FILE = "source_file"
"""This column, which a spec can use, has a short name for the file that a row is from."""
SOURCE_PARTICIPANT = "source_participant"
"""Where participants have several files each, this column has the id that the file's name gives."""

Delimiter = Literal["\t", ";", ",", "|", " "]
Decimal = Literal[".", ","]
Format = Literal["text", "excel", "parquet", "spss", "json", "eprime", "r", "matlab"]


class ReadOptions(Spec):
    """How to read a file. Whatever is left out is worked out from the file."""

    format: Format | None = omitted()
    encoding: Text | None = None
    delimiter: Delimiter | None = None
    decimal: Decimal | None = None
    """This is null on a dataset whose cells did not agree on one; each column then decides for itself."""
    header_row: Annotated[Count, Field(le=10_000)] | None = None
    """This row names the columns, counting from 1. It is 0 if none does."""
    names: Annotated[list[Text], Field(min_length=1, max_length=1000)] | None = omitted()
    """These are the names of the columns, in a file without a header. By default they are `column 1` and so on."""
    sheet: Text | None = omitted()
    """This sheet of a workbook, or this variable of R's or MATLAB's, holds the table."""
    files: Text | None = omitted()
    """An archive's tables are the files that match this pattern, such as `*_test.csv`."""

    @field_validator("encoding")
    @classmethod
    def _is_text_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode(name or "utf-8")
        except LookupError, UnicodeError:
            raise ValueError(f"Unknown encoding {quoted(name)}. Try 'utf-8', 'utf-16' or 'cp1252'.") from None
        return name and codecs.lookup(name).name


class Annex(BaseModel, frozen=True):
    """What a folder holds besides its trials. It is stored as the metadata of their table."""

    people: dict[str, list[str]] = {}
    """These are the columns of a table with a row for each participant, whose ids come first."""
    parts: list[str] = []
    """These columns come from the files' names, and may tell one task from another."""
    warnings: list[str] = []


@dataclass(frozen=True)
class Dataset:
    cells: pa.Table
    read: ReadOptions
    files: Callable[[], Archive] | None = None
    """Opens what was uploaded, as an archive of files."""
    is_archive: bool = False
    """If true, `cells` only lists the archive's files."""
    packed: pa.Table | None = None
    """If the dataset is a job's table with columns of lists, which `cells` leaves out, this is the whole table."""

    @cached_property
    def columns(self) -> list[str]:
        return [name for name in self.cells.column_names if name not in (ROW, FILE)]

    @cached_property
    def annex(self) -> Annex:
        return Annex.model_validate_json((self.cells.schema.metadata or {}).get(b"annex", b"{}"))

    def with_annex(self, annex: Annex) -> Dataset:
        return replace(self, cells=self.cells.replace_schema_metadata({"annex": annex.model_dump_json()}))

    def with_column(self, name: str, texts: pa.Array) -> Dataset:
        """Add a column, or replace the one of that name."""
        if name in self.columns:
            return replace(self, cells=self.cells.set_column(self.cells.column_names.index(name), name, texts))
        return replace(self, cells=self.cells.append_column(name, texts))

    @classmethod
    def of(cls, table: pa.Table) -> Dataset:
        """Return a job's table as it would be read from its CSV."""
        plain = [field.name for field in table.schema if not pa.types.is_nested(field.type)]
        cells = {ROW: np.arange(len(table)) + 2} | {name: table[name].cast(pa.string()).fill_null("") for name in plain}
        packed = table if len(plain) < table.num_columns else None
        return cls(pa.table(cells), ReadOptions(decimal=".", header_row=1), packed=packed)
