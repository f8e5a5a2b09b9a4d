"""What happens inside a subprocess: it calls functions for the API, and sends back their results or errors."""

import errno
import gc
import io
import logging
import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from typing import Any, NamedTuple

import psycopg

from cogfit_api.subprocesses import handles
from cogfit_db.engine import UNAVAILABLE, is_deadlock, is_disk_full
from cogfit_db.resources import ConflictError, NotFoundError, ParameterError
from cogfit_jobs import crashes, formats, limits, logs
from cogfit_jobs.processes import Channel
from cogfit_jobs.provenance import versions
from cogfit_jobs.quotas import QuotaError
from cogfit_jobs.service import Service
from cogfit_jobs.settings import Settings
from cogfit_jobs.submit import parse
from cogfit_science.files.table import ReadOptions
from cogfit_science.specs.errors import InputError
from cogfit_science.tasks.protocol import Inputs
from cogfit_science.tasks.registry import TASKS
from cogfit_science.uploads import read_upload

_FOR_THE_USER = (InputError, NotFoundError, ConflictError, ParameterError, QuotaError)
_log = logging.getLogger(__name__)


class Call(NamedTuple):
    """The function gets the service, then the arguments, and last the file, whose handle follows this message."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    has_file: bool
    log_fields: dict[str, Any]


@cache
def warm_up() -> None:
    """Reads and plans a small fit, so that what most requests need is loaded. A fork finds that done."""
    versions()
    rows = "".join(f"p,{0.5 + k / 100},{int(k % 4 > 0)}\n" for k in range(40))
    dataset = read_upload(f"participant,rt,correct\n{rows}".encode(), ReadOptions())
    spec = parse({"task": "fit", "data": "", "model": {"name": "actr_lba"}, "seed": 1})
    _, step = TASKS["fit"].plan(spec, Inputs({"data": dataset}))
    formats.write_parquet([step.tables["trials"]], io.BytesIO())
    gc.freeze()
    gc.enable()


def serve(settings: Settings, channel: Channel) -> None:
    """Sends its pid when it is ready, and then answers each call."""
    limits.become_expendable()
    logs.configure(settings.log_level)
    warm_up()
    crashes.LISTENER.set(channel.send)
    service = Service(settings)
    with suppress(EOFError, ConnectionError):
        channel.send(os.getpid())
        while True:
            call: Call = channel.recv()
            with ExitStack() as stack, logs.bound(**call.log_fields):
                files = [stack.enter_context(os.fdopen(handles.receive(channel), "r+b"))] if call.has_file else []
                outcome = _outcome(call.function, service, *call.arguments, *files)
                with suppress(OSError):  # A full disk, which the outcome has reported, fails again on closing.
                    stack.close()
            channel.send(outcome)


def _outcome(function: Callable[..., Any], *arguments: Any) -> Any:
    """Returns the result, or an error that keeps its meaning without its chain of causes."""
    while True:
        try:
            return function(*arguments)
        except Exception as error:
            if is_deadlock(error):
                continue  # Two requests were storing the same content, and this one has been rolled back.
            if is_disk_full(error):
                return OSError(errno.ENOSPC, "A disk is full.")
            if isinstance(error, UNAVAILABLE):
                return psycopg.OperationalError()
            if isinstance(error, _FOR_THE_USER):
                return error.with_traceback(None)
            _log.exception("A request failed in a subprocess")
            return RuntimeError(f"{type(error).__name__} in a subprocess")
