"""`cogfit jobs`: the jobs that the service keeps."""

from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(help="List, show, cancel and download jobs.", no_args_is_help=True)

Id = Annotated[str, typer.Argument(metavar="JOB", help="The job's id.")]


@app.command("list")
def list_jobs(
    state: Annotated[str | None, typer.Option(help="Such as running or failed.")] = None,
    limit: Annotated[int, typer.Option(min=1)] = 20,
) -> None:
    """The newest jobs."""
    from cogfit import Client, display

    with Client() as client:
        rows = [
            {
                "id": job.id,
                "task": job.json["task"],
                "state": job.state,
                "progress": "{done}/{total}".format(**job.json["progress"]),
                "created": job.json["created_at"][:19] + job.json["created_at"][19:].lstrip(".0123456789"),
                "labels": ", ".join(f"{key}={value}" for key, value in job.spec["labels"].items()),
            }
            for job in islice(client.jobs(state), limit)
        ]
    display.print_rows(rows)


@app.command()
def show(id: Id, as_json: Annotated[bool, typer.Option("--json", help="The job as the API gives it.")] = False) -> None:
    """A job's state and, once it has succeeded, its main table."""
    import json

    from cogfit import Client, session

    with Client() as client:
        if as_json:
            print(json.dumps(client.job(id).json, indent=2))
        else:
            session.show_job(client, client.job(id))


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
    from cogfit import Client, session

    with Client() as client:
        session.save(client.job(id).wait(), out or Path(id))
