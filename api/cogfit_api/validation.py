"""Turns pydantic's errors into a problem that points at the field, in words that a user can act on."""

from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from cogfit_api.problems import Fault, problem
from cogfit_science.specs.errors import choices, json_pointer, quoted

_MOST_FAULTS = 10
_PATTERNS: dict[str | int, str] = {
    "webhook": "Give an http or https URL",
    "license": "Give the licence's URL, such as https://creativecommons.org/licenses/by/4.0/",
    "sha256": "Give 64 hexadecimal digits, in lower case",
}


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


def refusal(request: Request, invalid: RequestValidationError) -> JSONResponse:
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
