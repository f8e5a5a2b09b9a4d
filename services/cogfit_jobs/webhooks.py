"""Tells a job's webhook that the job has ended, signed as Standard Webhooks specifies."""

import base64
import hmac
import json
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial

import httpx

from cogfit_db import deliveries
from cogfit_db.resources import Row
from cogfit_jobs import logs
from cogfit_jobs.service import Service
from cogfit_jobs.settings import Settings
from cogfit_science.specs.errors import InputError, quoted

PAUSES = [timedelta(seconds=seconds) for seconds in (2, 10, 60, 300, 1800, 7200, 21_600, 43_200)]

_AT_ONCE, _TIMEOUT = 16, 10
_CLAIMED_FOR = timedelta(minutes=1)
_log = logging.getLogger(__name__)


def secret(project_secret: str) -> str:
    return f"whsec_{base64.b64encode(_key(project_secret)).decode()}"


def _key(project_secret: str) -> bytes:
    return hmac.digest(project_secret.encode(), b"webhook", "sha256")


def allowed(settings: Settings, webhook: str) -> httpx.URL:
    """Checks a webhook's URL. A host that is listed without a port is allowed on its scheme's usual one alone."""
    try:
        url = httpx.URL(webhook)
        host = url.netloc.decode()
    except (httpx.InvalidURL, UnicodeError) as error:
        raise InputError(f"This is not a URL: {error}", at=("webhook",)) from None
    usual = [] if url.port else [f"{host}:{443 if url.scheme == 'https' else 80}"]
    if {host, *usual}.isdisjoint(map(str.lower, settings.webhook_hosts)):
        message = f"The operator has not listed the host {quoted(host)} in COGFIT_WEBHOOK_HOSTS."
        raise InputError(message, at=("webhook",))
    return url


def deliver_due(service: Service) -> None:
    while True:
        with service.engine.begin() as connection:
            due = deliveries.claim(connection, _AT_ONCE, _CLAIMED_FOR)
        if not due:
            return
        with ThreadPoolExecutor(len(due)) as pool:
            list(pool.map(partial(_deliver, service), due))


def _deliver(service: Service, job: Row) -> None:
    ended = {"id": job.id, "task": job.task, "state": job.state, "labels": job.spec["labels"], "error": job.error}
    body = json.dumps({"type": f"job.{job.state}", "timestamp": job.finished_at.isoformat(), "data": ended})
    now = str(int(time.time()))
    signature = base64.b64encode(hmac.digest(_key(job.secret), f"{job.id}.{now}.{body}".encode(), "sha256")).decode()
    headers = {"webhook-id": job.id, "webhook-timestamp": now, "webhook-signature": f"v1,{signature}"}
    try:
        url = allowed(service.settings, job.spec["webhook"])  # the list may have changed since
        headers["Content-Type"] = "application/json"
        with httpx.stream(
            "POST", url, content=body, headers=headers, timeout=_TIMEOUT, follow_redirects=False
        ) as reply:
            delivered, outcome = reply.is_success, f"It answered {reply.status_code}."
    except InputError as error:
        delivered, outcome = False, str(error)
    except httpx.HTTPError as error:
        delivered, outcome = False, f"It did not answer ({type(error).__name__})."
    attempts = job.webhook["attempts"] + 1
    pause = None if delivered or attempts > len(PAUSES) else PAUSES[attempts - 1]
    logs.note(_log, "Webhook", job_id=job.id, attempt=attempts, outcome=outcome)
    with service.engine.begin() as connection:
        deliveries.record(connection, job.id, {"delivered": delivered, "attempts": attempts, "outcome": outcome}, pause)
