"""The services of docker-compose.yml as plain processes on loopback, any of which can be killed and started again.

The commands and the environment are read from that file. The servers are the system's, if it has them.
"""

import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
import sqlalchemy as sa
from ruamel.yaml import YAML

from cogfit_db import workers
from cogfit_db.engine import connect
from cogfit_jobs.machine import THREAD_LIMITS
from cogfit_server.account import account, make_private
from cogfit_server.install import ensure_servers, servers

ROOT = Path(__file__).parents[2]
COGFIT = Path(sys.executable).with_name("cogfit")
SERVICES = YAML(typ="safe").load(ROOT / "docker-compose.yml")["services"]


def program(name: str) -> str:
    debian = sorted(Path("/usr/lib/postgresql").glob(f"1[5-8]/bin/{name}"))
    if installed := (debian[-1] if debian else shutil.which(name) if name.startswith("redis") else None):
        return str(installed)
    ensure_servers(print)
    return str(servers() / "bin" / name)


def free_port() -> int:
    """Picks a port below the range of outgoing connections, so that none takes it while its server is down."""
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", 20_000 + secrets.randbelow(10_000))) as probe:
            return int(probe.getsockname()[1])


def until[T](condition: Callable[[], T], seconds: float = 180) -> T:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


class Deployment:
    """A part is named for its service, with any suffix: `api`, `api-2`, `worker-b`."""

    def __init__(self, folder: Path, **settings: object) -> None:
        self.folder, self.running = folder, dict[str, subprocess.Popen[bytes]]()
        self.ports = {name: free_port() for name in ("postgres", "redis")}
        self._options: dict[str, tuple[tuple[str, ...], dict[str, object]]] = {}
        password = secrets.token_hex(12)
        self.environment = {name: value for name, value in inherited().items() if not name.startswith("PG")}
        for name, value in SERVICES["api"]["environment"].items():
            if value:
                value = re.sub(r"\$\{POSTGRES_PASSWORD.*}", password, value)
                self.environment[name] = re.sub(
                    r"(?<=[@/])(postgres|redis)\b", lambda m: f"127.0.0.1:{self.ports[m[0]]}", value
                )
        self.environment |= _as_environment(settings) | {"TMPDIR": str(folder)}  # killed parts leave files there
        self.engine = connect(
            sa.make_url(self.environment["COGFIT_DATABASE_URL"]).set(password=password).render_as_string(False)
        )

        make_private(folder / "postgres")
        (folder / "password").write_text(password)
        options = [
            "--username=cogfit",
            f"--pwfile={folder}/password",
            "--auth=scram-sha-256",
            "--encoding=UTF8",
            "--locale=C",
        ]
        initdb = [program("initdb"), "--no-sync", f"-D{folder}/postgres", *options]
        subprocess.run(initdb, check=True, capture_output=True, cwd="/", **account())
        create = [program("postgres"), "--single", f"-D{folder}/postgres", "postgres"]
        subprocess.run(create, input=b"CREATE DATABASE cogfit", check=True, capture_output=True, cwd="/", **account())

    def _command(self, name: str) -> list[str]:
        service = name.partition("-")[0]
        if service == "postgres":
            where = ["-h127.0.0.1", f"-p{self.ports[name]}", "--unix_socket_directories="]
            options = [re.sub(r"\$\{\w+:-(.*)}", r"\1", word) for word in SERVICES["postgres"]["command"][1:]]
            return [program("postgres"), f"-D{self.folder}/postgres", *where, *options]
        if service == "redis":
            where = ["--bind", "127.0.0.1", "--port", str(self.ports[name])]
            return [program("redis-server"), *SERVICES["redis"]["command"][1:], *where]
        port = self.ports.setdefault(name, free_port())
        words = (
            word.replace("0.0.0.0", "127.0.0.1").replace("8000", str(port)) for word in SERVICES[service]["command"]
        )
        return [str(COGFIT), *words]

    def start(self, name: str, *arguments: str, **settings: object) -> None:
        """A part that is started again, with no arguments or settings, has those that it had."""
        if arguments or settings:
            self._options[name] = arguments, settings
        arguments, settings = self._options.get(name, ((), {}))
        options: dict[str, Any] = account() if name in ("postgres", "redis") else {}
        with (self.folder / f"{name}.log").open("ab") as log:
            options |= {"stdout": log, "stderr": log, "env": configured(self.environment, settings), "cwd": "/"}
            self.running[name] = subprocess.Popen([*self._command(name), *arguments], start_new_session=True, **options)

    def tree(self, name: str) -> list[psutil.Process]:
        top = psutil.Process(self.running[name].pid)
        return [top, *top.children(recursive=True)]

    def pool(self, name: str) -> list[psutil.Process]:
        """Lists a worker's children, each of which has the subprocesses that compute."""
        return working_children(psutil.Process(self.running[name].pid))

    def signal(self, name: str, number: int) -> list[psutil.Process]:
        for process in (tree := self.tree(name)):
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)
        return tree

    def kill(self, name: str) -> None:
        """Kills a part with all that it has started, as when a container is killed."""
        self.signal(name, signal.SIGSTOP)  # so that none starts another meanwhile
        tree = self.signal(name, signal.SIGKILL)
        self.running.pop(name).wait()
        until(lambda: not any(map(is_alive, tree)))

    def stop(self, name: str) -> int:
        self.running[name].send_signal(signal.SIGINT if name == "postgres" else signal.SIGTERM)
        return self.running.pop(name).wait(60)

    def run(self, *arguments: object, **environment: str) -> subprocess.CompletedProcess[str]:
        command = [str(COGFIT), *map(str, arguments)]
        return subprocess.run(command, env=self.environment | environment, capture_output=True, text=True, timeout=300)

    def is_healthy(self, name: str) -> bool:
        """Runs the health check that docker-compose.yml gives the part's service."""
        _, first, *words = SERVICES[name.partition("-")[0]]["healthcheck"]["test"]
        words = [word.replace("8000", str(self.ports[name])) for word in words]
        words = ["-p", str(self.ports[name]), *words] if first != "python" else words
        command = [sys.executable if first == "python" else program(first), *words]
        return not subprocess.run(command, env=self.environment, capture_output=True).returncode

    def url(self, name: str = "api") -> str:
        return f"http://127.0.0.1:{self.ports[name]}"

    def answers(self, name: str = "api") -> bool:
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", self.ports[name]))

    def count_workers(self) -> int:
        with self.engine.connect() as connection:
            return workers.count_alive(connection)

    def log(self, name: str) -> str:
        return (self.folder / f"{name}.log").read_text()


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return False


