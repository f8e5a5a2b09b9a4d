"""How one process of the pool shares its core among projects, by the time that each has really used.

No estimate is trusted for this. Beside its units, the process takes one of any project that has fewer running. While
a project has had more of the core lately than another that is here, its long units are paused. Once the two are even,
both run, and the operating system divides the core between them or finds them a free one.
"""

import math
import time
from collections import Counter
from collections.abc import Sequence
from typing import Protocol

from cogfit_db.leases import Beside
from cogfit_db.queue import Lease

_BRIEF_SECONDS = 1.2
"""Until a unit has run for so long, it is neither paused nor overtaken by its own project."""
_MEMORY_SECONDS = 5  # A newcomer then has the core to itself for 5 ln 2 seconds, at most.
_EVEN_SECONDS = 0.3
_USUAL_UNITS, _MOST_UNITS = 3, 8


class Running(Protocol):
    lease: Lease
    is_paused: bool

    @property
    def seconds(self) -> float:
        """This is the time for which the unit has run, without its pauses."""


class Shares:
    def __init__(self) -> None:
        self._used, self._charged_at = dict[int, float](), time.monotonic()

    def charge(self, units: Sequence[Running]) -> None:
        """Brings each project's recent use up to date. It is due before any change in what runs."""
        now, running = time.monotonic(), Counter(unit.lease.project_id for unit in units if not unit.is_paused)
        kept, self._charged_at = math.exp((self._charged_at - now) / _MEMORY_SECONDS), now
        self._used = {
            project: kept * self._used.get(project, 0) + (1 - kept) * _MEMORY_SECONDS * running[project]
            for project in self._used.keys() | running.keys()
        }

    def must_yield(self, unit: Running, units: Sequence[Running]) -> bool:
        least = min(self._used.get(each.lease.project_id, 0) for each in units)
        return unit.seconds > _BRIEF_SECONDS and self._used[unit.lease.project_id] > least + _EVEN_SECONDS


def room_beside(units: Sequence[Running]) -> Beside | None:
    """Says what else may be taken on beside some units, if anything."""
    if len(units) >= _MOST_UNITS:
        return None
    is_overtaken = len(units) == 1 and units[0].seconds > _BRIEF_SECONDS
    return Beside(
        projects=[unit.lease.project_id for unit in units],
        is_crowded=len(units) >= _USUAL_UNITS,
        overtaken_job=units[0].lease.job_id if is_overtaken else None,
    )
