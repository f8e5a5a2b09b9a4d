"""A job's figures and report. A worker renders each at its first request, so that none delays the job."""

from contextlib import suppress
from functools import partial
from typing import cast, get_args

import sqlalchemy as sa

from cogfit_db import blobs, queue, tables
from cogfit_db.engine import reading
from cogfit_db.resources import ConflictError, NotFoundError, Row
from cogfit_jobs import presentation, provenance, results
from cogfit_jobs.service import Service
from cogfit_science.reporting.drawing import Format, Lookup

REPORT = "report.html"


def _position(job: Row, file: str) -> int:
    if file != REPORT:
        results.require(job, "figure", file.rpartition(".")[0], job.figures)
    elif job.state != "succeeded":
        raise ConflictError(f"Only a job that has succeeded has a report, and this one's state is {job.state}.")
    return [*(f"{name}.{format}" for name in job.figures for format in get_args(Format)), REPORT].index(file)


def stored(engine: sa.Engine, job: Row, file: str) -> bytes | None:
    _position(job, file)
    with suppress(NotFoundError):
        return blobs.Blob(engine, tables.job_chunks, job.id, file).read()
    return None


def request(service: Service, job: Row, file: str) -> None:
    with service.engine.begin() as connection:
        queued = queue.request_figure(connection, job.id, _position(job, file), file.encode())
    service.broker.wake(queued)


def is_pending(engine: sa.Engine, job: Row, file: str) -> bool:
    with reading(engine) as connection:
        return queue.is_figure_pending(connection, job.id, _position(job, file))


def render(service: Service, lease: queue.Lease) -> None:
    assert lease.input
    with reading(service.engine) as connection:
        job = connection.execute(tables.jobs.select().filter_by(id=lease.job_id)).one()
    file = lease.input.decode()
    readers = (partial(read, service.engine, job) for read in (results.read_table, results.read_file))
    lookup = Lookup(job.spec, *readers)
    if file == REPORT:
        content = _report(service.engine, job, lookup).html
    else:
        name, format = file.split(".")
        content = presentation.figure(lookup, name, cast(Format, format))
    with service.engine.begin() as connection:
        if queue.finish(connection, lease):
            blobs.write(connection, tables.job_chunks, job.id, file, content)
            queue.announce(connection, job.id)


def _report(engine: sa.Engine, job: Row, lookup: Lookup) -> presentation.Report:
    def svg(name: str) -> bytes:
        return stored(engine, job, f"{name}.svg") or presentation.figure(lookup, name, "svg")

    with reading(engine) as connection:
        origins = [provenance.trace(connection, origin) for origin in (job, *provenance.ancestors(connection, job))]
    return presentation.report(lookup, job._asdict(), origins, svg)
