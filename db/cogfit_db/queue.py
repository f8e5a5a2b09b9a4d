"""The life of a job. Every change of a job's or a unit's state is here.

Whoever changes both locks the job's row first, and whoever locks several jobs takes the oldest first.
A claim, which cannot know the job beforehand, never waits for a lock. That keeps out deadlocks.
"""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from cogfit_db.resources import Row
from cogfit_db.tables import ENDED, job_chunks, job_inputs, jobs, units

CHANNEL = "cogfit_job_ended"
"""Postgres notifies it with a job's id when the job ends, and when the drawing of one of its figures does."""

SHARED = ".shared"
"""The name of the blob that a job's units share, until it ends."""

_SWEEP_LOCK = 0x636F6702
_FIGURES = -1  # the round of a job's figures
_ALONE = -1  # the position of a unit that prepares or combines
_PLACE = ["job_id", "round", "position"]
_QUEUED = units.c.state == sa.literal_column("'queued'")  # literal, so a prepared plan can use the index
_RUNNING = units.c.state == sa.literal_column("'running'")


class Lease(NamedTuple):
    unit_id: int
    worker: str
    attempt: int
    job_id: str
    kind: Literal["prepare", "run", "combine", "figure"]
    round: int
    turn: int
    input: bytes | None
    spec: dict[str, Any]


def _front(connection: sa.Connection) -> int:
    """Turns count on from the front of the queue, so a new job alternates with those already in it."""
    return connection.scalar(sa.select(sa.func.min(units.c.turn)).where(_QUEUED)) or 0


def advance(
    connection: sa.Connection,
    job: Row,
    inputs: Sequence[bytes],
    tables: Sequence[str] = (),
    warnings: Sequence[str] = (),
    figures: Sequence[str] = (),
    carried: bytes | None = None,
) -> None:
    """Add what a step made to a locked job, and queue its units or, with none, end it."""
    connection.execute(
        jobs.update()
        .filter_by(id=job.id)
        .values(
            tables=[*tables, *job.tables],
            warnings=[*job.warnings, *warnings],
            figures=[*job.figures, *figures],
            round=job.round + 1,
            units_total=job.units_total + len(inputs),
        )
    )
    if not inputs:
        return end(connection, job.id, "succeeded")
    front, shared = _front(connection), {"job_id": job.id, "round": job.round + 1, "kind": "run"}
    rows = [{**shared, "position": i, "turn": front + i, "input": data} for i, data in enumerate(inputs)]
    connection.execute(units.insert(), rows)
    if carried:
        combine = {"position": _ALONE, "kind": "combine", "turn": front, "state": "blocked", "input": carried}
        connection.execute(units.insert().values(shared | combine))
    return None


def await_parents(connection: sa.Connection, job_id: str) -> bool:
    """Have a locked job wait, unless its parents have all succeeded or one has not. Returns whether it is queued."""
    parents = sa.select(jobs.c.state).join(job_inputs, job_inputs.c.parent_id == jobs.c.id)
    states = set(connection.scalars(parents.where(job_inputs.c.job_id == job_id)))
    ready = states == {"succeeded"} or not states.isdisjoint({"failed", "cancelled"})
    connection.execute(jobs.update().filter_by(id=job_id).values(state="queued" if ready else "waiting"))
    if ready:
        prepare = {"job_id": job_id, "round": 0, "position": _ALONE, "kind": "prepare", "turn": _front(connection)}
        connection.execute(units.insert().values(prepare))
    return ready


def request_figure(connection: sa.Connection, job_id: str, position: int, name: bytes) -> bool:
    """Queue a drawing, unless it is under way or done. Returns whether it did."""
    if _lock(connection, job_id) is None:
        return False
    fresh = {"state": "queued", "attempts": 0, "turn": _front(connection), "input": name}
    unit = insert(units).values(job_id=job_id, round=_FIGURES, position=position, kind="figure", **fresh)
    again = unit.on_conflict_do_update(index_elements=_PLACE, set_=fresh, where=units.c.state == "dropped")
    return connection.execute(again.returning(units.c.id)).first() is not None


def is_figure_pending(connection: sa.Connection, job_id: str, position: int) -> bool:
    state = sa.select(units.c.state).filter_by(job_id=job_id, round=_FIGURES, position=position)
    return connection.scalar(state) in ("queued", "running")


_CLAIM = sa.text("""
    WITH claimed AS (
        UPDATE units
        SET state = 'running', attempts = attempts + 1, worker = :worker, versions = :versions,
            lease_until = now() + :lease
        WHERE id = (
            SELECT id FROM units WHERE state = 'queued' ORDER BY turn, id LIMIT 1 FOR UPDATE SKIP LOCKED
        )
        RETURNING id, worker, attempts, job_id, kind, round, turn, input
    ), started AS (
        UPDATE jobs SET state = 'running', started_at = now()
        WHERE id = (
            SELECT id FROM jobs WHERE id = (SELECT job_id FROM claimed) AND state = 'queued'
            FOR NO KEY UPDATE SKIP LOCKED
        )
    )
    SELECT claimed.*, jobs.spec FROM claimed JOIN jobs ON jobs.id = claimed.job_id
""").bindparams(sa.bindparam("versions", type_=sa.JSON))


def claim(connection: sa.Connection, worker: str, versions: dict[str, str], lease: timedelta) -> Lease | None:
    row = connection.execute(_CLAIM, {"worker": worker, "versions": versions, "lease": lease}).first()
    return Lease(*row) if row else None


def _held(lease: Lease) -> sa.Update:
    return units.update().where(_RUNNING).filter_by(id=lease.unit_id, worker=lease.worker, attempts=lease.attempt)


