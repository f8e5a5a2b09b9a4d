"""A job's report: one HTML page that needs nothing else."""

import base64
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from cogfit_science.reporting.drawing import Lookup
from cogfit_science.reporting.labels import printable
from cogfit_science.reporting.references import cited_in

MOST_ROWS = 1000


@dataclass(frozen=True)
class ReportText:
    """What a task says of its own results."""

    result: str
    tables: Mapping[str, pa.Table]
    """The keys are captions. The first table is shown with the result, and the others are folded away."""
    methods: str


@dataclass(frozen=True)
class Figure:
    """A figure's place in the report, which holds its picture or the reason why it has none."""

    name: str
    caption: str
    svg: bytes = b""
    failure: str = ""


def render(
    text: ReportText,
    table: Lookup,
    job: Mapping[str, Any],
    figures: Sequence[Figure],
    origins: Sequence[Mapping[str, Any]],
) -> bytes:
    """Fills in the page. `origins` are the provenance of the job and then of its parents."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(loader=PackageLoader(str(__package__), "."), autoescape=True, undefined=StrictUndefined)
    environment.filters |= {"cell": cell, "base64": lambda content: base64.b64encode(content).decode(), "spec": _spec}
    environment.tests["numeric"] = lambda kind: pa.types.is_floating(kind) or pa.types.is_integer(kind)
    excluded = table("excluded") if "excluded" in job["tables"] else None
    reasons = excluded.group_by("reason", use_threads=False).aggregate([([], "count_all")]) if excluded else None
    page = environment.get_template("page.html").render(
        text=text,
        references=cited_in(text.methods),
        job=job,
        figures=figures,
        excluded=excluded,
        reasons=reasons and reasons.rename_columns(["reason", "count"]),
        origins=origins,
        most=MOST_ROWS,
    )
    return page.encode()


def cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float) and math.isfinite(value):
        size = abs(value)
        text = f"{value:,.1f}" if size >= 100 else f"{value:.1e}" if 0 < size < 0.001 else f"{value:.3f}"
        return text.replace("-", "\u2212")
    return "" if value is None else printable(str(value))


def _spec(spec: Mapping[str, Any]) -> str:
    """Leaves out the webhook, since its URL may hold a secret and reports get passed around."""
    return json.dumps({key: value for key, value in spec.items() if key != "webhook"}, indent=1, ensure_ascii=False)
