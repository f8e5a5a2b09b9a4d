"""Bounds how much of one kind of work goes on at once, so that no project can take all the room."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class Turns:
    """Only a project's next few requests stand in the common queue, so projects alternate there."""

    def __init__(self, *, each: int, in_all: int) -> None:
        self._common = asyncio.Semaphore(in_all)
        self._by_project = defaultdict[int, asyncio.Semaphore](lambda: asyncio.Semaphore(each))

    @asynccontextmanager
    async def take(self, project_id: int) -> AsyncIterator[None]:
        async with self._by_project[project_id], self._common:
            yield
