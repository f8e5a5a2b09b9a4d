"""Keeps jobs moving when a worker or a wake-up has been lost, or when the code has changed under them."""

import logging

import sqlalchemy as sa

from cogfit_db import leases, queue, requests, workers
from cogfit_jobs import logs
from cogfit_jobs.provenance import versions
from cogfit_jobs.service import Service

_log = logging.getLogger(__name__)


def sweep(service: Service) -> None:
    attempts = service.settings.max_attempts
    detail = f"Part of this job was started {attempts} times, and the last time its worker died or went silent."
    with service.engine.begin() as connection:
        # A sweeper that freezes here must not keep the others from sweeping.
        connection.execute(sa.text("SET LOCAL idle_in_transaction_session_timeout = '3s'"))
        if not leases.sweep(connection, attempts, queue.failure("The workers were lost", detail)):
            return
        workers.forget_lost(connection)
        adopted = leases.adopt_stranded(connection, queue.code_of(versions()))
        requests.forget_old(connection)
        wanted = leases.count_queued(connection, most=workers.count_alive(connection))
    for job_id in adopted:
        logs.note(_log, "Job to be planned again, since other code planned it", job_id=job_id)
    if wanted and (backlog := service.broker.backlog()) is not None:
        service.broker.wake(wanted - backlog)
