"""How the embedded Postgres and Redis are set up and run. They listen on private unix sockets only."""

import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import psutil

from cogfit.errors import CogfitError
from cogfit_server.account import account, hand_over, make_private
from cogfit_server.home import Home
from cogfit_server.install import POSTGRES_MAJOR, servers
from cogfit_server.process import Process

# The user's PG* variables and locale are meant for other servers.
_ENVIRONMENT = {"PATH": "/usr/bin:/bin", "LC_ALL": "C", "TZ": "UTC"}
_NO_PID = 2**31 - 1
_REDIS_SOCKET = "redis"


def _program(name: str) -> str:
    return str(servers() / "bin" / name)


def _server(name: str, command: list[str], stop_signal: signal.Signals, lock: int) -> Process:
    """A server shares the home's lock, so that no new stack starts while it is still on its way down."""
    return Process(name, command, stop_signal, env=_ENVIRONMENT, pass_fds=[lock], **account())


def database_url(sockets: Path) -> str:
    return f"postgresql://cogfit@/postgres?host={quote(str(sockets))}&port=5432"


def broker_url(sockets: Path) -> str:
    return f"redis+socket://{sockets / _REDIS_SOCKET}"


def postgres(home: Home, sockets: Path, lock: int) -> Process:
    """Returns the Postgres server, not yet started."""
    if not home.postgres.exists():
        _create_cluster(home.postgres)
    major = (home.postgres / "PG_VERSION").read_text().strip()
    if major != POSTGRES_MAJOR:
        raise CogfitError(
            f"{home.postgres} holds data of Postgres {major}, but this cogfit runs Postgres {POSTGRES_MAJOR}. "
            "Use the cogfit that made it, or another COGFIT_HOME."
        )
    hand_over(home.postgres)
    _clear_stale_pid(home.postgres / "postmaster.pid")
    settings = {
        "listen_addresses": "",
        "unix_socket_directories": sockets,
        "max_connections": 400,  # a few for each worker process, on a large machine
        # At a user's last logout, systemd empties /dev/shm of what is theirs. These keep Postgres out of it.
        "dynamic_shared_memory_type": "mmap",
        "min_dynamic_shared_memory": "32MB",
        "jit": "off",
    }
    command = [_program("postgres"), f"-D{home.postgres}", *(f"--{k}={v}" for k, v in settings.items())]
    # To Postgres, SIGINT means: drop the clients and shut down cleanly.
    return _server("Postgres", command, signal.SIGINT, lock)


def _clear_stale_pid(lock: Path) -> None:
    """Blanks a killed server's pid, which Postgres would take for its own even if a zombie or another has it.

    The rest of the file stays, by which Postgres sees whether any of its old processes still holds the data.
    """
    with suppress(FileNotFoundError, ValueError, psutil.Error):
        pid, rest = lock.read_bytes().split(b"\n", 1)
        process = psutil.Process(int(pid))
        if process.status() == psutil.STATUS_ZOMBIE or process.name() != "postgres":
            lock.write_bytes(b"%d\n%s" % (_NO_PID, rest))


def _create_cluster(folder: Path) -> None:
    """Runs initdb under another name, so that an interruption leaves nothing that looks like a database."""
    draft = folder.with_suffix(".new")
    shutil.rmtree(draft, ignore_errors=True)
    make_private(draft)
    options = [
        "--username=cogfit",
        "--auth-local=trust",
        "--auth-host=reject",
        "--encoding=UTF8",
        "--locale=C",
    ]
    command = [_program("initdb"), f"-D{draft}", *options]
    result = subprocess.run(command, cwd="/", env=_ENVIRONMENT, capture_output=True, text=True, **account())
    if result.returncode:
        raise CogfitError(f"Could not create the database in {folder}: {result.stderr.strip()}")
    draft.rename(folder)


def redis(sockets: Path, lock: int) -> Process:
    """Returns the Redis server, not yet started. It keeps nothing on disk, since Postgres holds all that matters."""
    settings = {"port": 0, "unixsocket": sockets / _REDIS_SOCKET, "dir": sockets, "save": "", "loglevel": "warning"}
    command = [
        _program("redis-server"),
        *(part for k, v in settings.items() for part in (f"--{k}", str(v))),
    ]
    return _server("Redis", command, signal.SIGTERM, lock)
