"""Unfinished jobs keep the methods that they were accepted with, whose defaults have since changed."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_jobs = sa.table("jobs", sa.column("id"), sa.column("state"), sa.column("spec", sa.JSON))


def _spelled_out(spec: dict[str, Any]) -> dict[str, Any]:
    if spec["task"] == "fit":
        spec["select"] = {"infer_limits": False} | spec["select"]
    if spec["task"] in ("fit", "recover") and spec["method"].get("intervals") is True:
        spec["method"]["intervals"] = "asymptotic"
    if spec["task"] == "effects":
        return {"random": "~ 1", "adjust": False, "by": []} | spec
    if spec["task"] == "lasso":
        return {"repeats": 1} | spec
    return {"procedure": "decremental"} | spec if spec["task"] == "importance" else spec


def upgrade() -> None:
    connection = op.get_bind()
    unfinished = sa.select(_jobs.c.id, _jobs.c.spec).where(_jobs.c.state.in_(["queued", "running"]))
    for job in connection.execute(unfinished).all():
        connection.execute(_jobs.update().filter_by(id=job.id).values(spec=_spelled_out(job.spec)))
