import io
import json
import random

import pytest
from alembic import command, config
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from cogfit_db import blobs, deletion, estimates, keys, resources, schema, search, tables, usage
from cogfit_db.engine import connect


def test_the_migrations_give_the_schema(engine):
    with engine.connect() as connection:
        assert schema.revision(connection) == tables.REVISION
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_a_servers_own_defaults_change_nothing(server):
    with server.new_database() as url:
        engine = connect(url)
        for setting in (
            "default_transaction_isolation = serializable",
            "datestyle = German",
            "extra_float_digits = -9",
        ):
            with engine.begin() as connection:
                connection.exec_driver_sql(f"ALTER DATABASE {engine.url.database} SET {setting}")
        engine.dispose()
        with engine.begin() as connection:
            query = "SELECT current_setting('transaction_isolation'), 1 / 3::float8, '2020-01-02 12:00Z'::timestamptz"
            isolation, third, time = connection.exec_driver_sql(query).one()
        engine.dispose()
    assert (isolation, third, time.timestamp()) == ("read committed", 1 / 3, 1577966400)


def test_a_newer_database_is_left_alone(engine):
    with engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
        with pytest.raises(schema.NewerSchemaError, match="9999"):
            schema.migrate(connection)


@pytest.mark.parametrize("size", [1, blobs.CHUNK, 2 * blobs.CHUNK + 5])
def test_a_blob_reads_like_a_file(engine, new_job, size):
    rng = random.Random(size)
    content = rng.randbytes(size)
    new_job("job", [])
    with engine.begin() as connection:
        blobs.write(connection, tables.job_chunks, connection.execute(tables.jobs.select()).one(), "name", content)
    blob, file = blobs.Blob(engine, tables.job_chunks, "job", "name"), io.BytesIO(content)
    assert blob.read() == content
    for _ in range(20):
        back, length = -rng.randint(0, size), rng.randint(0, size)
        assert blob.seek(back, io.SEEK_END) == file.seek(back, io.SEEK_END)
        assert blob.read(length) == file.read(length)


def test_writes_of_any_sizes_are_read_back_in_order(engine, new_job):
    rng = random.Random(1)
    writes = [rng.randbytes(size) for size in [*rng.choices([0, 20, 4095, 4096, 50_000], k=60), *[4000] * 300]]
    new_job("job", [])
    with engine.begin() as connection:
        job = connection.execute(tables.jobs.select()).one()
        with blobs.storing(connection, tables.job_chunks, job) as store, store.open("name") as file:
            file.writelines(writes)
    assert blobs.Blob(engine, tables.job_chunks, "job", "name").read() == b"".join(writes)


def test_what_the_release_stored_is_read_searched_and_deleted(server):
    content, labels = random.Random(1).randbytes(blobs.CHUNK + 9), {"study": "pilot"}
    spec = json.dumps({"labels": labels, "odd": "\0"})
    with server.new_database() as url:
        engine = connect(url)
        with engine.begin() as connection:
            settings = config.Config(attributes={"connection": connection})
            settings.set_main_option("script_location", "cogfit_db:migrations")
            command.upgrade(settings, "0004")
            keys.register(connection, "key", "lab", "tests")
            job = "SELECT 'job', project_id, id, 'fit', 'succeeded', '{}', %s, '{}' FROM api_keys"
            columns = "id, project_id, key_id, task, state, submitted_spec, spec, versions"
            connection.exec_driver_sql(f"INSERT INTO jobs ({columns}) {job}", (spec,))
            rows = [(0, content[: blobs.CHUNK]), (1, content[blobs.CHUNK :])]
            connection.exec_driver_sql("INSERT INTO job_chunks VALUES ('job', 'name', %s, %s)", rows)
            estimate = "SELECT id, 'p', '{}', 't0', 0.25, 'estimated', project_id, 'lnr' FROM jobs"
            columns = "job_id, participant, factors, parameter, estimate, status, project_id, model"
            connection.exec_driver_sql(f"INSERT INTO estimates ({columns}) {estimate}")
            schema.migrate(connection)
        assert blobs.Blob(engine, tables.job_chunks, "job", "name").read() == content
        with engine.begin() as connection:
            caller = keys.identify(connection, "key")
            listing = resources.newest(
                connection, tables.jobs, caller, None, 9, *search.conditions(label=["study:pilot"])
            )
            assert [job.labels for job in listing.rows] == [labels]
            assert [row.estimate for row in estimates.search(connection, caller, None, 9).rows] == [0.25]
            deletion.delete_job(connection, caller, "job")
            assert usage.measure(connection, caller.project_id) == (0, 0, 0)
        engine.dispose()
