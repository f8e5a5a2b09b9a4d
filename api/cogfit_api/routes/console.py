"""The console's files, which are built from console/ and need no key."""

from collections.abc import Mapping
from pathlib import Path

from fastapi import APIRouter, Request
from fastapi.responses import FileResponse, HTMLResponse

from cogfit_api.prefix import route_path

FILES = {"/": "index.html", "/console.js": "console.js", "/console.css": "console.css"}

_FOLDER = Path(__file__).parents[1] / "console"
_STRICT = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}

router = APIRouter(include_in_schema=False)


async def get_console_file(request: Request) -> FileResponse:
    return FileResponse(_FOLDER / FILES[route_path(request.scope)], headers=_STRICT)


for _path in FILES:
    router.add_api_route(_path, get_console_file)


def ended_link(headers: Mapping[str, str]) -> HTMLResponse:
    """Explains a link that no longer opens, to someone who may never have used cogfit."""
    return HTMLResponse((_FOLDER / "ended_link.html").read_bytes(), 401, {**_STRICT, **headers})
