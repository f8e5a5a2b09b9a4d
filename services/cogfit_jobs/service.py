"""What an API or a worker process holds: the settings, the database and the broker."""

import sqlalchemy as sa

from cogfit_db import resources, schema, workers
from cogfit_db.engine import UNAVAILABLE, connect, reading
from cogfit_db.resources import Caller, Row
from cogfit_jobs.broker import Broker
from cogfit_jobs.settings import Settings


class Service:
    """Nothing connects until it is first used."""

    def __init__(self, settings: Settings, name: str = "cogfit") -> None:
        self.settings = settings
        self.engine = connect(settings.database_url, name)
        self.broker = Broker(settings.broker_url)

    def get(self, table: sa.Table, caller: Caller, id: str) -> Row:
        with reading(self.engine) as connection:
            return resources.get(connection, table, caller, id)

    def obstacle(self) -> str | None:
        """Says why a job submitted now would not run, if there is a reason."""
        try:
            with reading(self.engine) as connection:
                if not schema.is_current(connection):
                    return schema.NOT_MIGRATED
                if not workers.count_alive(connection):
                    return "No worker is running."
        except UNAVAILABLE:
            return "The database cannot be reached."
        return "The broker cannot be reached." if self.broker.backlog() is None else None
