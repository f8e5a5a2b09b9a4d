"""Disks that really fill: small file systems in memory, which only root can mount."""

import os
import subprocess
from contextlib import contextmanager
from functools import cache

import pytest
import sqlalchemy as sa

from cogfit_db import tables
from cogfit_server.account import make_private
from tests.stack import api_at, eventually
from tests.support.cohorts import study
from tests.support.deployment import until

pytestmark = pytest.mark.slow


@cache
def large():
    return study(40, 15_000, seed=1)


@contextmanager
def small_disk(folder, megabytes):
    folder.mkdir(exist_ok=True)
    if os.geteuid() or subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder]).returncode:
        pytest.skip("needs to mount a file system")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def cramped(parts, table):
    """The table, emptied and moved to a disk of its own."""
    with (
        small_disk(parts.folder / table, 2) as disk,
        parts.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection,
    ):
        make_private(disk / "space")
        connection.exec_driver_sql(f"CREATE TABLESPACE small LOCATION '{disk}/space'")
        connection.exec_driver_sql(
            f"TRUNCATE datasets, jobs, shared_chunks CASCADE; ALTER TABLE {table} SET TABLESPACE small"
        )
        try:
            yield
        finally:
            for statement in (f"ALTER TABLE {table} SET TABLESPACE pg_default", "DROP TABLESPACE small"):
                connection.exec_driver_sql(statement)


def stored(parts):
    with parts.engine.connect() as connection:
        return [
            connection.scalar(sa.select(sa.func.count()).select_from(table))
            for table in (tables.datasets, tables.dataset_chunks)
        ]


def refused(parts, api, content):
    before, response = stored(parts), api.upload(content)
    assert (response.status_code, stored(parts)) == (507, before)
    assert "disk is full, and nothing was stored" in response.json()["detail"]


def test_the_databases_disk_fills_during_an_upload(parts, api):
    with cramped(parts, "shared_chunks"):
        refused(parts, api, large())
    api.fit(api.dataset(large()), method={"starts": 1, "intervals": False})


def test_the_databases_disk_fills_with_a_result(parts, api):
    with cramped(parts, "shared_chunks"):
        job = api.post("/v1/jobs", json={"task": "simulate", "model": {"name": "lnr"}, "trials": 20_000}).json()
        job = eventually(lambda: (latest := api.job(job, wait=5))["finished_at"] and latest)
        assert (job["state"], job["tables"]) == ("failed", [])
        assert "the database's disk was full" in job["error"]["detail"]
    assert api.post(job["links"]["self"] + "/rerun", headers={"Prefer": "wait=60"}).json()["state"] == "succeeded"


@pytest.mark.parametrize("setting", ["TMPDIR", "COGFIT_DATABASE_FOLDER"])
def test_the_apis_own_disk_is_full(parts, setting, monkeypatch):
    with small_disk(parts.folder / setting, 1) as disk:
        monkeypatch.setitem(parts.environment, setting, str(disk))
        parts.start(name := f"api-{setting}")
        until(lambda: parts.answers(name))
        with api_at(parts.url(name), parts.key) as api:
            refused(parts, api, large() + b"\n")  # A file that the project has already would need no room.
        assert not any(disk.iterdir())
