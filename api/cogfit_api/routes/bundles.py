"""Exporting jobs as a bundle, and repeating one."""

import hashlib
import time
from contextlib import suppress
from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import APIRouter, Form, Query, Response, UploadFile
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from cogfit_api.context import Context, RequestContext
from cogfit_api.downloads import Download
from cogfit_api.retries import Key
from cogfit_api.routes.datasets import allowance_for, put_on_disk
from cogfit_api.routes.jobs import Job
from cogfit_api.routes.pipelines import Pipeline
from cogfit_api.routes.renderings import LONGEST_RENDERING, render_untried
from cogfit_db import deletion
from cogfit_db.engine import transact
from cogfit_db.requests import Once
from cogfit_db.resources import ConflictError, NotFoundError, Row
from cogfit_jobs import datasets
from cogfit_jobs.bundles import contents, running, writing
from cogfit_jobs.bundles.manifest import Manifest
from cogfit_jobs.quotas import QuotaError
from cogfit_science.specs.errors import InputError
from cogfit_science.specs.fields import Spec, Text

router = APIRouter(prefix="/v1")

_ZIP = "application/zip"


class BundleQuery(Spec):
    also: Annotated[list[Text], Field(max_length=50)] = []
    """Another job to include, such as a pipeline's other last step. It may be given several times."""
    data: bool = True
    """If false, the data are left out, with every result that would show them. Their hashes stay."""
    license: Annotated[str, Field(max_length=200, pattern=r"^https?://[!-~]+$")] | None = None
    """The URL of the licence under which you publish the bundle."""


class BundleUpload(Spec):
    file: UploadFile
    data: Annotated[list[UploadFile], Field(max_length=50)] = []
    """The files that were left out of the bundle, in any order and under any names."""


class Repeat(Pipeline, use_attribute_docstrings=True):
    warnings: list[str]
    """These say how the software that made the bundle differs from this service's."""


@router.get(
    "/jobs/{job_id}/bundle", tags=["results"], response_class=Response, responses={200: {"content": {_ZIP: {}}}}
)
async def get_bundle(context: Context, job_id: str, query: Annotated[BundleQuery, Query()]) -> Response:
    """Get a job with its parents, data, specs, tables, figures and reports, as a zipped RO-Crate."""
    order = writing.Order(context.caller, [job_id, *query.also], query.data, query.license)
    engine, deadline = context.service.engine, time.monotonic() + LONGEST_RENDERING
    for entry in await run_in_threadpool(contents.entries, engine, order.caller, order.job_ids, with_data=query.data):
        for files in (entry.figures, entry.pages):  # A report reuses the figures.
            await render_untried(context, entry.job, files, deadline)
    return Download(context, writing.write, order, media_type=_ZIP, name=f"{job_id}.zip")


@router.post("/bundles", tags=["jobs"], status_code=202)
async def run_bundle(
    context: Context, upload: Annotated[BundleUpload, Form(media_type="multipart/form-data")], key: Key = None
) -> Repeat:
    """Check a bundle, and queue its jobs. Each one's `rerun` will say how far its tables are from the bundle's."""
    for each in (upload.file, *upload.data):
        await run_in_threadpool(put_on_disk, each.file)
    manifest = await context.offload("Reading this file", running.check, file=upload.file.file)
    once = Once(context.caller, key, hashlib.sha256(manifest.model_dump_json().encode()).hexdigest())
    origins, ids = await _find_absent(context, manifest, upload.data), dict[str, str]()
    try:
        for id in manifest.datasets:
            ids[id] = (await _ingest(context, manifest, id, origins.get(id, upload.file), key)).id
        arguments = running.submit_steps, context.caller, manifest, ids, once
        jobs = await context.offload("Planning this job", *arguments, file=upload.file.file)
    except InputError, QuotaError:
        await run_in_threadpool(_delete, context, list(ids.values()))
        raise
    steps = {name: Job.of(context.caller, job) for name, job in jobs.items()}
    return Repeat(steps=steps, warnings=await run_in_threadpool(running.cautions, manifest))


async def _find_absent(
    context: RequestContext, manifest: Manifest, given: list[UploadFile]
) -> dict[str, UploadFile | Row]:
    """Finds each file that was left out, among those that were sent or else in the project's datasets."""
    origins: dict[str, UploadFile | Row] = {}
    for each in given:
        arguments = running.identify, manifest, each.filename or "upload"
        origins |= dict.fromkeys(await context.offload("Reading this file", *arguments, file=each.file), each)
    missing = []
    for id, dataset in manifest.datasets.items():
        if dataset.path is None and id not in origins:
            try:
                origins[id] = await run_in_threadpool(
                    datasets.holding, context.service.engine, context.caller, dataset.sha256
                )
            except NotFoundError:
                missing.append(id)
    if missing:
        raise InputError(f"This bundle's data were left out. Give {running.needed(manifest, missing)}.", at=("data",))
    return origins


async def _ingest(context: RequestContext, manifest: Manifest, id: str, origin: UploadFile | Row, key: Key) -> Row:
    dataset = manifest.datasets[id]
    upload = datasets.Upload(context.caller, dataset.name, dataset.read, key and f"{key} {id}")
    allowance = allowance_for(min(dataset.size, origin.size or 0))
    if isinstance(origin, sa.Row):
        return await context.offload("Reading this file", datasets.ingest_again, upload, origin, allowance=allowance)
    limited: dict[str, Any] = {"file": origin.file, "allowance": allowance}
    if dataset.path is None:
        return await context.offload("Reading this file", datasets.ingest, upload, **limited)
    return await context.offload("Reading this file", running.ingest_member, upload, dataset.path, **limited)


def _delete(context: RequestContext, dataset_ids: list[str]) -> None:
    """A refused bundle leaves no datasets behind."""
    for id in dataset_ids:
        with suppress(NotFoundError, ConflictError):
            transact(context.service.engine, deletion.delete_dataset, context.caller, id)
