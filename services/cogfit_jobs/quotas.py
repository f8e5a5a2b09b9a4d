"""Refuses new datasets and jobs to a project that has filled its quota. Jobs under way always finish."""

import time

import sqlalchemy as sa

from cogfit_db import usage
from cogfit_db.resources import Caller
from cogfit_jobs.settings import Settings

_SLOW_SECONDS, _TRUSTED_FOR = 0.05, 20
_recent: dict[int, tuple[int, float]] = {}
"""For a project that is slow to measure, this has its bytes and the time until which they are trusted."""


class QuotaError(Exception):
    pass


def quota(settings: Settings, caller: Caller) -> int | None:
    return settings.max_project_bytes if caller.quota is None else caller.quota


def check(connection: sa.Connection, settings: Settings, caller: Caller, *, afresh: bool = False) -> None:
    """Raises if the project is past its quota, counting what this transaction has written if asked `afresh`."""
    if (most := quota(settings, caller)) is None:
        return
    used, trusted_until = _recent.get(caller.project_id, (0, 0))
    if afresh or used > most or time.monotonic() > trusted_until:
        start = time.monotonic()
        used = usage.measure(connection, caller.project_id).bytes
        seconds = time.monotonic() - start
        _recent[caller.project_id] = used, start + _TRUSTED_FOR * seconds * (seconds > _SLOW_SECONDS)
    if used > most:
        raise QuotaError(
            f"This project would store {used / 1e6:,.1f} MB, and its quota is {most / 1e6:,.1f} MB. Nothing was "
            "stored. Delete datasets or jobs, as `cogfit prune` does, or ask the service's operator for more."
        )
