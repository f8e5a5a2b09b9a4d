"""Keeps jobs moving when a worker or a wake-up has been lost."""

from cogfit_db import queue, workers
from cogfit_jobs.service import Service


def sweep(service: Service) -> None:
    attempts = service.settings.max_attempts
    detail = f"Part of this job was started {attempts} times, and each time its worker died or went silent."
    with service.engine.begin() as connection:
        if not queue.sweep(connection, attempts, queue.failure("The workers were lost", detail)):
            return
        workers.forget_lost(connection)
        wanted = queue.count_queued(connection, most=workers.count_alive(connection))
    if wanted and (backlog := service.broker.backlog()) is not None:
        service.broker.wake(wanted - backlog)
