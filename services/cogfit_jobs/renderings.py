"""A job's figures and report. A worker renders each at its first request, so that none delays the job.

Each figure is a unit of its own, even when it is wanted for the report. So a figure that raises, crashes or passes a
limit takes nothing else with it. The report then has a note in its place, and is not kept, in case a later try works.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple, cast, get_args

import sqlalchemy as sa

from cogfit_db import blobs, queue, tables
from cogfit_db.engine import reading
from cogfit_db.resources import ConflictError, NotFoundError, Row
from cogfit_jobs import presentation, provenance, results, summary
from cogfit_jobs.service import Service
from cogfit_science.reporting.drawing import Format, Lookup

REPORT, SUMMARY = "report.html", "summary.json"


class Rendering(NamedTuple):
    content: bytes
    is_final: bool


def require_report(job: Row) -> None:
    if job.state != "succeeded":
        raise ConflictError(f"Only a job that has succeeded has a report, and this one's state is {job.state}.")


def _position(job: Row, file: str) -> int:
    """Returns the place of a file's unit among its job's, and raises if the job has no such file."""
    if file not in (REPORT, SUMMARY):
        results.require(job, "figure", file.rpartition(".")[0], job.figures)
    else:
        require_report(job)
    pictures = (f"{name}.{format}" for name in job.figures for format in get_args(Format))
    return [*pictures, REPORT, SUMMARY].index(file)


def stored(engine: sa.Engine, job: Row, file: str) -> bytes | None:
    _position(job, file)
    with suppress(NotFoundError):
        return blobs.Blob(engine, tables.job_chunks, job.id, file).read()
    return None


def request(service: Service, job: Row, files: Sequence[str]) -> None:
    with service.engine.begin() as connection:
        queued = sum(queue.request_figure(connection, job.id, _position(job, file), file.encode()) for file in files)
    service.broker.wake(queued)


def _units(engine: sa.Engine, job: Row, files: Sequence[str]) -> dict[str, Row]:
    """Finds the unit of each of the files that has been requested."""
    with reading(engine) as connection:
        units = queue.figure_units(connection, job.id)
    return {file: units[position] for file in files if (position := _position(job, file)) in units}


def is_pending(engine: sa.Engine, job: Row, files: Sequence[str]) -> bool:
    return any(unit.state in ("queued", "running") for unit in _units(engine, job, files).values())


def failure(engine: sa.Engine, job: Row, file: str) -> str | None:
    """Says why a file's rendering last failed, if it has."""
    unit = _units(engine, job, [file]).get(file)
    return unit.error["detail"] if unit and unit.error else None


def untried(engine: sa.Engine, job: Row, files: Sequence[str]) -> list[str]:
    """Lists the files that are yet to be rendered. One that has failed is left out, since a retry may take hours."""
    units = _units(engine, job, files)
    return [file for file in files if file not in units or not (units[file].state == "done" or units[file].error)]


def latest(engine: sa.Engine, job: Row, file: str) -> Rendering | None:
    """Fetches a file as it is kept or, failing that, as it was last rendered with a figure missing."""
    if (content := stored(engine, job, file)) is not None:
        return Rendering(content, is_final=True)
    with reading(engine) as connection:
        content = queue.provisional(connection, job.id, _position(job, file))
    return Rendering(content, is_final=False) if content else None


def render(service: Service, lease: queue.Lease) -> None:
    assert lease.input
    with reading(service.engine) as connection:
        job = queue.job_of(connection, lease)
    file = lease.input.decode()
    readers = (partial(read, service.engine, job) for read in (results.read_table, results.read_file))
    lookup = Lookup(job.spec, *readers)
    if file == REPORT:
        content, is_final = _report(service.engine, job, lookup)
    elif file == SUMMARY:
        content, is_final = summary.summarise(lookup, job.figures).model_dump_json().encode(), True
    else:
        name, format = file.split(".")
        content, is_final = presentation.figure(lookup, name, cast(Format, format)), True
    with service.engine.begin() as connection:
        if not is_final:
            queue.finish_provisionally(connection, lease, content)
        elif queue.finish(connection, lease):
            blobs.write(connection, tables.job_chunks, job, file, content)
            queue.announce(connection, job.id)


def _report(engine: sa.Engine, job: Row, lookup: Lookup) -> presentation.Report:
    def svg(name: str) -> bytes:
        if picture := stored(engine, job, f"{name}.svg"):
            return picture
        if cause := failure(engine, job, f"{name}.svg"):
            raise presentation.NotDrawnError(cause)
        return presentation.figure(lookup, name, "svg")

    with reading(engine) as connection:
        origins = [provenance.trace(connection, origin) for origin in (job, *provenance.ancestors(connection, job))]
    return presentation.report(lookup, job._asdict(), origins, svg)
