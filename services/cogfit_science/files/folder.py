"""An archive with a table for each participant, or each session, as one table."""

import re
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import PurePosixPath

import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.files import cells
from cogfit_science.files.archive import Archive
from cogfit_science.files.table import FILE, ROW, SOURCE_FILE, Dataset, ReadOptions
from cogfit_science.files.table_files import LARGEST_TABLE, read_table
from cogfit_science.files.tidy import NoRowsError, check_size
from cogfit_science.specs.errors import InputError, listed

# Of files that differ only in these, the first is read: programs save one run in several formats.
_SUFFIXES = (".csv", ".tsv", ".parquet", ".sav", ".zsav", ".xlsx", ".xls", ".jsonl", ".ndjson", ".txt", ".dat", ".json")
_NOT_TRIALS = re.compile(
    r"(^|/)(~\$|readme|licen[sc]e|changes|participants\.|dataset_description|metadata\.)[^/]*$", re.I
)
_RT = re.compile(r"(^|[\W_])(rt|latency|(response|reaction)[ _]?time)($|[\W_])", re.IGNORECASE)
_LARGEST_SAMPLE = 64 << 20
_WITH_COMMA = r"^[-+]?(\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?([eE][-+]?\d+)?$"


def find_tables(archive: Archive, options: ReadOptions) -> list[str]:
    """Return the files that the option `files` picks, or else those whose names could be a table's."""
    if options.files:
        pattern = options.files.lower()
        if paths := [path for path in archive.sizes if any(fnmatchcase(path.lower(), x + pattern) for x in ("", "*/"))]:
            return paths
        raise InputError(f"No file matches. The archive has {listed(archive.sizes, 5)}.", at=("read", "files"))
    by_stem: dict[str, str] = {}
    for suffix in _SUFFIXES:
        for path in archive.sizes:
            if path.lower().endswith(suffix) and not _NOT_TRIALS.search(path):
                by_stem.setdefault(path[: -len(suffix)], path)
    return sorted(by_stem.values())


def holds_trials(archive: Archive, path: str, options: ReadOptions) -> bool:
    """Tell a table of trials, many of whose columns are labels or codes, from one that has only measurements."""
    try:
        table = read_table(archive.read(path, _LARGEST_SAMPLE), options)
    except InputError:
        return archive.sizes[path] <= _LARGEST_SAMPLE and bool(
            _RT.search(str(archive.read(path, _LARGEST_SAMPLE)[:2000]))
        )
    names, rows = table.columns[:400], len(table.cells)
    if table.read.format != "text" or (len(names) < 40 and any(map(_RT.search, names))):
        return True
    distinct = (pc.unique(table.cells[name]) for name in names)
    labels = sum(
        1 < len(texts) <= rows // 4 or cells.parse_many(texts, table.read.decimal or ".")[1].all() for texts in distinct
    )
    return bool(labels > (1 if any(map(_RT.search, names)) else max(len(names) // 4, 1)))


def read_tables(archive: Archive, paths: list[str], options: ReadOptions) -> Dataset:
    """Columns are joined by name. A file without rows, as an aborted run leaves, gets one numbered 0 to be excluded."""
    if sum(map(archive.sizes.__getitem__, paths)) > LARGEST_TABLE:
        raise InputError(f"An archive's tables may have {LARGEST_TABLE >> 30} GiB together.", at=("file",))
    by_path: dict[str, Dataset | None] = {}
    for path in paths:
        content = archive.read(path, LARGEST_TABLE)
        try:
            by_path[path] = read_table(content, options)
        except NoRowsError:
            by_path[path] = None
        except InputError as error:
            raise error.within(path) from None
    if not (tables := list(filter(None, by_path.values()))):
        raise NoRowsError("None of the archive's tables has rows.")
    reads = [dict(table.read) for table in tables]
    agreed = {name: value for name, value in reads[0].items() if all(read[name] == value for read in reads)}
    spelled = {name.casefold(): name for table in tables[::-1] for name in table.columns}
    check_size(sum(len(table.cells) for table in tables), len(spelled))

    parts = []
    for (path, table), label in zip(by_path.items(), _labels(paths), strict=True):
        part = {ROW: pa.array([0])}
        if table:
            part = {ROW: table.cells[ROW]}
            for name in table.columns:
                column, shared = table.cells[name], spelled[name.casefold()]
                is_odd = "decimal" not in agreed and table.read.decimal == ","
                part[name if shared in table.columns else shared] = _with_points(column) if is_odd else column
        count = len(part[ROW])
        parts.append(pa.table({SOURCE_FILE: pa.repeat(label, count)} | part | {FILE: pa.repeat(path, count)}))
    joined = pa.concat_tables(parts, promote_options="default").combine_chunks()
    order = [ROW, *(name for name in joined.column_names if name not in (ROW, SOURCE_FILE)), SOURCE_FILE]
    filled = {name: joined[name] if name == ROW else joined[name].fill_null("") for name in order}
    return Dataset(pa.table(filled), ReadOptions(**agreed))


def _with_points(column: pa.ChunkedArray) -> pa.ChunkedArray:
    pointed = pc.replace_substring(pc.replace_substring(column, ".", ""), ",", ".")
    return pc.if_else(pc.match_substring_regex(column, _WITH_COMMA), pointed, column)


def _labels(paths: list[str]) -> list[str]:
    """Return each path without its extension, and without the folders and the name that all share."""
    splits = [PurePosixPath(path).with_suffix("").parts for path in paths]
    if len(paths) == 1:
        return [splits[0][-1]]
    first, last = shared_start(splits), shared_start([parts[::-1] for parts in splits])
    return ["/".join(parts[first : len(parts) - last] or parts)[-200:] for parts in splits]


def shared_start(splits: list[tuple[str, ...]]) -> int:
    """Count the parts with which all these split paths begin."""
    return len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*splits, strict=False))))
