"""The folders of the embedded stack."""

import os
import shutil
import stat
import subprocess
from collections.abc import MutableMapping
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path

from cogfit.errors import UsageError
from cogfit_server.account import account, is_root

_LONGEST_LOG = 16 << 20


def shared_folder() -> Path:
    """Returns the folder of the default home and of the servers, which all of a user's homes share."""
    return Path("/var/lib/cogfit") if is_root() else user_data_path("cogfit")


def forget_other_postgres(environment: MutableMapping[str, str] = os.environ) -> None:
    """Unsets the PG* variables. They are meant for other servers, but libpq would apply them to the embedded one."""
    for name in [name for name in environment if name.startswith("PG")]:
        del environment[name]


def make_passable(folder: Path) -> None:
    """Creates a folder, and any parents, that the servers' account can pass through but not list."""
    if not folder.is_dir():
        make_passable(folder.parent)
        folder.mkdir(exist_ok=True)
        folder.chmod(0o711 if is_root() else 0o700)


class Home:
    def __init__(self) -> None:
        self.path = Path(os.environ.get("COGFIT_HOME") or shared_folder() / "home").expanduser().resolve()
        self.claim = self.path / "host"
        self.key = self.path / "api-key"
        self.lock = self.path / "stack.lock"
        self.log = self.path / "stack.log"
        self.postgres = self.path / "postgres"
        self.sockets = self.path / "sockets"
        """A link to the running stack's sockets, whose own paths must be short."""

    def create(self) -> None:
        make_passable(self.path)
        if is_root() and not os.environ.get("COGFIT_DATABASE_URL"):
            self._check_reach()

    def end_of_log(self) -> str:
        """Quotes the log's last lines, for an error."""
        lines = self.log.read_text(errors="replace").splitlines()[-5:]
        return "\n".join([f"{self.log} ends:", *lines])

    def rotate_log(self) -> None:
        """Moves a long log aside by copying it, since every part of the stack holds it open."""
        with suppress(OSError):  # A full disk must not stop the supervisor.
            if self.log.stat().st_size > _LONGEST_LOG:
                with self.log.open("rb") as log, open(f"{self.log}.1", "wb", opener=private) as older:
                    shutil.copyfileobj(log, older)
                os.truncate(self.log, 0)

    def _check_reach(self) -> None:
        if not self.path.stat().st_mode & stat.S_IXOTH and not any(self.path.iterdir()):
            self.path.chmod(0o711)  # empty, so opening it exposes nothing
        if not _reachable(self.path):
            closed = next(folder for folder in [*reversed(self.path.parents), self.path] if not _reachable(folder))
            raise UsageError(
                f"Postgres cannot run as root, and its account cannot enter {closed} to reach the home "
                f"{self.path}. Set COGFIT_HOME to a folder that it can reach, such as {shared_folder() / 'home'}."
            )


def _reachable(folder: Path) -> bool:
    return subprocess.run(["test", "-x", folder], cwd="/", **account()).returncode == 0


def private(path: str, flags: int) -> int:
    """Opens a file so that only its owner may read it, as the `opener` of `open`."""
    return os.open(path, flags, 0o600)


def write_private(path: Path, text: str) -> None:
    """Writes a file whole or not at all, and never lets others read it."""
    draft = path.with_suffix(".new")
    with open(draft, "w", opener=private) as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
