"""Prints the OpenAPI schema: `python -m cogfit_api.openapi > openapi/openapi.json`."""

import json

from cogfit_api.app import create_app
from cogfit_jobs.service import Service
from cogfit_jobs.settings import Settings


def render() -> str:
    unconnected = Service(Settings(database_url="postgresql://", broker_url="redis://"))
    return json.dumps(create_app(unconnected).openapi(), indent=2)


if __name__ == "__main__":
    print(render())
