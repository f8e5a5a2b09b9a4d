import io
import random

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from cogfit_db import blobs, schema, tables


def test_the_migrations_give_the_schema(engine):
    with engine.connect() as connection:
        assert schema.revision(connection) == tables.REVISION
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_a_newer_database_is_left_alone(engine):
    with engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
        with pytest.raises(schema.NewerSchemaError, match="9999"):
            schema.migrate(connection)


@pytest.mark.parametrize("size", [1, blobs.CHUNK, 2 * blobs.CHUNK + 5])
def test_a_blob_reads_like_a_file(engine, new_job, size):
    rng = random.Random(size)
    content = rng.randbytes(size)
    with engine.begin() as connection:
        blobs.write(connection, tables.job_chunks, new_job("job", []), "name", content)
    blob, file = blobs.Blob(engine, tables.job_chunks, "job", "name"), io.BytesIO(content)
    assert b"".join(blob.chunks()) == content
    for _ in range(20):
        back, length = -rng.randint(0, size), rng.randint(0, size)
        assert blob.seek(back, io.SEEK_END) == file.seek(back, io.SEEK_END)
        assert blob.read(length) == file.read(length)
