"""Runs a job for the command line, and shows what came of it."""

import sys
from contextlib import suppress
from pathlib import Path

from cogfit import Client, Job, bundles, display, uploads
from cogfit.connection import Connection, Json
from cogfit.errors import CogfitError, IncompleteError, UsageError, from_problem

_MOST_SHOWN = 100
_MEASURES = {"rt": ("mean RT", " s", 0.05), "accuracy": ("accuracy", "", 0.03)}
"""Each measure's name, its unit, and the least bias in it that is large."""


def run_job(spec: Json, folder: Path, out: Path | None, *, is_dry: bool = False) -> None:
    """Runs a job or a pipeline. A file that the spec names is relative to `folder`."""
    is_pipeline, spec = "steps" in spec, uploads.located(spec, folder)
    if is_dry:
        return _say_plan(spec)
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
            _say_reading(job.json)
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


def _say_plan(spec: Json) -> None:
    if "steps" in spec:
        raise UsageError("--dry-run takes one job, since a pipeline's later steps read what the earlier ones make.")
    with Client() as client:
        plan = client.dry_run(spec)
    print(
        display.printable(
            "\n".join(
                [
                    *(plan["reading"] or ["The job would be accepted."]),
                    *(f"Note: {warning}" for warning in plan["warnings"]),
                ]
            )
        )
    )


def _say_reading(job: Json) -> None:
    for line in job["reading"]:
        display.say(line)


def _deliver(client: Connection, job: Job, out: Path | None, *, is_shown: bool) -> None:
    """Saves and shows a job. An error for a missing figure waits until the table and the warnings are shown."""
    incomplete = None
    try:
        if out:
            save(job, out)
    except IncompleteError as error:
        incomplete = error
    if is_shown:
        _show(client, job.json)
    _report(client, job.json)
    if incomplete:
        raise incomplete


def save(job: Job, out: Path) -> None:
    job.save(out)
    display.say(f"The results are in {out}. Start with report.html.")


def show_job(client: Client, job: Job) -> None:
    display.say("Job {id} ({task}): {state}, with {progress[done]} of {progress[total]} units done".format(**job.json))
    _say_reading(job.json)
    if job.json["error"]:
        raise CogfitError(str(from_problem(job.json["error"])))
    if job.state == "succeeded":
        _show(client.connection, job.json)
        _report(client.connection, job.json)


def _show(client: Connection, job: Json) -> None:
    main = job["tables"][0]
    if sys.stdout.isatty():
        rows = client.rows(job, main, most=None if main == "estimates" else _MOST_SHOWN + 1)
        display.print_table(rows if main == "estimates" else rows[:_MOST_SHOWN])
        if main != "estimates" and len(rows) > _MOST_SHOWN:
            display.say(f"These are the first {_MOST_SHOWN} rows. Use --out, or a pipe, for all of them.")
    else:
        client.download(job["links"][main], sys.stdout.buffer, format="csv")
    sys.stdout.flush()


def _report(client: Connection, job: Json) -> None:
    for row in client.rows(job, "correlations") if "correlations" in job["tables"] else ():
        if row["bias"] is not None:
            display.say(agreement(row))
    for warning in job["warnings"]:
        display.say(f"Note: {warning}")
    if "fits" in job["tables"]:
        _report_unfitted(client.rows(job, "fits"))


def agreement(row: Json) -> str:
    """Words a row of `correlations`. A correlation is blind to a bias, so beside a large one it is left out."""
    name, unit, large = _MEASURES[row["measure"]]
    fits = f"over {row['n']:,} fit{'s' * (row['n'] != 1)}"
    if abs(row["bias"]) >= large:
        side = "high" if row["bias"] > 0 else "low"
        return f"Predicted {name} is {abs(row['bias']):.2f}{unit} too {side} on average, {fits}"
    correlation = "" if row["r"] is None else f", r = {row['r']:.2f}"
    return f"Predicted {name} is off by {row['mae']:.2f}{unit} on average{correlation}, {fits}"


def _report_unfitted(fits: list[Json]) -> None:
    unfitted = [fit for fit in fits if not fit["fitted"]]
    for fit in unfitted[:10]:
        labels = list(fit.values())[: list(fit).index("n_trials")]
        display.say(f"Not fitted: {', '.join(map(str, labels))}. {fit['message']}")
    if len(unfitted) == len(fits):
        raise CogfitError("No participant could be fitted.")
