"""Datasets, jobs and figures, as the client hands them out."""

import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from cogfit import dataframes, display, saving
from cogfit.connection import Connection, Json
from cogfit.errors import UsageError

if TYPE_CHECKING:
    import pandas as pd


class Dataset:
    def __init__(self, connection: Connection, json: Json) -> None:
        self._connection, self.json = connection, json
        self.id: str = json["id"]
        self.columns: list[str] = json["columns"]
        self.read: Json = json["read"]
        """These are the options with which the file was read."""

    def delete(self) -> None:
        self._connection.request("DELETE", f"/v1/datasets/{self.id}")

    def __repr__(self) -> str:
        return f"<Dataset {self.id}: {self.json['name']!r}, {self.json['shape']['rows']:,} rows>"


@dataclass(frozen=True)
class Figure:
    """A figure holds a picture's bytes, and a notebook shows it."""

    format: Literal["svg", "png"]
    content: bytes = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        if Path(path).suffix.lower() != f".{self.format}":
            raise UsageError(f"This figure is {self.format}. Name the file so, or ask for the other format.")
        Path(path).write_bytes(self.content)

    def _repr_svg_(self) -> str | None:
        return self.content.decode() if self.format == "svg" else None

    def _repr_png_(self) -> bytes | None:
        return self.content if self.format == "png" else None


class Job:
    """A job's attributes are as they were when it was last fetched."""

    def __init__(self, connection: Connection, json: Json) -> None:
        self._connection, self._path = connection, json["links"]["self"]
        self._take(json)

    def _take(self, json: Json) -> Self:
        self.json = json
        self.id: str = json["id"]
        self.state: str = json["state"]
        self.spec: Json = json["spec"]
        self.labels: dict[str, str] = json["labels"]
        self.reading: list[str] = json["reading"]
        self.warnings: list[str] = json["warnings"]
        self.tables: list[str] = json["tables"]
        self.figures: list[str] = json["figures"]
        self.files: list[str] = json["files"]
        return self

    def refresh(self) -> Self:
        return self._take(self._connection.get(self._path))

    def wait(self, *, progress: bool = True, timeout: float | None = None) -> Self:
        """Wait for the job. Raises its error unless it succeeds, and TimeoutError after `timeout` seconds."""
        start = time.monotonic()

        def update(job: Json) -> None:
            show(self._take(job).json)
            if timeout is not None and not job["finished_at"] and time.monotonic() > start + timeout:
                raise TimeoutError(f"The job {self.id} is still {self.state}.")

        with display.progress(progress) as show:
            return self._take(self._connection.wait(self.json, update))

    def cancel(self) -> Self:
        return self._take(self._connection.cancel(self.json))

    def label(self, labels: Mapping[str, str | None]) -> Self:
        """Set some labels, or remove those that are None."""
        return self._take(self._connection.request("PATCH", self._path, json={"labels": dict(labels)}).json())

    def rerun(self) -> Job:
        return Job(self._connection, self._connection.request("POST", f"{self._path}/rerun").json())

    def delete(self) -> None:
        self._connection.request("DELETE", self._path)

    def source(self, table: str) -> Json:
        """Name one of the job's tables, for use as another spec's `data`."""
        return {"job": self.id, "table": table}

    def table(self, name: str | None = None) -> pd.DataFrame:
        """Fetch a table, by default the main result, such as a fit's estimates."""
        return dataframes.from_parquet(self._get(f"tables/{self._table_name(name)}", format="parquet"))

    def rows(self, name: str | None = None) -> list[Json]:
        """Fetch a table as a dict for each row, which needs no pandas."""
        return list(self._connection.items(f"{self._path}/tables/{self._table_name(name)}", limit=10_000))

    def _table_name(self, name: str | None) -> str:
        if name is None and self.state != "succeeded" and self.refresh().state != "succeeded":
            raise UsageError(f"The job has no result, since its state is {self.state}.")
        return name or self.tables[0]

    def figure(self, name: str, format: Literal["svg", "png"] = "svg") -> Figure:
        return Figure(format, self._get(f"figures/{name}", format=format))

    def file(self, name: str) -> bytes:
        return self._get(f"files/{name}")

    def report(self) -> str:
        """Fetch the report, which is a whole HTML page."""
        return self._get("report").decode()

    def provenance(self) -> Json:
        return self._connection.get(f"{self._path}/provenance")

    def _get(self, part: str, **query: str) -> bytes:
        return self._connection.request("GET", f"{self._path}/{part}", params=query).content

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write every table, figure and file, the report and the provenance. They replace only earlier results.

        If a figure or the report cannot be rendered, all the rest is written, and then IncompleteError names it.
        """
        if self.refresh().state != "succeeded":
            raise UsageError(f"The job has no results, since its state is {self.state}.")
        saving.save(self._connection, self.json, Path(folder))

    def __repr__(self) -> str:
        return f"<Job {self.id}: {self.json['task']}, {self.state}>"
