"""Every error as RFC 9457 problem details."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from cogfit_db.engine import UNAVAILABLE, is_disk_full
from cogfit_db.resources import ConflictError, NotFoundError, ParameterError
from cogfit_jobs.quotas import QuotaError
from cogfit_science.specs.errors import InputError, choices, json_pointer, quoted
from cogfit_science.specs.fields import omitted

MEDIA_TYPE = "application/problem+json"
EVENT_STREAM, RETRY = "text/event-stream", "retry: 1000\n\n"
_MOST_FAULTS = 10
_PATTERNS: dict[str | int, str] = {
    "webhook": "Give an http or https URL",
    "license": "Give the licence's URL, such as https://creativecommons.org/licenses/by/4.0/",
    "sha256": "Give 64 hexadecimal digits, in lower case",
}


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


def fault_in(error: Mapping[str, Any], path: Sequence[str | int], body: Any) -> tuple[list[str | int], str]:
    """Returns the path to one of pydantic's errors within `body`, and its message."""
    at: list[str | int] = []
    for part in path:
        # Pydantic's paths also name the branches of unions, which are not places in the body.
        children = dict(enumerate(body)) if isinstance(body, list) else body
        if isinstance(children, Mapping) and part in children:
            at.append(part)
            body = children[part]
    if error["type"] == "missing" and isinstance(path[-1], str):
        return [*at, path[-1]], "This field is required."
    if error["type"] in ("union_tag_invalid", "union_tag_not_found") and isinstance(body, Mapping):
        key, tags = error["ctx"]["discriminator"].strip("'"), error["ctx"].get("expected_tags", "")
        if key not in body:
            return [*at, key], "This field is required."
        names = tags.replace("'", "").split(", ")
        return [*at, key], f"There is no {at[-1] if at else key} {quoted(body[key])}. {choices(str(body[key]), names)}"
    if error["type"] == "missing":
        return at, "This list is too short."
    if error["type"] == "unknown_key":
        return [*at, error["ctx"]["key"]], error["msg"]
    if error["type"] == "value_error":
        return at, str(error["ctx"]["error"])
    if error["type"] == "string_pattern_mismatch":
        rule = _PATTERNS.get(at[-1] if at else "", "A name takes letters, digits, '-' and '_', up to 64")
        return at, f"{rule}; got {quoted(error['input'])}."
    message = error["msg"].replace("valid tuple", "list").replace("Tuple", "List")
    if error["type"] in ("model_type", "model_attributes_type", "dict_type"):
        message = "Input should be a JSON object"
    got = error["input"]
    return at, f"{message}." if isinstance(got, dict | list) else f"{message}; got {quoted(got)}."


def _invalid(request: Request, invalid: RequestValidationError) -> JSONResponse:
    if isinstance(invalid.body, bytes):
        return problem(415, "Send the spec as JSON, with the header 'Content-Type: application/json'.")
    by_path: dict[tuple[str | int, ...], Fault] = {}
    for error in invalid.errors():
        source, *path = error["loc"]
        if error["type"] == "json_invalid":
            return problem(400, f"The body is not JSON: {error['ctx']['error']}, at character {path[0]}.")
        if source != "body":
            at, message = fault_in(error, path, request.headers if source == "header" else request.query_params)
            by_path[*at] = Fault(detail=message, parameter=str(at[0]) if at else None)
        elif not path and error["type"] == "missing":
            return problem(400, "This request needs a body.")
        else:
            at, message = fault_in(error, path, invalid.body)
            by_path.setdefault((*at,), Fault(detail=message, pointer=json_pointer(at)))
    # Of a union's branches, the one that got furthest into the value is the one that the user meant.
    outer = {at[:depth] for at in by_path for depth in range(len(at))}
    faults = [fault for at, fault in by_path.items() if at not in outer][:_MOST_FAULTS]
    first, several = faults[0], faults if len(faults) > 1 else None
    return problem(422, first.detail, pointer=first.pointer, parameter=first.parameter, errors=several)


def install(app: FastAPI) -> None:
    def on(kind: type[Exception], respond: Any) -> None:
        app.add_exception_handler(kind, lambda request, error: _disk_full(error) or respond(error))

    app.exception_handler(RequestValidationError)(_invalid)
    on(InputError, lambda e: problem(422, str(e), pointer=e.pointer, row=e.row, column=e.column))
    on(NotFoundError, lambda e: problem(404, str(e)))
    on(ConflictError, lambda e: problem(409, str(e)))
    on(QuotaError, lambda e: problem(507, str(e)))
    on(HTTPException, lambda e: problem(e.status_code, e.detail, e.headers))
    on(ParameterError, lambda e: problem(422, str(e), parameter=e.parameter))
    for kind in UNAVAILABLE:
        on(kind, lambda e: unavailable())
