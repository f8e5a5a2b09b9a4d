"""Submits jobs of every task to `cogfit serve` while it kills a random part. Then it prunes them, and does so again.

python -m benchmarks.soak [--jobs N] [--again N] [--clients N] [--calm SECONDS] [--seed N]
"""

import argparse
import time

import sqlalchemy as sa

from benchmarks.harness import benchmark, report
from cogfit.connection import Connection
from cogfit_db.engine import reading
from tests.support.soak import soak
from tests.support.victims import Victim, served

# Autovacuum leaves a table alone for a few dead rows.
_UNSWEPT = sa.text("SELECT count(*) FROM pg_stat_all_tables WHERE n_dead_tup > 100 AND schemaname <> 'pg_catalog'")


def _ask(victim: Victim, query: sa.TextClause) -> int:
    with reading(victim.engine) as connection:
        return int(connection.scalar(query))


def _megabytes(victim: Victim) -> float:
    return _ask(victim, sa.text("SELECT pg_database_size(current_database())")) / 1e6


def _run(victim: Victim, jobs: int, given: argparse.Namespace) -> float:
    """Returns the size of the database afterwards."""
    start = time.monotonic()
    kills, faults = soak(victim, jobs, given.clients, given.seed, given.calm)
    print(f"{jobs:,} jobs from {given.clients} clients in {time.monotonic() - start:.0f} s. Killed: {dict(kills)}")
    print(*faults[:20], sep="\n", end="\n" * bool(faults))
    report("Jobs lost, doubled, stuck or with other numbers", len(faults), "", most=0)
    report("The database", size := _megabytes(victim), "MB")
    return size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("jobs", 10_000), ("again", None), ("clients", 20), ("calm", 45), ("seed", 1)):
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    with benchmark() as folder, served(folder / "home", lease_seconds=5) as victim:
        first, client = _run(victim, given.jobs, given), Connection(victim.urls[0], victim.key)
        client.get("/healthz")
        start = time.monotonic()
        pruned = client.post("/v1/prune", {"older_than_days": 0})
        report("Pruning {jobs:,} jobs and {datasets:,} datasets".format(**pruned), time.monotonic() - start, "s")
        report("Left in use", client.get("/v1/usage")["bytes"], "B", most=0)
        time.sleep(11)  # Postgres counts the dead rows within ten seconds, and autovacuum comes within a minute.
        while _ask(victim, _UNSWEPT) and time.monotonic() < start + 300:
            time.sleep(1)
        report("The database, once autovacuum has been", _megabytes(victim), "MB")
        second = _run(victim, given.again or given.jobs, given)
        report("Its size after the second run, against the first", second / first, "x", most=1.2)


if __name__ == "__main__":
    main()
