"""A job's result tables over HTTP, exactly as they are stored."""

import pyarrow as pa

from cogfit.connection import Connection, Json
from cogfit_jobs.formats import from_parquet


def download(client: Connection, job: Json, table: str) -> pa.Table:
    return from_parquet(client.request("GET", job["links"][table], params={"format": "parquet"}).content)
