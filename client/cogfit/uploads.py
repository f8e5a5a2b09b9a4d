"""The files that a spec names, as `{"file": PATH}`, wherever a dataset's id can stand."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from cogfit.client import Client, Json
from cogfit.errors import UsageError

_DATA = ("data", "schedule", "values", "atlas")
_HOLDING_DATA = ("features", "outcome", "covariates")


class Named(NamedTuple):
    holder: Json
    key: str
    path: Path
    read: Json | None


def find(spec: Json, folder: Path, at: str = "") -> list[Named]:
    """They are checked before any stack is started for them."""
    found = []
    for key, value in spec.items():
        if not isinstance(value, dict):
            continue
        if key == "steps" and not at:
            steps = {name: step for name, step in value.items() if isinstance(step, dict)}
            found += [named for name, step in steps.items() for named in find(step, folder, f"/steps/{name}")]
        elif key in _HOLDING_DATA:
            found += find(value, folder, f"{at}/{key}")
        elif key in _DATA and "file" in value:
            if unknown := set(value) - {"file", "read"}:
                raise UsageError(f"{at}/{key}: Unknown key {unknown.pop()!r}. Choose from 'file', 'read'.")
            if not (path := folder / str(value["file"])).exists():
                raise UsageError(f"There is no file {path}.")
            found.append(Named(spec, key, path, value.get("read")))
    return found


@contextmanager
def uploaded(client: Client, files: list[Named]) -> Iterator[None]:
    """Uploads each file once, and puts its id in the spec. A refusal deletes them, or each retry would leave a copy."""
    ids: dict[tuple[Path, str], str] = {}
    try:
        for holder, key, path, read in files:
            if (upload := (path.resolve(), json.dumps(read, default=str))) not in ids:
                ids[upload] = client.upload(path, read)["id"]
            holder[key] = ids[upload]
        yield
    except UsageError:
        for dataset in ids.values():
            client.request("DELETE", f"/v1/datasets/{dataset}")
        raise
