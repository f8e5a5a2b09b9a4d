"""Accepts a job: checks its spec against the data, commits the plan, and only then wakes workers.

A job that needs another's result before there is one waits, and is planned later by a worker.
"""

import secrets
from typing import Any

import sqlalchemy as sa

from cogfit_db import queue, resources, tables
from cogfit_db.resources import Caller, Row
from cogfit_jobs import inputs, results
from cogfit_jobs.provenance import versions
from cogfit_jobs.service import Service
from cogfit_science.spec import TaskSpec
from cogfit_science.tasks import TASKS
from cogfit_science.tasks.protocol import Step


def submit(service: Service, caller: Caller, spec: TaskSpec, as_written: dict[str, Any]) -> Row:
    spec = spec if spec.seed is not None else spec.model_copy(update={"seed": secrets.randbelow(2**53)})
    spec, step, rows = prepare(service.engine, caller, spec)
    record = tables.jobs.insert().values(
        id=resources.new_id("job"), **caller._asdict(), task=spec.task, submitted_spec=as_written, **recorded(spec)
    )
    with service.engine.begin() as connection:
        # Looked up again, under locks, since one may have been deleted or have ended during the planning.
        sources = dict(sorted(spec.sources().items(), key=lambda item: rows[item[0]].number))
        inputs.find(connection, caller, sources, lock=True)
        job = connection.execute(record.returning(tables.jobs)).one()
        for field, source in sources.items():
            link = {"dataset_id": source.dataset, "parent_id": source.job, "parent_table": source.table}
            connection.execute(tables.job_inputs.insert().values(job_id=job.id, field=field, **link))
        wanted = results.store(connection, job, step) if step else queue.await_parents(connection, job.id)
        job = resources.get(connection, tables.jobs, caller, job.id)
    service.broker.wake(wanted)
    return job


def prepare(engine: sa.Engine, caller: Caller, spec: TaskSpec) -> tuple[TaskSpec, Step | None, dict[str, Row]]:
    """The resolved spec, its first step, and what it reads. There is no step while a job that it needs goes on."""
    task, sources = TASKS[spec.task], spec.sources()
    with engine.connect() as connection:
        rows = inputs.find(connection, caller, sources)
    if not inputs.are_ready(sources, rows):
        task.check(spec)
        return spec, None, rows
    return *task.plan(spec, inputs.load(engine, sources, rows)), rows


def recorded(spec: TaskSpec) -> dict[str, Any]:
    """What a job's row keeps of its plan."""
    plan = spec.model_dump(mode="json")
    return {"model": plan.get("model", {}).get("name"), "spec": plan, "versions": versions()}
