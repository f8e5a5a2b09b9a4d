"""The FastAPI application, and its server."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from socket import socket
from typing import Any

import uvicorn
from fastapi import FastAPI

from cogfit_api import problems
from cogfit_api.gate import Gate
from cogfit_api.routes import datasets, health, jobs, models, pipelines, results
from cogfit_api.waiting import Endings
from cogfit_jobs.service import Service
from cogfit_jobs.settings import Settings


def create_app(service: Service) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Any]]:
        endings = Endings(service.engine)
        listener = asyncio.create_task(endings.listen())
        yield {"service": service, "endings": endings}
        listener.cancel()

    app = FastAPI(
        title="cogfit",
        version=version("cogfit"),
        summary="Fits cognitive models to choices and response times.",
        lifespan=lifespan,
        responses=problems.RESPONSES,
        redoc_url=None,
        separate_input_output_schemas=False,
        generate_unique_id_function=lambda route: route.name,
    )
    for routes in (datasets, jobs, pipelines, results, models, health):
        app.include_router(routes.router)
    app.add_middleware(Gate, service=service)
    problems.install(app)
    return app


def run(settings: Settings, listener: socket, *, access_log: bool) -> None:
    """Serve on a socket that is already bound, until a signal to stop."""
    config = uvicorn.Config(
        create_app(Service(settings)),
        log_level="info" if access_log else "warning",
        timeout_graceful_shutdown=2,  # replies held by `Prefer: wait` would otherwise hold the exit
        ws="none",
    )
    uvicorn.Server(config).run([listener])
