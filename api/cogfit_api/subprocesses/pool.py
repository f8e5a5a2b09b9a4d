"""Runs work in subprocesses, a few at a time, and kills any that passes a limit."""

import asyncio
import pickle
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import IO, Any, Literal, NamedTuple, Self, cast, get_args

import psutil
from starlette.exceptions import HTTPException

from cogfit_api.subprocesses import handles, serving
from cogfit_api.subprocesses.forking import Death, ForkServer
from cogfit_api.subprocesses.spawning import Spawner
from cogfit_api.subprocesses.turns import Turns
from cogfit_jobs import limits, logs
from cogfit_jobs.crashes import Blame
from cogfit_jobs.processes import FORKS, Channel
from cogfit_jobs.settings import Settings
from cogfit_science.specs.errors import InputError

Work = Literal["Reading this file", "Planning this job", "Writing this table", "Computing these densities"]
"""Each kind has turns of its own, so that a project's long uploads do not hold up its results."""

_WATCH_SECONDS = 0.01  # Memory can be filled at some gigabytes a second.
_MOST_IDLE = 4
_TRY_AGAIN = {"Retry-After": "2"}
_CRASHES = {signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGSEGV, signal.SIGTRAP}


class Allowance(NamedTuple):
    """This is a tighter limit on the memory that some work may add, with the error for passing it."""

    size: int
    refusal: Exception


class _Subprocess:
    def __init__(self, channel: Channel, pid: int) -> None:
        self.channel, self._process = channel, psutil.Process(pid)
        self.first_memory = self.latest_memory = limits.memory_of(self._process) or 0

    @classmethod
    async def on(cls, channel: Channel) -> Self:
        await _is_readable(channel, None)
        try:
            return cls(channel, _receive(channel))
        except psutil.NoSuchProcess:
            raise _error_for(-signal.SIGKILL) from None

    def measure(self) -> int:
        self.latest_memory = limits.memory_of(self._process) or self.latest_memory
        return self.latest_memory

    def kill(self) -> None:
        with suppress(psutil.NoSuchProcess):
            self._process.kill()
        self.channel.close()


class Pool:
    def __init__(self, settings: Settings) -> None:
        self._settings, serve = settings, partial(serving.serve, settings)
        self.starter = ForkServer(serving.warm_up, serve) if FORKS else Spawner(serve)
        self._turns = {work: Turns(each=2, in_all=6) for work in get_args(Work)}
        self._idle, self._busy = list[_Subprocess](), set[_Subprocess]()

    async def run[T](
        self,
        work: Work,
        project_id: int,
        function: Callable[..., T],
        *arguments: Any,
        file: IO[bytes] | None = None,
        allowance: Allowance | None = None,
    ) -> T:
        """Calls `function(service, *arguments, file)` in a subprocess, when it is the project's turn."""
        async with self._turns[work].take(project_id):
            subprocess = await self._take()
            self._busy.add(subprocess)
            try:
                subprocess.measure()
                with suppress(ConnectionError):  # It has died, which reading will show.
                    subprocess.channel.send(serving.Call(function, arguments, file is not None, logs.bound_fields()))
                    if file is not None:
                        handles.send(subprocess.channel, file.fileno())
                outcome = await self._await_outcome(work, subprocess, allowance)
            except BaseException:
                subprocess.kill()
                raise
            finally:
                self._busy.remove(subprocess)
            self._put_back(subprocess, work)
        if isinstance(outcome, Exception):
            raise outcome
        return cast(T, outcome)

    async def _take(self) -> _Subprocess:
        while self._idle:
            if not (subprocess := self._idle.pop()).channel.poll():  # An idle one has a message only if it has died.
                return subprocess
            subprocess.kill()
        return await _Subprocess.on(self.starter.launch())

    def _put_back(self, subprocess: _Subprocess, work: Work) -> None:
        # Densities load the compiled kernels, which the next move of a slider will want again.
        spare = limits.SPARE_MEMORY * 2 if work == "Computing these densities" else limits.SPARE_MEMORY // 2
        if len(self._idle) < _MOST_IDLE and subprocess.measure() < subprocess.first_memory + spare:
            self._idle.append(subprocess)
        else:
            subprocess.kill()
        if not self._idle:
            with suppress(OSError):  # This work has succeeded, and the next will try again.
                self.starter.prepare()

    async def _await_outcome(self, work: Work, subprocess: _Subprocess, allowance: Allowance | None) -> Any:
        start, before, is_reading_file = time.monotonic(), subprocess.latest_memory, False
        while True:
            if await _is_readable(subprocess.channel, _WATCH_SECONDS):
                if not isinstance(message := _receive(subprocess.channel, is_reading_file=is_reading_file), Blame):
                    return message
                is_reading_file = message.is_on_file
                continue
            memory = subprocess.measure()
            if excess := limits.excess(self._settings, time.monotonic() - start, memory):
                raise InputError(f"{work} {excess}. Split the data, or ask the service's operator for more.")
            if allowance and memory - before > allowance.size:
                raise allowance.refusal
            # Together they get no more than one alone may have. The largest gives way.
            in_all = sum(each.latest_memory - each.first_memory for each in self._busy)
            if in_all > self._settings.max_unit_bytes and memory >= max(each.latest_memory for each in self._busy):
                raise HTTPException(503, f"{work} needs more memory than is free now. Try again shortly.", _TRY_AGAIN)

    def close(self) -> None:
        for subprocess in (*self._idle, *self._busy):
            subprocess.kill()
        self.starter.stop()


async def _is_readable(channel: Channel, seconds: float | None) -> bool:
    loop, event = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(handle := channel.fileno(), event.set)
    try:
        with suppress(TimeoutError):
            await asyncio.wait_for(event.wait(), seconds)
    finally:
        loop.remove_reader(handle)
    return event.is_set()


def _receive(channel: Channel, *, is_reading_file: bool = False) -> Any:
    try:
        message = channel.recv()
    except EOFError, OSError, pickle.UnpicklingError:  # It may have died halfway through a message.
        message = Death(-signal.SIGKILL)
    if isinstance(message, Death):
        raise _error_for(message.exit_code, is_reading_file=is_reading_file)
    return message


def _error_for(exit_code: int, *, is_reading_file: bool = False) -> Exception:
    if is_reading_file and -exit_code in _CRASHES:
        advice = "Open it in the program that made it, and save it again, as CSV if you can."
        return InputError(f"This file could not be read, and may be damaged: its reader crashed. {advice}", at=["file"])
    detail = f"The request could not be finished: {limits.cause_of_death(exit_code)}."
    # A crash would recur.
    return HTTPException(503, detail, _TRY_AGAIN) if exit_code == -signal.SIGKILL else HTTPException(500, detail)
