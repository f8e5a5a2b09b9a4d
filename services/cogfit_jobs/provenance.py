"""Where a job's numbers came from."""

import platform
from collections import Counter
from functools import cache
from importlib.metadata import version
from typing import Any

import sqlalchemy as sa

from cogfit_db.resources import Row
from cogfit_db.tables import api_keys, datasets, job_inputs, projects, units
from cogfit_science.sources import source_digest


@cache
def versions() -> dict[str, str]:
    """Everything in this process that can change a result."""
    return {
        "cogfit": version("cogfit"),
        "code_sha256": source_digest(),
        "python": platform.python_version(),
        **{name: version(name) for name in ("numpy", "scipy", "numba", "llvmlite", "pyarrow")},
        "platform": f"{platform.system()} {platform.machine()}",
    }


def trace(connection: sa.Connection, job: Row) -> dict[str, Any]:
    sources = datasets.c.id.label("dataset"), datasets.c.name, datasets.c.sha256, datasets.c.read
    inputs = sa.select(job_inputs.c.field, *sources).join(datasets).where(job_inputs.c.job_id == job.id)
    who = sa.select(projects.c.name.label("project"), api_keys.c.id.label("key_id"), api_keys.c.name.label("key_name"))
    done = connection.execute(
        sa.select(units.c.worker, units.c.versions).filter_by(job_id=job.id, state="done").order_by(units.c.id)
    ).all()
    counts, software = Counter(unit.worker for unit in done), {unit.worker: unit.versions for unit in done}
    return {
        **job._asdict(),
        "job": job.id,
        "seed": job.spec["seed"],
        "inputs": [row._asdict() for row in connection.execute(inputs)],
        "submitted_by": connection.execute(who.join(api_keys).where(api_keys.c.id == job.key_id)).one()._asdict(),
        "workers": [{"name": name, "units": count, "versions": software[name]} for name, count in counts.items()],
    }
