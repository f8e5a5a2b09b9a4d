"""The `cogfit` command. Each command imports what it needs, so that the help is quick."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from cogfit import job_commands, optional_server, storage_commands
from cogfit.errors import CogfitError, UsageError

app = typer.Typer(
    help="Fit cognitive models to choices and response times.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Write the tables, figures, report and provenance here.")]


def _many(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


Many = list[str] | None
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only say how the data would be read.")]
Settings = Annotated[
    Many, typer.Option("--set", metavar="FIELD=VALUE", help="Any field of the spec, such as select.above_chance=false.")
]


@app.command()
def fit(
    file: Annotated[Path, typer.Argument(help="A table with a row for each trial, or a folder or archive of them.")],
    out: Out = None,
    people: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table with a row for each participant, such as their group.")
    ] = None,
    by: Annotated[Many, _many("COLUMN", "Fit each level apart.")] = None,
    column: Annotated[Many, _many("ROLE=NAME", "The column for a role; ROLE= for none.")] = None,
    yes: Annotated[Many, _many("ROLE=VALUES", "The values that mean yes, such as study=STUDY.")] = None,
    no: Annotated[Many, _many("ROLE=VALUES", "Beside --yes, the values that mean no; ROLE= for a blank.")] = None,
    unit: Annotated[Many, _many("s|ms", "Of the RTs, or as onset=UNIT; by default it is inferred.")] = None,
    read: Annotated[Many, _many("OPTION=VALUE", "How to read the file, such as sheet=data.")] = None,
    where: Annotated[
        Many, _many("COLUMN=VALUES", "Keep the rows with one of these values, as a,b or as MIN..MAX.")
    ] = None,
    keep: Annotated[Many, _many("practice|copies", "Count these trials too.")] = None,
    rt: Annotated[
        tuple[float, float] | None, typer.Option(metavar="MIN MAX", help="Keep these RTs, in seconds.")
    ] = None,
    min_trials: Annotated[int | None, typer.Option(help="Leave out a fit with fewer.")] = None,
    min_errors: Annotated[int | None, typer.Option(help="Leave out a fit with fewer.")] = None,
    deadline: Annotated[
        str | None, typer.Option(metavar="SECONDS|COLUMN", help="Count misses as slower than this.")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            help="actr_lba, the default; actr_memory, actr_zero_back, ddm, lba, lnr, rdm, or one that is installed."
        ),
    ] = None,
    fix: Annotated[Many, _many("NAME=VALUE", "Fix a parameter.")] = None,
    free: Annotated[Many, _many("NAME", "Free a parameter that is fixed by default.")] = None,
    share: Annotated[Many, _many("NAME", "Estimate one value of a parameter for everyone.")] = None,
    formula: Annotated[Many, _many("NAME=FORMULA", "Let a parameter vary, such as B=emphasis.")] = None,
    method: Annotated[str | None, typer.Option(help="map, the default; ml, bayes or rmse_powell.")] = None,
    check_by: Annotated[Many, _many("COLUMN", "Split the checks of the fit by this column.")] = None,
    no_intervals: Annotated[bool, typer.Option("--no-intervals", help="Skip them, which is quicker.")] = False,
    preset: Annotated[str | None, typer.Option(help="A paper's own settings, such as rice_stocco_2021.")] = None,
    seed: Annotated[int | None, typer.Option(help="By default one is drawn and recorded.")] = None,
    settings: Settings = None,
    dry_run: DryRun = False,
) -> None:
    """Fit a model to each participant's trials."""
    from cogfit import fit_flags as flags
    from cogfit.running import run_job

    spec = flags.given(
        task="fit",
        data={"file": file, "read": flags.read(read)},
        people=people and {"data": {"file": people}},
        columns=flags.columns(column, yes, no),
        units=flags.units(unit),
        by=by,
        select=flags.given(where=flags.where(where), keep=keep, rt=rt, min_trials=min_trials, min_errors=min_errors),
        deadline=deadline and flags.number_or_text(deadline),
        model=flags.given(
            name=model or (None if preset else "actr_lba"), parameters=flags.parameters(fix, free, share, formula)
        ),
        method=flags.given(name=method, intervals=False if no_intervals else None),
        checks=flags.given(by=check_by),
        preset=preset,
        seed=seed,
    )
    try:
        run_job(flags.with_settings(spec, settings), Path(), out, is_dry=dry_run)
    except UsageError as error:
        raise UsageError(f"{error}{flags.hint(error.problem.get('pointer'), str(error))}") from None


@app.command()
def run(
    spec: Annotated[Path, typer.Argument(help="A job or a pipeline, in JSON or YAML; or a bundle.")],
    out: Out = None,
    data: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", exists=True, help="A file or folder that was left out of the bundle."),
    ] = None,
    settings: Settings = None,
    dry_run: DryRun = False,
) -> None:
    """Run any job or pipeline, first uploading the files that it names; or repeat a bundle."""
    from cogfit.bundles import is_bundle
    from cogfit.fit_flags import with_settings
    from cogfit.running import run_bundle, run_job

    if not is_bundle(spec):
        if data:
            raise UsageError("--data is for a bundle. A spec names its own files.")
        return run_job(with_settings(_read_spec(spec), settings), spec.parent, out, is_dry=dry_run)
    if settings or dry_run:
        raise UsageError("A bundle is repeated as it is, and takes neither --set nor --dry-run.")
    return run_bundle(spec, data or [], out)


@app.command()
def export(
    jobs: Annotated[list[str], typer.Argument(metavar="JOB...", help="One job's id, or several.")],
    file: Annotated[Path, typer.Argument(metavar="FILE.zip")],
    no_data: Annotated[
        bool, typer.Option("--no-data", help="Leave out the data, and every result that would show them.")
    ] = False,
    license: Annotated[str | None, typer.Option(metavar="URL", help="The licence under which you publish it.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file, if it is there.")] = False,
) -> None:
    """Write jobs with their parents, data and results as a bundle, which `cogfit run` repeats."""
    from cogfit import Client, amounts, bundles, display

    bundles.check_target(file, overwrite=overwrite)  # No service is started for a mistyped name.
    with Client() as client:
        client.export(jobs, file, data=not no_data, license=license, overwrite=overwrite)
    holds = "It has no data, only their hashes." if no_data else "It holds the data, which --no-data leaves out."
    display.say(f"The bundle is {file} ({amounts.bytes_text(file.stat().st_size)}). {holds}")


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


app.add_typer(job_commands.app, name="jobs")
storage_commands.add_to(app)
optional_server.add_commands(app)


def main() -> None:
    try:
        app()
    except (CogfitError, OSError) as error:
        from cogfit.display import say

        say(f"Error: {error}")
        sys.exit(error.exit_code if isinstance(error, CogfitError) else 1)
