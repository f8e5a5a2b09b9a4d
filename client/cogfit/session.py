"""Runs one job for the command line, on whichever service there is."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cogfit import display
from cogfit.client import Client, Json
from cogfit.errors import CogfitError, UsageError
from cogfit.launcher.attach import attach


@contextmanager
def connect() -> Iterator[Client]:
    """To the service at COGFIT_URL, or else to the home's embedded stack."""
    if url := os.environ.get("COGFIT_URL"):
        key = os.environ.get("COGFIT_API_KEY", "").strip()
        if not (key and key.isascii() and key.isprintable()):
            raise UsageError("COGFIT_URL is set, so COGFIT_API_KEY must hold that service's key.")
        yield Client(url, key)
    else:
        with attach(report=display.say) as stack:
            yield stack.client()


def run_job(spec: Json, folder: Path, out: Path | None) -> None:
    """A file that the spec names is relative to `folder`."""
    path = _data_file(spec.get("data"), folder)
    if out:
        out.mkdir(parents=True, exist_ok=True)

    with connect() as client:
        if path:
            spec = spec | {"data": client.upload(path, spec["data"].get("read"))["id"]}
        try:
            job = client.submit(spec)
        except UsageError:
            if path:  # or each retry of a spec would leave a copy behind
                client.request("DELETE", f"/v1/datasets/{spec['data']}")
            raise
        display.say(f"Job {job['id']}")
        try:
            with display.progress() as update:
                job = client.wait(job, update)
        except KeyboardInterrupt:
            with suppress(CogfitError):
                client.cancel(job)
            raise
        if out:
            _save(client, job, out)
        _show(client, job)


def _data_file(data: object, folder: Path) -> Path | None:
    """The file to upload, checked before any stack is started for it."""
    if not (isinstance(data, dict) and "file" in data):
        return None
    if unknown := set(data) - {"file", "read"}:
        raise UsageError(f"/data: Unknown key {unknown.pop()!r}. Choose from 'file', 'read'.")
    if not (path := folder / str(data["file"])).exists():
        raise UsageError(f"There is no file {path}.")
    return path


def _save(client: Client, job: Json, out: Path) -> None:
    for table in job["tables"]:
        (out / f"{table}.csv").write_bytes(client.csv(job, table))
    provenance = client.get(job["links"]["provenance"])
    (out / "provenance.json").write_text(json.dumps(provenance, indent=2) + "\n")
    display.say(f"Tables and provenance are in {out}")


def _show(client: Client, job: Json) -> None:
    if sys.stdout.isatty():
        display.print_estimates(client.rows(job, "estimates"))
    else:
        sys.stdout.buffer.write(client.csv(job, "estimates"))
    sys.stdout.flush()
    for warning in job["warnings"]:
        display.say(f"Note: {warning}")
    fits = client.rows(job, "fits")
    unfitted = [fit for fit in fits if fit["loglik"] is None]
    for fit in unfitted[:10]:
        group = list(fit.values())[: list(fit).index("n_trials")]
        display.say(f"Not fitted: {', '.join(group)}. {fit['message']}")
    if len(unfitted) == len(fits):
        raise CogfitError("No group could be fitted.")
