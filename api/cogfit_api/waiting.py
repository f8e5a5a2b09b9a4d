"""`Prefer: wait`: holds a reply until its job ends, without holding a thread or a connection."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psycopg
import sqlalchemy as sa
from starlette.concurrency import run_in_threadpool

from cogfit_db.engine import driver_options
from cogfit_db.queue import CHANNEL

LONGEST_WAIT = 600


def seconds_preferred(prefer: str | None) -> float:
    match = re.search(r'(?:^|[,;\s])wait\s*=\s*"?(\d+(?:\.\d+)?)', prefer or "", re.IGNORECASE)
    return min(float(match[1]), LONGEST_WAIT) if match else 0.0


class Endings:
    """Hears from Postgres when any job ends, through whichever API or worker."""

    def __init__(self, engine: sa.Engine) -> None:
        self._address = driver_options(engine)
        self._waiting: defaultdict[str, set[asyncio.Event]] = defaultdict(set)

    async def listen(self) -> None:
        while True:
            with suppress(psycopg.OperationalError):
                async with await psycopg.AsyncConnection.connect(**self._address, autocommit=True) as connection:
                    await connection.execute(f"LISTEN {CHANNEL}")
                    self._wake(*self._waiting)  # for what ended while nobody was listening
                    async for notice in connection.notifies():
                        self._wake(notice.payload)
            await asyncio.sleep(0.5)

    def _wake(self, *job_ids: str) -> None:
        for job_id in job_ids:
            for event in self._waiting.get(job_id, ()):
                event.set()

    @contextmanager
    def _hearing(self, job_id: str) -> Iterator[asyncio.Event]:
        self._waiting[job_id].add(event := asyncio.Event())
        try:
            yield event
        finally:
            self._waiting[job_id].discard(event)
            if not self._waiting[job_id]:
                del self._waiting[job_id]

    async def pause(self, job_id: str, seconds: float) -> None:
        """Sleeps until the time is up or a notice about the job comes."""
        with self._hearing(job_id) as event, suppress(TimeoutError):
            await asyncio.wait_for(event.wait(), seconds)

    async def wait[T](self, job_id: str, seconds: float, fetch: Callable[[], T], is_over: Callable[[T], bool]) -> T:
        """Calls `fetch` at each notice about the job, and returns its result once that is over or the time is up."""
        clock = asyncio.get_running_loop().time
        deadline = clock() + seconds
        with self._hearing(job_id) as event:  # before the first look, so that no ending slips between
            while not is_over(latest := await run_in_threadpool(fetch)) and clock() < deadline:
                with suppress(TimeoutError):
                    await asyncio.wait_for(event.wait(), deadline - clock() + 0.001)
                event.clear()
            return latest
