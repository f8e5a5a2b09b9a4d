"""A bundle's RO-Crate metadata: each file with its hash, and each job as the action that made some of them."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import Any

from cogfit_db.resources import Row
from cogfit_jobs.bundles.contents import Entry
from cogfit_jobs.bundles.manifest import BundledDataset
from cogfit_science.tasks.registry import TASKS

_MEDIA_TYPES = {
    ".csv": "text/csv",
    ".html": "text/html",
    ".json": "application/json",
    ".md": "text/markdown",
    ".nc": "application/x-netcdf",
    ".parquet": "application/vnd.apache.parquet",
    ".svg": "image/svg+xml",
    ".tsv": "text/tab-separated-values",
    ".txt": "text/plain",
    ".zip": "application/zip",
}
_NO_LICENCE = "No licence was stated. Ask the authors before you reuse any of this."


class Crate:
    """The files are written elsewhere, as streams, since the library would want each on a disk or in memory."""

    def __init__(self, title: str, licence: str | None) -> None:
        from rocrate.rocrate import ROCrate

        self._crate, self._made = ROCrate(), dict[str, list[Any]]()
        self._crate.name, self._crate.datePublished = title, datetime.now(UTC).replace(microsecond=0)
        self._crate.description = "Analyses by cogfit, with their specs and results. `cogfit run` repeats them."
        stated = {"name": licence or "Not stated", "description": licence or _NO_LICENCE}
        self._crate.license = self._add(licence or "#licence", "CreativeWork", **stated)

    def _add(self, id: str, type: str, **properties: Any) -> Any:
        return self._crate.add_or_update_jsonld({"@id": id, "@type": type, **properties})

    def add_file(self, path: str, owner: str, description: str, size: int, sha256: str) -> None:
        """`owner` is the id of the dataset that this file is, or of the job that made it."""
        file = PurePosixPath(path)
        properties = {"name": file.name, "description": description, "contentSize": str(size), "sha256": sha256}
        properties["encodingFormat"] = _MEDIA_TYPES.get(file.suffix.lower(), "application/octet-stream")
        self._made.setdefault(owner, []).append(self._crate.add_file(dest_path=path, properties=properties))

    def add_absent(self, id: str, dataset: BundledDataset) -> None:
        properties = {"name": dataset.name, "contentSize": str(dataset.size), "sha256": dataset.sha256}
        self._made[id] = [self._add(f"#{id}", "CreativeWork", description="Data that were left out.", **properties)]

    def add_action(self, entry: Entry) -> None:
        job = entry.job
        read = [entity for id in entry.inputs for entity in self._made[id]]
        properties = {
            "name": entry.name,
            "description": TASKS[job.task].summary,
            "startTime": (job.started_at or job.created_at).isoformat(timespec="seconds"),
            "endTime": job.finished_at.isoformat(timespec="seconds"),
        }
        action = self._crate.add_action(self._software(job), f"#{job.id}", None, self._made[job.id], properties)
        for entity in read:
            action.append_to("object", entity, compact=True)
        self._crate.root_dataset.append_to("mentions", action, compact=True)

    def _software(self, job: Row) -> Any:
        version = job.versions["cogfit"]
        package = f"pkg:generic/cogfit@{version}"  # RO-Crate requires a URL, and a package URL needs no host.
        return self._add(f"#cogfit-{version}", "SoftwareApplication", name="cogfit", version=version, url=package)

    def metadata(self) -> bytes:
        return b"".join(chunk for _, chunk in self._crate.metadata.stream())


def title_of(jobs: Sequence[Row]) -> str:
    return "cogfit: " + ", ".join(dict.fromkeys(job.spec.get("labels", {}).get("name", job.task) for job in jobs))
