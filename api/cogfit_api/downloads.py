"""Content as a response. A subprocess writes it to a temporary file a part at a time, so a slow client holds little."""

import asyncio
import os
import tempfile
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import IO, Any
from urllib.parse import quote

from fastapi import Request, Response
from starlette.types import Message, Receive, Scope, Send

from cogfit_api.context import RequestContext
from cogfit_jobs.views import Part

_PIECE = 1 << 17
_LONGEST_STALL = 300


class Download(Response):
    """`write(service, *arguments, offset, file)` writes the part that starts at an offset, the first being 0."""

    def __init__(
        self, context: RequestContext, write: Callable[..., Part], *arguments: Any, media_type: str, name: str = ""
    ) -> None:
        """Content with a `name` is sent as an attachment, so that no browser renders what a user uploaded."""
        disposition = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
        super().__init__(headers=disposition if name else None, media_type=media_type)
        del self.headers["Content-Length"]
        self._context, self._call = context, (write, *arguments)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._context.downloads.take(self._context.caller.project_id):
            with tempfile.TemporaryFile(buffering=0) as file:
                async with aclosing(self._messages(Request(scope, receive), file)) as messages:
                    async for message in messages:
                        await asyncio.wait_for(send(message), _LONGEST_STALL)

    async def _messages(self, request: Request, file: IO[bytes]) -> AsyncGenerator[Message]:
        part = await self._write(0, file)  # Before the reply starts, so that an error gets its own status.
        if size := part.total if part.following else file.tell():
            self.headers["Content-Length"] = str(size)
        yield {"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers}
        while True:
            for start in range(0, file.tell(), _PIECE):
                yield {"type": "http.response.body", "body": os.pread(file.fileno(), _PIECE, start), "more_body": True}
            if not part.following or await request.is_disconnected():
                break
            part = await self._write(part.following, file)
        yield {"type": "http.response.body"}

    async def _write(self, offset: int, file: IO[bytes]) -> Part:
        """The subprocess shares the file's position, which therefore ends at the part's size."""
        file.truncate(file.seek(0))
        return await self._context.offload("Writing this table", *self._call, offset, file=file)
