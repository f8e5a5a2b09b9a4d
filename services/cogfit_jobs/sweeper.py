"""Keeps jobs moving when a worker or a wake-up has been lost."""

import sqlalchemy as sa

from cogfit_db import leases, queue, requests, workers
from cogfit_jobs.service import Service


def sweep(service: Service) -> None:
    attempts = service.settings.max_attempts
    detail = f"Part of this job was started {attempts} times, and the last time its worker died or went silent."
    with service.engine.begin() as connection:
        # A sweeper that freezes here must not keep the others from sweeping.
        connection.execute(sa.text("SET LOCAL idle_in_transaction_session_timeout = '3s'"))
        if not leases.sweep(connection, attempts, queue.failure("The workers were lost", detail)):
            return
        workers.forget_lost(connection)
        requests.forget_old(connection)
        wanted = leases.count_queued(connection, most=workers.count_alive(connection))
    if wanted and (backlog := service.broker.backlog()) is not None:
        service.broker.wake(wanted - backlog)
