"""The life of a job. Every change of a job's or a unit's state is here, or in `leases`.

Whoever changes both locks the job's row first, and whoever locks several jobs takes the oldest first.
A claim, which cannot know the job beforehand, never waits for a lock. That keeps out deadlocks.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from cogfit_db.resources import Row
from cogfit_db.tables import ENDED, job_inputs, jobs, units

CHANNEL = "cogfit_job_ended"
"""Postgres notifies it with a job's id when the job ends, and when the drawing of one of its figures does."""

SHARED = ".shared"
"""The name of the blob that a job's units share, until it ends."""

_FIGURES = -1  # the round of a job's figures
ALONE = -1  # the position of a unit that prepares or combines
_PLACE = ["job_id", "round", "position"]
QUEUED = units.c.state == sa.literal_column("'queued'")  # literal, so a prepared plan can use the index
RUNNING = units.c.state == sa.literal_column("'running'")
HELD = sa.and_(
    units.c.id == sa.bindparam("unit"),
    units.c.worker == sa.bindparam("holder"),
    units.c.attempts == sa.bindparam("attempt"),
)

# Every job goes through these statements. Building one takes longer than running it, so each is built once.
_LOCK = jobs.select().filter_by(id=sa.bindparam("job")).with_for_update(key_share=True)
_CHANGE_JOB = jobs.update().filter_by(id=sa.bindparam("job"))
_COUNT_DONE = _CHANGE_JOB.values(
    units_done=jobs.c.units_done + 1, state="running", started_at=sa.func.coalesce(jobs.c.started_at, sa.func.now())
)
_NEXT_TURN = sa.text("""
    SELECT coalesce(
        (SELECT min(turn) + 1 FROM units WHERE state = 'queued' AND project_id = :project),
        (SELECT max(turn) FROM units WHERE state = 'running' AND project_id = :project),
        0
    )
""")
_CHANGE_HELD = units.update().where(RUNNING, HELD)
_QUEUE_COMBINING = sa.text(f"""
    INSERT INTO units (job_id, project_id, round, position, kind, state, turn, code)
    VALUES (:job, :project, :round, {ALONE}, 'combine', 'queued', :turn, :code)
    ON CONFLICT (job_id, round, position) DO UPDATE SET state = 'queued', turn = excluded.turn, code = excluded.code
""")
_OF_ROUND = (units.c.job_id == sa.bindparam("job")) & (units.c.round == sa.bindparam("round"))
_DROP_COMBINING = units.delete().where(_OF_ROUND, units.c.position == ALONE)
_COUNT_OUTPUTS = sa.select(sa.func.count()).where(_OF_ROUND, units.c.kind == "run")
_OUTPUT = sa.select(units.c.output).where(_OF_ROUND, units.c.position == sa.bindparam("position"))
_END = _CHANGE_JOB.where(*(jobs.c.state != state for state in ENDED)).values(
    finished_at=sa.func.clock_timestamp(),
    webhook_due=sa.case((jobs.c.webhook.is_not(None), sa.func.clock_timestamp())),
)
_CLEAR_UP = sa.text(f"""
    WITH dropped AS (
        UPDATE units SET state = CASE state WHEN 'done' THEN 'done' ELSE 'dropped' END, input = NULL, output = NULL
        WHERE job_id = :job AND (state <> 'done' OR output IS NOT NULL)
    ), unshared AS (
        DELETE FROM job_chunks WHERE owner = :job AND name = '{SHARED}'
    )
    SELECT EXISTS (SELECT FROM job_inputs WHERE parent_id = :job) AS has_children, pg_notify('{CHANNEL}', :job)
""")


def code_of(versions: Mapping[str, str]) -> str | None:
    """Returns the hash that tells one version's code from another's, from a job's or a worker's versions."""
    return versions.get("code_sha256")


class Lease(NamedTuple):
    unit_id: int
    worker: str
    attempt: int
    job_id: str
    project_id: int
    kind: Literal["prepare", "run", "combine", "verify", "figure"]
    round: int
    turn: int
    input: bytes | None
    spec: dict[str, Any]
    carried: bytes | None
    """What the combining needs besides, if this is the only unit of its round. That may be nothing, but not None."""

    @property
    def holding(self) -> dict[str, Any]:
        """Gives the parameters of `HELD`."""
        return {"unit": self.unit_id, "holder": self.worker, "attempt": self.attempt}


