"""`cogfit quotas`: what each project stores, and how much it may."""

from typing import Annotated

import typer

app = typer.Typer(help="Show and limit what each project stores.", no_args_is_help=True)


@app.command("list")
def list_projects() -> None:
    """Each project's datasets, jobs, size and quota."""
    from cogfit import amounts, display
    from cogfit_db import usage
    from cogfit_server import admin

    rows = []
    with admin.transaction() as connection:
        for project in usage.all_projects(connection):
            datasets, jobs, size = usage.measure(connection, project.id)
            quota = "default" if project.quota is None else amounts.bytes_text(project.quota)
            counts = {"project": project.name, "datasets": datasets, "jobs": jobs}
            rows.append(counts | {"size": amounts.bytes_text(size), "quota": quota})
    display.print_rows(rows)


@app.command("set")
def set_quota(
    project: str,
    size: Annotated[str, typer.Argument(help="Such as 50GB, or `default` for COGFIT_MAX_PROJECT_BYTES.")],
) -> None:
    """Refuse a project's uploads and new jobs once it stores so much. Nothing is deleted."""
    from cogfit import amounts
    from cogfit.errors import UsageError
    from cogfit_db import usage
    from cogfit_server import admin

    most = None if size == "default" else amounts.byte_count(size)
    with admin.transaction() as connection:
        if not usage.set_quota(connection, project, most):
            raise UsageError(f"There is no project {project!r}. `cogfit quotas list` shows them.")
