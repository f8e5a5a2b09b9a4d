"""A backup or a restore that fails changes nothing."""

import stat
import subprocess
from pathlib import Path

import pytest
import sqlalchemy as sa

from cogfit_db import keys, schema, tables
from cogfit_db.engine import connect
from cogfit_server.install import servers
from tests.stack import ROOT
from tests.support.deployment import deployment, program

pytestmark = pytest.mark.slow

RELEASED = ROOT / "tests/server/release/backup.dump"


@pytest.fixture(scope="module")
def unused():
    """A database with a key, and with no datasets or jobs."""
    with deployment() as parts:
        parts.key = parts.run("keys", "create").stdout.strip()
        parts.environment["PATH"] = str(Path(program("pg_dump")).parent)
        yield parts


def address_of(parts, database):
    return parts.engine.url.set(drivername="postgresql", database=database).render_as_string(hide_password=False)


def dump_after(parts, change, file):
    """Backs up a copy of the database to which something has been done."""
    parts.engine.dispose()

    def psql(database, statement):
        subprocess.run([program("psql"), address_of(parts, database), "-c", statement], check=True, capture_output=True)

    psql("postgres", f"CREATE DATABASE {file.name} TEMPLATE cogfit")
    psql(file.name, change)
    assert parts.run("backup", file, COGFIT_DATABASE_URL=address_of(parts, file.name)).returncode == 0


@pytest.mark.parametrize(
    ("case", "change", "complaint"),
    [
        ("cut", None, "end of file"),
        ("newer", "UPDATE alembic_version SET version_num = '9999'", "from a newer cogfit"),
        ("unmigratable", "UPDATE alembic_version SET version_num = '0001'", "The database refused the backup"),
        ("unrelated", "DROP SCHEMA public CASCADE; CREATE SCHEMA shop", "not a backup of cogfit"),
    ],
)
def test_a_failed_restore_keeps_the_keys(unused, tmp_path, case, change, complaint):
    if change:
        dump_after(unused, f"UPDATE api_keys SET sha256 = 'other'; {change}", tmp_path / case)
    else:
        (tmp_path / case).write_bytes(RELEASED.read_bytes()[: RELEASED.stat().st_size // 2])
    result = unused.run("restore", tmp_path / case)
    assert result.returncode != 0
    assert complaint in result.stderr
    assert "Nothing was restored" in result.stderr
    with unused.engine.connect() as connection:
        assert schema.is_current(connection)
        assert keys.identify(connection, unused.key)
        assert connection.scalar(sa.select(sa.func.count()).select_from(tables.jobs)) == 0


def test_a_backup_is_private_whatever_was_left_in_its_way(unused, tmp_path):
    (left := tmp_path / "backup.partial").write_text("left over")
    left.chmod(0o666)
    assert unused.run("backup", tmp_path / "failed", PGPASSWORD="wrong").returncode == 1
    assert unused.run("backup", tmp_path / "backup").returncode == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["backup", "backup.partial"]
    assert stat.S_IMODE((tmp_path / "backup").stat().st_mode) == 0o600
    assert left.read_text() == "left over"


def test_the_releases_backup_is_restored_with_every_byte():
    """The reference is the same dump, as Postgres's own programs load it."""
    digests = [
        *(f"SELECT array_agg(md5(t::text) ORDER BY md5(t::text)) FROM {name} t" for name in tables.metadata.tables),
        "SELECT nextval('jobs_number_seq')",
    ]
    with deployment() as parts:
        assert parts.run("restore", RELEASED).returncode == 0
        with parts.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql("CREATE DATABASE reference")
            restored = [connection.scalar(sa.text(digest)) for digest in digests]
        script = subprocess.check_output([servers() / "bin/pg_restore", "--no-owner", "--file=-", RELEASED])
        address = address_of(parts, "reference")
        subprocess.run([servers() / "bin/psql", "--quiet", address], input=script, check=True, capture_output=True)
        with (reference := connect(address)).begin() as connection:
            schema.migrate(connection)
            assert restored == [connection.scalar(sa.text(digest)) for digest in digests]
        reference.dispose()
