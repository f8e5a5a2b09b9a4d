import pytest

from tests.stack import eventually

pytestmark = pytest.mark.slow


def test_an_api_is_not_ready_while_the_database_refuses_new_connections(parts, api):
    eventually(lambda: api.get("/readyz").status_code == 200)
    with parts.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.exec_driver_sql("ALTER ROLE cogfit VALID UNTIL '2000-01-01'")
        try:
            eventually(lambda: api.get("/readyz").json().get("detail") == "The database refuses new connections.", 10)
        finally:
            connection.exec_driver_sql("ALTER ROLE cogfit VALID UNTIL 'infinity'")
    eventually(lambda: api.get("/readyz").status_code == 200, 10)
