"""Runs a job, a pipeline or a bundle for the command line, and follows it to its end."""

from contextlib import suppress
from pathlib import Path

from cogfit import Client, Job, bundles, display, showing, uploads
from cogfit.connection import Connection, Json
from cogfit.errors import CogfitError, IncompleteError, UsageError


def run_job(spec: Json, folder: Path, out: Path | None, *, is_dry: bool = False) -> None:
    """Runs a job or a pipeline. A file that the spec names is relative to `folder`."""
    is_pipeline, spec = "steps" in spec, uploads.located(spec, folder)
    if is_dry:
        return _dry_run(spec)
    if out:
        out.mkdir(parents=True, exist_ok=True)

    with Client() as client:
        jobs = client.submit_pipeline(spec) if is_pipeline else {"": client.submit(spec)}
        return _follow(client, jobs, out, shown=list(jobs)[-1])


def run_bundle(path: Path, data: list[Path], out: Path | None) -> None:
    """Repeats a bundle, and prints how far the new tables are from its own."""
    if out:
        out.mkdir(parents=True, exist_ok=True)
    with Client() as client:
        jobs = client.submit_bundle(path, *data)
        try:
            _follow(client, jobs, out, shown=None)
        finally:
            if all(job.state == "succeeded" for job in jobs.values()):
                lines = bundles.verdict({name: job.json["rerun"] for name, job in jobs.items()})
                print(display.printable("\n".join(lines)))


def _follow(client: Client, jobs: dict[str, Job], out: Path | None, shown: str | None) -> None:
    """Waits for each step, and saves it. A lone job has the empty name, and one step's main table may be `shown`."""
    failures = []
    try:
        for name, job in jobs.items():
            display.say(f"Job {job.id}" + f" ({name})" * bool(name))
            showing.reading(job.json)
            try:
                _deliver(client.connection, job.wait(), out and out / name, is_shown=name == shown)
            except CogfitError as error:  # the other steps' results are still worth having
                failures.append(type(error)(f"In the step {name}: {error}") if name else error)
    except KeyboardInterrupt:
        client.connection.patience = 0
        for job in jobs.values():
            with suppress(CogfitError):
                job.cancel()
        raise
    if failures:
        for later in failures[1:]:
            if isinstance(later, IncompleteError):  # Any other most likely follows from the first.
                display.say(f"Error: {later}")
        raise failures[0]


def _dry_run(spec: Json) -> None:
    if "steps" in spec:
        raise UsageError("--dry-run takes one job, since a pipeline's later steps read what the earlier ones make.")
    with Client() as client:
        plan = client.dry_run(spec)
    showing.plan(plan)


def _deliver(connection: Connection, job: Job, out: Path | None, *, is_shown: bool) -> None:
    """Saves and shows a job. An error for a missing figure waits until the table and the warnings are shown."""
    incomplete = None
    try:
        if out:
            save(job, out)
    except IncompleteError as error:
        incomplete = error
    if is_shown:
        showing.main_table(connection, job.json)
    showing.remarks(connection, job.json)
    if incomplete:
        raise incomplete


def save(job: Job, out: Path) -> None:
    job.save(out)
    display.say(f"The results are in {out}. Start with report.html.")
