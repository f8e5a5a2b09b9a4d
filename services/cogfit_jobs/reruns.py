"""Sets a rerun's tables beside those of the job that it repeats, which is kept here or came in a bundle."""

from collections.abc import Mapping
from itertools import zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import sqlalchemy as sa

from cogfit_db import blobs, chunks, queue, tables
from cogfit_db.engine import reading
from cogfit_db.resources import Row
from cogfit_jobs import results
from cogfit_jobs.service import Service

_CELLS_AT_ONCE = 2_000_000


def verify(service: Service, lease: queue.Lease) -> None:
    """Ends a rerun by comparing its tables with the first job's, unless that failed or has been deleted."""
    with reading(service.engine) as connection:
        job = queue.job_of(connection, lease)
        is_bundled, first = "bundled" in job.rerun, tables.jobs.c.id == job.rerun["of"]
        kept = connection.scalar(sa.select(tables.jobs.c.tables).where(first, tables.jobs.c.state == "succeeded"))
    owner, prefix, names = (
        (job.id, results.BUNDLED, job.rerun["bundled"]) if is_bundled else (job.rerun["of"], "", kept)
    )
    originals = {name: blobs.Blob(service.engine, tables.job_chunks, owner, prefix + name) for name in names or ()}
    outcome = job.rerun | ({} if names is None else _compare(service.engine, originals, job))
    with service.engine.begin() as connection:
        if queue.finish(connection, lease):
            connection.execute(tables.jobs.update().filter_by(id=job.id).values(rerun=outcome))
            if is_bundled:
                chunks.release(connection, tables.job_chunks, [job.id], [prefix + name for name in names])
            queue.end(connection, job.id, "succeeded")


def _compare(engine: sa.Engine, originals: Mapping[str, blobs.Blob], job: Row) -> dict[str, Any]:
    unmatched = {*originals, *job.rerun.get("not_compared", ())} ^ {*job.tables}
    largest, where, mismatches = 0.0, None, dict.fromkeys(sorted(unmatched))
    for name in filter(originals.__contains__, job.tables):
        files = [pq.ParquetFile(file) for file in (originals[name], results.open_table(engine, job, name))]
        if files[0].schema_arrow != files[1].schema_arrow or files[0].metadata.num_rows != files[1].metadata.num_rows:
            mismatches[name] = None
            continue
        is_nested = any(map(pa.types.is_nested, files[0].schema_arrow.types))
        rows = 16 if is_nested else max(_CELLS_AT_ONCE // len(files[0].schema_arrow), 1)
        for one, other in zip_longest(*(file.iter_batches(rows, use_threads=False) for file in files)):
            for column in one.column_names if not one.equals(other) else ():
                gap, comparable = _difference(one[column], _with_ids(other[column], job.rerun.get("former_ids", {})))
                largest, where = (gap, f"{name}.{column}") if gap > largest else (largest, where)
                mismatches |= {} if comparable else {f"{name}.{column}": None}
    identical = not (largest or mismatches)
    return {"identical": identical, "largest_difference": largest, "where": where, "mismatches": list(mismatches)}


def _with_ids(column: pa.Array, former_ids: Mapping[str, str]) -> pa.Array:
    """A table such as `comparison` names the jobs that were read, which had other ids where a bundle was made."""
    for id, former in former_ids.items() if pa.types.is_string(column.type) else ():
        column = pc.replace_substring(column, id, former)
    return column


def _difference(one: pa.Array, other: pa.Array) -> tuple[float, bool]:
    """Returns the largest difference between two columns' numbers, and whether numbers are all that differ."""
    if pa.types.is_nested(one.type):
        one, other = pc.list_flatten(one), pc.list_flatten(other)
    if len(one) != len(other) or not (pa.types.is_floating(one.type) or pa.types.is_integer(one.type)):
        return 0.0, one.equals(other)
    x, y = (side.to_numpy(zero_copy_only=False).astype(float) for side in (one, other))
    finite = np.isfinite(x) & np.isfinite(y)
    return float(np.abs(x[finite] - y[finite]).max(initial=0)), np.array_equal(x[~finite], y[~finite], equal_nan=True)
