"""Lets a process say beforehand whose fault a crash would be, since it can say nothing afterwards."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple


class Blame(NamedTuple):
    is_on_file: bool


LISTENER = ContextVar[Callable[[Blame], None]]("listener", default=lambda _: None)


@contextmanager
def blamed_on_file() -> Iterator[None]:
    """Surrounds the reading of a user's file. The compiled readers of some formats crash on a damaged one."""
    tell = LISTENER.get()
    tell(Blame(is_on_file=True))
    try:
        yield
    finally:
        tell(Blame(is_on_file=False))
