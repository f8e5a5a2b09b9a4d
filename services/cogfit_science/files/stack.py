"""Several files' tables as one, whose columns are joined by name."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.files import names
from cogfit_science.files.table import FILE, ROW, SOURCE_FILE, Dataset, ReadOptions
from cogfit_science.files.tidy import NoRowsError, check_size

_WITH_COMMA = r"^[-+]?(\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?([eE][-+]?\d+)?$"


def stack(by_path: Mapping[str, Dataset | None], added: Mapping[str, list[str]]) -> Dataset:
    """`added` are columns with a text for each file. A file without rows gets one numbered 0, to be excluded."""
    if not (tables := list(filter(None, by_path.values()))):
        raise NoRowsError("None of the archive's tables has rows.")
    reads = [dict(table.read) for table in tables]
    agreed = {name: value for name, value in reads[0].items() if all(read[name] == value for read in reads)}
    spelled = {name.casefold(): name for table in tables[::-1] for name in table.columns}
    check_size(sum(len(table.cells) for table in tables), len(spelled))

    parts, added = [], {**added, SOURCE_FILE: names.labels(list(by_path)), FILE: list(by_path)}
    for index, table in enumerate(by_path.values()):
        part = {ROW: pa.array([0])}
        if table:
            part, has_commas = {ROW: table.cells[ROW]}, "decimal" not in agreed and table.read.decimal == ","
            for name in table.columns:
                column, shared = table.cells[name], spelled[name.casefold()]
                part[name if shared in table.columns else shared] = with_points(column) if has_commas else column
        parts.append(pa.table({name: pa.repeat(texts[index], len(part[ROW])) for name, texts in added.items()} | part))
    joined = pa.concat_tables(parts, promote_options="default").combine_chunks()
    order = [ROW, *(name for name in joined.column_names if name not in (ROW, *added)), *added]
    filled = {name: joined[name] if name == ROW else joined[name].fill_null("") for name in order}
    return Dataset(pa.table(filled), ReadOptions(**agreed))


def with_points(column: pa.ChunkedArray) -> pa.ChunkedArray:
    pointed = pc.replace_substring(pc.replace_substring(column, ".", ""), ",", ".")
    return pc.if_else(pc.match_substring_regex(column, _WITH_COMMA), pointed, column)
