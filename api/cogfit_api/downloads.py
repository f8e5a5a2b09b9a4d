"""Files as responses."""

from collections.abc import Iterator
from urllib.parse import quote

from fastapi.responses import StreamingResponse


def download(content: Iterator[bytes], name: str, media_type: str, size: int | None = None) -> StreamingResponse:
    """Sends a file as an attachment, so that no browser renders what a user uploaded."""
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
    if size is not None:
        headers["Content-Length"] = str(size)
    return StreamingResponse(content, media_type=media_type, headers=headers)
