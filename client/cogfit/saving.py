"""Writes a job's results into a folder, where they replace earlier results but never a file of the user's."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cogfit import display
from cogfit.connection import Connection, Json
from cogfit.errors import CogfitError, IncompleteError, UsageError

_LIST, _REPORT, _PROVENANCE = ".cogfit-files", "report.html", "provenance.json"


def saved_in(folder: Path) -> list[str]:
    """Names the results that have been saved in a folder."""
    return (folder / _LIST).read_text().split() if (folder / _LIST).exists() else []


def save(connection: Connection, job: Json, folder: Path) -> None:
    path = job["links"]["self"]
    tables = {f"{name}.csv": f"{path}/tables/{name}" for name in job["tables"]}
    files = {name: f"{path}/files/{name}" for name in job["files"]}
    figures = {f"{name}.svg": f"{path}/figures/{name}" for name in job["figures"]}
    _claim(folder, [*tables, *files, *figures, _REPORT, _PROVENANCE], job["id"])

    (folder / _PROVENANCE).write_text(json.dumps(connection.get(f"{path}/provenance"), indent=2) + "\n")
    with ThreadPoolExecutor(4) as pool:
        downloads = [pool.submit(connection.save, part, folder / name, format="csv") for name, part in tables.items()]
        downloads += [pool.submit(connection.save, part, folder / name) for name, part in files.items()]
        drawings = [pool.submit(_save_rendering, connection, part, folder / name) for name, part in figures.items()]
        try:
            for download in downloads:
                download.result()
            failures = [drawing.result() for drawing in drawings]
        finally:
            pool.shutdown(cancel_futures=True)
    failures.append(_save_rendering(connection, f"{path}/report", folder / _REPORT))  # It reuses the figures.
    if any(failures):
        raise IncompleteError("\n".join([*filter(None, failures), f"All the other results are in {folder}."]))


def _claim(folder: Path, names: list[str], job_id: str) -> None:
    """Adds the names to the folder's list of results, unless one is the user's own file."""
    folder.mkdir(parents=True, exist_ok=True)
    earlier = saved_in(folder)
    for name in names:
        if name not in earlier and (folder / name).exists():
            advice = f"Save the results elsewhere: cogfit jobs download {job_id} --out DIR"
            raise UsageError(f"{folder / name} is not a result of cogfit's, and would be overwritten. {advice}")
    (folder / _LIST).write_text("\n".join(sorted({*earlier, *names})))
    # They would pass for this job's. Deleting them could lose what a user wants, such as a simulation's true values.
    if left := [name for name in earlier if name not in names and (folder / name).exists()]:
        display.say(f"Note: These files in {folder} are from an earlier job, and not this one: {', '.join(left)}.")


def _save_rendering(connection: Connection, path: str, target: Path) -> str | None:
    """Saves a figure or the report. Returns why the service could not render it, if it could not."""
    try:
        connection.save(path, target)
    except CogfitError as error:
        if error.problem.get("status", 0) < 500:  # The fault lies with the request or the connection.
            raise
        target.unlink(missing_ok=True)  # An earlier job's would pass for this one's.
        return f"{target.name} was not written. {error}"
    return None
