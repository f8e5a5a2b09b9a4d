"""Saves jobs as a bundle, and has a service repeat one. The service does all the reading and the writing."""

import os
import zipfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from cogfit import uploads
from cogfit.connection import Connection, Json
from cogfit.errors import UsageError
from cogfit.uploads import Uploadable


def is_bundle(path: Path) -> bool:
    """Some browsers unzip what they download, so a folder is taken for a bundle too."""
    return path.is_dir() or path.suffix.lower() == ".zip" or (path.is_file() and zipfile.is_zipfile(path))


def check_target(path: Path, *, overwrite: bool) -> None:
    if path.suffix.lower() != ".zip":
        raise UsageError(f"A bundle is a zip file. Name it so, and not {path.name}.")
    if not path.parent.is_dir():
        raise UsageError(f"There is no folder {path.parent}.")
    if path.exists() and not overwrite:
        raise UsageError(f"{path} is there already. Choose another name, or ask to overwrite it.")


def export(connection: Connection, job_ids: Sequence[str], path: Path, *, data: bool, license: str | None) -> None:
    query: Json = {"also": list(job_ids[1:]), "data": data} | ({"license": license} if license else {})
    connection.save(f"/v1/jobs/{job_ids[0]}/bundle", path, **query)


def submit(connection: Connection, path: str | os.PathLike[str], data: Sequence[Uploadable]) -> Json:
    """Returns the new jobs under `steps`, and any `warnings`."""
    with ExitStack() as stack:
        given = [("file", path), *(("data", each) for each in data)]
        files = [(field, stack.enter_context(uploads.opened(each))) for field, each in given]
        reply: Json = connection.request("POST", "/v1/bundles", files=files).json()
    return reply


def verdict(reruns: dict[str, Json]) -> list[str]:
    """Words how far each step's tables are from the bundle's, and ends with the largest difference of all."""
    lines = []
    for name, rerun in reruns.items():
        faults = [f"differs by up to {rerun['largest_difference']:.3g}, in {rerun['where']}"] * bool(rerun["where"])
        faults += [f"has other rows, columns or text in {', '.join(rerun['mismatches'])}"] * bool(rerun["mismatches"])
        absent = f" (not in the bundle: {', '.join(rerun['not_compared'])})" * bool(rerun["not_compared"])
        lines.append(f"{name}: {'; '.join(faults) or 'identical'}{absent}")
    if all(rerun["identical"] for rerun in reruns.values()):
        return [*lines, "Every table in the bundle came out identical. The largest difference is 0."]
    name, worst = max(reruns.items(), key=lambda step: step[1]["largest_difference"])
    place = f", in {name}/{worst['where']}" if worst["where"] else " between numbers that could be compared"
    return [*lines, f"The tables differ. The largest difference is {worst['largest_difference']:.3g}{place}."]
