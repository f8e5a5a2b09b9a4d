"""Runs one claimed unit, and stores what comes of it."""

import logging
import time
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

import sqlalchemy as sa

from cogfit_db import queue, tables
from cogfit_db.engine import UNAVAILABLE, is_disk_full, reading
from cogfit_db.resources import Caller, NotFoundError, Row
from cogfit_jobs import datasets, logs, presentation, renderings, reruns, results, submit
from cogfit_jobs.formats import pack, unpack
from cogfit_jobs.service import Service
from cogfit_science.files.archive import Archive
from cogfit_science.specs.errors import InputError
from cogfit_science.specs.fields import TaskSpec
from cogfit_science.tasks.protocol import Reach, Tables
from cogfit_science.tasks.registry import TASKS

_BRIEF_SECONDS = 0.25
"""A round's only unit does the combining too if it took less, since it is then cheaper to repeat than to store."""

_log = logging.getLogger(__name__)


def run_unit(service: Service, lease: queue.Lease) -> str | None:
    """Runs a unit, and returns what kept it from finishing if another attempt may do better."""
    with logs.bound(job_id=lease.job_id, unit=lease.unit_id):
        start = time.perf_counter()
        try:
            _attempt(service, lease)
        except UNAVAILABLE as error:
            return "the database's disk was full" if is_disk_full(error) else "the database could not be reached"
        logs.note(_log, "Unit done", kind=lease.kind, seconds=round(time.perf_counter() - start, 4))
    return None


def _attempt(service: Service, lease: queue.Lease) -> None:
    """Runs a unit by its kind. An error of the computation would recur, so it fails the job at once."""
    kinds = {
        "prepare": _prepare,
        "run": _run,
        "combine": _combine,
        "verify": reruns.verify,
        "figure": renderings.render,
    }
    try:
        return kinds[lease.kind](service, lease)
    except UNAVAILABLE:
        raise
    except NotFoundError as error:  # of no account if the job was cancelled meanwhile, as is usual
        problem = queue.failure("The computation failed", str(error))
    except InputError as error:
        where = {"pointer": error.pointer, "row": error.row, "column": error.column}
        problem = queue.failure("Unprocessable Content", str(error)) | {"status": 422, **where}
    except Exception as error:
        _log.exception("A unit failed")
        problem = queue.failure("The computation failed", presentation.describe(error))
    with service.engine.begin() as connection:
        return queue.fail(connection, lease, problem)


def _prepare(service: Service, lease: queue.Lease) -> None:
    """Plans a job whose parents have ended, or one that other code had planned and begun."""
    with reading(service.engine) as connection:
        job = queue.job_of(connection, lease)
    spec, step, _ = submit.prepare(service, Caller(job.project_id, job.key_id), submit.parse(lease.spec), {})
    assert step, "it was queued only once its parents had ended"
    with service.engine.begin() as connection:
        if not (locked := queue.finish(connection, lease)):
            return
        results.discard(connection, job.id)
        spec = spec.model_copy(update={"labels": locked.spec.get("labels", {})})  # They may have changed meanwhile.
        recording = tables.jobs.update().filter_by(id=job.id).values(submit.recorded(spec))
        wanted = results.store(connection, connection.execute(recording.returning(tables.jobs)).one(), step)
    service.broker.wake(wanted)


def _run(service: Service, lease: queue.Lease) -> None:
    assert lease.input is not None
    spec = submit.parse(lease.spec)
    reach = Reach(partial(_shared, service.engine, lease.job_id), partial(_files, service.engine, lease.job_id))
    unit, start = unpack(lease.input), time.perf_counter()
    made = TASKS[spec.task].run(spec, unit, reach)
    logs.note(_log, "Unit computed", seconds=round(seconds := time.perf_counter() - start, 4))
    output = pack(made)
    if lease.carried is not None and seconds < _BRIEF_SECONDS:
        return _advance(service, lease, spec, [unpack(output)], lease.carried, queue.finish_round)
    with service.engine.begin() as connection:
        queue.finish_run(connection, lease, output)
    return None


_shared = lru_cache(1)(results.read_shared)


def _files(engine: sa.Engine, job_id: str, field: str) -> Archive:
    query = sa.select(tables.datasets).join(tables.job_inputs).filter_by(job_id=job_id, field=field)
    with reading(engine) as connection:
        dataset = connection.execute(query).one()
    return datasets.files(engine, dataset)


class _Outputs(Sequence[Tables]):
    def __init__(self, engine: sa.Engine, lease: queue.Lease) -> None:
        self._engine, self._lease = engine, lease
        with reading(engine) as connection:
            self._positions = range(queue.count_outputs(connection, lease))

    def __len__(self) -> int:
        return len(self._positions)

    def __getitem__(self, index: Any) -> Any:
        with reading(self._engine) as connection:
            output = queue.output(connection, self._lease, self._positions[index])
        if output is None:
            raise NotFoundError("The job has ended.")
        return unpack(output)


def _combine(service: Service, lease: queue.Lease) -> None:
    _advance(service, lease, submit.parse(lease.spec), _Outputs(service.engine, lease), lease.input, queue.finish)


def _advance(
    service: Service,
    lease: queue.Lease,
    spec: TaskSpec,
    outputs: Sequence[Tables],
    carried: bytes | None,
    finish: Callable[[sa.Connection, queue.Lease], Row | None],
) -> None:
    """Combines a round's outputs, and stores the job's next step."""
    step = TASKS[spec.task].combine(spec, outputs, unpack(carried) if carried else {})
    with service.engine.begin() as connection:
        job = finish(connection, lease)
        wanted = results.store(connection, job, step) if job else 0
    service.broker.wake(wanted)
