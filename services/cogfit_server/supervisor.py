"""Runs a home's embedded stack for as long as a command is attached to it, or it has a port to serve."""

import os
import select
import shutil
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from cogfit.connection import Connection
from cogfit.errors import CogfitError
from cogfit_jobs.processes import FORKS
from cogfit_server import messages, servers, sockets
from cogfit_server.account import is_root, make_private
from cogfit_server.claims import Claim
from cogfit_server.home import Home, forget_other_postgres
from cogfit_server.install import are_installed
from cogfit_server.parts import default_workers
from cogfit_server.process import Process, adopt_orphans, reap_orphans
from cogfit_server.public_api import PublicApi

_DATABASE, _BROKER, _FOLDER = "COGFIT_DATABASE_URL", "COGFIT_BROKER_URL", "COGFIT_DATABASE_FOLDER"
_LONGEST_START, _MOST_STARTS = 900, 3


class UnwantedError(Exception):
    """Nothing needs the stack any more, or a command has asked it to stop."""


class Supervisor:
    def __init__(self, listener: socket.socket, lock: int, workers: int) -> None:
        self.home, self.listener, self.lock, self.workers = Home(), listener, lock, workers
        self.claim, self.folder = Claim(self.home), self.home.sockets.readlink()
        self.commands: list[socket.socket] = []
        self.greeting: messages.Message | None = None
        self.servers: list[Process] = []
        self.parts: list[Process] = []
        self.apis: list[PublicApi] = []
        self.is_stop_requested = False

    def run(self) -> None:
        try:
            self._attend(0)  # The command that started it must hear of any failure.
            self.greeting = self._start()
            for command in self.commands:
                messages.send(command, self.greeting)
            while True:
                self._attend(0.2 if all(api.is_up for api in self.apis) else 0.02)
                self._tend()
        except UnwantedError:
            pass
        except (CogfitError, OSError) as error:
            with suppress(OSError):
                print(error, flush=True)
            for command in self.commands:
                messages.send_error(command, error)
        finally:
            self._stop()

    def _start(self) -> messages.Message:
        """The parts go first, so that they load and compile while the servers are downloaded and set up."""
        os.environ.setdefault("COGFIT_LOG_LEVEL", "warning")
        embeds_database, embeds_broker = not os.environ.get(_DATABASE), not os.environ.get(_BROKER)
        self._set_addresses(embeds_database, embeds_broker)

        api_socket, part = self.folder / sockets.API, [sys.executable, "-m", "cogfit_server.parts"]
        reading_end, writing_end = os.pipe()  # The worker takes no work until its input ends.
        worker = Process("The worker", [*part, "worker", str(self.workers)], signal.SIGTERM, stdin=reading_end)
        self._launch(self.parts, worker)
        self._launch(self.parts, Process("The API", [*part, "api", api_socket], signal.SIGTERM))
        key = self._start_servers(embeds_database, embeds_broker)
        os.close(writing_end)

        from cogfit_server import admin

        with admin.watching_workers() as is_any_alive:  # This is far cheaper to ask than the API, while they compile.
            self._await(is_any_alive)
        client = Connection("http://cogfit", key, socket=api_socket, patience=0)
        self._await(lambda: _is_ready(client))
        return {"environment": _addresses(), "api_socket": str(api_socket), "workers": self.workers}

    def _set_addresses(self, embeds_database: bool, embeds_broker: bool) -> None:
        """Leads the settings of this process, and of its children, to the embedded servers."""
        self.folder.chmod(0o711 if is_root() else 0o700)
        if embeds_database:
            forget_other_postgres()
            os.environ[_DATABASE] = servers.database_url(self.folder / sockets.SERVERS)
            os.environ[_FOLDER] = str(self.home.postgres)
        if embeds_broker:
            os.environ[_BROKER] = servers.broker_url(self.folder / sockets.SERVERS)

    def _start_servers(self, embeds_database: bool, embeds_broker: bool) -> str:
        """Starts the embedded servers, prepares the database, and returns the home's key."""
        from cogfit_server import admin

        admin.check_settings(reach_broker=not embeds_broker)
        folder = self.folder / sockets.SERVERS
        if embeds_database or embeds_broker:
            self._await(are_installed)  # The command downloads them, where its user can see the progress.
            make_private(folder)
        if embeds_broker:
            self._launch(self.servers, servers.redis(folder, self.lock))
        if embeds_database:
            self._launch(self.servers, servers.postgres(self.home, folder, self.lock))
            self._await(admin.database_answers)
        admin.migrate()
        return admin.ensure_key_of_home(self.home)

    def _launch(self, tier: list[Process], process: Process) -> None:
        tier.append(process)
        process.start()

    def _await(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _LONGEST_START
        while not condition():
            self._attend(0.03)
            for process in self.servers + self.parts:
                if not process.died:
                    continue
                # A kill comes from outside, as when memory is short, and so says nothing against the settings.
                if not process.was_killed or process.starts >= _MOST_STARTS:
                    raise CogfitError(f"{process.name} could not start. {self.home.end_of_log()}")
                process.revive()
            if time.monotonic() > deadline:
                raise CogfitError(f"The stack was not ready within {_LONGEST_START} s. See {self.home.log}.")

    def _tend(self) -> None:
        for process in self.servers + self.parts:
            process.revive()
        for api in list(self.apis):
            try:
                api.tend(self.home)
            except CogfitError as error:
                if api.command:
                    messages.send_error(api.command, error)
                self._close(api)
        reap_orphans()
        self.home.rotate_log()

    def _attend(self, seconds: float) -> None:
        """Lets commands come, ask and go."""
        for ready in select.select([self.listener, *self.commands], [], [], seconds)[0]:
            if ready is self.listener:
                self.commands.append(self.listener.accept()[0])
                if self.greeting:
                    messages.send(self.commands[-1], self.greeting)
            elif request := messages.receive(ready):
                self._answer(ready, request)
            else:
                self._part_with(ready)
        if not (self.commands or self.apis):
            raise UnwantedError
        self.claim.beat()
        if self.claim.is_lost:
            raise CogfitError(f"The home {self.home.path} was taken from this host, so its stack has stopped.")

    def _answer(self, command: socket.socket, request: messages.Message) -> None:
        match request:
            case {"request": "stop"}:
                self.is_stop_requested = True
                raise UnwantedError
            case {"request": "withdraw"}:
                for api in self._apis_of(command):
                    api.is_wanted = False
            case {"request": "serve", "host": host, "port": port, "environment": environment}:
                for api in self._apis_of(None):  # A new `cogfit serve` takes the place of a killed one.
                    self._close(api)
                try:
                    self.apis.append(PublicApi(command, host, port, _leading_here(environment)))
                except CogfitError as error:
                    messages.send_error(command, error)

    def _part_with(self, command: socket.socket) -> None:
        if self.commands == [command] and not any(api.is_wanted for api in self.apis):
            raise UnwantedError
        for api in self._apis_of(command):
            api.command = None
            if not api.is_wanted:
                self._close(api)
        self.commands.remove(command)
        command.close()

    def _apis_of(self, command: socket.socket | None) -> list[PublicApi]:
        return [api for api in self.apis if api.command is command]

    def _close(self, api: PublicApi) -> None:
        self.apis.remove(api)
        api.close()

    def _stop(self) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        self.listener.close()
        self.claim.check()
        # The workers need Postgres to hand their units back, so the servers go last.
        for tier in ([*self.parts, *(api.process for api in self.apis)], self.servers):
            for process in tier:
                if self.claim.is_lost:  # A clean shutdown would write to files that another Postgres may have open.
                    process.kill()
                process.ask_to_stop()
            for process in tier:
                process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)
        if not self.claim.is_lost:
            self.home.sockets.unlink(missing_ok=True)
            self.claim.release()
        for command in self.commands:
            messages.send(command, {"stopped": True, "requested": self.is_stop_requested})


def _addresses() -> dict[str, str]:
    return {name: os.environ[name] for name in (_DATABASE, _BROKER, _FOLDER) if name in os.environ}


def _leading_here(environment: dict[str, str]) -> dict[str, str]:
    """Returns a command's environment with this stack's database and broker."""
    if _FOLDER in os.environ:
        forget_other_postgres(environment)
    return {"COGFIT_LOG_LEVEL": "warning"} | environment | _addresses()


def _is_ready(client: Connection) -> bool:
    try:
        return bool(client.get("/readyz"))
    except CogfitError:
        return False


if __name__ == "__main__":
    for number in (signal.SIGINT, signal.SIGTERM):  # If one were left ignored, the children would inherit that.
        signal.signal(number, lambda *_: sys.exit())
    if FORKS:  # Only Linux can do this. Elsewhere the system collects them.
        adopt_orphans()
    listener, lock, workers = map(int, sys.argv[1:])
    Supervisor(socket.socket(fileno=listener), lock, workers or default_workers()).run()
    os._exit(0)  # so that the commands' connections close only as the process ends
