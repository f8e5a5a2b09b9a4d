"""The commands that run and administer a service. Each imports what it needs, so that the help is quick."""

from pathlib import Path
from typing import Annotated

import typer

from cogfit_server import quotas

keys = typer.Typer(help="Make, list and revoke API keys.", no_args_is_help=True)

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]
Workers = Annotated[int | None, typer.Option(min=1, help="Worker processes; by default one a core, up to 16.")]


def add_to(app: typer.Typer) -> None:
    """Adds these commands to the client's command line, which finds this function by its name."""
    for command in (serve, stop, systemd, api, worker, migrate, backup, restore):
        app.command()(command)
    app.add_typer(keys, name="keys")
    app.add_typer(quotas.app, name="quotas")


def serve(host: Host = "127.0.0.1", port: Port = 8000, workers: Workers = None) -> None:
    """Serve the API, with workers, on the embedded Postgres and broker."""
    from cogfit_server import serving

    serving.serve(host, port, workers)


def stop(
    force: Annotated[
        bool, typer.Option("--force", help="Also free the home from a host that has gone silent.")
    ] = False,
) -> None:
    """Stop this home's embedded stack. Unfinished jobs carry on at its next start."""
    from cogfit_server import serving

    serving.stop(force=force)


def systemd(host: Host = "127.0.0.1", port: Port = 8000, workers: Workers = None) -> None:
    """Print a systemd unit that keeps `serve` running on this home."""
    from cogfit_server import systemd

    print(systemd.unit(host, port, workers), end="")


def api(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Serve only the API, for a deployment."""
    from cogfit_server import listeners, parts

    listener = listeners.listen(host, port)
    parts.api(listener, lambda: listeners.announce(listeners.url_of(listener)))


def worker(workers: Workers = None) -> None:
    """Run only workers, for a deployment."""
    from cogfit_server import parts

    parts.worker(workers)


def migrate() -> None:
    """Bring the database up to this version's schema."""
    from cogfit_server import admin

    admin.migrate()


def backup(file: Annotated[Path, typer.Argument(help="A new file, or - for standard output.")]) -> None:
    """Write all datasets, jobs, results and keys to one file. The service may be running."""
    from cogfit_server import backups

    backups.back_up(file)


def restore(file: Annotated[Path, typer.Argument(help="What `backup` wrote, or - for standard input.")]) -> None:
    """Fill a new home or database from a backup."""
    from cogfit_server import backups

    backups.restore(file)


@keys.command("create")
def create_key(
    project: Annotated[str, typer.Option(help="Keys of one project share its data.")] = "default",
    name: Annotated[str, typer.Option(help="Whose key it is, for provenance.")] = "unnamed",
    read_only: Annotated[bool, typer.Option("--read-only", help="It can make and delete nothing.")] = False,
    operator: Annotated[bool, typer.Option("--operator", help="/metrics shows it the whole service.")] = False,
) -> None:
    """Print a new key. It cannot be shown again."""
    from cogfit_server import admin

    print(admin.create_key(project, name, read_only=read_only, operator=operator))


@keys.command("list")
def list_keys() -> None:
    """Each key's id, project, name, rights and state."""
    from cogfit_server import admin

    print(*admin.list_keys(), sep="\n")


@keys.command("revoke")
def revoke_key(key_id: Annotated[str, typer.Argument(help="The id that `keys list` shows.")]) -> None:
    """Stop a key from working."""
    from cogfit_server import admin

    admin.revoke_key(key_id)
