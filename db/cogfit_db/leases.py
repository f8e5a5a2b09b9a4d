"""Who works on which unit: claiming one, keeping it, and getting it back from a worker that is lost."""

from datetime import timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY

from cogfit_db import queue
from cogfit_db.queue import QUEUED, RUNNING, Lease
from cogfit_db.tables import jobs, units, workers

_SWEEP_LOCK = 0x636F6702

# The project with the fewest units running goes first, and chance settles a tie. The formats of a unit's input, its
# result and the state between rounds are private to one version's code, so only that code runs or combines.
_CLAIM = sa.text(f"""
    WITH load AS (
        SELECT project_id, count(*) AS running FROM units WHERE state = 'running' GROUP BY project_id
    ), claimed AS (
        UPDATE units
        SET state = 'running', attempts = attempts + 1, worker = :worker, versions = :versions,
            lease_until = now() + :lease
        WHERE id = (
            SELECT head.id
            FROM (
                SELECT id FROM projects LEFT JOIN load ON project_id = id
                WHERE (
                    SELECT turn FROM units WHERE state = 'queued' AND project_id = projects.id ORDER BY turn LIMIT 1
                ) IS NOT NULL AND CASE
                    WHEN cardinality(:projects) = 0 THEN true
                    WHEN id = ANY(:projects) THEN :overtaken_job IS NOT NULL
                    WHEN running IS NULL THEN true
                    ELSE NOT :is_crowded AND running < ALL(SELECT running FROM load WHERE project_id = ANY(:projects))
                END
                ORDER BY id = ANY(:projects), running NULLS FIRST, random()
            ) AS project, LATERAL (
                SELECT id FROM units
                WHERE state = 'queued' AND project_id = project.id
                    AND (project.id <> ALL(:projects) OR (NOT long AND job_id <> :overtaken_job))
                    AND (kind NOT IN ('run', 'combine') OR code IS NOT DISTINCT FROM :code)
                ORDER BY turn, id LIMIT 1 FOR UPDATE SKIP LOCKED
            ) AS head
            LIMIT 1
        )
        RETURNING id, worker, attempts, job_id, project_id, kind, round, turn, input, position
    ), started AS (
        UPDATE jobs SET state = 'running', started_at = now()
        WHERE id = (
            SELECT id FROM jobs WHERE id = (SELECT job_id FROM claimed) AND state = 'queued'
            FOR NO KEY UPDATE SKIP LOCKED
        )
    )
    SELECT claimed.id, worker, attempts, job_id, claimed.project_id, kind, claimed.round, turn, input, spec, CASE
        WHEN kind = 'run' AND position = 0 AND NOT EXISTS (
            SELECT FROM units WHERE (job_id, round, position) = (claimed.job_id, claimed.round, 1)
        ) THEN coalesce(
            (SELECT input FROM units WHERE (job_id, round, position) = (claimed.job_id, claimed.round, {queue.ALONE})),
            ''
        )
    END
    FROM claimed JOIN jobs ON jobs.id = claimed.job_id
""").bindparams(
    sa.bindparam("versions", type_=sa.JSON),
    sa.bindparam("code", type_=sa.String),
    sa.bindparam("projects", type_=ARRAY(sa.Integer)),
    sa.bindparam("overtaken_job", type_=sa.String),
)
_STATE = sa.select(units.c.state).where(queue.HELD)


class Beside(NamedTuple):
    """What a worker is running already, which narrows what else it takes."""

    projects: list[int]
    """It takes a unit of another project only if that has fewer running than each of these."""
    is_crowded: bool = False
    """It then takes one only of a project that has none running."""
    overtaken_job: str | None = None
    """This job has kept it for long, so it also takes the brief units of its project's other jobs."""


def claim(
    connection: sa.Connection, worker: str, versions: dict[str, str], lease: timedelta, beside: Beside | None = None
) -> Lease | None:
    """Leases the next unit that the worker may take."""
    given = {"worker": worker, "versions": versions, "code": queue.code_of(versions), "lease": lease}
    given |= (beside or Beside([]))._asdict()
    row = connection.execute(_CLAIM, given, execution_options={"binary": True}).first()
    return Lease(*row) if row else None


