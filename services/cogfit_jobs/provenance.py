"""Where a job's numbers came from."""

import hashlib
import platform
from collections import Counter
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from typing import Any

import sqlalchemy as sa

from cogfit_db.resources import Row
from cogfit_db.tables import api_keys, datasets, job_inputs, jobs, projects, units
from cogfit_science.models.registry import PLUGINS
from cogfit_science.numerics.fingerprints import source_digest


def _code_digest() -> str:
    """Hashes the science, the installed models, and this package, which decides how steps are stored and joined."""
    digests = source_digest(), source_digest(__name__), *(plugin.sha256 for plugin in PLUGINS)
    return hashlib.sha256("".join(digests).encode()).hexdigest()


@cache
def versions() -> dict[str, str]:
    """Lists the version of everything in this process that can change a result."""
    return {
        "cogfit": version("cogfit"),
        "code_sha256": _code_digest(),
        **{f"model_{plugin.name}": plugin.package for plugin in PLUGINS},
        **{f"model_{plugin.name}_sha256": plugin.sha256 for plugin in PLUGINS},
        "python": platform.python_version(),
        **{name: version(name) for name in ("numpy", "scipy", "numba", "llvmlite", "pyarrow", "arviz-stats")},
        "platform": f"{platform.system()} {platform.machine()}",
    }


def ancestors(connection: sa.Connection, job: Row) -> Sequence[Row]:
    """Finds every job that this one depends on, however indirectly, oldest first."""
    chain = sa.select(job_inputs.c.parent_id).filter_by(job_id=job.id).cte(recursive=True)
    chain = chain.union(sa.select(job_inputs.c.parent_id).where(job_inputs.c.job_id == chain.c.parent_id))
    return connection.execute(jobs.select().where(jobs.c.id.in_(sa.select(chain))).order_by(jobs.c.number)).all()


def trace(connection: sa.Connection, job: Row) -> dict[str, Any]:
    uploads = datasets.c.id.label("dataset"), datasets.c.name, datasets.c.sha256, datasets.c.read
    parents = job_inputs.c.parent_id.label("job"), job_inputs.c.parent_table.label("table")
    inputs = sa.select(job_inputs.c.field, *uploads, *parents).outerjoin(datasets).where(job_inputs.c.job_id == job.id)
    worked = sa.select(units.c.worker, units.c.versions).filter_by(job_id=job.id, state="done")
    who = sa.select(projects.c.name.label("project"), api_keys.c.id.label("key_id"), api_keys.c.name.label("key_name"))
    done = connection.execute(worked.where(units.c.kind != "figure").order_by(units.c.id)).all()
    counts, software = Counter(unit.worker for unit in done), {unit.worker: unit.versions for unit in done}
    return {
        **job._asdict(),
        "job": job.id,
        "seed": job.spec["seed"],
        "inputs": [row._asdict() for row in connection.execute(inputs.order_by(job_inputs.c.field))],
        "submitted_by": connection.execute(who.join(api_keys).where(api_keys.c.id == job.key_id)).one()._asdict(),
        "workers": [{"name": name, "units": count, "versions": software[name]} for name, count in counts.items()],
    }
