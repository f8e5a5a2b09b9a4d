"""What a project stores, and the deletion of what is old."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, Field

from cogfit_api.context import Context
from cogfit_api.retries import SPENDS_KEY
from cogfit_db import deletion, usage
from cogfit_db.engine import reading
from cogfit_jobs import quotas
from cogfit_science.specs.fields import Number, Spec, Switch

router = APIRouter(prefix="/v1", tags=["storage"])


class Usage(BaseModel, use_attribute_docstrings=True):
    datasets: int
    jobs: int
    bytes: int
    """What they take in the database. Equal content counts once."""
    quota: int | None
    """The most bytes that the project may store, if there is a limit."""


class Pruning(Spec, json_schema_extra={"examples": [{"older_than_days": 90, "dry_run": True}]}):
    older_than_days: Annotated[Number, Field(ge=0, le=36_500)]
    dry_run: Switch = False
    """Count what would go, and delete nothing."""


class Pruned(BaseModel):
    jobs: int
    datasets: int


@router.get("/usage")
def get_usage(context: Context) -> Usage:
    """Measure what the project stores."""
    with reading(context.service.engine) as connection:
        used = usage.measure(connection, context.caller.project_id)
    return Usage(**used._asdict(), quota=quotas.quota(context.service.settings, context.caller))


@router.post("/prune", dependencies=[SPENDS_KEY])
def prune(context: Context, pruning: Pruning) -> Pruned:
    """Delete the jobs that ended, and the datasets that came, so long ago. Whatever a kept job has read is kept."""
    before = datetime.now(UTC) - timedelta(days=pruning.older_than_days)
    pruned = deletion.prune(context.service.engine, context.caller.project_id, before, dry_run=pruning.dry_run)
    return Pruned(**pruned._asdict())
