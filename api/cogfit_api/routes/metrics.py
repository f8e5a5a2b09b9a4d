"""Metrics for Prometheus."""

from typing import get_args

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CollectorRegistry, Gauge, generate_latest

from cogfit_api.context import Context
from cogfit_api.observing import REGISTRY
from cogfit_api.routes.jobs import State
from cogfit_db import census, workers
from cogfit_db.engine import reading

router = APIRouter(tags=["health"])


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(context: Context) -> Response:
    """Get the metrics of the key's project or, with an operator's key, of the whole service and of this API."""
    registry, project = CollectorRegistry(), None if context.caller.operator else context.caller.project_id
    with reading(context.service.engine) as connection:
        jobs = dict.fromkeys(get_args(State), 0) | census.jobs_by_state(connection, project)
        for name, counts in (("jobs", jobs), ("units", census.units_by_state(connection, project))):
            gauge = Gauge(f"cogfit_{name}", f"The {name} in each state", ["state"], registry=registry)
            for state, count in counts.items():
                gauge.labels(state).set(count)
        for name, meaning, value in (
            ("longest_wait_seconds", "The age of the oldest queued job", census.longest_wait(connection, project)),
            ("workers", "Worker processes with a heartbeat", workers.count_alive(connection)),
            ("broker_up", "Whether the broker answers", context.service.broker.backlog() is not None),
        ):
            Gauge(f"cogfit_{name}", meaning, registry=registry).set(value)
    text = generate_latest(registry) + (generate_latest(REGISTRY) if context.caller.operator else b"")
    return PlainTextResponse(text, media_type="text/plain; version=0.0.4")
