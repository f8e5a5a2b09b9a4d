"""A job's tables: storing each step's, and reading them back."""

import json
from collections.abc import Iterator

import pyarrow as pa
import sqlalchemy as sa

from cogfit_db import blobs, chunks, estimates, queue, workers
from cogfit_db.resources import ConflictError, NotFoundError, Row
from cogfit_db.tables import ENDED, job_chunks, jobs
from cogfit_jobs.contents import Contents
from cogfit_jobs.formats import from_parquet, pack, to_csv, unpack, write_parquet
from cogfit_science.specs.errors import choices, quoted
from cogfit_science.tasks.protocol import Step, Tables

BUNDLED = ".bundled/"
"""A job that repeats a bundle's keeps the bundle's tables under this prefix, until they have been compared."""

_ROWS_AT_ONCE = 65_536
_LONG_SECONDS = 2


def store(connection: sa.Connection, job: Row, step: Step) -> int:
    """Takes a locked job one step on. Returns how many workers to wake once that is committed."""
    if replaced := {*step.tables, *step.files} & {*job.tables, *job.files}:
        chunks.release(connection, job_chunks, [job.id], replaced)
    if "estimates" in replaced:
        estimates.discard(connection, [job.id])
    with blobs.storing(connection, job_chunks, job) as store:
        for name, table in step.tables.items():
            with store.open(name) as sink:
                write_parquet([table] if isinstance(table, pa.Table) else filter(len, table), sink)
        for name, content in step.files.items():
            store.add(name, content)
        if step.shared:
            store.add(queue.SHARED, pack(step.shared), share=False)
    if "estimates" in step.tables:
        estimates.store(connection, _estimate_rows(job, step.tables["estimates"]))
    units, carried = list(map(pack, step.units)), pack(step.carried) if step.carried else None
    long = {position for position, seconds in enumerate(step.seconds) if seconds > _LONG_SECONDS}
    queue.advance(connection, job, units, Contents.of(job).after(step)._asdict(), carried, long)
    return min(len(units), workers.count_alive(connection)) if len(units) > 1 else int(bool(units or job.rerun))


def discard(connection: sa.Connection, job_id: str) -> None:
    """Removes all that a locked job's steps have made, so that a new plan starts from nothing."""
    made = sa.select(job_chunks.c.name).filter_by(owner=job_id).where(~job_chunks.c.name.startswith(BUNDLED))
    chunks.release(connection, job_chunks, [job_id], connection.scalars(made.distinct()).all())
    estimates.discard(connection, [job_id])
    connection.execute(jobs.update().filter_by(id=job_id).values(Contents.empty()._asdict()))


def _estimate_rows(job: Row, table: pa.Table) -> Iterator[bytes]:
    factors = table.column_names[1 : table.column_names.index("parameter")]
    for batch in table.combine_chunks().to_batches(_ROWS_AT_ONCE):
        levels_by_row = list(zip(*(batch[name].to_pylist() for name in factors), strict=True)) or [()] * len(batch)
        as_json = {
            levels: json.dumps({k: v for k, v in zip(factors, levels, strict=True) if v is not None})
            for levels in set(levels_by_row)
        }
        owner = {"job_id": job.id, "project_id": job.project_id, "model": job.model}
        added = {name: pa.repeat(value, len(batch)) for name, value in owner.items()}
        added["factors"] = [as_json[levels] for levels in levels_by_row]
        columns = {name: added[name] if name in added else batch[name] for name in estimates.COLUMNS}
        yield to_csv(pa.table(columns), header=False)


def require(job: Row, kind: str, name: str, present: list[str]) -> None:
    if name in present:
        return
    if job.state not in ENDED:
        raise ConflictError(f"The job is {job.state}, and has no {kind} {quoted(name)} yet. Wait for it to end.")
    others = choices(name, present) if present else f"It has no {kind}s."
    raise NotFoundError(f"The job {job.state} and has no {kind} {quoted(name)}. {others}")


def open_table(engine: sa.Engine, job: Row, name: str) -> blobs.Blob:
    """Opens a table's Parquet file."""
    require(job, "table", name, job.tables)
    return blobs.Blob(engine, job_chunks, job.id, name)


def read_table(engine: sa.Engine, job: Row, name: str) -> pa.Table:
    return from_parquet(open_table(engine, job, name).read())


def open_file(engine: sa.Engine, job: Row, name: str) -> blobs.Blob:
    require(job, "file", name, job.files)
    return blobs.Blob(engine, job_chunks, job.id, name)


def read_file(engine: sa.Engine, job: Row, name: str) -> bytes:
    return open_file(engine, job, name).read()


def read_shared(engine: sa.Engine, job_id: str) -> Tables:
    return unpack(blobs.Blob(engine, job_chunks, job_id, queue.SHARED).read())