def renew(connection: sa.Connection, lease: Lease, duration: timedelta) -> None:
    """Extends a lease, unless its unit is locked because its result is being stored."""
    unlocked = sa.select(sa.func.now()).where(units.c.id == lease.unit_id).with_for_update(skip_locked=True)
    if now := connection.scalar(unlocked):
        queue.change_held(connection, lease, lease_until=now + duration)


def is_void(connection: sa.Connection, lease: Lease) -> bool:
    """Says whether a unit's work is wasted, since its job has ended or another worker has the unit."""
    return connection.scalar(_STATE, lease.holding) not in ("running", "done")


def retry(connection: sa.Connection, lease: Lease, most_attempts: int, error: dict[str, Any]) -> None:
    """Requeues a unit that came to nothing or, if that has happened too often, fails its job."""
    if lease.attempt < most_attempts:
        queue.change_held(connection, lease, state="queued")
    else:
        queue.fail(connection, lease, error)


def hand_back(connection: sa.Connection, worker_prefix: str) -> None:
    """Requeues the units of workers that were told to stop. That does not count as an attempt."""
    theirs = sa.select(units.c.id).where(RUNNING, units.c.worker.startswith(worker_prefix, autoescape=True))
    returned = units.update().where(units.c.id.in_(theirs.with_for_update()))
    connection.execute(returned.values(state="queued", attempts=units.c.attempts - 1))


def sweep(connection: sa.Connection, most_attempts: int, error: dict[str, Any]) -> bool:
    """Requeues the units of lost workers, or fails their jobs with `error`. Returns False if another is sweeping."""
    if not connection.scalar(sa.select(sa.func.pg_try_advisory_xact_lock(_SWEEP_LOCK))):
        return False
    expired = RUNNING & (units.c.lease_until < sa.func.now())
    stalled = sa.select(jobs.c.id).where(jobs.c.id.in_(sa.select(units.c.job_id).where(expired)))
    stalled = stalled.order_by(jobs.c.number).with_for_update(key_share=True, skip_locked=True)
    for job_id in connection.scalars(stalled).all():
        state = sa.case((units.c.attempts < most_attempts, "queued"), else_="dropped")
        theirs = sa.select(units.c.id).where(expired).filter_by(job_id=job_id).with_for_update(skip_locked=True)
        freed = connection.execute(
            units.update().where(units.c.id.in_(theirs)).values(state=state).returning(units.c.id, units.c.state)
        )
        if dropped := [unit.id for unit in freed if unit.state == "dropped"]:
            connection.execute(
                units.update().where(units.c.id.in_(dropped)).filter_by(kind="figure").values(error=error)
            )
            queue.end(connection, job_id, "failed", error)
            queue.announce(connection, job_id)  # for a figure, whose job had ended
    return True


def adopt_stranded(connection: sa.Connection, code: str | None) -> list[str]:
    """Has each job planned again whose units no living worker can read. Returns those jobs' ids.

    `code` is the caller's, which counts as living. While a worker of another version lives, it keeps its jobs, so two
    versions side by side never undo each other's work.
    """
    readers = sa.exists().where(
        workers.c.code.is_not_distinct_from(units.c.code), workers.c.alive_until > sa.func.now()
    )
    unreadable = QUEUED & units.c.kind.in_(["run", "combine"]) & units.c.code.is_distinct_from(code) & ~readers
    is_stranded = jobs.c.id.in_(sa.select(units.c.job_id).where(unreadable))
    locking = sa.select(jobs.c.id).where(is_stranded).order_by(jobs.c.number)
    if not (locked := connection.scalars(locking.with_for_update(key_share=True, skip_locked=True)).all()):
        return []
    # A second look is needed, since a job may have ended between the first one's snapshot and its lock.
    query = sa.select(jobs.c.id, jobs.c.project_id).where(is_stranded, jobs.c.id.in_(locked)).order_by(jobs.c.number)
    stranded = connection.execute(query).all()
    for job in stranded:
        queue.plan_again(connection, job)
    return [job.id for job in stranded]


def count_queued(connection: sa.Connection, most: int) -> int:
    return len(connection.execute(sa.select(units.c.id).where(QUEUED).limit(most)).all())
