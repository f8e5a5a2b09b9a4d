"""Runs a home's embedded stack for as long as any command is attached to it."""

import json
import os
import select
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from cogfit.connection import Connection
from cogfit.errors import CogfitError
from cogfit_server import servers
from cogfit_server.attach import remove_sockets
from cogfit_server.home import Home, forget_other_postgres, is_root, make_private, write_private
from cogfit_server.parts import default_workers
from cogfit_server.process import Process, adopt_orphans

_DATABASE, _BROKER, _FOLDER = "COGFIT_DATABASE_URL", "COGFIT_BROKER_URL", "COGFIT_DATABASE_FOLDER"
_LONGEST_START = 900
_RESTART_PAUSE = 1


class DesertedError(Exception):
    """No command is attached any more."""


class Supervisor:
    def __init__(self, listener: socket.socket, workers: int) -> None:
        self.home, self.listener, self.workers = Home(), listener, workers
        self.folder = self.home.sockets.readlink()
        self.commands: list[socket.socket] = []
        self.greeting: dict[str, Any] | None = None
        self.servers: list[Process] = []
        self.parts: list[Process] = []

    def run(self) -> None:
        try:
            self._greet(self._start())
            while True:
                self._attend(0.2)
                for process in self.servers + self.parts:
                    if process.died and time.monotonic() > process.started_at + _RESTART_PAUSE:
                        print(f"{process.name} died, and is being restarted.", flush=True)
                        process.start()
        except DesertedError:
            pass
        except (CogfitError, OSError) as error:
            self._attend(0)
            self._greet({"error": str(error)})
        finally:
            self._stop()

    def _start(self) -> dict[str, Any]:
        os.environ.setdefault("COGFIT_LOG_LEVEL", "warning")
        key = self._start_servers()
        api_socket = self.folder / "own/api"
        part = [sys.executable, "-m", "cogfit_server.parts"]
        self._launch(self.parts, Process("The worker", [*part, "worker", str(self.workers)], signal.SIGTERM))
        self._launch(self.parts, Process("The API", [*part, "api", api_socket], signal.SIGTERM))
        client = Connection("http://cogfit", key, socket=api_socket, patience=0)
        self._await(lambda: _is_ready(client))
        urls = {name: os.environ[name] for name in (_DATABASE, _BROKER, _FOLDER) if name in os.environ}
        return {"environment": urls, "api_socket": str(api_socket), "workers": self.workers}

    def _start_servers(self) -> str:
        """Start those that no setting replaces, prepare the database, and return the home's key."""
        sockets = self.folder / "servers"
        make_private(sockets)
        self.folder.chmod(0o711 if is_root() else 0o700)
        embeds_database, embeds_broker = not os.environ.get(_DATABASE), not os.environ.get(_BROKER)
        if embeds_database:
            forget_other_postgres()
            postgres, os.environ[_DATABASE] = servers.postgres(self.home, sockets)
            os.environ[_FOLDER] = str(self.home.postgres)
            self._launch(self.servers, postgres)
        if embeds_broker:
            redis, os.environ[_BROKER] = servers.redis(sockets)
            self._launch(self.servers, redis)

        from cogfit_server import admin  # imported while Postgres starts

        admin.check_settings(reach_broker=not embeds_broker)
        if embeds_database:
            self._await(admin.database_answers)
        admin.migrate()
        kept = self.home.key.read_text().strip() if self.home.key.exists() else None
        key = admin.create_key("default", "embedded", kept, operator=True)
        if key != kept:
            write_private(self.home.key, key + "\n")
        return key

    def _launch(self, tier: list[Process], process: Process) -> None:
        tier.append(process)
        process.start()

    def _await(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _LONGEST_START
        while not condition():
            self._attend(0.03)
            for process in self.servers + self.parts:
                if process.died:
                    tail = "\n".join(self.home.log.read_text(errors="replace").splitlines()[-5:])
                    raise CogfitError(f"{process.name} could not start. {self.home.log} ends:\n{tail}")
            if time.monotonic() > deadline:
                raise CogfitError(f"The stack was not ready within {_LONGEST_START} s. See {self.home.log}.")

    def _attend(self, seconds: float) -> None:
        """Let commands come and go."""
        for ready in select.select([self.listener, *self.commands], [], [], seconds)[0]:
            if ready is self.listener:
                self.commands.append(self.listener.accept()[0])
                if self.greeting:
                    _send(self.commands[-1], json.dumps(self.greeting))
            elif self.commands == [ready]:
                raise DesertedError
            else:
                self.commands.remove(ready)
                ready.close()

    def _greet(self, greeting: dict[str, Any]) -> None:
        self.greeting = greeting
        for command in self.commands:
            _send(command, json.dumps(greeting))

    def _stop(self) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        self.listener.close()
        for tier in (self.parts, self.servers):  # the workers need Postgres to hand their units back
            for process in tier:
                process.ask_to_stop()
            for process in tier:
                process.wait()
        remove_sockets(self.home)
        for command in self.commands if self.greeting else []:
            _send(command, "stopped")


def _send(command: socket.socket, line: str) -> None:
    with suppress(OSError):  # it has left
        command.sendall(f"{line}\n".encode())


def _is_ready(client: Connection) -> bool:
    try:
        return bool(client.get("/readyz"))
    except CogfitError:
        return False


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    adopt_orphans()
    supervisor = Supervisor(socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2]) or default_workers())
    supervisor.run()
    os._exit(0)  # so that the commands' connections close only as the process ends
