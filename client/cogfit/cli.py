"""The `cogfit` command. Each command imports what it needs, so that the help is quick."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from cogfit.errors import CogfitError, UsageError

app = typer.Typer(
    help="Fit cognitive models to choices and response times.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
keys = typer.Typer(help="Make, list and revoke API keys.", no_args_is_help=True)

Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Write the tables, figures and provenance here.")]
Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]
Workers = Annotated[int | None, typer.Option(min=1, help="Worker processes; by default one a core, up to 16.")]


@app.command()
def fit(
    file: Annotated[Path, typer.Argument(help="A table with a row for each trial, or an archive of HCP's files.")],
    by: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Fit each level apart.")] = None,
    column: Annotated[
        list[str] | None, typer.Option(metavar="ROLE=NAME", help="The column for a role; ROLE= for none.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="actr_lba, the default; lba, lnr or actr_zero_back.")] = None,
    preset: Annotated[str | None, typer.Option(help="A paper's own settings, such as rice_stocco_2021.")] = None,
    seed: Annotated[int | None, typer.Option(help="By default one is drawn and recorded.")] = None,
    out: Out = None,
) -> None:
    """Fit each participant's ACT-R memory parameters."""
    from cogfit.session import run_job

    columns: dict[str, str | None] = {}
    for pair in column or []:
        role, equals, name = pair.partition("=")
        if not equals:
            raise UsageError(f"--column takes ROLE=NAME, such as rt=latency; got {pair!r}.")
        columns[role] = name or None
    spec: dict[str, Any] = {"task": "fit", "data": {"file": file}, "columns": columns, "seed": seed}
    if by:  # an empty list would overrule a preset's
        spec["by"] = by
    if preset:
        spec["preset"] = preset
    if model or not preset:
        spec["model"] = {"name": model or "actr_lba"}
    run_job(spec, Path(), out)


@app.command()
def run(spec: Annotated[Path, typer.Argument(help="A job or a pipeline, in JSON or YAML.")], out: Out = None) -> None:
    """Run any job or pipeline, first uploading the files that it names."""
    from cogfit.session import run_job

    run_job(_read_spec(spec), spec.parent, out)


def _read_spec(path: Path) -> dict[str, Any]:
    import json

    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        content = path.read_bytes()
        spec = json.loads(content) if path.suffix.lower() == ".json" else YAML(typ="safe").load(content)
    except (ValueError, YAMLError) as error:
        raise UsageError(f"Cannot read {path}: {error}") from None
    if not isinstance(spec, dict):
        raise UsageError(f"{path} must hold a spec, with the key task or steps.")
    return spec


@app.command()
def serve(host: Host = "127.0.0.1", port: Port = 8000, workers: Workers = None) -> None:
    """Serve the API, with workers, on the embedded Postgres and broker."""
    from cogfit.launcher import parts

    parts.serve(host, port, workers)


@app.command()
def api(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Serve only the API, for a deployment."""
    from cogfit.launcher import parts

    parts.api(parts.listen(host, port))


@app.command()
def worker(workers: Workers = None) -> None:
    """Run only workers, for a deployment."""
    from cogfit.launcher import parts

    parts.worker(workers)


@app.command()
def migrate() -> None:
    """Bring the database up to this version's schema."""
    from cogfit.launcher import admin

    admin.migrate()


@app.command()
def backup(file: Annotated[Path, typer.Argument(help="A new file.")]) -> None:
    """Write all datasets, jobs, results and keys to one file. The service may be running."""
    from cogfit.launcher import backups

    backups.back_up(file)


@app.command()
def restore(file: Annotated[Path, typer.Argument(help="What `cogfit backup` wrote.")]) -> None:
    """Fill a new home or database from a backup."""
    from cogfit.launcher import backups

    backups.restore(file)


@keys.command("create")
def create_key(
    project: Annotated[str, typer.Option(help="Keys of one project share its data.")] = "default",
    name: Annotated[str, typer.Option(help="Whose key it is, for provenance.")] = "unnamed",
    read_only: Annotated[bool, typer.Option("--read-only", help="It can make and delete nothing.")] = False,
    operator: Annotated[bool, typer.Option("--operator", help="/metrics shows it the whole service.")] = False,
) -> None:
    """Print a new key. It cannot be shown again."""
    from cogfit.launcher import admin

    print(admin.create_key(project, name, read_only=read_only, operator=operator))


@keys.command("list")
def list_keys() -> None:
    """Each key's id, project, name, rights and state."""
    from cogfit.launcher import admin

    print(*admin.list_keys(), sep="\n")


@keys.command("revoke")
def revoke_key(key_id: Annotated[str, typer.Argument(help="The id that `keys list` shows.")]) -> None:
    """Stop a key from working."""
    from cogfit.launcher import admin

    admin.revoke_key(key_id)


app.add_typer(keys, name="keys")


def main() -> None:
    try:
        app()
    except (CogfitError, OSError) as error:
        from cogfit.display import say

        say(f"Error: {error}")
        sys.exit(error.exit_code if isinstance(error, CogfitError) else 1)
