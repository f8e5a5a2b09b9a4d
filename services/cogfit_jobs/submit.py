"""Accepts a job: checks its spec against the data, commits the plan, and only then wakes workers."""

import secrets

import sqlalchemy as sa

from cogfit_db import resources, tables
from cogfit_db.resources import Caller, NotFoundError, Row
from cogfit_jobs import datasets, results
from cogfit_jobs.provenance import versions
from cogfit_jobs.service import Service
from cogfit_science.errors import InputError
from cogfit_science.spec import TaskSpec
from cogfit_science.tasks import TASKS


def submit(service: Service, caller: Caller, spec: TaskSpec) -> Row:
    seeded = spec if spec.seed is not None else spec.model_copy(update={"seed": secrets.randbelow(2**53)})
    with service.engine.connect() as connection:
        sources = _sources(connection, caller, spec)
    inputs = {field: datasets.load(service.engine, source) for field, source in sources.items()}
    resolved, step = TASKS[spec.task].plan(seeded, inputs)

    plan = resolved.model_dump(mode="json")
    record = tables.jobs.insert().values(
        id=resources.new_id("job"),
        **caller._asdict(),
        task=spec.task,
        model=plan.get("model", {}).get("name"),
        submitted_spec=spec.model_dump(mode="json", exclude_unset=True),
        spec=plan,
        versions=versions(),
    )
    with service.engine.begin() as connection:
        job = connection.execute(record.returning(tables.jobs)).one()
        wanted = results.store(connection, job, step)
        # Looked up again, under a lock, since one may have been deleted during the planning.
        for field, source in _sources(connection, caller, spec, lock=True).items():
            connection.execute(tables.job_inputs.insert().values(job_id=job.id, field=field, dataset_id=source.id))
        job = resources.get(connection, tables.jobs, caller, job.id)
    service.broker.wake(wanted)
    return job


def _sources(connection: sa.Connection, caller: Caller, spec: TaskSpec, *, lock: bool = False) -> dict[str, Row]:
    sources = {}
    for field, dataset_id in spec.datasets().items():
        try:
            sources[field] = resources.get(connection, tables.datasets, caller, dataset_id, lock=lock)
        except NotFoundError as error:
            raise InputError(f"{error} Give the id that POST /v1/datasets returned.", at=(field,)) from None
    return sources
