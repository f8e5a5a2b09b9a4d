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

_FILE_FIELDS = ("data", "schedule", "values")
_MOST_SHOWN = 100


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
    paths = {field: path for field in _FILE_FIELDS if (path := _file(spec, field, folder))}
    if out:
        out.mkdir(parents=True, exist_ok=True)

    with connect() as client:
        uploaded: dict[str, str] = {}
        try:
            for field, path in paths.items():
                uploaded[field] = client.upload(path, spec[field].get("read"))["id"]
            job = client.submit(spec | uploaded)
        except UsageError:
            for dataset in uploaded.values():  # or each retry of a spec would leave a copy behind
                client.request("DELETE", f"/v1/datasets/{dataset}")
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


def _file(spec: Json, field: str, folder: Path) -> Path | None:
    """The file to upload, checked before any stack is started for it."""
    data = spec.get(field)
    if not (isinstance(data, dict) and "file" in data):
        return None
    if unknown := set(data) - {"file", "read"}:
        raise UsageError(f"/{field}: Unknown key {unknown.pop()!r}. Choose from 'file', 'read'.")
    if not (path := folder / str(data["file"])).exists():
        raise UsageError(f"There is no file {path}.")
    return path


def _save(client: Client, job: Json, out: Path) -> None:
    for table in job["tables"]:
        (out / f"{table}.csv").write_bytes(client.csv(job, table))
    for figure in job["figures"]:
        (out / f"{figure}.svg").write_bytes(client.request("GET", job["links"][f"figures/{figure}"]).content)
    provenance = client.get(job["links"]["provenance"])
    (out / "provenance.json").write_text(json.dumps(provenance, indent=2) + "\n")
    display.say(f"The results are in {out}")


def _show(client: Client, job: Json) -> None:
    main = job["tables"][0]
    if sys.stdout.isatty():
        rows = client.rows(job, main, most=None if main == "estimates" else _MOST_SHOWN + 1)
        display.print_table(rows if main == "estimates" else rows[:_MOST_SHOWN])
        if main != "estimates" and len(rows) > _MOST_SHOWN:
            display.say(f"These are the first {_MOST_SHOWN} rows. Use --out, or a pipe, for all of them.")
    else:
        sys.stdout.buffer.write(client.csv(job, main))
    sys.stdout.flush()
    for row in client.rows(job, "correlations") if "correlations" in job["tables"] else ():
        if row["r"] is not None:
            display.say(f"Predicted against observed {row['measure']}: r = {row['r']:.2f} over {row['n']:,} fits")
    for warning in job["warnings"]:
        display.say(f"Note: {warning}")
    if "fits" in job["tables"]:
        _report_unfitted(client.rows(job, "fits"))


def _report_unfitted(fits: list[Json]) -> None:
    unfitted = [fit for fit in fits if not fit["fitted"]]
    for fit in unfitted[:10]:
        group = list(fit.values())[: list(fit).index("n_trials")]
        display.say(f"Not fitted: {', '.join(map(str, group))}. {fit['message']}")
    if len(unfitted) == len(fits):
        raise CogfitError("No group could be fitted.")
