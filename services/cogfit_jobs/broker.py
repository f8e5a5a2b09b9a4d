"""The broker, which only wakes workers. A message says nothing but "look in Postgres"."""

import logging
import os
from urllib.parse import parse_qsl, urlencode, urlsplit

from celery import Celery
from kombu.exceptions import KombuError
from redis import RedisError

WAKE = "cogfit.wake"
QUEUE = "cogfit"

_DOWN = (KombuError, RedisError, OSError)
_log = logging.getLogger(__name__)


def _with_certificate_checked(url: str) -> str:
    """Left to itself, Celery would accept any certificate. Only the URL itself can waive the checks."""
    parts = urlsplit(url)
    if parts.scheme != "rediss":
        return url
    given = dict(parse_qsl(parts.query))
    is_waived = given.get("ssl_cert_reqs", "").lower() in ("none", "cert_none")
    checks = {"ssl_cert_reqs": "none" if is_waived else "required"}
    return parts._replace(query=urlencode({"ssl_check_hostname": not is_waived} | given | checks)).geturl()


def celery_app(url: str) -> Celery:
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]  # meant for another application, but Celery would put them before all that is set here
    app = Celery("cogfit", broker=_with_certificate_checked(url), set_as_current=False)
    # Leases give the delivery guarantee, so messages are acknowledged early. Late acknowledgement and
    # remote control are left off because with them a broker's restart can crash the worker.
    app.conf.update(
        task_default_queue=QUEUE,
        task_ignore_result=True,
        task_publish_retry=False,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_transport_options={"socket_connect_timeout": 1, "socket_timeout": 5},
        worker_prefetch_multiplier=1,
        worker_disable_prefetch=True,
        worker_proc_alive_timeout=60,
        worker_enable_remote_control=False,
    )
    return app


class Broker:
    def __init__(self, url: str) -> None:
        self._app = celery_app(url)
        self._app.conf.broker_transport_options["max_retries"] = 0

    def wake(self, count: int) -> None:
        """Sends wake-ups. A broker that is down only delays the work, since the sweeper wakes workers too."""
        try:
            for _ in range(count):
                self._app.send_task(WAKE)
        except _DOWN as error:
            _log.warning("Could not wake the workers: %s", error)

    def backlog(self) -> int | None:
        """Counts the wake-ups not yet taken, or returns None if the broker is down."""
        try:
            return self._count()
        except _DOWN:
            return None

    def fault(self) -> str | None:
        """Says why the broker cannot be used, if it cannot."""
        try:
            self._count()
        except _DOWN as error:
            return str(error)
        return None

    def _count(self) -> int:
        with self._app.pool.acquire(block=True) as connection:
            return int(connection.default_channel.client.llen(QUEUE))
