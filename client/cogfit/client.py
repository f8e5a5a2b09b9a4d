"""The Python client."""

import atexit
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from datetime import date, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from cogfit import amounts, bundles, dataframes, display, optional_server, uploads
from cogfit.connection import Connection, Json
from cogfit.errors import CogfitError, UsageError
from cogfit.resources import Dataset, Job
from cogfit.uploads import Uploadable

if TYPE_CHECKING:
    import pandas as pd


class Client:
    """Talks to the service at `url`, or at COGFIT_URL. With neither, it keeps the embedded stack up until closed."""

    def __init__(self, url: str | None = None, key: str | None = None, *, patience: float = 120) -> None:
        """Once the service has answered, an outage of up to `patience` seconds is ridden out."""
        self._resources = ExitStack()
        if url := url or os.environ.get("COGFIT_URL"):
            key = (key or os.environ.get("COGFIT_API_KEY", "")).strip()
            if not (key and key.isascii() and key.isprintable()):
                raise UsageError("A service at a URL needs its key. Give it, or set COGFIT_API_KEY.")
            self.connection = Connection(url, key)
        else:
            self.connection = self._resources.enter_context(optional_server.embedded_stack(display.say))
            atexit.register(self.close)  # which also keeps the stack up for jobs that outlive this object
        self.connection.patience = patience
        self._resources.callback(self.connection.http.close)

    def close(self) -> None:
        atexit.unregister(self.close)
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def upload(self, data: Uploadable, **read: Any) -> Dataset:
        """Upload a file, a folder or a DataFrame. The keywords are read options, such as `sheet`."""
        return Dataset(self.connection, uploads.upload(self.connection, data, read))

    def submit(self, spec: Mapping[str, Any]) -> Job:
        """Queue a job. For any dataset, the spec may have a Dataset, a path, a DataFrame or a job's `source`."""
        with uploads.uploaded(self.connection, spec) as plain:
            return Job(self.connection, self.connection.submit(plain))

    def dry_run(self, spec: Mapping[str, Any]) -> Json:
        """Say what a job would do: its `spec`, `warnings`, `seconds`, `reading` and `counts`. Nothing is kept."""
        with uploads.uploaded(self.connection, spec, keep=False) as plain:
            return self.connection.post("/v1/jobs?dry_run=true", plain)

    def submit_pipeline(self, spec: Mapping[str, Any]) -> dict[str, Job]:
        """Queue a job for each of the spec's `steps`, and return them by name."""
        with uploads.uploaded(self.connection, spec) as plain:
            return {name: Job(self.connection, job) for name, job in self.connection.submit_pipeline(plain).items()}

    def run(self, spec: Mapping[str, Any], *, progress: bool = True) -> Job:
        """Submit and wait. Interrupting this cancels the job."""
        job = self.submit(spec)
        try:
            return job.wait(progress=progress)
        except KeyboardInterrupt:
            with suppress(CogfitError):
                job.cancel()
            raise

    def fit(
        self,
        data: Uploadable | Dataset | Json,
        model: str | Json | None = None,
        *,
        progress: bool = True,
        **fields: Any,
    ) -> Job:
        """Run a fit, by default of `actr_lba` or of a preset's model. The keywords are the spec's other fields."""
        model = model or (None if fields.get("preset") else "actr_lba")
        named = {
            key: {"name": choice} if isinstance(choice, str) else choice
            for key, choice in (("model", model), ("method", fields.pop("method", None)))
            if choice
        }
        return self.run({"task": "fit", "data": data, **named, **fields}, progress=progress)

    def export(
        self,
        jobs: str | Job | Iterable[str | Job],
        path: str | os.PathLike[str],
        *,
        data: bool = True,
        license: str | None = None,
        overwrite: bool = False,
    ) -> None:
        """Write a job or several as a bundle, with their parents. `license` is the URL of the bundle's licence."""
        # Each is fetched first. Only a service that has answered is waited for while it draws the figures.
        given = [jobs] if isinstance(jobs, str | Job) else jobs
        ids = [self.job(job.id if isinstance(job, Job) else job).id for job in given]
        if not ids:
            raise UsageError("Give at least one job.")
        bundles.check_target(target := Path(path).expanduser(), overwrite=overwrite)
        bundles.export(self.connection, ids, target, data=data, license=license)

    def submit_bundle(self, path: str | os.PathLike[str], *data: Uploadable) -> dict[str, Job]:
        """Queue a bundle's jobs, and return them by name. `data` are the files that were left out of it.

        Once a job has succeeded, its `json["rerun"]` says how far its tables are from the bundle's.
        """
        reply = bundles.submit(self.connection, path, data)
        for warning in reply["warnings"]:
            display.say(f"Note: {warning}")
        return {name: Job(self.connection, job) for name, job in reply["steps"].items()}

    def job(self, id: str) -> Job:
        return Job(self.connection, self.connection.get(f"/v1/jobs/{_segment(id)}"))

    def dataset(self, id: str) -> Dataset:
        return Dataset(self.connection, self.connection.get(f"/v1/datasets/{_segment(id)}"))

    def jobs(
        self,
        state: str | None = None,
        *,
        task: str | None = None,
        model: str | None = None,
        dataset: str | Dataset | None = None,
        labels: Mapping[str, str | None] | None = None,
        since: date | str | None = None,
        until: date | str | None = None,
    ) -> Iterator[Job]:
        """Iterate over the project's jobs that meet all the filters, newest first. A label of None matches any."""
        filters = {
            "dataset": dataset.id if isinstance(dataset, Dataset) else dataset,
            "label": [key if value is None else f"{key}:{value}" for key, value in (labels or {}).items()],
            "since": since and str(since),
            "until": until and str(until),
        }
        jobs = self.connection.items("/v1/jobs", state=state, task=task, model=model, **filters)
        return (Job(self.connection, job) for job in jobs)

    def datasets(self) -> Iterator[Dataset]:
        return (Dataset(self.connection, dataset) for dataset in self.connection.items("/v1/datasets"))

    def usage(self) -> Json:
        """Measure what the project stores: its `datasets`, `jobs` and `bytes`, with its `quota`."""
        return self.connection.get("/v1/usage")

    def prune(self, older_than: timedelta | str, *, dry_run: bool = False) -> Json:
        """Delete the `jobs` and `datasets` past an age, such as "90d", that no newer job depends on, and count them."""
        age = older_than if isinstance(older_than, timedelta) else amounts.duration(str(older_than))
        return self.connection.post("/v1/prune", {"older_than_days": age / timedelta(days=1), "dry_run": dry_run})

    def estimates(
        self, *, participant: str | None = None, parameter: str | None = None, model: str | None = None
    ) -> pd.DataFrame:
        """Fetch the estimates of all the project's jobs."""
        filters = {"participant": participant, "parameter": parameter, "model": model}
        return dataframes.from_rows(self.connection.items("/v1/estimates", limit=10_000, **filters))


def _segment(id: str) -> str:
    if not id.isidentifier():
        raise UsageError(f"{id!r} is not an id.")
    return id
