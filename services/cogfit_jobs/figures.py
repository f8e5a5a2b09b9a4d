"""A job's figures. A worker draws each at its first request, so that none delays the job, and it is then kept."""

from contextlib import suppress
from functools import partial
from typing import cast, get_args

import sqlalchemy as sa

from cogfit_db import blobs, queue, tables
from cogfit_db.engine import reading
from cogfit_db.resources import NotFoundError, Row
from cogfit_jobs import results
from cogfit_jobs.service import Service
from cogfit_science import figures
from cogfit_science.figures import Format
from cogfit_science.tasks import TASKS

_FORMATS = get_args(Format)


def _position(job: Row, name: str, format: Format) -> int:
    results.require(job, "figure", name, job.figures)
    return int(job.figures.index(name)) * len(_FORMATS) + _FORMATS.index(format)


def stored(engine: sa.Engine, job: Row, name: str, format: Format) -> bytes | None:
    with suppress(NotFoundError):
        return blobs.Blob(engine, tables.job_chunks, job.id, f"{name}.{format}").read()
    return None


def request(service: Service, job: Row, name: str, format: Format) -> None:
    with service.engine.begin() as connection:
        queued = queue.request_figure(connection, job.id, _position(job, name, format), f"{name}.{format}".encode())
    service.broker.wake(queued)


def is_pending(engine: sa.Engine, job: Row, name: str, format: Format) -> bool:
    with reading(engine) as connection:
        return queue.is_figure_pending(connection, job.id, _position(job, name, format))


def render(service: Service, lease: queue.Lease) -> None:
    assert lease.input
    name, format = lease.input.decode().split(".")
    with reading(service.engine) as connection:
        job = connection.execute(tables.jobs.select().filter_by(id=lease.job_id)).one()
    table = figures.Lookup(job.spec, partial(results.read_table, service.engine, job))
    picture = figures.render(TASKS[job.task].figures[name], table, cast(Format, format))
    with service.engine.begin() as connection:
        if queue.finish(connection, lease):
            blobs.write(connection, tables.job_chunks, job.id, f"{name}.{format}", picture)
            queue.announce(connection, job.id)
