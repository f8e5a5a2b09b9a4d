"""Logs as lines of JSON on standard error, each with the request and the job that it concerns."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

_BOUND = ContextVar[dict[str, Any]]("bound")


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **_BOUND.get({}),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry, default=str)


def configure(level: str) -> None:
    """Sets up logging, with `level` for cogfit's packages. Libraries give only their warnings."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for package in ("cogfit_api", "cogfit_jobs", "cogfit_worker"):
        logging.getLogger(package).setLevel(level.upper())


@contextmanager
def bound(**fields: Any) -> Iterator[None]:
    token = _BOUND.set(_BOUND.get({}) | fields)
    try:
        yield
    finally:
        _BOUND.reset(token)


def bound_fields() -> dict[str, Any]:
    return _BOUND.get({})


def note(log: logging.Logger, message: str, **fields: Any) -> None:
    log.info(message, extra={"fields": fields})
