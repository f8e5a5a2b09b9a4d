"""Draws a finished job's figures and writes its report, wherever its results are kept."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from cogfit_jobs.submit import parse
from cogfit_science.reporting import drawing, page
from cogfit_science.reporting.drawing import Format, Lookup
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.fitting.glossary import glossary
from cogfit_science.tasks.registry import TASKS

_log = logging.getLogger(__name__)


class NotDrawnError(Exception):
    """A figure has been tried already, and failed for the reason given."""


class Report(NamedTuple):
    html: bytes
    is_complete: bool
    """A complete report has every figure."""


def describe(error: Exception) -> str:
    """Words an unexpected error for the user."""
    return f"{type(error).__name__}: {str(error)[:500]}"


def figure(results: Lookup, name: str, format: Format) -> bytes:
    return drawing.render(TASKS[results.spec["task"]].figures[name], results, format)


def report(
    results: Lookup, job: Mapping[str, Any], origins: Sequence[Mapping[str, Any]], svg: Callable[[str], bytes]
) -> Report:
    """Writes the page. `svg` gives a figure by its name, and if it raises, a note takes that figure's place."""
    task, figures = TASKS[job["task"]], []
    for name in job["figures"]:
        caption = task.caption(name)
        try:
            figures.append(page.Figure(name, caption, svg(name)))
        except NotDrawnError as error:
            figures.append(page.Figure(name, caption, failure=str(error)))
        except Exception as error:
            _log.exception("A figure of a report failed")
            figures.append(page.Figure(name, caption, failure=describe(error)))
    text = task.report_text(parse(job["spec"]), results)
    # A job that builds on one fit, such as `effects`, names that fit's parameters.
    fits = [parse(origin["spec"]) for origin in origins[1:] if origin["task"] == "fit"]
    if not text.parameters and len(fits) == 1 and isinstance(fits[0], FitSpec) and job["task"] != "fit":
        text = replace(text, parameters=glossary(fits[0].model))
    html = page.render(text, results, job, figures, origins)
    return Report(html, is_complete=all(shown.svg for shown in figures))
