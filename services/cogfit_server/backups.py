"""Backing up the database and restoring it, with Postgres's own programs."""

import os
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import sqlalchemy as sa

from cogfit.errors import CogfitError, UsageError
from cogfit_db import schema
from cogfit_server import admin
from cogfit_server.home import Home
from cogfit_server.install import servers


def _run(program: str, *arguments: str, embedded: bool, stdin: IO[bytes] | None = None) -> str:
    path = servers() / "bin" / program if embedded else shutil.which(program)
    if not path:
        raise CogfitError(f"This needs {program}, from Postgres's client programs, in your server's version.")
    url = sa.make_url(os.environ["COGFIT_DATABASE_URL"]).set(drivername="postgresql")
    # In the environment, since anyone can read a command line.
    password = {"PGPASSWORD": url.password} if url.password else {}
    address = url._replace(password=None).render_as_string().replace("+", "%20")
    command = [str(path), f"--dbname={address}", *arguments]
    done = subprocess.run(command, stdin=stdin, capture_output=True, env=os.environ | password)
    if done.returncode:
        raise CogfitError(done.stderr.decode(errors="replace").strip()[-2000:])
    return done.stdout.decode(errors="replace")


def back_up(path: Path) -> None:
    """Writes one consistent snapshot, even while jobs run. The file appears only once it is whole."""
    if path.exists():
        raise UsageError(f"{path} exists. Name a new file.")
    draft = path.with_name(f"{path.name}.partial")
    with admin.database() as embedded, ExitStack() as stack:
        stack.callback(draft.unlink, missing_ok=True)
        draft.touch(0o600)
        _run("pg_dump", "--format=custom", f"--file={draft}", embedded=embedded)
        draft.replace(path)


def restore(path: Path) -> None:
    """Restores into a database that holds no datasets and no jobs. Its keys give way to the backup's."""
    if not path.is_file():
        raise UsageError(f"There is no file {path}.")
    with admin.database() as embedded:
        with path.open("rb") as file:
            if " alembic_version " not in _run("pg_restore", "--list", embedded=embedded, stdin=file):
                raise UsageError(f"{path} is not a backup of cogfit.")
        with admin.transaction(migrated=False) as connection:
            if not schema.drop_if_unused(connection):
                raise UsageError("This database has datasets or jobs. Restore into a new home, or a new database.")
        try:
            with path.open("rb") as file:
                _run("pg_restore", "--single-transaction", "--no-owner", "--no-acl", embedded=embedded, stdin=file)
        finally:
            admin.migrate()
            if embedded:
                admin.create_key("default", "embedded", Home().key.read_text().strip(), operator=True)