def renew(connection: sa.Connection, lease: Lease, duration: timedelta) -> None:
    connection.execute(_held(lease).values(lease_until=sa.func.now() + duration))


def _lock(connection: sa.Connection, job_id: str) -> Row | None:
    return connection.execute(jobs.select().filter_by(id=job_id).with_for_update(key_share=True)).first()


def finish(connection: sa.Connection, lease: Lease, output: bytes | None = None) -> Row | None:
    """Mark a unit done and return its job, locked; or return None, if the lease has been lost."""
    job = _lock(connection, lease.job_id)
    if job is None or not connection.execute(_held(lease).values(state="done", input=None, output=output)).rowcount:
        return None
    return job


def finish_run(connection: sa.Connection, lease: Lease, output: bytes) -> bool:
    """Store a unit's result if the lease still holds. The last of a round queues the combining."""
    job = finish(connection, lease, output)
    if job is None:
        return False
    started = sa.func.coalesce(jobs.c.started_at, sa.func.now())
    progress = {"units_done": job.units_done + 1, "state": "running", "started_at": started}
    connection.execute(jobs.update().filter_by(id=job.id).values(progress))
    if job.units_done + 1 == job.units_total:
        due = {"state": "queued", "turn": lease.turn}
        combine = insert(units).values(job_id=job.id, round=job.round, position=_ALONE, kind="combine", **due)
        connection.execute(combine.on_conflict_do_update(index_elements=_PLACE, set_=due))
    return True


def count_outputs(connection: sa.Connection, lease: Lease) -> int:
    """How many results a combining unit combines."""
    query = sa.select(sa.func.count()).select_from(units).filter_by(job_id=lease.job_id, round=lease.round, kind="run")
    return connection.execute(query).scalar_one()


def output(connection: sa.Connection, lease: Lease, position: int) -> bytes | None:
    """One of those, or None if the job has since been cancelled."""
    query = sa.select(units.c.output).filter_by(job_id=lease.job_id, round=lease.round, position=position)
    found: bytes | None = connection.scalar(query)
    return found


def failure(title: str, detail: str) -> dict[str, Any]:
    """A job's error, in the form of the API's problems."""
    return {"type": "about:blank", "title": title, "status": 500, "detail": detail}


def fail(connection: sa.Connection, lease: Lease, error: dict[str, Any]) -> None:
    """A figure that fails leaves its job as it was, and is tried again at the next request."""
    if lease.kind == "figure":
        connection.execute(_held(lease).values(state="dropped"))
        announce(connection, lease.job_id)
    elif finish(connection, lease):
        end(connection, lease.job_id, "failed", error)


def announce(connection: sa.Connection, job_id: str) -> None:
    connection.execute(sa.select(sa.func.pg_notify(CHANNEL, job_id)))


def end(connection: sa.Connection, job_id: str, state: str, error: dict[str, Any] | None = None) -> None:
    """End a job, unless it has ended. Its unfinished units are dropped, which voids their leases."""
    ending = jobs.update().filter_by(id=job_id).where(jobs.c.state.not_in(ENDED))
    if connection.execute(ending.values(state=state, error=error, finished_at=sa.func.clock_timestamp())).rowcount:
        dropped = sa.case((units.c.state == "done", "done"), else_="dropped")
        connection.execute(units.update().filter_by(job_id=job_id).values(state=dropped, input=None, output=None))
        connection.execute(job_chunks.delete().filter_by(owner=job_id, name=SHARED))
        announce(connection, job_id)
        children = jobs.c.id.in_(sa.select(job_inputs.c.job_id).filter_by(parent_id=job_id))
        waiting = sa.select(jobs.c.id).where(children, jobs.c.state == "waiting").order_by(jobs.c.number)
        for child in connection.scalars(waiting.with_for_update(key_share=True)).all():
            await_parents(connection, child)


def hand_back(connection: sa.Connection, worker_prefix: str) -> None:
    """Requeue the units of workers that were told to stop. That does not count as an attempt."""
    theirs = sa.select(units.c.id).where(_RUNNING, units.c.worker.startswith(worker_prefix, autoescape=True))
    returned = units.update().where(units.c.id.in_(theirs.with_for_update(skip_locked=True)))
    connection.execute(returned.values(state="queued", attempts=units.c.attempts - 1))


def sweep(connection: sa.Connection, most_attempts: int, error: dict[str, Any]) -> bool:
    """Requeue the units of lost workers, or fail their jobs with `error`. False if another is sweeping."""
    if not connection.scalar(sa.select(sa.func.pg_try_advisory_xact_lock(_SWEEP_LOCK))):
        return False
    expired = _RUNNING & (units.c.lease_until < sa.func.now())
    stalled = sa.select(jobs.c.id).where(jobs.c.id.in_(sa.select(units.c.job_id).where(expired)))
    for job_id in connection.scalars(stalled.order_by(jobs.c.number)).all():
        _lock(connection, job_id)
        state = sa.case((units.c.attempts < most_attempts, "queued"), else_="dropped")
        freed = units.update().where(expired).filter_by(job_id=job_id).values(state=state)
        if "dropped" in connection.scalars(freed.returning(units.c.state)).all():
            end(connection, job_id, "failed", error)
            announce(connection, job_id)  # for a figure, whose job had ended
            break  # ending it locked its children, which may be newer than the next; that waits for the next sweep
    return True


def count_queued(connection: sa.Connection, most: int) -> int:
    return len(connection.execute(sa.select(units.c.id).where(_QUEUED).limit(most)).all())
