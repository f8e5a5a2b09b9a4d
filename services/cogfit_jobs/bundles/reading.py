"""Opens a bundle, and checks it against its own hashes. It is only ever read as JSON, as tables and as uploads."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any
from urllib.parse import unquote

import pyarrow.parquet as pq
from pydantic import BaseModel, Field, ValidationError

from cogfit_jobs import crashes
from cogfit_jobs.bundles.manifest import MANIFEST, METADATA, Manifest, Sha256, table_path
from cogfit_jobs.datasets import sha256_of
from cogfit_science.files.archive import open_upload
from cogfit_science.specs.errors import InputError, json_pointer, quoted

_LARGEST_JSON = 32 << 20


class _Entity(BaseModel):
    id: str = Field(alias="@id")
    sha256: Sha256 | None = None


class _Metadata(BaseModel):
    graph: list[_Entity] = Field(alias="@graph")


def damaged(fault: str) -> InputError:
    return InputError(f"This bundle is damaged: {fault}. Nothing was run. Get a new copy.", at=("file",))


def first_fault(invalid: ValidationError) -> str:
    error = invalid.errors()[0]
    return f"at {quoted(json_pointer(error['loc']) or '/')}, {error['msg'][:300].rstrip('.')}"


class Bundle:
    """Its files may be inside a folder, as they are when it has been unzipped and zipped again."""

    def __init__(self, file: IO[bytes]) -> None:
        self._archive = open_upload(file, "This bundle is damaged or incomplete, and cannot be opened")
        listings = [path for path in self._archive.sizes if path.rpartition("/")[2] in (MANIFEST, METADATA)]
        if not listings:
            raise InputError(
                f"This is not a bundle, since it has no {METADATA}. `cogfit export` makes one.", at=("file",)
            )
        self._root = min(listings, key=len).removesuffix(MANIFEST).removesuffix(METADATA)
        if self._root + MANIFEST not in listings:
            raise InputError(f"This RO-Crate has no {MANIFEST}, so it is damaged or is not cogfit's.", at=("file",))

    def _path(self, path: str) -> str:
        if self._root + path not in self._archive.sizes:
            raise damaged(f"{quoted(path)} is missing")
        return self._root + path

    @contextmanager
    def open(self, path: str) -> Iterator[IO[bytes]]:
        member = self._path(path)
        try:
            with self._archive.open(member) as file:
                yield file
        except InputError as error:
            raise InputError(f"This bundle is damaged. {error}", at=("file",)) from None

    def _json(self, path: str) -> Any:
        with self.open(path) as file:
            content = file.read(_LARGEST_JSON + 1)
        if len(content) > _LARGEST_JSON:
            raise InputError(f"The bundle's {path} is over the limit of {_LARGEST_JSON >> 20} MiB.", at=("file",))
        try:
            return json.loads(content)
        except ValueError, RecursionError:
            raise damaged(f"{path} is not JSON") from None

    def _parsed[M: BaseModel](self, model: type[M], path: str) -> M:
        try:
            return model.model_validate(self._json(path))
        except ValidationError as invalid:
            if invalid.errors()[0]["loc"] == ("format",):
                raise InputError("This bundle is in a later format. Upgrade cogfit.", at=("file",)) from None
            raise damaged(f"in {path}, {first_fault(invalid)}") from None

    def checked(self) -> Manifest:
        """Returns the manifest, if every file is as it was written. A file that is not listed is never read."""
        entities = self._parsed(_Metadata, METADATA).graph
        hashes = {unquote(each.id): each.sha256 for each in entities if each.sha256 and not each.id.startswith("#")}
        for path, sha256 in hashes.items():
            with self.open(path) as file:
                is_intact = sha256_of(file) == sha256
            if not is_intact:
                raise damaged(f"{quoted(path)} has been changed since it was exported")
        manifest = self._parsed(Manifest, MANIFEST)
        tables = [table_path(name, table) for name, step in manifest.steps.items() for table in step.tables]
        for path in (MANIFEST, *tables):
            if path not in hashes:
                raise damaged(f"{METADATA} has no hash of {quoted(path)}")
        for dataset in manifest.datasets.values():
            if dataset.path and hashes.get(dataset.path) != dataset.sha256:
                raise damaged(f"{quoted(dataset.path)} is not the file that was analysed")
        for path in tables:
            with self.open(path) as file, crashes.blamed_on_file():
                pq.read_metadata(file)
        return manifest
