"""Postgres's own programs for dumps, and the replay of a dump inside a transaction of ours."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import psycopg
import sqlalchemy as sa

from cogfit.display import say
from cogfit.errors import CogfitError
from cogfit_server.install import are_installed, ensure_servers, servers

_COPY = re.compile(rb"COPY .+ FROM stdin;\n")
# These are commands of psql, and a setting that servers before version 17 refuse.
_LEFT_OUT = (b"\\restrict ", b"\\unrestrict ", b"SET transaction_timeout ")


def _program(name: str, *, prefer_path: bool) -> str:
    """Falls back on cogfit's own copy, which is new enough for every supported server and every backup."""
    if prefer_path and (path := shutil.which(name)):
        return path
    ensure_servers(say)
    return str(servers() / "bin" / name)


@contextmanager
def _running(program: str, *arguments: str, **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Raises what the program said if it fails."""
    with tempfile.TemporaryFile() as complaints:
        with subprocess.Popen([program, *arguments], stderr=complaints, **options) as process:
            try:
                yield process
            except BaseException:
                process.kill()
                raise
        if process.returncode:
            complaints.seek(0)
            raise CogfitError(complaints.read().decode(errors="replace").strip()[-2000:] or f"{program} was killed.")


def write(database_url: str, path: Path | None, *, embedded: bool) -> None:
    """Dumps the database to a file, or else to standard output."""
    url = sa.make_url(database_url).set(drivername="postgresql")
    # In the environment, since anyone can read a command line.
    password = {"PGPASSWORD": url.password} if url.password else {}
    address = url._replace(password=None).render_as_string().replace("+", "%20")
    program = _program("pg_dump", prefer_path=not embedded)
    options = [f"--dbname={address}", "--format=custom", *([f"--file={path}"] if path else [])]
    with _running(program, *options, env=os.environ | password) as dump:
        dump.wait()


def replay(file: IO[bytes], connection: psycopg.Connection) -> None:
    """Runs a dump's SQL in the caller's transaction. Given the database, pg_restore would commit one of its own."""
    options = ["--file=-", "--no-owner", "--no-acl", "--no-tablespaces"]
    program = _program("pg_restore", prefer_path=not are_installed())
    with _running(program, *options, stdin=file, stdout=subprocess.PIPE) as script:
        assert script.stdout
        statements: list[bytes] = []
        for line in script.stdout:
            if _COPY.fullmatch(line):
                connection.execute(b"".join(statements), prepare=False)
                statements.clear()
                _copy(line, script.stdout, connection)
            elif not line.startswith(_LEFT_OUT):
                statements.append(line)
    connection.execute(b"".join(statements) + b"RESET search_path; SET client_encoding = 'UTF8'", prepare=False)


def _copy(statement: bytes, lines: IO[bytes], connection: psycopg.Connection) -> None:
    with connection.cursor().copy(statement) as copy:
        for line in lines:
            # The second is the end of a dump that was cut short, of which pg_restore will complain.
            if line == b"\\.\n" or not line.endswith(b"\n"):
                break
            copy.write(line)
