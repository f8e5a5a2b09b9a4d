"""Services of which a soak may kill a random part: the parts of a deployment, or all that `cogfit serve` runs."""

import random
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

import psutil
import sqlalchemy as sa

from cogfit_db.engine import connect
from cogfit_server.process import adopt_orphans
from tests.support.deployment import (
    COGFIT,
    Deployment,
    configured,
    free_port,
    inherited,
    is_alive,
    until,
    working_children,
)


class Victim(Protocol):
    urls: list[str]
    key: str
    engine: sa.Engine

    def strike(self, rng: random.Random) -> str:
        """Kills a part, and returns its name."""


class Deployed:
    """Two APIs and two workers, each of which is started again as a container would be."""

    _WORKERS = ("worker-a", "worker-b")
    _APIS = ("api-a", "api-b")

    def __init__(self, parts: Deployment) -> None:
        for name in self._APIS:
            parts.start(name)
        for name in self._WORKERS:
            parts.start(name, "--workers=1")
        self._parts, self.engine, self.urls = parts, parts.engine, list(map(parts.url, self._APIS))
        self.key = parts.run("keys", "create").stdout.strip()
        until(lambda: all(map(parts.answers, self._APIS)) and parts.count_workers() == 2)

    def strike(self, rng: random.Random) -> str:
        victim = rng.choice(("postgres", "redis", *self._APIS, *self._WORKERS, "a pool process", "a subprocess"))
        if victim in self._parts.running:
            self._parts.kill(victim)
            time.sleep(rng.random())
            self._parts.start(victim)
            return victim
        with suppress(psutil.NoSuchProcess, IndexError):  # it is still starting
            child = self._parts.pool(rng.choice(self._WORKERS))[0]
            (child if victim == "a pool process" else working_children(child)[0]).kill()
            return victim
        return "nothing"


class Served:
    """`cogfit serve`, which has to restart its parts by itself. Only the command is started again from outside."""

    # A part is found by a word of its command line, and by how many generations it is below the first with that word.
    _PARTS = (
        ("the supervisor", "cogfit_server.supervisor", 0),
        ("the API", "public-api", 0),
        ("the API's fork server", "public-api", 1),
        ("a subprocess of the API", "public-api", 2),
        ("the worker", "parts worker", 0),
        ("a pool process", "parts worker", 1),
        ("a subprocess of a worker", "parts worker", 2),
        ("Postgres", "bin/postgres", 0),
        ("Redis", "redis-server", 0),
    )

    def __init__(self, home: Path, environment: dict[str, str]) -> None:
        self._environment, self._port = environment, free_port()
        self._commands = [self._start()]
        self._turns: list[tuple[str, str, int] | None] = []
        self.urls = [f"http://127.0.0.1:{self._port}"]
        assert any("Serving on" in line for line in self._commands[0].stderr or ())
        self.key = (home / "api-key").read_text().strip()
        # The link is followed at each connection, since a new supervisor makes a new folder.
        self.engine = connect(f"postgresql://cogfit@/postgres?host={home}/sockets/servers&port=5432")

    def _start(self) -> subprocess.Popen[str]:
        command = [str(COGFIT), "serve", f"--port={self._port}", "--workers=2"]
        return subprocess.Popen(command, env=self._environment, stderr=subprocess.PIPE, text=True)

    def strike(self, rng: random.Random) -> str:
        """Every part has its turn before any has a second."""
        self._turns = self._turns or rng.sample([None, *self._PARTS], len(self._PARTS) + 1)
        if (part := self._turns.pop()) is None:
            self._commands[-1].kill()
            self._commands.append(self._start())
            return "the command"
        name, word, depth = part
        with suppress(psutil.NoSuchProcess, IndexError, StopIteration):  # it is still starting
            descendants = psutil.Process().children(recursive=True)
            process = next(each for each in descendants if is_alive(each) and self._is_ours(each, word))
            for _ in range(depth):
                process = rng.choice(working_children(process))
            process.kill()
            return name
        return "nothing"

    def _is_ours(self, process: psutil.Process, word: str) -> bool:
        return word in " ".join(process.cmdline()) and word not in " ".join(psutil.Process(process.ppid()).cmdline())

    def stop(self) -> None:
        self.engine.dispose()
        self._commands[-1].send_signal(signal.SIGINT)
        subprocess.run([COGFIT, "stop"], env=self._environment, capture_output=True)
        for command in self._commands:
            command.communicate(timeout=100)


@contextmanager
def served(home: Path, **settings: object) -> Iterator[Served]:
    """This is for a program that runs no other stack, since it looks for the parts among all its descendants."""
    adopt_orphans()  # The stack of a killed command thus stays among them.
    victim = Served(home, configured(inherited(), settings | {"home": home}))
    try:
        yield victim
    finally:
        victim.stop()
