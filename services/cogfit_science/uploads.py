"""From an uploaded file to a dataset: a table, an archive of tables, or the index of an archive of scans."""

import io
from dataclasses import replace
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.brain import scan_paths
from cogfit_science.files import cells, compression, names
from cogfit_science.files.archive import Archive, is_archive, open_upload
from cogfit_science.files.table import ROW, Dataset, ReadOptions
from cogfit_science.files.table_files import read_table, whole
from cogfit_science.files.workbook import is_workbook
from cogfit_science.models.actr_zero_back import hcp
from cogfit_science.specs.errors import InputError
from cogfit_science.trials import folder

_LARGEST_SAMPLE = 64 << 20


def read_upload(file: IO[bytes] | bytes, options: ReadOptions, name: str = "upload.txt") -> Dataset:
    file = io.BytesIO(file) if isinstance(file, bytes) else file
    if is_one_table(file):
        if options.files:
            raise InputError("This file is not an archive.", at=("read", "files"))
        return replace(read_table(file, options), files=lambda: Archive.of_one(name, whole(file)))

    archive = open_upload(file)
    sizes = archive.sizes
    if any(map(hcp.is_task_file, sizes)):
        return hcp.read_archive(archive, options)
    files = folder.find_files(archive, options)
    if files.trials and (options.files or not _holds_scans(archive, files.trials, options)):
        return folder.read_folder(archive, files, options)
    if not any(map(scan_paths.suffix, sizes)):
        raise InputError("This archive holds no tables and no scans. Save a table as CSV or xlsx.", at=("file",))
    index = {ROW: np.arange(len(sizes)) + 1, "file": list(sizes), "size": list(map(str, sizes.values()))}
    return Dataset(pa.table(index), options, files=lambda: archive, is_archive=True)


def _holds_scans(archive: Archive, tables: list[str], options: ReadOptions) -> bool:
    """Scans and trials may both be text or MATLAB's, so one of the larger files is looked into."""
    if not (scans := scan_paths.likely(archive.sizes, matrices=False)):
        return False
    if any(map(scan_paths.is_from_a_pipeline, scans)):
        return True
    if folder.of_a_program(archive):
        return False
    sample = sorted(scans, key=archive.sizes.__getitem__)[len(scans) * 3 // 4]
    if sample not in tables:  # It is in a format for scans alone, or else beside the same run in another format.
        return not any(names.stem(path) == names.stem(sample) for path in tables)
    return not (_holds_trials(archive, sample, options) or 2 * len(scans) < len(tables))


def _holds_trials(archive: Archive, path: str, options: ReadOptions) -> bool:
    """Tell a table of trials, many of whose columns are labels or codes, from one that has only measurements."""
    if archive.sizes[path] > _LARGEST_SAMPLE:
        return False
    content = archive.read(path, _LARGEST_SAMPLE)
    try:
        table = read_table(content, options)
    except InputError as error:  # A scan has one table, and no RTs.
        return error.pointer == "/read/sheet" or cells.names_an_rt(str(content[:2000]))
    columns, rows = table.columns[:400], len(table.cells)
    has_rts = any(map(cells.names_an_rt, columns))
    if table.read.format not in ("text", "matlab") or (len(columns) < 40 and has_rts):
        return True
    distinct = (pc.unique(table.cells[name]) for name in columns)
    labels = sum(
        1 < len(texts) <= rows // 4 or cells.parse_many(texts, table.read.decimal or ".")[1].all() for texts in distinct
    )
    return bool(labels > (1 if has_rts else len(columns) // 4))


def is_one_table(file: IO[bytes]) -> bool:
    try:
        start = compression.unpacked(file, 512)
    except InputError:  # It is then refused as an archive.
        return False
    if start.startswith(b"PK") and is_workbook(file):
        return True
    return not (is_archive(start) or (start and not start.strip(b"\0")))
