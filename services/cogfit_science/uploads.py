"""From an uploaded file to a dataset: a table, an archive of tables, or the index of an archive of scans."""

import gzip
import io
import zlib
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import IO

import numpy as np
import pyarrow as pa

from cogfit_science.brain import scan_paths
from cogfit_science.files import folder
from cogfit_science.files.archive import Archive, is_archive, open_upload
from cogfit_science.files.table import ROW, Dataset, ReadOptions
from cogfit_science.files.table_files import LARGEST_TABLE, read_table
from cogfit_science.files.workbook import is_workbook
from cogfit_science.models.actr_zero_back import hcp
from cogfit_science.specs.errors import InputError


def read_upload(file: IO[bytes] | bytes, options: ReadOptions, name: str = "upload.txt") -> Dataset:
    file = io.BytesIO(file) if isinstance(file, bytes) else file
    if (content := lone_table(file)) is not None:
        if options.files:
            raise InputError("This file is not an archive.", at=("read", "files"))
        return replace(read_table(content, options), files=partial(Archive.of_one, name, content))

    archive = open_upload(file)
    sizes = archive.sizes
    if any(map(hcp.is_task_file, sizes)):
        return hcp.read_archive(archive, options)
    if paths := _tables_of_trials(archive, options):
        return folder.read_tables(archive, paths, options)
    if not any(map(scan_paths.suffix, sizes)):
        raise InputError("This archive holds no tables and no scans. Save a table as CSV or xlsx.", at=("file",))
    index = {ROW: np.arange(len(sizes)) + 1, "file": list(sizes), "size": list(map(str, sizes.values()))}
    return Dataset(pa.table(index), options, files=lambda: archive, is_archive=True)


def _tables_of_trials(archive: Archive, options: ReadOptions) -> list[str]:
    """Return nothing for an archive of scans. Both may be text, so one of the larger files is looked into."""
    tables, sizes = folder.find_tables(archive, options), archive.sizes
    if options.files or not (likely_scans := scan_paths.likely(sizes, matrices=False)):
        return tables
    sample = sorted(likely_scans, key=sizes.__getitem__)[len(likely_scans) * 3 // 4]
    return tables if sample in tables and folder.holds_trials(archive, sample, options) else []


def lone_table(file: IO[bytes]) -> bytes | None:
    """Return the unzipped content of a file that is one table, or None for an archive."""
    file.seek(0)
    start, content = file.read(512), None
    if not is_archive(start) or (start.startswith(b"PK") and is_workbook(file)):
        file.seek(0)
        content = file.read(LARGEST_TABLE + 1)
    elif start.startswith(b"\x1f\x8b"):
        file.seek(0)
        with suppress(OSError, EOFError, zlib.error), gzip.open(file) as inner:  # It is then refused as an archive.
            if not is_archive(start := inner.read(512)) and start.strip(b"\0"):
                content = start + inner.read(LARGEST_TABLE)
    if content and len(content) > LARGEST_TABLE:
        raise InputError(f"A table may have {LARGEST_TABLE >> 30} GiB at most.", at=("file",))
    return content
