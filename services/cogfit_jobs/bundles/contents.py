"""What goes into a bundle: the jobs that were asked for, those that they depend on, and their datasets."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import pyarrow.parquet as pq
import sqlalchemy as sa

from cogfit_db import resources, tables
from cogfit_db.engine import reading
from cogfit_db.resources import Caller, ConflictError, Row
from cogfit_jobs import provenance, renderings, results
from cogfit_jobs.bundles import disclosure
from cogfit_jobs.bundles.manifest import MOST_STEPS


class Entry(NamedTuple):
    """This is one job, with those of its results that the bundle holds."""

    name: str
    job: Row
    inputs: list[str]
    """These are the ids of the datasets and jobs that it read."""
    is_whole: bool

    @property
    def figures(self) -> list[str]:
        allowed = disclosure.WITHOUT_OBSERVATIONS[self.job.task].figures
        return [f"{name}.svg" for name in self.job.figures if self.is_whole or name in allowed]

    @property
    def pages(self) -> list[str]:
        return [renderings.SUMMARY, *[renderings.REPORT] * self.is_whole]


def entries(engine: sa.Engine, caller: Caller, job_ids: Sequence[str], *, with_data: bool) -> list[Entry]:
    """Lists the jobs and their parents, oldest first. A job that depends on no upload has no data to leave out."""
    with reading(engine) as connection:
        asked = [resources.get(connection, tables.jobs, caller, id) for id in job_ids]
        for job in asked:
            if job.state != "succeeded":
                raise ConflictError(f"Only a job that has succeeded has a bundle, and {job.id} is {job.state}.")
        jobs = {each.id: each for job in asked for each in (job, *provenance.ancestors(connection, job))}
        if len(jobs) > MOST_STEPS:
            raise ConflictError(f"With their parents these are {len(jobs)} jobs, and a bundle may have {MOST_STEPS}.")
        links = connection.execute(tables.job_inputs.select().where(tables.job_inputs.c.job_id.in_(jobs))).all()
    listed, counts, simulated = [], Counter[str](), set[str]()
    for job in sorted(jobs.values(), key=lambda job: job.number):
        inputs = sorted({link.dataset_id or link.parent_id for link in links if link.job_id == job.id})
        simulated |= {job.id} if simulated.issuperset(inputs) else set()
        counts[job.task] += 1
        name = job.task if counts[job.task] == 1 else f"{job.task}-{counts[job.task]}"
        listed.append(Entry(name, job, inputs, is_whole=with_data or job.id in simulated))
    return listed


def datasets_of(engine: sa.Engine, listed: Sequence[Entry]) -> Sequence[Row]:
    is_read = tables.datasets.c.id.in_([id for entry in listed for id in entry.inputs])
    with reading(engine) as connection:
        return connection.execute(tables.datasets.select().where(is_read).order_by(tables.datasets.c.number)).all()


def tables_of(engine: sa.Engine, listed: Sequence[Entry]) -> dict[str, list[str]]:
    """Names the tables that the bundle holds of each step."""
    fits = (entry.job for entry in listed if entry.job.task == "fit" and not entry.is_whole)
    hides_people = any(disclosure.labels_people(results.read_table(engine, job, "estimates")) for job in fits)

    def may_show(job: Row, table: str) -> bool:
        if table not in disclosure.WITHOUT_OBSERVATIONS[job.task].tables:
            return False
        return not (hides_people and "participant" in pq.read_schema(results.open_table(engine, job, table)).names)

    return {
        entry.name: [table for table in entry.job.tables if entry.is_whole or may_show(entry.job, table)]
        for entry in listed
    }
