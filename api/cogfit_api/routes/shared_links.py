"""Links to a job's report for colleagues, which last as long as is asked and can be revoked."""

from datetime import datetime, timedelta
from typing import Annotated, Self

from fastapi import APIRouter
from pydantic import BaseModel, Field

from cogfit_api import links
from cogfit_api.context import Context
from cogfit_api.retries import Retriable
from cogfit_db import resources, shared_links, tables
from cogfit_db.engine import reading
from cogfit_db.resources import Caller, Row
from cogfit_jobs import renderings
from cogfit_science.specs.fields import Number, Spec

router = APIRouter(prefix="/v1/jobs", tags=["results"])


class Sharing(Spec, json_schema_extra={"examples": [{"days": 90}]}):
    days: Annotated[Number, Field(gt=0, le=366)] = 30


class SharedLink(BaseModel, use_attribute_docstrings=True):
    id: str
    report: str
    """The path that opens the report without a key."""
    expires_at: datetime

    @classmethod
    def of(cls, caller: Caller, row: Row) -> Self:
        path = f"{router.prefix}/{row.job_id}/report"
        token = links.token(caller, row.id, path, int(row.expires_at.timestamp()))
        return cls(id=row.id, report=f"{path}?token={token}", expires_at=row.expires_at)


@router.post("/{job_id}/links", status_code=201)
def share_report(context: Context, job_id: str, sharing: Sharing, once: Retriable) -> SharedLink:
    """Make a link to the report. It also ends if the job is deleted, or this key is revoked."""
    with context.service.engine.begin() as connection:
        job = resources.get(connection, tables.jobs, context.caller, job_id, lock=True, share=True)
        renderings.require_report(job)
        made = {"": resources.new_id("link")}
        link_id = (once.claim(connection, made) or made)[""]
        if link_id == made[""]:
            shared_links.add(connection, link_id, job.id, context.caller.key_id, timedelta(days=sharing.days))
        return SharedLink.of(context.caller, shared_links.get(connection, job.id, link_id))


@router.get("/{job_id}/links")
def list_shared_links(context: Context, job_id: str) -> list[SharedLink]:
    """List the report's links that still open."""
    job = context.get(tables.jobs, job_id)
    with reading(context.service.engine) as connection:
        return [SharedLink.of(context.caller, row) for row in shared_links.open_ones(connection, job.id)]


@router.delete("/{job_id}/links/{link_id}", status_code=204)
def revoke_shared_link(context: Context, job_id: str, link_id: str) -> None:
    job = context.get(tables.jobs, job_id)
    with context.service.engine.begin() as connection:
        shared_links.revoke(connection, shared_links.get(connection, job.id, link_id).id)
