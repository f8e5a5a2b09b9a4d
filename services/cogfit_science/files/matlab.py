"""MATLAB's .mat files, of any version: their variables, and the table that those make."""

import math
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from cogfit_science.files import cells
from cogfit_science.files.table import Dataset, ReadOptions
from cogfit_science.files.tidy import damaged
from cogfit_science.files.workspace import Columns, main_table
from cogfit_science.specs.errors import InputError

MARKS = (b"MATLAB 5.0", b"MATLAB 7.3")

_MOST_NUMBERS = 100_000_000
_MOST_SETTINGS = 100


def read_matlab(content: bytes, options: ReadOptions) -> Dataset:
    return main_table(dict(_tables("", variables(content), {})), options)


def variables(content: bytes, most_numbers: int = _MOST_NUMBERS) -> dict[str, Any]:
    """A struct becomes a dict, and an array of cells or structs a list, or a list of its rows. Tables are pandas'."""
    import h5py
    import matio

    # The library's own conversion of a table needs a version number, which MATLAB has not always written.
    matio.mat_opaque_tools.MAT_TO_PY["table"] = _data_frame
    with tempfile.NamedTemporaryFile() as file, warnings.catch_warnings(action="ignore"):
        file.write(content)
        file.flush()
        try:
            numbers = _count_in_hdf5(file.name) if h5py.is_hdf5(file.name) else _count(file.name)
            if numbers > most_numbers:
                raise InputError(f"It unpacks to over the limit of {most_numbers:,} numbers.", at=("file",))
            return {name: _plain(value) for name, value in matio.load_from_mat(file.name).items() if name[0] != "_"}
        except InputError, MemoryError:
            raise
        except Exception as error:  # The library raises all kinds of error for a damaged file.
            raise damaged("MATLAB", error) from None


def _data_frame(properties: dict[str, Any], **_: object) -> Any:
    from matio.utils.mattables import to_dataframe

    return to_dataframe(properties["data"], int(properties["nvars"].item()), properties["varnames"])


def _count(path: str) -> int:
    from scipy.io import whosmat

    try:
        return sum(math.prod(shape) for _, shape, _ in whosmat(path))
    except TypeError:  # SciPy cannot list a table.
        return 0


def _count_in_hdf5(path: str) -> int:
    """Version 7.3 is HDF5, which can point to other files on the machine that reads it. MATLAB never does."""
    import h5py

    def points_outside(name: str) -> bool:
        if not isinstance(file.get(name, getlink=True), h5py.HardLink):
            return True
        return isinstance(item := file[name], h5py.Dataset) and bool(item.external or item.is_virtual)

    with h5py.File(path) as file:
        file.visit_links((names := list[str]()).append)
        if any(map(points_outside, names)):
            raise InputError("This file refers to others, which are not read. Save it again.", at=("file",))
        return sum(getattr(file[name], "size", 0) or 0 for name in names)


def _plain(value: Any) -> Any:
    if isinstance(value, np.void) and value.dtype.names:
        return {name: _plain(value[name]) for name in value.dtype.names}
    if not isinstance(value, np.ndarray):
        return value[0] if isinstance(value, tuple) and len(value) == 1 else value  # The first is a category.
    if not value.size:
        return None
    if (value := value.squeeze()).dtype.kind not in "OV":
        return value if value.ndim else value.item()
    return list(map(_plain, value)) if value.ndim else _plain(value[()])


def _tables(name: str, value: Any, settings: dict[str, Any]) -> Iterator[tuple[str, Columns]]:
    """`settings` are the single values beside a table or above it, such as the participant's number."""
    if isinstance(value, dict):
        found = _single_values(value) if len(value) <= _MOST_SETTINGS else {}
        settings = settings | {key: cell for key, cell in found.items() if not cells.names_an_rt(key)}
        groups = _of_one_shape(value)
        for shape, columns in groups.items():
            size = f" ({' by '.join(map(str, shape))})" * (len(groups) > 1)
            yield f"{name or 'workspace'}{size}", _with(settings, columns)
        grouped = {key for columns in groups.values() for key in columns}
        for key in (key for key in value if key not in grouped):
            yield from _tables(f"{name}.{key}".lstrip("."), value[key], settings)
    elif isinstance(value, list) and all(isinstance(item, dict) or hasattr(item, "columns") for item in value):
        yield from _of_structs(name, value, settings)
    elif grid := _of_grid(value):
        yield name, _with(settings, grid)


def _single_values(struct: dict[str, Any]) -> dict[str, Any]:
    return {key: cell for key, cell in struct.items() if cell is None or np.isscalar(cell)}


def _with(settings: dict[str, Any], columns: Columns) -> Columns:
    rows = len(next(iter(columns.values())))
    return {**columns, **{key: [cell] * rows for key, cell in settings.items() if key not in columns}}


def _of_one_shape(struct: dict[str, Any]) -> dict[tuple[int, ...], dict[str, Any]]:
    """Fields of one shape are columns. Matrices, such as of blocks by trials, are unrolled if one holds RTs."""
    groups = defaultdict[tuple[int, ...], dict[str, Any]](dict)
    for key, field in struct.items():
        if isinstance(field, np.ndarray):
            groups[field.shape][key] = field.ravel()
        elif isinstance(field, list) and all(cell is None or np.isscalar(cell) for cell in field):
            groups[len(field),][key] = field
    for shape in [shape for shape in groups if len(shape) > 1]:
        if len(groups[shape]) > 1 and any(map(cells.names_an_rt, groups[shape])):
            groups[shape] |= {f"dimension {k}": at.ravel() + 1 for k, at in enumerate(np.indices(shape), start=1)}
        else:
            del groups[shape]
    return groups


def _of_structs(name: str, items: list[Any], settings: dict[str, Any]) -> Iterator[tuple[str, Columns]]:
    """Each struct is a trial, or else it has trials of its own, as a block or a participant does."""
    import pandas as pd

    rows = [_single_values(item) for item in items if isinstance(item, dict)]
    if fields := dict.fromkeys(key for row in rows for key, cell in row.items() if cell is not None):
        yield name, _with(settings, {key: [row.get(key) for row in rows] for key in fields})
    parts = defaultdict[str, list[pd.DataFrame]](list)
    for number, item in enumerate(items, start=1):
        for inner, columns in _tables(f"{name}(:)", item, settings | {"element": number}):
            parts[inner].append(pd.DataFrame(columns))
    for inner, frames in parts.items():
        yield inner, _of_grid(pd.concat(frames, ignore_index=True))


def _of_grid(value: Any) -> Columns:
    """Return the columns of a table, of a matrix, or of rows of cells, whose first may hold the names."""
    if hasattr(value, "columns"):
        return {
            str(key): column if column.dtype.kind != "O" else list(map(_plain, column)) for key, column in value.items()
        }
    if isinstance(value, np.ndarray) and value.ndim == 2:
        return {f"column {k}": column for k, column in enumerate(value.T, start=1)}
    if not (isinstance(value, list) and all(isinstance(row, list) and len(row) == len(value[0]) for row in value)):
        return {}
    has_names = all(isinstance(cell, str) for cell in value[0])
    names = value[0] if has_names else [f"column {k + 1}" for k in range(len(value[0]))]
    return dict(zip(names, map(list, zip(*value[has_names:], strict=True)), strict=True))
