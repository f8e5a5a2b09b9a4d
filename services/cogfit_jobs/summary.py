"""The top of a job's report, as data for a front end. It needs no figure, and so comes at once."""

from collections.abc import Sequence
from itertools import starmap
from typing import Any

import pyarrow as pa
from pydantic import BaseModel

from cogfit_jobs.submit import parse
from cogfit_science.reporting.columns import legend, without_blanks
from cogfit_science.reporting.drawing import Lookup
from cogfit_science.tasks.registry import TASKS

_MOST_ROWS = 60


class MainTable(BaseModel, use_attribute_docstrings=True):
    caption: str
    columns: list[str]
    rows: list[dict[str, Any]]
    """The first sixty."""
    total: int
    legend: dict[str, str]
    """What the columns mean."""


class Summary(BaseModel, use_attribute_docstrings=True):
    finding: str
    """Plain text. Blank lines part paragraphs, and a paragraph's later lines are a list."""
    table: MainTable | None
    parameters: dict[str, str]
    """What the model's parameters mean."""
    captions: dict[str, str]
    """By the figures' names."""
    methods: str


def summarise(results: Lookup, figures: Sequence[str]) -> Summary:
    task = TASKS[results.spec["task"]]
    text = task.report_text(parse(results.spec), results)
    return Summary(
        finding=text.result,
        table=next(starmap(_main_table, text.tables.items()), None),
        parameters=dict(text.parameters),
        captions={name: task.caption(name) for name in figures},
        methods=text.methods,
    )


def _main_table(caption: str, table: pa.Table) -> MainTable:
    shown = without_blanks(table[:_MOST_ROWS])
    rows = shown.to_pylist()
    return MainTable(caption=caption, columns=shown.column_names, rows=rows, total=len(table), legend=legend(shown))
