"""Accepts jobs: checks their specs against the data, commits the plans, and only then wakes workers.

A job that needs another's result before there is one waits, and is planned later by a worker.
"""

import logging
import secrets
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydantic import TypeAdapter

from cogfit_db import blobs, queue, resources, tables
from cogfit_db.engine import reading
from cogfit_db.requests import Made, Once
from cogfit_db.resources import Caller, Row
from cogfit_jobs import inputs, logs, quotas, results, webhooks
from cogfit_jobs.contents import Contents
from cogfit_jobs.provenance import versions
from cogfit_jobs.service import Service
from cogfit_jobs.settings import Settings
from cogfit_science.specs.errors import InputError
from cogfit_science.specs.fields import Source, TaskSpec
from cogfit_science.tasks.protocol import Step
from cogfit_science.tasks.registry import TASKS, JobSpec
from cogfit_science.trials.preview import preview

parse = TypeAdapter[TaskSpec](JobSpec).validate_python

_NEW_JOB = tables.jobs.insert().returning(tables.jobs)
_log = logging.getLogger(__name__)


class Submission(NamedTuple):
    spec: TaskSpec
    as_written: dict[str, Any]
    id: str
    at: tuple[str, ...] = ()
    """Where the spec is in the request."""
    rerun: dict[str, Any] | None = None
    """Under `of`, this has the id of the job that it repeats."""
    attach: Callable[[blobs.Store], None] | None = None
    """This stores what the job carries from the start."""

    @property
    def name(self) -> str:
        return self.at[-1] if self.at else ""


class Plan(NamedTuple):
    spec: TaskSpec
    step: Step | None
    """There is no step while a job that this one needs goes on."""
    read: dict[str, Row]


class _Read(NamedTuple):
    """A dataset or a job that a plan has read. Datasets are locked before jobs, and each kind by its number."""

    field: str
    source: Source
    number: int


def submit_one(service: Service, caller: Caller, as_written: dict[str, Any], once: Once, rerun_of: str | None) -> Row:
    rerun = {"of": rerun_of} if rerun_of else None
    submission = Submission(parse(as_written), as_written, resources.new_id("job"), rerun=rerun)
    return submit(service, caller, [submission], once)[submission.name]


def redirected(spec: TaskSpec, sources: Mapping[str, Source]) -> dict[str, Any]:
    """Writes a spec out, with these datasets and jobs in place of those that the same fields had."""
    written: Any = spec.model_dump(mode="json")
    for field, source in sources.items():
        *outer, key = field.split("/")
        named = {"job": source.job, "table": source.table} if source.table is not None else source.dataset or source.job
        (written[outer[0]] if outer else written)[int(key) if key.isdecimal() else key] = named
    return dict(written)


def submit(service: Service, caller: Caller, submissions: Sequence[Submission], once: Once) -> dict[str, Row]:
    """Accepts all the submissions or none, and returns their jobs by name. Each may read those before it."""

    def jobs_of(made: Made) -> dict[str, Row]:
        return {name: resources.get(connection, tables.jobs, caller, id) for name, id in made.items()}

    if once.fingerprint:
        with reading(service.engine) as connection:
            if earlier := once.recall(connection):
                return jobs_of(earlier)
    plans: dict[str, Plan] = {}
    for spec, _, id, at, *_ in submissions:
        try:
            plans[id] = _plan_new(service, caller, spec, coming=plans)
        except InputError as error:
            raise error.under(*at) if at else error from None

    made = {submission.name: submission.id for submission in submissions}
    with service.engine.begin() as connection:
        if earlier := once.claim(connection, made):
            return jobs_of(earlier)
        quotas.check(connection, service.settings, caller)
        # Looked up again, under locks, since one may have been deleted or have ended during the planning.
        read = [
            _Read(field, plan.spec.sources()[field], row.number)
            for plan in plans.values()
            for field, row in plan.read.items()
        ]
        for field, source, _ in sorted(read, key=lambda item: (item.source.dataset is None, item.number)):
            inputs.find(connection, caller, {field: source}, lock=True)
        wanted = sum(_store(connection, caller, submission, plans[submission.id]) for submission in submissions)
        jobs = jobs_of(made)
    for job in jobs.values():
        logs.note(_log, "Job accepted", job_id=job.id, task=job.task, units=job.units_total)
    service.broker.wake(wanted)
    return jobs


