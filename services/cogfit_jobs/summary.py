"""The top of a job's report, as data for a front end. It needs no figure, and so comes at once."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from cogfit_jobs.submit import parse
from cogfit_science.reporting.drawing import Lookup
from cogfit_science.tasks.registry import TASKS

_MOST_ROWS = 60


class MainTable(BaseModel, use_attribute_docstrings=True):
    caption: str
    columns: list[str]
    rows: list[dict[str, Any]]
    """The first sixty."""
    total: int


class Summary(BaseModel, use_attribute_docstrings=True):
    finding: str
    """Plain text. Blank lines part paragraphs, and a paragraph's later lines are a list."""
    table: MainTable | None
    captions: dict[str, str]
    """By the figures' names."""
    methods: str


def summarise(results: Lookup, figures: Sequence[str]) -> Summary:
    task = TASKS[results.spec["task"]]
    text = task.report_text(parse(results.spec), results)
    tables = (
        MainTable(caption=caption, columns=table.column_names, rows=table[:_MOST_ROWS].to_pylist(), total=len(table))
        for caption, table in text.tables.items()
    )
    captions = {name: task.caption(name) for name in figures}
    return Summary(finding=text.result, table=next(tables, None), captions=captions, methods=text.methods)
