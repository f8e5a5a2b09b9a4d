"""Runs one claimed unit, and stores what comes of it."""

import logging

from pydantic import TypeAdapter

from cogfit_db import queue, tables
from cogfit_db.engine import UNAVAILABLE
from cogfit_db.resources import Caller
from cogfit_jobs import figures, results, submit
from cogfit_jobs.formats import pack, unpack
from cogfit_jobs.service import Service
from cogfit_science.errors import InputError
from cogfit_science.tasks import TASKS, JobSpec

_SPEC: TypeAdapter[JobSpec] = TypeAdapter(JobSpec)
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
    spec, step, _ = submit.prepare(
        service.engine, Caller(job.project_id, job.key_id), _SPEC.validate_python(lease.spec)
    )
    assert step, "it was queued only once its parents had ended"
    with service.engine.begin() as connection:
        if not (locked := queue.finish(connection, lease)):
            return
        connection.execute(tables.jobs.update().filter_by(id=job.id).values(submit.recorded(spec)))
        wanted = results.store(connection, locked, step)
    service.broker.wake(wanted)


def _run(service: Service, lease: queue.Lease) -> None:
    assert lease.input is not None
    spec = _SPEC.validate_python(lease.spec)
    output = pack(TASKS[spec.task].run(spec, unpack(lease.input)))
    with service.engine.begin() as connection:
        queue.finish_run(connection, lease, output)


def _combine(service: Service, lease: queue.Lease) -> None:
    spec = _SPEC.validate_python(lease.spec)
    with service.engine.connect() as connection:
        outputs = queue.outputs(connection, lease)
    if None in outputs:  # cancelled since the claim
        return
    step = TASKS[spec.task].combine(spec, list(map(unpack, outputs)), unpack(lease.input) if lease.input else {})
    with service.engine.begin() as connection:
        job = queue.finish(connection, lease)
        wanted = results.store(connection, job, step) if job else 0
    service.broker.wake(wanted)


def warm_up() -> None:
    from cogfit_science.compiled import compiling

    with compiling():
        for task in TASKS.values():
            task.warm_up()
