"""Repeats a bundle's jobs. Each function is work for one of the API's subprocesses, which is handed one file."""

import shutil
import tempfile
from collections.abc import Mapping
from functools import partial
from typing import IO, Any

from pydantic import ValidationError

from cogfit_db import blobs, queue, resources
from cogfit_db.requests import Once
from cogfit_db.resources import Caller, Row
from cogfit_jobs import datasets, results
from cogfit_jobs.bundles.manifest import Manifest, members_sha256, table_path
from cogfit_jobs.bundles.reading import Bundle, damaged, first_fault
from cogfit_jobs.provenance import versions
from cogfit_jobs.service import Service
from cogfit_jobs.submit import Submission, parse, redirected, submit
from cogfit_science.files.archive import open_upload
from cogfit_science.specs.errors import InputError, quoted
from cogfit_science.specs.fields import Source, TaskSpec
from cogfit_science.uploads import is_one_table


def check(service: Service, file: IO[bytes]) -> Manifest:
    """Refuses a bundle that is damaged or cannot run here, before anything is stored."""
    manifest = Bundle(file).checked()
    known = set[Source]()
    for name, step in manifest.steps.items():
        for source in _spec(name, step.spec).sources().values():
            if source.dataset not in manifest.datasets and source._replace(table=None) not in known:
                raise damaged(f"the step {name} reads something that is not in it")
        if Source(job=step.id) in known:
            raise damaged(f"the step {name} has another's id")
        known.add(Source(job=step.id))
    return manifest


def _spec(name: str, spec: Mapping[str, Any]) -> TaskSpec:
    try:
        return parse({**spec, "webhook": None})  # A stranger's bundle must not make this service call anyone.
    except ValidationError as invalid:
        advice = "It may need a later cogfit, or a model that is not installed here."
        raise InputError(f"The step {name} cannot be run: {first_fault(invalid)}. {advice}", at=("file",)) from None


def identify(service: Service, manifest: Manifest, name: str, file: IO[bytes]) -> list[str]:
    """Returns the ids of the datasets that this file is, among those that were left out of a bundle."""
    absent = {id: dataset for id, dataset in manifest.datasets.items() if dataset.path is None}
    if not absent:
        raise InputError("This bundle has all its data, and takes no more.", at=("data",))
    file.seek(0)
    sha256 = datasets.sha256_of(file)
    matches = [id for id, dataset in absent.items() if dataset.sha256 == sha256]
    if not matches and any(dataset.members_sha256 for dataset in absent.values()) and not is_one_table(file):
        members = members_sha256(open_upload(file))
        matches = [id for id, dataset in absent.items() if dataset.members_sha256 == members]
    if not matches:
        raise InputError(
            f"{quoted(name)} is not a file that this bundle's jobs read: its SHA-256 is {sha256}. "
            f"They read {needed(manifest, list(absent))}.",
            at=("data",),
        )
    return matches


def needed(manifest: Manifest, ids: list[str]) -> str:
    files = (manifest.datasets[id] for id in ids)
    return " and ".join(dict.fromkeys(f"{quoted(file.name)} (SHA-256 {file.sha256})" for file in files))


def ingest_member(service: Service, upload: datasets.Upload, path: str, file: IO[bytes]) -> Row:
    with tempfile.TemporaryFile() as copy:
        with Bundle(file).open(path) as member:
            shutil.copyfileobj(member, copy, blobs.CHUNK)
        return datasets.ingest(service, upload, copy)


def submit_steps(
    service: Service, caller: Caller, manifest: Manifest, dataset_ids: Mapping[str, str], once: Once, file: IO[bytes]
) -> dict[str, Row]:
    """Queues each step as a rerun, which carries the bundle's tables to be compared with."""
    bundle, submissions = Bundle(file), []
    ids = {step.id: resources.new_id("job") for step in manifest.steps.values()} | dict(dataset_ids)
    for name, step in manifest.steps.items():
        spec = _spec(name, step.spec)
        sources = spec.sources()
        moved = {
            field: source._replace(dataset=ids.get(source.dataset or ""), job=ids.get(source.job or ""))
            for field, source in sources.items()
        }
        former = {ids[id]: id for source in sources.values() if (id := source.dataset or source.job)}
        rerun = {"of": step.id, "bundled": step.tables, "not_compared": step.withheld, "former_ids": former}
        as_written, attach = redirected(spec, moved), partial(_attach, bundle, name, step.tables)
        submissions.append(Submission(parse(as_written), as_written, ids[step.id], ("steps", name), rerun, attach))
    jobs = submit(service, caller, submissions, once)
    return {name: jobs[name] for name in manifest.steps}


def _attach(bundle: Bundle, step: str, tables: list[str], store: blobs.Store) -> None:
    for table in dict.fromkeys(tables):
        with bundle.open(table_path(step, table)) as file:
            store.copy(results.BUNDLED + table, file)


def cautions(manifest: Manifest) -> list[str]:
    """Says what differs between the software that made a bundle and this service's."""
    here, changes = versions(), dict[str, None]()
    for step in manifest.steps.values():
        if queue.code_of(step.versions) != queue.code_of(here):
            changes["cogfit's code"] = None
        for name in (name for name in here if not name.endswith("_sha256")):
            if step.versions.get(name, here[name]) != here[name]:
                changes[f"{name} ({quoted(step.versions[name])} there, {quoted(here[name])} here)"] = None
    caution = f"The bundle was made with other software, which may change the numbers: {', '.join(changes)}."
    return [caution] if changes else []
