"""The FastAPI application, and its server."""

import asyncio
import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from socket import socket
from typing import Any

import uvicorn
from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline

from cogfit_api import guide, problems, validation
from cogfit_api.gate import DOCS_ASSETS, Gate
from cogfit_api.observing import REQUEST_ID, Observer
from cogfit_api.prefix import Prefix
from cogfit_api.routes import (
    bundles,
    console,
    datasets,
    events,
    explorer,
    health,
    jobs,
    metrics,
    models,
    pipelines,
    renderings,
    results,
    sessions,
    shared_links,
    storage,
    webhooks,
)
from cogfit_api.subprocesses.pool import Pool
from cogfit_api.subprocesses.turns import Turns
from cogfit_api.waiting import Endings
from cogfit_jobs import logs
from cogfit_jobs.service import Service
from cogfit_jobs.settings import Settings


def create_app(service: Service) -> FastAPI:
    pool = Pool(service.settings)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Any]]:
        endings = Endings(service.engine)
        listener = asyncio.create_task(endings.listen())
        yield {"service": service, "endings": endings, "pool": pool, "downloads": Turns(each=32, in_all=256)}
        listener.cancel()
        pool.close()

    app = FastAPIOffline(
        title="cogfit",
        version=version("cogfit"),
        summary="Fits cognitive models to choices and response times.",
        lifespan=lifespan,
        responses=problems.RESPONSES,
        redoc_url=None,
        static_url=DOCS_ASSETS.rstrip("/"),
        swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": 0},
        separate_input_output_schemas=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.pool = pool
    work = datasets, jobs, events, pipelines, results, renderings, bundles, shared_links
    for routes in (*work, storage, webhooks, models, explorer, sessions, health, metrics, console):
        app.include_router(routes.router)
    app.add_middleware(Gate, service=service)
    app.add_middleware(Observer)
    if origins := service.settings.cors_origins:
        shown = ["Content-Disposition", "Location", "Preference-Applied", "Retry-After", REQUEST_ID]
        allowed = {"allow_methods": ["GET", "POST", "PATCH", "DELETE"], "allow_headers": ["*"], "expose_headers": shown}
        app.add_middleware(CORSMiddleware, allow_origins=origins, **allowed)  # type: ignore[arg-type]
    app.add_middleware(Prefix, prefix=service.settings.path_prefix)
    problems.install(app)
    app.exception_handler(RequestValidationError)(validation.refusal)
    guide.install(app)
    return app


def run(settings: Settings, listener: socket) -> None:
    """Serves on a socket that is already bound, until a signal to stop."""
    logs.configure(settings.log_level)
    app = create_app(Service(settings))
    config = uvicorn.Config(
        app,
        loop="asyncio",
        http="h11",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=2,  # replies held by `Prefer: wait` would otherwise hold the exit
        ws="none",
    )
    gc.freeze()  # a full collection over all that is loaded would hold every request for a tenth of a second
    gc.enable()
    app.state.pool.starter.prepare()
    uvicorn.Server(config).run([listener])