def plan_only(service: Service, caller: Caller, as_written: dict[str, Any]) -> dict[str, Any]:
    """Plans a job as `submit` would, and stores nothing."""
    spec, step, _ = _plan_new(service, caller, parse(as_written), {})
    contents = Contents.empty().after(step or Step())
    return {
        "spec": spec.model_dump(mode="json"),
        "warnings": contents.warnings,
        "seconds": step and sum(step.seconds) + step.later,
        "reading": contents.reading,
        "counts": step.counts if step else {},
        "preview": preview(step.tables["trials"]) if step and spec.task == "fit" else None,
    }


def _plan_new(service: Service, caller: Caller, spec: TaskSpec, coming: Mapping[str, Plan]) -> Plan:
    if spec.webhook:
        webhooks.allowed(service.settings, spec.webhook)
    seeded = spec if spec.seed is not None else spec.model_copy(update={"seed": secrets.randbelow(2**53)})
    return prepare(service, caller, seeded, coming)


def _store(connection: sa.Connection, caller: Caller, submission: Submission, plan: Plan) -> int:
    fields = {
        "id": submission.id,
        "task": plan.spec.task,
        "submitted_spec": submission.as_written,
        "rerun": submission.rerun,
        "webhook": {"delivered": False, "attempts": 0, "outcome": None} if plan.spec.webhook else None,
        **recorded(plan.spec),
    }
    job = connection.execute(_NEW_JOB, caller.as_owner | fields).one()
    for field, source in plan.spec.sources().items():
        link = {"dataset_id": source.dataset, "parent_id": source.job, "parent_table": source.table}
        connection.execute(tables.job_inputs.insert(), {"job_id": job.id, "field": field, **link})
    if submission.attach:
        with blobs.storing(connection, tables.job_chunks, job) as store:
            submission.attach(store)
    return results.store(connection, job, plan.step) if plan.step else queue.await_parents(connection, job.id)


def prepare(service: Service, caller: Caller, spec: TaskSpec, coming: Mapping[str, Plan]) -> Plan:
    """Plans a job, or checks one that must wait. `coming` are the jobs that will be stored with it, by id."""
    task = TASKS[spec.task]
    sources = {field: source for field, source in spec.sources().items() if source.job not in coming}
    with reading(service.engine) as connection:
        rows = inputs.find(connection, caller, sources)
    if inputs.are_ready(sources, rows) and sources == spec.sources():
        spec, step = task.plan(spec, inputs.load(service.engine, sources, rows))
        _check_time(service.settings, step)
        return Plan(spec, step, rows)
    tasks = {row.id: row.task for field, row in rows.items() if sources[field].job}
    inputs.check_tables(spec.sources(), tasks | {id: plan.spec.task for id, plan in coming.items()})
    task.check(spec)
    return Plan(spec, None, rows)


def _check_time(settings: Settings, step: Step) -> None:
    each = step.seconds
    if (seconds := sum(each) + step.later) > (most := settings.max_job_seconds):
        raise InputError(
            f"This job would take about {seconds / 3600:,.3g} hours of one core, and a job may ask for "
            f"{most / 3600:,.3g} (COGFIT_MAX_JOB_SECONDS). Split it, or ask for less."
        )
    if (seconds := max(each, default=0)) > (most := settings.max_unit_seconds):
        raise InputError(
            f"A part of this job that cannot be split, such as one person's fit, would take about {seconds:,.0f} s, "
            f"and would be stopped after {most:,g} s (COGFIT_MAX_UNIT_SECONDS). Use fewer trials, starts or draws."
        )


def recorded(spec: TaskSpec) -> dict[str, Any]:
    """Returns the columns in which a job's row keeps its plan."""
    plan = spec.model_dump(mode="json")
    return {"model": plan.get("model", {}).get("name"), "spec": plan, "labels": spec.labels, "versions": versions()}
