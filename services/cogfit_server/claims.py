"""A home belongs to one host at a time.

On a cluster's shared disk a lock may hold only within a machine, and so do Postgres's own guards. But creating a file
is atomic everywhere. So a running stack keeps a file that names its host, and touches it as a sign of life.

Silence never passes a home to another machine, since the silent one may only be suspended or cut off, with its Postgres
still to write. That takes a person's word: `cogfit stop --force`.
"""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cogfit.errors import CogfitError
from cogfit_server.home import Home, private, write_private

_BEAT_SECONDS = 1
_SILENCE_SECONDS = 5


class Host(NamedTuple):
    name: str
    machine: str
    """The installation's id. The nodes of a cluster may all have the same one."""
    boot: str
    """The running kernel's id."""


def _this_host() -> Host:
    if sys.platform == "darwin":  # A laptop's name can change with its network, which makes the boot's id matter.
        boot = subprocess.run(["/usr/sbin/sysctl", "-n", "kern.bootsessionuuid"], capture_output=True, text=True)
        return Host(socket.gethostname(), "", boot.stdout.strip())
    ids = [Path("/etc/machine-id"), Path("/proc/sys/kernel/random/boot_id")]
    return Host(socket.gethostname(), *(path.read_text().strip() if path.exists() else "" for path in ids))


class _Sighting(NamedTuple):
    host: Host
    touched: int


def _look(home: Home) -> _Sighting | None:
    try:
        with home.claim.open("rb") as file:  # Opening it makes a network file system ask its server.
            content, touched = file.read(), os.fstat(file.fileno()).st_mtime_ns
    except FileNotFoundError:
        return None
    with suppress(ValueError, TypeError):
        return _Sighting(Host(**json.loads(content)), touched)
    return _Sighting(Host("an unknown host", "", ""), touched)  # It is being written, or its writer crashed.


def _silent_holder(home: Home) -> Host | None:
    """Returns the host whose claim shows no life, or None if there is no claim. Raises if the holder is alive.

    It looks for a change rather than at the time, since the hosts' clocks may disagree.
    """
    first, deadline = _look(home), time.monotonic() + _SILENCE_SECONDS
    while first and time.monotonic() < deadline:
        time.sleep(0.1)
        if not (latest := _look(home)):
            return None
        if latest != first:
            raise CogfitError(
                f"The home {home.path} is in use on {latest.host.name}, and belongs to one host at a time. Run this "
                "command there, set COGFIT_URL to a service there, or set COGFIT_HOME to another folder."
            )
    return first.host if first else None


def take(home: Home) -> None:
    """Claims the home for this host. The caller holds the home's lock, so no other stack of this host is running."""
    this = _this_host()
    text = json.dumps(this._asdict())
    while not _create(home.claim, text):
        if (sighting := _look(home)) and sighting.host == this:
            return
        if holder := _silent_holder(home):
            is_renamed, is_rebooted = this.boot and holder.boot == this.boot, holder[:2] == this[:2]
            if not (is_renamed or is_rebooted):
                raise CogfitError(
                    f"The home {home.path} belongs to {holder.name}, which has gone silent without freeing it. If you "
                    "are sure that cogfit no longer runs there, free it with `cogfit stop --force`."
                )
            write_private(home.claim, text)
            return


def _create(path: Path, text: str) -> bool:
    try:
        file = open(path, "xb", buffering=0, opener=private)  # noqa: SIM115
    except FileExistsError:
        return False
    try:
        with file:
            file.write(text.encode())
            os.fsync(file.fileno())
    except OSError:  # On a full disk, an empty claim would shut out this host too.
        path.unlink()
        raise
    return True


def free(home: Home, *, force: bool) -> None:
    """Removes a claim that no running stack of this host holds. Another host's needs `force`, and its silence."""
    if not (sighting := _look(home)):
        return
    if sighting.host != _this_host() and (holder := _silent_holder(home)) and not force:
        raise CogfitError(f"The home belongs to {holder.name}. If cogfit no longer runs there, add --force.")
    if _look(home) == sighting:
        home.claim.unlink()


def refuse_if_used_elsewhere(home: Home) -> None:
    """Raises if another host is using the home, where that host's lock can be seen from here."""
    if (sighting := _look(home)) and sighting.host != _this_host():
        _silent_holder(home)


class Claim:
    """The supervisor's hold on a claim that `take` has made."""

    def __init__(self, home: Home) -> None:
        self._home, self._holder, self._beaten = home, self._read_holder(home), 0.0
        self.is_lost = False

    @staticmethod
    def _read_holder(home: Home) -> Host | None:
        return sighting.host if (sighting := _look(home)) else None

    def beat(self) -> None:
        if time.monotonic() > self._beaten + _BEAT_SECONDS:
            self._beaten = time.monotonic()
            self.check()

    def check(self) -> None:
        """Shows a sign of life, or notes that the home has been taken away."""
        with suppress(OSError):  # A network disk's passing fault proves nothing.
            self.is_lost = self.is_lost or self._read_holder(self._home) != self._holder
            if not self.is_lost:
                os.utime(self._home.claim)

    def release(self) -> None:
        self._home.claim.unlink(missing_ok=True)
