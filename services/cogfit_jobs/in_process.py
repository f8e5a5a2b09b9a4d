"""Runs a job's steps in this process, as the service would."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from cogfit_jobs.formats import pack, unpack
from cogfit_jobs.submit import parse
from cogfit_science.files.table import Dataset, ReadOptions
from cogfit_science.tasks.protocol import Inputs, Reach, Result, Tables
from cogfit_science.tasks.registry import TASKS
from cogfit_science.uploads import read_upload


@dataclass(frozen=True)
class Job:
    spec: dict[str, Any]
    tables: Tables
    warnings: list[str]
    figures: list[str]
    units: int
    files: dict[str, bytes]

    def rows(self, table: str) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = self.tables[table].to_pylist()
        return rows


def run_job(task: str, seed: int = 1, **fields: Any) -> Job:
    """A field that names a source holds the thing itself: bytes, a table, a job, or a job and its table's name."""
    datasets: dict[str, Any] = {}
    jobs: dict[str, Result] = {}

    def named(field: str, given: Any) -> Any:
        if isinstance(given, dict) and "/" not in field:
            return {key: named(f"{field}/{key}", value) for key, value in given.items()}
        if isinstance(given, list) and field == "jobs":
            return [named(f"{field}/{index}", job) for index, job in enumerate(given)]
        if isinstance(given, tuple):
            named(field, given[0])
            return named(field, given[0].tables[given[1]])
        if isinstance(given, Job):
            jobs[field] = Result(given.spec, given.tables.__getitem__, given.files.__getitem__)
        elif isinstance(given, bytes):
            datasets[field] = read_upload(given, ReadOptions())
        elif isinstance(given, pa.Table):
            datasets[field] = Dataset.of(given)
        else:
            return given
        return "ds_given" if "/" not in field else f"ds_{id(given)}"

    spec = parse({"task": task, "seed": seed, **{field: named(field, given) for field, given in fields.items()}})
    spec, step = TASKS[task].plan(spec, Inputs(datasets, jobs))
    resolved, reach = spec.model_dump(mode="json"), Reach(step.shared.copy, lambda field: datasets[field].files())
    spec, tables, warnings, units = parse(resolved), step.tables, step.warnings, 0
    while step.units:
        units += len(step.units)
        results = [unpack(pack(TASKS[task].run(spec, unit, reach))) for unit in step.units]
        step = TASKS[task].combine(spec, results, unpack(pack(step.carried)))
        made = {name: table if isinstance(table, pa.Table) else table.read_all() for name, table in step.tables.items()}
        tables, warnings = made | tables, step.alarms + warnings + step.warnings
    assert set(tables) <= set(TASKS[task].tables), f"The task declares only some of {list(tables)}"
    return Job(resolved, tables, warnings, step.figures, units, step.files)
