import pytest

from cogfit_db import keys, queue, schema, tables
from cogfit_db.engine import connect


@pytest.fixture
def engine(server):
    """A migrated database that no worker watches."""
    with server.new_database() as url:
        engine = connect(url)
        with engine.begin() as connection:
            schema.migrate(connection)
        yield engine
        engine.dispose()


@pytest.fixture
def new_job(engine):
    """Makes a job with the given units' inputs, and returns its id."""

    def make(job_id, inputs, spec=None, project="lab", long=(), versions=None):
        fields = {"id": job_id, "task": "fit", "spec": spec or {}, "submitted_spec": {}}
        fields["versions"] = versions or {}
        with engine.begin() as connection:
            keys.register(connection, project, project, "tests")
            caller = keys.identify(connection, project)
            job = connection.execute(tables.jobs.insert().values(**caller.as_owner, **fields).returning(tables.jobs))
            queue.advance(connection, job.one(), inputs, long=long)
        return job_id

    return make
