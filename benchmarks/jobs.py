"""Runs a job's steps in this process, as the service would."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pydantic import TypeAdapter

from cogfit_science.readers.table import Dataset, ReadOptions
from cogfit_science.readers.upload import read_upload
from cogfit_science.tasks import TASKS, JobSpec
from cogfit_science.tasks.protocol import Inputs, Result, Tables

_SPEC: TypeAdapter[JobSpec] = TypeAdapter(JobSpec)


@dataclass(frozen=True)
class Job:
    spec: dict[str, Any]
    tables: Tables
    warnings: list[str]
    figures: list[str]
    units: int

    def rows(self, table: str) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = self.tables[table].to_pylist()
        return rows


def run_job(task: str, seed: int = 1, **fields: Any) -> Job:
    """A field that names a source holds the thing itself: a file's bytes, a table or a job."""
    datasets = {name: read_upload(data, ReadOptions()) for name, data in fields.items() if isinstance(data, bytes)}
    datasets |= {name: Dataset.of(table) for name, table in fields.items() if isinstance(table, pa.Table)}
    jobs = {name: Result(job.spec, job.tables.__getitem__) for name, job in fields.items() if isinstance(job, Job)}
    spec = _SPEC.validate_python({"task": task, "seed": seed, **fields, **dict.fromkeys([*datasets, *jobs], "given")})
    spec, step = TASKS[task].plan(spec, Inputs(datasets, jobs))
    resolved = spec.model_dump(mode="json")
    spec, tables, warnings, units = _SPEC.validate_python(resolved), step.tables, step.warnings, 0
    while step.units:
        units += len(step.units)
        step = TASKS[task].combine(spec, [TASKS[task].run(spec, unit) for unit in step.units], step.carried)
        tables, warnings = step.tables | tables, warnings + step.warnings
    return Job(resolved, tables, warnings, step.figures, units)
