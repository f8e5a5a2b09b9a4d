"""One scan's file, in any of its formats, as a table of numbers with whatever names it has."""

import io
import math
import zipfile
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from cogfit_science.brain import conn, scan_paths
from cogfit_science.brain.scan_text import Scan, read_plain, read_text
from cogfit_science.files import cells, matlab
from cogfit_science.files.archive import Archive
from cogfit_science.files.table import ReadOptions
from cogfit_science.files.table_files import read_table
from cogfit_science.files.text import decode
from cogfit_science.specs.errors import InputError, listed

LARGEST_SCAN = 128 << 20


def read_scan(archive: Archive, path: str, options: ReadOptions, *, compiled: bool) -> Scan:
    """Only a worker may ask for `compiled` code, since the API must not load Numba."""
    content, ending = archive.read(path, LARGEST_SCAN), scan_paths.suffix(path) or ""
    try:
        if ending.endswith(".nii"):
            scan = _guarded(_cifti, content)
        elif ending in (".npy", ".npz", ".mat"):
            scan = _guarded(_matlab if ending == ".mat" else _numpy, content)
        else:
            plain = read_plain(content, options) if compiled else None
            scan = plain or read_text(decode(content, options.encoding)[1], options)
        if scan.values.ndim != 2 or min(scan.values.shape) < 2:
            raise InputError(f"A scan must be a table of numbers, but this has the shape {scan.values.shape}.")
        if "_timeseries." in path and (outliers := scan_paths.outliers_of(path, archive.beside(path))):
            scan = _without_outliers(scan, archive, outliers)
    except InputError as error:
        raise error.within(path) from None
    return scan


def read_ids(archive: Archive, path: str) -> list[str]:
    return decode(archive.read(path, LARGEST_SCAN), None)[1].split()


def read_flattened(archive: Archive, path: str, first: int, end: int | None) -> Iterator[Scan]:
    """Yield the matrices on some of a file's lines. It is read a line at a time, since it holds everyone's."""
    with archive.open(path) as file:
        lines = filter(bytes.strip, iter(lambda: file.readline(LARGEST_SCAN), b""))
        for row, line in enumerate(islice(lines, first, end), start=first + 1):
            values, wrong = cells.parse_many(pa.array(line.replace(b",", b" ").split()).cast(pa.string()), ".")
            side = math.isqrt(len(values))
            if wrong.any() or side**2 != len(values):
                raise InputError(f"its {len(values):,} cells are not the numbers of a square matrix.", row=row)
            yield Scan(values.reshape(side, side))


def _guarded(reader: Callable[[bytes], Scan], content: bytes) -> Scan:
    try:
        return reader(content)
    except InputError:
        raise
    except Exception as error:  # These libraries raise all kinds of error for a damaged file.
        raise InputError(f"It cannot be read ({str(error)[:200] or type(error).__name__}).") from None


def _only_table(arrays: Mapping[str, object]) -> Scan:
    tables = {
        name: np.squeeze(array)
        for name, array in arrays.items()
        if isinstance(array, np.ndarray)
        and array.dtype.kind in "fiu"
        and (np.squeeze(array).ndim > 1 or len(arrays) == 1)
    }
    if len(tables) != 1:
        raise InputError(f"It must hold one table of real numbers, but has {listed(tables) or 'none'}.")
    return Scan(tables.popitem()[1].astype(np.float64))


def _numpy(content: bytes) -> Scan:
    loaded = np.load(io.BytesIO(content), allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        return _only_table({"array": loaded})
    if sum(info.file_size for info in zipfile.ZipFile(io.BytesIO(content)).infolist()) > LARGEST_SCAN:
        raise InputError(f"It unpacks to over the limit of {LARGEST_SCAN >> 20} MiB.")
    return _only_table(dict(loaded))


def _matlab(content: bytes) -> Scan:
    variables = matlab.variables(content, LARGEST_SCAN // 8)
    return conn.read(variables) or _only_table(variables)


def _without_outliers(scan: Scan, archive: Archive, path: str) -> Scan:
    """XCP-D's modes abcd and hbcd fill censored volumes in, and its others remove them."""
    try:
        table = read_table(archive.read(path, LARGEST_SCAN), ReadOptions(delimiter="\t", header_row=1))
    except InputError as error:
        raise error.within(path) from None
    column = "framewise_displacement" if "framewise_displacement" in table.columns else table.columns[0]
    is_kept = cells.parse_many(table.cells[column].combine_chunks(), ".")[0] == 0
    if len(scan.values) == len(is_kept):
        return scan._replace(values=np.where(is_kept[:, None], scan.values, np.nan))
    if len(scan.values) != is_kept.sum():
        counts = f"its list of outliers has {len(is_kept):,} and keeps {is_kept.sum():,}"
        raise InputError(f"It has {len(scan.values):,} volumes, but {counts}.")
    return scan


def _cifti(content: bytes) -> Scan:
    from nibabel import cifti2

    image: Any = cifti2.Cifti2Image.from_bytes(content)
    axes = image.header.get_axis(0), image.header.get_axis(1)
    rows, columns = (axis.name.tolist() if isinstance(axis, cifti2.ParcelsAxis) else None for axis in axes)
    return Scan(np.asarray(image.dataobj, dtype=np.float64), columns, rows)
