"""What a job reads: datasets, and the results of other jobs."""

from collections.abc import Mapping
from functools import partial

import sqlalchemy as sa

from cogfit_db import resources, tables
from cogfit_db.resources import NotFoundError, Row
from cogfit_jobs import datasets, results
from cogfit_science.files.table import Dataset
from cogfit_science.specs.errors import InputError, choices, quoted
from cogfit_science.specs.fields import Source
from cogfit_science.tasks.protocol import Inputs, Result
from cogfit_science.tasks.registry import TASKS


def _at(field: str, source: Source, key: str) -> tuple[str, ...]:
    return *field.split("/"), *([key] if source.table is not None else [])


def find(
    connection: sa.Connection, caller: resources.Caller, sources: Mapping[str, Source], *, lock: bool = False
) -> dict[str, Row]:
    """Looks up each field's dataset or job."""
    rows = {}
    for field, source in sources.items():
        if source.step is not None:
            raise InputError("Only the steps of a pipeline can name a step. Give a job's id.", at=field.split("/"))
        table, id = (tables.jobs, source.job) if source.dataset is None else (tables.datasets, source.dataset)
        try:
            rows[field] = resources.get(connection, table, caller, id or "", lock=lock, share=table is tables.datasets)
        except NotFoundError as error:
            message = f"{error} Give the id that POST /v1/{table.name} returned."
            raise InputError(message, at=_at(field, source, "job")) from None
    return rows


def are_ready(sources: Mapping[str, Source], rows: Mapping[str, Row]) -> bool:
    """Says whether every job among the sources has succeeded, and raises if one never will."""
    parents = {field: rows[field] for field, source in sources.items() if source.dataset is None}
    for field, job in parents.items():
        if job.state in ("failed", "cancelled"):
            cause = f"failed: {job.error['detail']}" if job.error else "was cancelled."
            raise InputError(f"The job {job.id}, which this one needs, {cause}", at=_at(field, sources[field], "job"))
    return all(job.state == "succeeded" for job in parents.values())


def check_tables(sources: Mapping[str, Source], tasks: Mapping[str, str]) -> None:
    """Refuses a table that its job will never have. `tasks` has each job's task, by the job's id."""
    for field, source in sources.items():
        if source.job and source.table is not None and source.table not in (task := TASKS[tasks[source.job]]).tables:
            message = f"The task {task.name} makes no table {quoted(source.table)}."
            raise InputError(f"{message} {choices(source.table, task.tables)}", at=_at(field, source, "table"))


def load(engine: sa.Engine, sources: Mapping[str, Source], rows: Mapping[str, Row]) -> Inputs:
    loaded: dict[Source, Dataset] = {}
    jobs = {}
    for field, source in sources.items():
        row = rows[field]
        if source.dataset is None:
            readers = partial(results.read_table, engine, row), partial(results.read_file, engine, row)
            jobs[field] = Result(row.spec, *readers, row.tables)
        if source in loaded or source == Source(job=row.id):
            continue
        if source.table is None:
            loaded[source] = datasets.load(engine, row)
        elif source.table in row.tables:
            loaded[source] = Dataset.of(results.read_table(engine, row, source.table))
        else:
            message = f"The job {row.id} has no table {quoted(source.table)}. {choices(source.table, row.tables)}"
            raise InputError(message, at=_at(field, source, "table"))
    return Inputs({field: loaded[source] for field, source in sources.items() if source in loaded}, jobs)
