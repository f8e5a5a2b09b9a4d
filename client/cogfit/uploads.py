"""Uploads files, folders and DataFrames, and those that a spec has wherever a dataset's id can stand."""

import io
import json
import os
import re
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple, Union

from cogfit.connection import Connection, Json, readable
from cogfit.errors import UsageError
from cogfit.resources import Dataset, Job
from cogfit.saving import saved_in

if TYPE_CHECKING:
    import pandas as pd

Uploadable = Union[str, os.PathLike[str], "pd.DataFrame"]

_DATA = ("data", "schedule", "values", "atlas")
_HOLDING_DATA = ("features", "outcome", "covariates", "people")
_NOT_A_PATH = re.compile(r"ds_[0-9a-f]+|power2011")
_NEVER_READ = re.compile(
    r"""(\.nii\.gz | (?<!\.ptseries)(?<!\.pconn)\.nii | \.(mgz|dcm)  # images of the brain
    | \.(edf|bdf|eeg|fdt|set|fif|cnt|meg4|nwb|snirf)  # EEG, MEG and other recordings
    | \.(mp4|mov|avi|mkv|webm|mpg|wav|mp3|flac|ogg|m4a))$""",
    re.IGNORECASE | re.VERBOSE,
)
_AS_WRITTEN = {"format": "text", "encoding": "utf-8", "delimiter": ",", "decimal": ".", "header_row": 1}


class Local(NamedTuple):
    data: Uploadable
    read: Json


def upload(connection: Connection, data: Uploadable, read: Json) -> Json:
    with opened(data) as (name, file):
        return connection.send(name, file, read if isinstance(data, str | os.PathLike) else _AS_WRITTEN | read)


@contextmanager
def opened(data: Uploadable) -> Iterator[tuple[str, IO[bytes]]]:
    """Gives a file, a folder or a DataFrame as one file, with its name."""
    if not isinstance(data, str | os.PathLike):
        if not hasattr(data, "to_csv"):
            raise UsageError(f"Give a path or a pandas DataFrame, not a {type(data).__name__}.")
        spans = {name: data[name].dt.total_seconds() for name in data.select_dtypes("timedelta").columns}
        text = data.assign(**spans).to_csv(index=any(data.index.names))
        yield "DataFrame", io.BytesIO(text.encode())
    elif not (path := Path(data).expanduser()).is_dir():
        with readable(path) as file:
            yield path.name, file
    else:
        with tempfile.TemporaryFile() as file:
            with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
                for member in _members(path):
                    archive.write(member, os.fsencode(member.relative_to(path)).decode(errors="replace"))
            yield f"{path.resolve().name}.zip", file


def _members(folder: Path) -> Iterator[Path]:
    """Lists a folder's files, leaving out saved results, broken links and large files that cogfit never reads."""
    results = saved_in(folder)
    for path in sorted(folder.iterdir()):
        if path.exists() and not (path.name.startswith(".") or path.name in results or _NEVER_READ.search(path.name)):
            yield from _members(path) if path.is_dir() else [path]


def _replaced(spec: Mapping[str, Any], change: Callable[[Any, str], Any], at: str = "") -> Json:
    """Copies a spec, with `change` applied wherever a dataset can stand."""
    copy = dict(spec)
    for key, value in spec.items():
        if key == "steps" and not at and isinstance(value, Mapping):
            copy[key] = {
                name: _replaced(step, change, f"/steps/{name}") if isinstance(step, Mapping) else step
                for name, step in value.items()
            }
        elif key in _HOLDING_DATA and isinstance(value, Mapping):
            copy[key] = _replaced(value, change, f"{at}/{key}")
        elif key in _DATA:
            copy[key] = change(value, f"{at}/{key}")
        elif key == "job" and isinstance(value, Job):
            copy[key] = value.id
        elif key == "jobs" and isinstance(value, list | tuple):
            copy[key] = [job.id if isinstance(job, Job) else job for job in value]
    return copy


def located(spec: Mapping[str, Any], folder: Path) -> Json:
    """Finds a spec's files relative to a folder. That needs no service, so none is started for a mistyped name."""

    def locate(value: Any, at: str) -> Any:
        if isinstance(value, os.PathLike) or (isinstance(value, str) and not _NOT_A_PATH.fullmatch(value)):
            value = {"file": value}
        if not (isinstance(value, Mapping) and "file" in value):
            return Local(value, {}) if hasattr(value, "to_csv") else value.id if isinstance(value, Dataset) else value
        if unknown := set(value) - {"file", "read"}:
            raise UsageError(f"{at}: Unknown key {unknown.pop()!r}. Choose from 'file', 'read'.")
        if not (path := folder / Path(str(value["file"])).expanduser()).exists():
            raise UsageError(f"{at}: There is no file {path}.")
        return Local(path, value.get("read") or {})

    return _replaced(spec, locate)


@contextmanager
def uploaded(connection: Connection, spec: Mapping[str, Any], *, keep: bool = True) -> Iterator[Json]:
    """Uploads a spec's files once each, and gives it with their ids. A refusal deletes them, so none piles up."""
    ids: dict[tuple[object, str], str] = {}

    def send(value: Any, at: str) -> Any:
        if not isinstance(value, Local):
            return value
        source = value.data.resolve() if isinstance(value.data, Path) else id(value.data)
        if (key := (source, json.dumps(value.read, default=str))) not in ids:
            ids[key] = upload(connection, *value)["id"]
        return ids[key]

    try:
        yield _replaced(located(spec, Path()), send)
    except UsageError:
        keep = False
        raise
    finally:
        for dataset in () if keep else ids.values():
            connection.request("DELETE", f"/v1/datasets/{dataset}")
