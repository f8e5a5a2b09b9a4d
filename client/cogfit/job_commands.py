"""`cogfit jobs`: the jobs that the service keeps."""

from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from cogfit.errors import UsageError

app = typer.Typer(help="Find, show, label, cancel, download and delete jobs.", no_args_is_help=True)

Id = Annotated[str, typer.Argument(metavar="JOB", help="The job's id.")]


@app.command("list")
def list_jobs(
    state: Annotated[str | None, typer.Option(help="Such as running or failed.")] = None,
    task: Annotated[str | None, typer.Option(help="Such as fit.")] = None,
    model: Annotated[str | None, typer.Option(help="Such as lba.")] = None,
    dataset: Annotated[str | None, typer.Option(metavar="ID", help="Jobs that read this dataset.")] = None,
    label: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Or a key alone.")] = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="Submitted then or later, in UTC.")] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="Submitted before then.")] = None,
    limit: Annotated[int, typer.Option(min=1)] = 20,
) -> None:
    """The newest jobs that meet all the filters."""
    from cogfit import Client, amounts, display

    with Client() as client:
        jobs = client.jobs(
            state, task=task, model=model, dataset=dataset, labels=_pairs(label), since=since, until=until
        )
        rows = [
            {
                "id": job.id,
                "task": job.json["task"],
                "state": job.state,
                "progress": "{done}/{total}".format(**job.json["progress"]),
                "created": amounts.to_the_second(job.json["created_at"]),
                "labels": ", ".join(f"{key}={value}" for key, value in job.labels.items()),
            }
            for job in islice(jobs, limit)
        ]
    display.print_rows(rows)


def _pairs(texts: list[str] | None) -> dict[str, str | None]:
    return {key: value if equals else None for key, equals, value in (text.partition("=") for text in texts or ())}


@app.command("label")
def label_job(
    id: Id,
    labels: Annotated[list[str] | None, typer.Argument(metavar="KEY=VALUE...")] = None,
    remove: Annotated[list[str] | None, typer.Option(metavar="KEY", help="Remove this label.")] = None,
) -> None:
    """Set or remove some of a job's labels."""
    from cogfit import Client, display

    if None in (changes := _pairs(labels)).values():
        raise UsageError("Give each label as KEY=VALUE.")
    with Client() as client:
        job = client.job(id).label(dict.fromkeys(remove or ()) | changes)
    display.print_rows([{"label": key, "value": value} for key, value in job.labels.items()])


@app.command()
def delete(ids: Annotated[list[str], typer.Argument(metavar="JOB...", help="Their ids.")]) -> None:
    """Delete jobs that have ended, with their results."""
    from cogfit import Client, display

    with Client() as client:
        # The last to end goes first, since it may have read the others.
        jobs = sorted(map(client.job, dict.fromkeys(ids)), key=lambda job: job.json["finished_at"] or "", reverse=True)
        for job in jobs:
            job.delete()
            display.say(f"Job {job.id} is deleted.")


@app.command()
def show(id: Id, as_json: Annotated[bool, typer.Option("--json", help="The job as the API gives it.")] = False) -> None:
    """A job's state and, once it has succeeded, its main table."""
    import json

    from cogfit import Client, showing

    with Client() as client:
        if as_json:
            print(json.dumps(client.job(id).json, indent=2))
        else:
            showing.overview(client.connection, client.job(id))


@app.command()
def cancel(id: Id) -> None:
    """Stop a job that has not ended."""
    from cogfit import Client, display

    with Client() as client:
        display.say(f"Job {client.job(id).cancel().id} is cancelled.")


@app.command()
def download(
    id: Id, out: Annotated[Path | None, typer.Option(metavar="DIR", help="By default, the job's id.")] = None
) -> None:
    """Wait for a job, and write its tables, figures, report and provenance."""
    from cogfit import Client, running

    with Client() as client:
        running.save(client.job(id).wait(), out or Path(id))
