"""A bundle's `cogfit.json`, which has all that a service needs to repeat its jobs."""

import hashlib
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from cogfit_jobs.datasets import sha256_of
from cogfit_jobs.pipelines import StepName
from cogfit_science.files.archive import Archive
from cogfit_science.files.table import ReadOptions
from cogfit_science.specs.fields import Text

MANIFEST, METADATA = "cogfit.json", "ro-crate-metadata.json"
MOST_STEPS = 200

Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class BundledDataset(BaseModel):
    name: Text
    size: int
    sha256: Sha256
    members_sha256: Sha256 | None
    """An archive has this too, since a folder that is zipped again has the same files in other bytes."""
    read: ReadOptions
    path: str | None
    """This is null if the data were left out."""


class BundledJob(BaseModel):
    id: Text
    spec: dict[str, Any]
    """The resolved spec names datasets and jobs by the ids that they had where the bundle was made."""
    versions: dict[str, str]
    tables: list[StepName]
    withheld: list[StepName]
    """These tables were left out with the data."""


class Manifest(BaseModel):
    format: Literal[1] = 1
    datasets: Annotated[dict[Text, BundledDataset], Field(max_length=4 * MOST_STEPS)]
    steps: Annotated[dict[StepName, BundledJob], Field(min_length=1, max_length=MOST_STEPS)]
    """Each comes after those that it reads, and has the folder of its name."""


def table_path(step: str, table: str) -> str:
    return f"{step}/parquet/{table}.parquet"


def members_sha256(archive: Archive) -> str:
    """Hashes an archive's files and their paths, leaving out a folder that holds them all."""
    tops = {path.partition("/")[0] + "/" for path in archive.sizes}
    top, digest = tops.pop() if len(tops) == 1 else "", hashlib.sha256()
    for path in archive.sizes:
        with archive.open(path) as file:
            digest.update(f"{sha256_of(file)}  {path.removeprefix(top)}\n".encode())
    return digest.hexdigest()
