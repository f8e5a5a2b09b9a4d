"""Which webhooks are due. Ending a job makes its own due, in the same transaction."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from cogfit_db.resources import Row
from cogfit_db.tables import jobs, projects


def claim(connection: sa.Connection, most: int, duration: timedelta) -> Sequence[Row]:
    """Claims the jobs whose webhooks are due, with their secrets. If unsent, each is due again after `duration`."""
    due = sa.select(jobs.c.id).where(jobs.c.webhook_due <= sa.func.now()).order_by(jobs.c.webhook_due).limit(most)
    ids = connection.scalars(due.with_for_update(key_share=True, skip_locked=True)).all()
    if not ids:
        return []
    claimed = jobs.update().where(jobs.c.id.in_(ids), projects.c.id == jobs.c.project_id)
    return connection.execute(
        claimed.values(webhook_due=sa.func.now() + duration).returning(jobs, projects.c.secret)
    ).all()


def record(connection: sa.Connection, job_id: str, delivery: dict[str, Any], again_in: timedelta | None) -> None:
    due = sa.func.now() + again_in if again_in else None
    connection.execute(jobs.update().filter_by(id=job_id).values(webhook=delivery, webhook_due=due))
