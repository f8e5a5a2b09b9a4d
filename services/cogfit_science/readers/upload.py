"""From an uploaded file to a dataset: a table, or the index of an archive of scans."""

import io
from functools import partial
from typing import IO

import numpy as np
import pyarrow as pa

from cogfit_science.errors import InputError
from cogfit_science.readers import hcp, scans
from cogfit_science.readers.archive import Archive, is_archive, open_upload
from cogfit_science.readers.delimited import read_delimited
from cogfit_science.readers.table import ROW, Dataset, ReadOptions

LARGEST_TABLE = 1 << 30


def read_upload(file: IO[bytes] | bytes, options: ReadOptions, name: str = "upload.txt") -> Dataset:
    file = io.BytesIO(file) if isinstance(file, bytes) else file
    if not is_archive(file.read(512)):
        if file.seek(0, io.SEEK_END) > LARGEST_TABLE:
            raise InputError(f"A table may have {LARGEST_TABLE >> 30} GiB at most.", at=("file",))
        file.seek(0)
        table = read_delimited(content := file.read(), options)
        return Dataset(table.cells, table.read, files=partial(Archive.of_one, name, content))

    archive = open_upload(file)
    sizes = archive.sizes
    if any(map(hcp.is_task_file, sizes)):
        return hcp.read_archive(archive, options)
    if not any(map(scans.suffix, sizes)):
        message = "This is not a table of delimited text, nor an archive of scans or of HCP's WM_run*_TAB.txt files."
        raise InputError(f"{message} Save a table as CSV, and upload that.", at=("file",))
    index = {ROW: np.arange(len(sizes)) + 1, "file": list(sizes), "size": list(map(str, sizes.values()))}
    return Dataset(pa.table(index), options, files=lambda: archive, is_archive=True)
