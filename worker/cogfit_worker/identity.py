"""What all the processes of one worker must agree on. The main one decides it, and hands it down."""

from typing import NamedTuple

from cogfit_jobs.settings import Settings


class Identity(NamedTuple):
    settings: Settings
    prefix: str
    """The name of each process of the pool starts with this, by which a stopping worker finds its units."""
    main_pid: int
    versions: dict[str, str]
    """These are of the code that the worker started with, even if its files have been replaced since."""
