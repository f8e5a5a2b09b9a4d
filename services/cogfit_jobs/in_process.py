"""Runs a job's steps in this process, as the service would."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any

import pyarrow as pa

from cogfit_jobs import presentation
from cogfit_jobs.contents import Contents
from cogfit_jobs.formats import pack, unpack
from cogfit_jobs.provenance import versions
from cogfit_jobs.submit import parse
from cogfit_science.files.archive import Archive
from cogfit_science.files.table import Dataset, ReadOptions
from cogfit_science.reporting.drawing import Format, Lookup
from cogfit_science.specs.fields import TaskSpec
from cogfit_science.tasks.protocol import Inputs, Reach, Result, Tables, Task
from cogfit_science.tasks.registry import TASKS
from cogfit_science.uploads import read_upload


@dataclass(frozen=True)
class Job:
    """A job that has succeeded, with all its results in memory."""

    spec: dict[str, Any]
    tables: Tables
    warnings: list[str]
    figures: list[str]
    units: int
    files: dict[str, bytes]
    reading: list[str]

    def rows(self, table: str) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = self.tables[table].to_pylist()
        return rows

    def figure(self, name: str, format: Format = "svg") -> bytes:
        """Draws one of the job's figures, and raises whatever its drawing raises."""
        return presentation.figure(self._lookup, name, format)

    def report(self) -> bytes:
        """Writes the HTML page, which has no provenance. As in the service, a figure that fails leaves a note."""
        row = {"id": "in process", "task": self.spec["task"], "finished_at": datetime.now(UTC), "versions": versions()}
        return presentation.report(self._lookup, vars(self) | row, [], self.figure).html

    @property
    def _lookup(self) -> Lookup:
        return Lookup(self.spec, self.tables.__getitem__, self.files.__getitem__)


def run_job(task: str, seed: int = 1, **fields: Any) -> Job:
    """Plans a job and runs it to its end.

    A field that names a source holds the thing itself: bytes, a table, a job, or a job and its table's name.
    """
    datasets: dict[str, Any] = {}
    jobs: dict[str, Result] = {}

    def named(field: str, given: Any) -> Any:
        if isinstance(given, dict) and "/" not in field:
            return {key: named(f"{field}/{key}", value) for key, value in given.items()}
        if isinstance(given, list) and field == "jobs":
            return [named(f"{field}/{index}", job) for index, job in enumerate(given)]
        if isinstance(given, tuple):
            named(field, given[0])
            return named(field, given[0].tables[given[1]])
        if isinstance(given, Job):
            jobs[field] = Result(given.spec, given.tables.__getitem__, given.files.__getitem__, list(given.tables))
        elif isinstance(given, bytes):
            datasets[field] = read_upload(given, ReadOptions())
        elif isinstance(given, pa.Table):
            datasets[field] = Dataset.of(given)
        else:
            return given
        return "ds_given" if "/" not in field else f"ds_{id(given)}"

    spec = parse({"task": task, "seed": seed, **{field: named(field, given) for field, given in fields.items()}})
    return _run(TASKS[task], spec, Inputs(datasets, jobs))


def _files(inputs: Inputs, field: str) -> Archive:
    open_archive = inputs.datasets[field].files
    assert open_archive, "The plan has checked that this dataset has files."
    return open_archive()


def _run(task: Task[Any], spec: TaskSpec, inputs: Inputs) -> Job:
    """Passes the spec, the results and the carried tables through the forms in which the service stores them."""
    spec, step = task.plan(spec, inputs)
    resolved = spec.model_dump(mode="json")
    spec, reach = parse(resolved), Reach(step.shared.copy, partial(_files, inputs))
    contents, tables, files, units = Contents.empty(), Tables(), dict[str, bytes](), 0
    while True:
        contents, units = contents.after(step), units + len(step.units)
        tables |= {name: made if isinstance(made, pa.Table) else made.read_all() for name, made in step.tables.items()}
        files |= step.files
        if not step.units:
            break
        results = [unpack(pack(task.run(spec, unit, reach))) for unit in step.units]
        step = task.combine(spec, results, unpack(pack(step.carried)))
    assert set(tables) <= set(task.tables), f"The task declares only some of {list(tables)}"
    ordered = {name: tables[name] for name in contents.tables}
    return Job(resolved, ordered, contents.warnings, contents.figures, units, files, contents.reading)