def _at_front(connection: sa.Connection, job: Row) -> dict[str, Any]:
    """Gives a job's unit the next turn in its project's queue, so that it alternates with those there.

    Were it the present turn, a steady stream of small jobs would keep that from ever ending.
    """
    turn = connection.scalar(_NEXT_TURN, {"project": job.project_id})
    return {"job_id": job.id, "project_id": job.project_id, "turn": turn}


def advance(
    connection: sa.Connection,
    job: Row,
    inputs: Sequence[bytes],
    contents: Mapping[str, list[str]] | None = None,
    carried: bytes | None = None,
    long: Collection[int] = (),
) -> None:
    """Records a locked job's `contents` after a step, and queues its units, of which some are `long`.

    A job with no more units ends.
    """
    progress = {"round": job.round + 1, "units_total": job.units_total + len(inputs)}
    connection.execute(_CHANGE_JOB, {"job": job.id, **progress, **(contents or {})})
    if not (inputs or job.rerun):
        return end(connection, job.id, "succeeded")
    shared: dict[str, Any] = _at_front(connection, job) | {"round": job.round + 1, "kind": "run"}
    shared["code"] = code_of(job.versions) if inputs else None
    rows = [
        shared | {"position": i, "turn": shared["turn"] + i, "input": data, "long": i in long}
        for i, data in enumerate(inputs)
    ]
    connection.execute(units.insert(), rows or [shared | {"position": ALONE, "kind": "verify"}])
    if inputs and carried:
        combine = {"position": ALONE, "kind": "combine", "state": "blocked", "input": carried}
        connection.execute(units.insert(), shared | combine)
    return None


def await_parents(connection: sa.Connection, job_id: str) -> bool:
    """Has a locked job wait, unless its parents have all succeeded or one has not. Returns whether it is queued."""
    parents = sa.select(jobs.c.state).join(job_inputs, job_inputs.c.parent_id == jobs.c.id)
    states = set(connection.scalars(parents.where(job_inputs.c.job_id == job_id)))
    ready = states == {"succeeded"} or not states.isdisjoint({"failed", "cancelled"})
    moved = jobs.update().filter_by(id=job_id).values(state="queued" if ready else "waiting")
    job = connection.execute(moved.returning(jobs.c.id, jobs.c.project_id)).one()
    if ready:
        _queue_planning(connection, job)
    return ready


def plan_again(connection: sa.Connection, job: Row) -> None:
    """Discards a locked job's units, which voids their leases, and queues its planning.

    Its tables and warnings stay until the new plan replaces them.
    """
    connection.execute(units.delete().filter_by(job_id=job.id))
    connection.execute(jobs.update().filter_by(id=job.id).values(round=0, units_total=0, units_done=0))
    _queue_planning(connection, job)


def _queue_planning(connection: sa.Connection, job: Row) -> None:
    prepare = _at_front(connection, job) | {"round": 0, "position": ALONE, "kind": "prepare"}
    connection.execute(units.insert().values(prepare))


def request_figure(connection: sa.Connection, job_id: str, position: int, name: bytes) -> bool:
    """Queues a drawing, unless it is under way or done. Returns whether it queued one."""
    if (job := _lock(connection, job_id)) is None:
        return False
    fresh = _at_front(connection, job) | {"state": "queued", "attempts": 0, "input": name}
    unit = insert(units).values(round=_FIGURES, position=position, kind="figure", **fresh)
    again = unit.on_conflict_do_update(index_elements=_PLACE, set_=fresh, where=units.c.state == "dropped")
    return connection.execute(again.returning(units.c.id)).first() is not None


def figure_units(connection: sa.Connection, job_id: str) -> dict[int, Row]:
    """Returns the `state` and last `error` of each drawing that has been requested, by its position."""
    query = sa.select(units.c.position, units.c.state, units.c.error).filter_by(job_id=job_id, round=_FIGURES)
    return {unit.position: unit for unit in connection.execute(query)}


def finish_provisionally(connection: sa.Connection, lease: Lease, content: bytes) -> None:
    """Keeps a drawing that will do for the requests now waiting, and that the next request makes again."""
    change_held(connection, lease, state="dropped", output=content, error=None)
    announce(connection, lease.job_id)


