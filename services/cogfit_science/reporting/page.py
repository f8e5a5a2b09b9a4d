"""A job's report: one HTML page that needs nothing else, and has no scripts."""

import base64
import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from cogfit_science.reporting import columns, left_out
from cogfit_science.reporting.drawing import Lookup
from cogfit_science.reporting.references import cited_in
from cogfit_science.reporting.sheets import cell, heading_words, sheet

if TYPE_CHECKING:
    from jinja2 import Template

MOST_OPEN_ROWS = 60
"""A longer table is folded away, on paper too. The main table shows this many rows, and folds the whole."""

_NAMED_TABLES = re.compile(r"\btables? '(\w+)'(?: and '(\w+)')?")
_SVG_WIDTH = re.compile(rb'<svg[^>]*? width="([\d.]+)pt"')
_POINTS_IN_REM, _LEAST_ZOOM = 12, 0.75
"""At that zoom, a figure's labels of 9 points are 9 pixels high."""


@dataclass(frozen=True)
class ReportText:
    """What a task says of its own results. All of it is plain text."""

    result: str
    """What was found and who was left out. Blank lines part paragraphs, and a paragraph's later lines are a list."""
    tables: Mapping[str, pa.Table]
    """The keys are captions. The first table is shown with the result, and the others are folded away.

    `columns.described` gives a table's columns their meanings, and `columns.meanings_of` reads them.
    """
    methods: str
    parameters: Mapping[str, str] = field(default_factory=dict)
    """What each of the model's parameters means."""
    warned: Mapping[str, str] = field(default_factory=dict)
    """For warnings that name no table: a pattern that finds them, and the job's table that they are about."""


@dataclass(frozen=True)
class Figure:
    """A figure's place in the report, which holds its picture or the reason why it has none."""

    name: str
    caption: str
    svg: bytes = b""
    failure: str = ""

    @property
    def rems(self) -> int:
        """The least width at which it is legible."""
        points = _SVG_WIDTH.search(self.svg)
        return math.ceil(_LEAST_ZOOM * float(points[1]) / _POINTS_IN_REM) if points else 0


def render(
    text: ReportText,
    table: Lookup,
    job: Mapping[str, Any],
    figures: Sequence[Figure],
    origins: Sequence[Mapping[str, Any]],
) -> bytes:
    """Fills in the page. `origins` are the provenance of the job and then of its parents."""
    tables = list(text.tables.items())
    main = sheet(*tables[0], MOST_OPEN_ROWS) if tables and len(tables[0][1]) else None
    if main and main.total <= MOST_OPEN_ROWS:
        tables = tables[1:]
    excluded = table("excluded") if "excluded" in job["tables"] else None
    exclusions = [sheet(*each) for each in left_out.tables(excluded).items()] if excluded else []
    folded = [sheet(caption, rows) for caption, rows in tables if len(rows)]
    if main and main.total > MOST_OPEN_ROWS:
        main = main._replace(source="")

    about = [(warning, _tables_behind(warning, text, job["tables"])) for warning in job["warnings"]]
    shown = {each.source for each in (main, *folded, *exclusions) if each}
    for name in dict.fromkeys(name for _, names in about for name in names if name not in shown):
        if len(rows := table(name)):
            folded.append(sheet(f"The table “{name}”", columns.described(rows, source=name)))
            shown.add(name)
    page = _template().render(
        text=text,
        paragraphs=[paragraph.split("\n") for paragraph in text.result.split("\n\n")],
        main=main,
        folded=folded,
        exclusions=exclusions,
        table_widths=sorted({each.rems for each in (main, *folded, *exclusions) if each}),
        warnings=[(warning, [name for name in names if name in shown]) for warning, names in about],
        references=cited_in(text.methods),
        job=job,
        figures=figures,
        origins=origins,
        most_open=MOST_OPEN_ROWS,
    )
    return page.encode()


@cache
def _template() -> Template:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(loader=PackageLoader(str(__package__), "."), autoescape=True, undefined=StrictUndefined)
    environment.filters |= {"cell": cell, "words": heading_words, "css": _css, "spec": _spec, "base64": _base64}
    return environment.get_template("page.html")


def _tables_behind(warning: str, text: ReportText, known: Sequence[str]) -> list[str]:
    names = [name for match in _NAMED_TABLES.findall(warning) for name in match]
    names += [name for pattern, name in {**text.warned, "left out": "excluded"}.items() if re.search(pattern, warning)]
    return [name for name in dict.fromkeys(names) if name in known]


def _css(text: str) -> str:
    """Writes any text as a CSS string."""
    return "'" + re.sub(r"\W", lambda match: f"\\{ord(match[0]):x} ", text).replace("_", "_\u200b") + "'"


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _spec(spec: Mapping[str, Any]) -> str:
    """Leaves out the webhook, since its URL may hold a secret and reports get passed around."""
    return json.dumps({key: value for key, value in spec.items() if key != "webhook"}, indent=1, ensure_ascii=False)
