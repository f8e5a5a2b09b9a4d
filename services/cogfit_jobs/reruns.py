"""Sets a rerun's tables beside those of the job that it repeats."""

from itertools import zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import sqlalchemy as sa

from cogfit_db import queue, tables
from cogfit_db.engine import reading
from cogfit_db.resources import Row
from cogfit_jobs import results
from cogfit_jobs.service import Service

_CELLS_AT_ONCE = 2_000_000


def verify(service: Service, lease: queue.Lease) -> None:
    """Ends a rerun by comparing its tables with the first job's, unless that failed or has been deleted."""
    with reading(service.engine) as connection:
        job = connection.execute(tables.jobs.select().filter_by(id=lease.job_id)).one()
        first = connection.execute(tables.jobs.select().filter_by(id=job.rerun["of"], state="succeeded")).first()
    outcome = job.rerun | (_compare(service.engine, first, job) if first else {})
    with service.engine.begin() as connection:
        if queue.finish(connection, lease):
            connection.execute(tables.jobs.update().filter_by(id=job.id).values(rerun=outcome))
            queue.end(connection, job.id, "succeeded")


def _compare(engine: sa.Engine, first: Row, second: Row) -> dict[str, Any]:
    largest, where, mismatches = 0.0, None, dict.fromkeys(sorted({*first.tables} ^ {*second.tables}))
    for name in filter(first.tables.__contains__, second.tables):
        files = [pq.ParquetFile(results.open_table(engine, job, name)) for job in (first, second)]
        if files[0].schema_arrow != files[1].schema_arrow or files[0].metadata.num_rows != files[1].metadata.num_rows:
            mismatches[name] = None
            continue
        is_nested = any(map(pa.types.is_nested, files[0].schema_arrow.types))
        rows = 16 if is_nested else max(_CELLS_AT_ONCE // len(files[0].schema_arrow), 1)
        for one, other in zip_longest(*(file.iter_batches(rows, use_threads=False) for file in files)):
            for column in one.column_names if not one.equals(other) else ():
                gap, comparable = _difference(one[column], other[column])
                largest, where = (gap, f"{name}.{column}") if gap > largest else (largest, where)
                mismatches |= {} if comparable else {f"{name}.{column}": None}
    identical = not (largest or mismatches)
    return {"identical": identical, "largest_difference": largest, "where": where, "mismatches": list(mismatches)}


def _difference(one: pa.Array, other: pa.Array) -> tuple[float, bool]:
    """Returns the largest difference between two columns' numbers, and whether numbers are all that differ."""
    if pa.types.is_nested(one.type):
        one, other = pc.list_flatten(one), pc.list_flatten(other)
    if len(one) != len(other) or not (pa.types.is_floating(one.type) or pa.types.is_integer(one.type)):
        return 0.0, one.equals(other)
    x, y = (side.to_numpy(zero_copy_only=False).astype(float) for side in (one, other))
    finite = np.isfinite(x) & np.isfinite(y)
    return float(np.abs(x[finite] - y[finite]).max(initial=0)), np.array_equal(x[~finite], y[~finite], equal_nan=True)
