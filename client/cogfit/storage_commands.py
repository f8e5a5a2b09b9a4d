"""`cogfit datasets`, `usage` and `prune`: what a project stores."""

from itertools import islice
from typing import Annotated

import typer

datasets = typer.Typer(help="List and delete uploaded files.", no_args_is_help=True)


def add_to(app: typer.Typer) -> None:
    app.add_typer(datasets, name="datasets")
    for command in (usage, prune):
        app.command()(command)


@datasets.command("list")
def list_datasets(limit: Annotated[int, typer.Option(min=1)] = 20) -> None:
    """The newest datasets."""
    from cogfit import Client, amounts, display

    with Client() as client:
        rows = [
            {
                "id": dataset.id,
                "name": dataset.json["name"],
                "rows": dataset.json["shape"]["rows"],
                "size": amounts.bytes_text(dataset.json["size"]),
                "created": amounts.to_the_second(dataset.json["created_at"]),
            }
            for dataset in islice(client.datasets(), limit)
        ]
    display.print_rows(rows)


@datasets.command()
def delete(ids: Annotated[list[str], typer.Argument(metavar="DATASET...", help="Their ids.")]) -> None:
    """Delete datasets that no kept job has read."""
    from cogfit import Client, display

    with Client() as client:
        for dataset in list(map(client.dataset, dict.fromkeys(ids))):
            dataset.delete()
            display.say(f"Dataset {dataset.id} is deleted.")


def usage() -> None:
    """What the project stores, and its quota."""
    from cogfit import Client, amounts, display

    with Client() as client:
        used = client.usage()
    quota = "none" if used["quota"] is None else amounts.bytes_text(used["quota"])
    size = amounts.bytes_text(used["bytes"])
    display.print_rows([{"datasets": used["datasets"], "jobs": used["jobs"], "size": size, "quota": quota}])


def prune(
    older_than: Annotated[str, typer.Option(metavar="AGE", help="Such as 90d; also s, h, w or y.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count them, and delete nothing.")] = False,
) -> None:
    """Delete old jobs and datasets for good, but none that a newer job depends on."""
    from cogfit import Client, amounts, display

    age = amounts.duration(older_than)
    with Client() as client:
        pruned = client.prune(age, dry_run=dry_run)
    jobs, datasets = (f"{pruned[name]:,} {name[:-1] if pruned[name] == 1 else name}" for name in ("jobs", "datasets"))
    display.say(f"{'This would delete' if dry_run else 'Deleted'} {jobs} and {datasets}.")
