"""Connections to Postgres."""

import psycopg
import sqlalchemy as sa
from sqlalchemy import exc

UNAVAILABLE = (exc.InterfaceError, exc.OperationalError, exc.TimeoutError, psycopg.OperationalError)
"""The database could not be used just now. Nothing was wrong with what was asked of it."""


def connect(url: str) -> sa.Engine:
    return sa.create_engine(
        sa.make_url(url).set(drivername="postgresql+psycopg"),
        connect_args={"connect_timeout": 5, "client_encoding": "utf8"},
        pool_pre_ping=True,
        pool_size=10,
        hide_parameters=True,  # users' data stays out of logs
    )