def provisional(connection: sa.Connection, job_id: str, position: int) -> bytes | None:
    return _output(connection, job_id, _FIGURES, position)


def change_held(connection: sa.Connection, lease: Lease, **values: Any) -> bool:
    """Changes a unit if its lease still holds, and returns whether it does."""
    return connection.execute(_CHANGE_HELD, lease.holding | values).rowcount > 0


def job_of(connection: sa.Connection, lease: Lease) -> Row:
    return connection.execute(jobs.select().filter_by(id=lease.job_id)).one()


def _lock(connection: sa.Connection, job_id: str) -> Row | None:
    return connection.execute(_LOCK, {"job": job_id}).first()


def finish(connection: sa.Connection, lease: Lease, output: bytes | None = None) -> Row | None:
    """Marks a unit done and returns its job, locked; or returns None, if the lease has been lost."""
    job = _lock(connection, lease.job_id)
    if job is None or not change_held(connection, lease, state="done", input=None, output=output):
        return None
    return job


def finish_run(connection: sa.Connection, lease: Lease, output: bytes) -> bool:
    """Stores a unit's result if the lease still holds. The last of a round queues the combining."""
    job = finish(connection, lease, output)
    if job is None:
        return False
    connection.execute(_COUNT_DONE, {"job": job.id})
    if job.units_done + 1 == job.units_total:
        place = {"job": job.id, "project": job.project_id, "round": job.round, "turn": lease.turn}
        connection.execute(_QUEUE_COMBINING, place | {"code": code_of(job.versions)})
    return True


def finish_round(connection: sa.Connection, lease: Lease) -> Row | None:
    """Like `finish`, for a round's only unit that has done the combining too."""
    if job := finish(connection, lease):
        connection.execute(_COUNT_DONE, {"job": job.id})
        if lease.carried:
            connection.execute(_DROP_COMBINING, {"job": job.id, "round": lease.round})
    return job


def count_outputs(connection: sa.Connection, lease: Lease) -> int:
    """Counts the results that a combining unit combines."""
    return connection.execute(_COUNT_OUTPUTS, {"job": lease.job_id, "round": lease.round}).scalar_one()


def output(connection: sa.Connection, lease: Lease, position: int) -> bytes | None:
    """Fetches one of the results that a combining unit combines, or None if the job has since been cancelled."""
    return _output(connection, lease.job_id, lease.round, position)


def _output(connection: sa.Connection, job_id: str, round: int, position: int) -> bytes | None:
    place = {"job": job_id, "round": round, "position": position}
    content: bytes | None = connection.scalar(_OUTPUT, place, execution_options={"binary": True})
    return content


def failure(title: str, detail: str) -> dict[str, Any]:
    """Makes a job's error, in the form of the API's problems."""
    return {"type": "about:blank", "title": title, "status": 500, "detail": detail}


def fail(connection: sa.Connection, lease: Lease, error: dict[str, Any]) -> None:
    """Fails a unit and its job. A figure's unit leaves its job as it was, and is tried again at the next request."""
    if lease.kind == "figure":
        change_held(connection, lease, state="dropped", error=error)
        announce(connection, lease.job_id)
    elif finish(connection, lease):
        end(connection, lease.job_id, "failed", error)


def announce(connection: sa.Connection, job_id: str) -> None:
    connection.execute(sa.select(sa.func.pg_notify(CHANNEL, job_id)))


def end(connection: sa.Connection, job_id: str, state: str, error: dict[str, Any] | None = None) -> None:
    """Ends a job, unless it has ended. Its unfinished units are dropped, which voids their leases."""
    has_ended_now = connection.execute(_END, {"job": job_id, "state": state, "error": error}).rowcount
    if has_ended_now and connection.execute(_CLEAR_UP, {"job": job_id}).one().has_children:
        children = jobs.c.id.in_(sa.select(job_inputs.c.job_id).filter_by(parent_id=job_id))
        waiting = sa.select(jobs.c.id).where(children, jobs.c.state == "waiting").order_by(jobs.c.number)
        for child in connection.scalars(waiting.with_for_update(key_share=True)).all():
            await_parents(connection, child)
