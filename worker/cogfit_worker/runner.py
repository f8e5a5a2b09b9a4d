"""One process of the pool: it claims units, runs them, and keeps its lease alive meanwhile."""

from cogfit_db import queue, workers
from cogfit_jobs.provenance import versions
from cogfit_jobs.service import Service
from cogfit_jobs.units import forget, run_unit, warm_up
from cogfit_worker.periodic import every

_BEATS_PER_LEASE = 5


class Runner:
    def __init__(self, service: Service, name: str) -> None:
        self.service, self.name = service, name
        self.lease: queue.Lease | None = None
        self.versions = versions()
        warm_up()
        every(service.settings.lease_seconds / _BEATS_PER_LEASE, self.beat)

    def beat(self) -> None:
        # In two transactions, since the sweeper locks these two rows in the other order.
        with self.service.engine.begin() as connection:
            workers.beat(connection, self.name, self.service.settings.lease)
        if lease := self.lease:
            with self.service.engine.begin() as connection:
                queue.renew(connection, lease, self.service.settings.lease)

    def drain(self) -> None:
        """Run units until none is waiting, which spares each a round trip through the broker."""
        while True:
            with self.service.engine.begin() as connection:
                lease = queue.claim(connection, self.name, self.versions, self.service.settings.lease)
            if lease is None:
                return forget()
            self.lease = lease
            try:
                run_unit(self.service, lease)
            finally:
                self.lease = None
