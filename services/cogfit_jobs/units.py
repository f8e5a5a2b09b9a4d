"""Runs one claimed unit, and stores what comes of it."""

import logging
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

import sqlalchemy as sa

from cogfit_db import queue, tables
from cogfit_db.engine import UNAVAILABLE
from cogfit_db.resources import Caller, NotFoundError
from cogfit_jobs import datasets, figures, results, submit
from cogfit_jobs.formats import pack, unpack
from cogfit_jobs.service import Service
from cogfit_science.errors import InputError
from cogfit_science.readers.archive import Archive
from cogfit_science.tasks import TASKS
from cogfit_science.tasks.protocol import Reach, Tables

_log = logging.getLogger(__name__)


def run_unit(service: Service, lease: queue.Lease) -> None:
    """If the database is away this raises, the lease runs out, and the unit is tried again.

    Any other error would recur with the same input, so there is no second attempt.
    """
    try:
        return {"prepare": _prepare, "run": _run, "combine": _combine, "figure": figures.render}[lease.kind](
            service, lease
        )
    except UNAVAILABLE:
        raise
    except NotFoundError as error:  # of no account if the job was cancelled meanwhile, as is usual
        problem = queue.failure("The computation failed", str(error))
    except InputError as error:
        where = {"pointer": error.pointer, "row": error.row, "column": error.column}
        problem = queue.failure("Unprocessable Entity", str(error)) | {"status": 422, **where}
    except Exception as error:
        _log.exception("Unit %s of %s failed", lease.unit_id, lease.job_id)
        problem = queue.failure("The computation failed", f"{type(error).__name__}: {str(error)[:500]}")
    with service.engine.begin() as connection:
        return queue.fail(connection, lease, problem)


def _prepare(service: Service, lease: queue.Lease) -> None:
    with service.engine.connect() as connection:
        job = connection.execute(tables.jobs.select().filter_by(id=lease.job_id)).one()
    spec, step, _ = submit.prepare(service.engine, Caller(job.project_id, job.key_id), submit.parse(lease.spec))
    assert step, "it was queued only once its parents had ended"
    with service.engine.begin() as connection:
        if not (locked := queue.finish(connection, lease)):
            return
        connection.execute(tables.jobs.update().filter_by(id=job.id).values(submit.recorded(spec)))
        wanted = results.store(connection, locked, step)
    service.broker.wake(wanted)


def _run(service: Service, lease: queue.Lease) -> None:
    assert lease.input is not None
    spec = submit.parse(lease.spec)
    reach = Reach(partial(_shared, service.engine, lease.job_id), partial(_files, service.engine, lease.job_id))
    output = pack(TASKS[spec.task].run(spec, unpack(lease.input), reach))
    with service.engine.begin() as connection:
        queue.finish_run(connection, lease, output)


_shared = lru_cache(1)(results.read_shared)
forget = _shared.cache_clear
"""Frees what was kept for the next unit of the same job."""


def _files(engine: sa.Engine, job_id: str, field: str) -> Archive:
    query = sa.select(tables.datasets).join(tables.job_inputs).filter_by(job_id=job_id, field=field)
    with engine.connect() as connection:
        dataset = connection.execute(query).one()
    return datasets.files(engine, dataset)


class _Outputs(Sequence[Tables]):
    def __init__(self, engine: sa.Engine, lease: queue.Lease) -> None:
        self._engine, self._lease = engine, lease
        with engine.connect() as connection:
            self._positions = range(queue.count_outputs(connection, lease))

    def __len__(self) -> int:
        return len(self._positions)

    def __getitem__(self, index: Any) -> Any:
        with self._engine.connect() as connection:
            output = queue.output(connection, self._lease, self._positions[index])
        if output is None:
            raise NotFoundError("The job has ended.")
        return unpack(output)


def _combine(service: Service, lease: queue.Lease) -> None:
    spec = submit.parse(lease.spec)
    step = TASKS[spec.task].combine(spec, _Outputs(service.engine, lease), unpack(lease.input) if lease.input else {})
    with service.engine.begin() as connection:
        job = queue.finish(connection, lease)
        wanted = results.store(connection, job, step) if job else 0
    service.broker.wake(wanted)


def warm_up() -> None:
    from cogfit_science.compiled import compiling

    with compiling():
        for task in TASKS.values():
            task.warm_up()
