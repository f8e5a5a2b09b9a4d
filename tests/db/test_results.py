import pyarrow as pa

from cogfit_db import estimates, keys, resources, tables
from cogfit_jobs import results
from cogfit_science.tasks.protocol import Step


def test_a_later_step_replaces_an_earlier_ones_results(engine, new_job):
    new_job("job", [b""])
    for value in (1.0, 2.0):
        row = {"participant": "p", "parameter": "t0", "status": "estimated"}
        table = pa.Table.from_pylist([row | dict.fromkeys(("estimate", "se", "lower", "upper"), value)])
        step = Step({"estimates": table}, files={"draws.nc": b"%d" % value}, units=[{}])
        with engine.begin() as connection:
            job = connection.execute(tables.jobs.update().values(model="lnr").returning(tables.jobs)).one()
            results.store(connection, job, step)

    with engine.connect() as connection:
        job = resources.get(connection, tables.jobs, caller := keys.identify(connection, "lab"), "job")
        assert [row.estimate for row in estimates.search(connection, caller, None, 9).rows] == [2]
    assert (job.tables, job.files) == (["estimates"], ["draws.nc"])
    assert (results.read_table(engine, job, "estimates"), results.read_file(engine, job, "draws.nc")) == (table, b"2")
