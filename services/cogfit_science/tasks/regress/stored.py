"""Reads a finished job's tables one model at a time, for its figures, its report and `predict`.

A `lasso` job of the first release has one model, and its tables have no columns that name it.
"""

import json
from collections.abc import Callable, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.reporting.drawing import Lookup
from cogfit_science.tasks.regress.study import Target

NOTES = b"cogfit.lasso"
"""The metadata of `weights` has, under this key, what `predict` needs to know."""
TITLES = {"ridge": "ridge", "elastic_net": "elastic net", "lasso": "Lasso", "cpm": "CPM"}


def notes_of(weights: pa.Table) -> dict[str, Any]:
    notes: dict[str, Any] = json.loads(weights.schema.metadata[NOTES])
    targets = notes.get("targets") or [(notes["outcome"], None, 0)]
    return notes | {"targets": {target[0]: Target(*target) for target in targets}}


def models_of(table: Callable[[str], pa.Table]) -> list[dict[str, Any]]:
    """Return the rows of the summary."""
    rows: list[dict[str, Any]] = table("summary").to_pylist()
    if "estimator" in rows[0]:
        return rows
    return [{"outcome": notes_of(table("weights"))["outcome"], "estimator": "lasso"} | rows[0]]


def rows_of(table: pa.Table, model: Mapping[str, Any]) -> pa.Table:
    if "estimator" not in table.column_names:
        return table
    is_its = pc.and_(*(pc.equal(table[key], model[key]) for key in ("outcome", "estimator")))
    return table.filter(is_its).drop_columns(["outcome", "estimator"])


def title(model: Mapping[str, Any]) -> str:
    return f"{model['outcome']}, {TITLES[model['estimator']]}"


def about(model: Mapping[str, Any], models: int) -> str:
    """Begin a warning with its model, if the job has several."""
    return f"{title(model)}: " * (models > 1)


def baselines_of(table: Lookup) -> list[dict[str, Any]]:
    has_them = notes_of(table("weights")).get("has_baselines")
    return list(table("baselines").to_pylist()) if has_them else []
