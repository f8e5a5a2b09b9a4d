"""Every error as RFC 9457 problem details."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from cogfit_db.engine import UNAVAILABLE, is_disk_full
from cogfit_db.resources import ConflictError, NotFoundError, ParameterError
from cogfit_jobs.quotas import QuotaError
from cogfit_science.specs.errors import InputError
from cogfit_science.specs.fields import omitted

MEDIA_TYPE = "application/problem+json"
EVENT_STREAM, RETRY = "text/event-stream", "retry: 1000\n\n"


class Fault(BaseModel):
    detail: str
    pointer: str | None = omitted()
    parameter: str | None = omitted()


class Problem(BaseModel, use_attribute_docstrings=True):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    pointer: str | None = omitted()
    """A JSON pointer to the field at fault."""
    parameter: str | None = omitted()
    """The query parameter or header at fault."""
    row: int | None = omitted()
    """The row of the uploaded file, numbered as a spreadsheet would show it."""
    column: str | None = omitted()
    errors: list[Fault] | None = omitted()
    """The first ten faults, if there are several."""


RESPONSES: dict[int | str, dict[str, Any]] = {
    codes: {
        "description": meaning,
        "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
    }
    for codes, meaning in (("4XX", "The request cannot succeed as it is"), ("5XX", "Try again later"))
}


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None, **where: Any) -> JSONResponse:
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, **where)
    return JSONResponse(body.model_dump(), status, headers, MEDIA_TYPE)


def unexpected(error: Exception) -> JSONResponse:
    return _disk_full(error) or problem(500, "cogfit failed. The server's log has the details.")


def _disk_full(error: Exception) -> JSONResponse | None:
    """Answers 507 if a full disk is behind the error, whatever it was wrapped in on its way here."""
    detail = "The service's disk is full, and nothing was stored. Delete datasets or jobs, or tell its operator."
    return problem(507, detail) if is_disk_full(error) else None


def unavailable() -> JSONResponse:
    return problem(503, "The database cannot be reached. Try again shortly.", {"Retry-After": "2"})


def come_back() -> Response:
    """Ends an event stream at once. An EventSource then reconnects, whereas it gives up for good at a 503."""
    return Response(RETRY, media_type=EVENT_STREAM)


def install(app: FastAPI) -> None:
    def on(kind: type[Exception], respond: Any) -> None:
        app.add_exception_handler(kind, lambda request, error: _disk_full(error) or respond(error))

    on(InputError, lambda e: problem(422, str(e), pointer=e.pointer, row=e.row, column=e.column))
    on(NotFoundError, lambda e: problem(404, str(e)))
    on(ConflictError, lambda e: problem(409, str(e)))
    on(QuotaError, lambda e: problem(507, str(e)))
    on(HTTPException, lambda e: problem(e.status_code, e.detail, e.headers))
    on(ParameterError, lambda e: problem(422, str(e), parameter=e.parameter))
    for kind in UNAVAILABLE:
        on(kind, lambda e: unavailable())
