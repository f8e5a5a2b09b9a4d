"""Runs one job for the command line, on whichever service there is."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cogfit import display, uploads
from cogfit.client import Client, Json
from cogfit.errors import CogfitError, UsageError
from cogfit.launcher.attach import attach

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
    """A job or a pipeline. A file that the spec names is relative to `folder`."""
    is_pipeline, files = "steps" in spec, uploads.find(spec, folder)
    if out:
        out.mkdir(parents=True, exist_ok=True)

    with connect() as client:
        with uploads.uploaded(client, files):
            jobs = client.submit_pipeline(spec) if is_pipeline else {"": client.submit(spec)}
        failures = []
        try:
            for name, job in jobs.items():
                display.say(f"Job {job['id']}" + f" ({name})" * is_pipeline)
                try:
                    _follow(client, job, out and out / name, is_last=name == list(jobs)[-1])
                except CogfitError as error:  # the other steps' results are still worth having
                    failures.append(type(error)(f"In the step {name}: {error}") if is_pipeline else error)
        except KeyboardInterrupt:
            client.patience = 0
            for job in jobs.values():
                with suppress(CogfitError):
                    client.cancel(job)
            raise
        if failures:
            raise failures[0]


def _follow(client: Client, job: Json, out: Path | None, *, is_last: bool) -> None:
    with display.progress() as update:
        job = client.wait(job, update)
    if out:
        _save(client, job, out)
    if is_last:
        _show(client, job)
    _report(client, job)


def _save(client: Client, job: Json, out: Path) -> None:
    out.mkdir(exist_ok=True)
    for table in job["tables"]:
        with (out / f"{table}.csv").open("wb") as file:
            client.write_csv(job, table, file)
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
        client.write_csv(job, main, sys.stdout.buffer)
    sys.stdout.flush()


def _report(client: Client, job: Json) -> None:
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
