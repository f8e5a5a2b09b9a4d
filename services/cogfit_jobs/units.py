"""Runs one claimed unit, and stores what comes of it."""

import logging

from pydantic import TypeAdapter

from cogfit_db import queue
from cogfit_db.engine import UNAVAILABLE
from cogfit_jobs import results
from cogfit_jobs.formats import pack, unpack
from cogfit_jobs.service import Service
from cogfit_science.tasks import TASKS, JobSpec

_SPEC = TypeAdapter(JobSpec)
_log = logging.getLogger(__name__)


def run_unit(service: Service, lease: queue.Lease) -> None:
    """If the database is away this raises, the lease runs out, and the unit is tried again."""
    try:
        (_run if lease.kind == "run" else _combine)(service, lease)
    except UNAVAILABLE:
        raise
    except Exception as error:
        # The same input would give the same error, so there is no second attempt.
        _log.exception("Unit %s of %s failed", lease.unit_id, lease.job_id)
        problem = queue.failure("The computation failed", f"{type(error).__name__}: {str(error)[:500]}")
        with service.engine.begin() as connection:
            queue.fail(connection, lease, problem)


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
    step = TASKS[spec.task].combine(spec, [unpack(output) for output in outputs])
    with service.engine.begin() as connection:
        job = queue.finish(connection, lease)
        wanted = results.store(connection, job, step) if job else 0
    service.broker.wake(wanted)


def warm_up() -> None:
    from cogfit_science.compiled import compiling

    with compiling():
        for task in TASKS.values():
            task.warm_up()