def working_children(process: psutil.Process) -> list[psutil.Process]:
    """Leaves out the helpers that come with spawning."""
    working = []
    for child in process.children():
        with suppress(psutil.NoSuchProcess):
            working += [child] * (not re.search("cogfit-guard|semaphore_tracker import", " ".join(child.cmdline())))
    return working


def inherited() -> dict[str, str]:
    """Returns this environment without limits on threads or cogfit's settings, except the one by which tests spawn."""
    return {
        name: value
        for name, value in os.environ.items()
        if name == "COGFIT_START_METHOD" or not name.startswith(("COGFIT_", *THREAD_LIMITS))
    }


def configured(environment: dict[str, str], settings: dict[str, object]) -> dict[str, str]:
    environment = environment | _as_environment(settings)
    if environment.get("COGFIT_START_METHOD") == "spawn":
        folders = environment.get("PYTHONPATH"), str(Path(__file__).with_name("like_a_mac"))
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
    return environment


def _as_environment(settings: dict[str, object]) -> dict[str, str]:
    return {f"COGFIT_{name.upper()}": str(value) for name, value in settings.items()}


@contextmanager
def deployment(**settings: object) -> Iterator[Deployment]:
    """Gives a deployment in which Redis and a migrated Postgres are running."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        Path(name).chmod(0o711)
        parts = Deployment(Path(name), **settings)
        try:
            for server in ("postgres", "redis"):
                parts.start(server)
            until(lambda: parts.is_healthy("postgres") and parts.is_healthy("redis"))
            parts.start("migrate")
            assert not parts.running.pop("migrate").wait(), parts.log("migrate")
            yield parts
        finally:
            parts.engine.dispose()
            for part in [part for part in parts.running if part != "postgres"]:
                parts.kill(part)
            if "postgres" in parts.running:  # killed, it would leave its shared memory behind
                parts.signal("postgres", signal.SIGCONT)
                parts.stop("postgres")
