"""The folder of a running stack's sockets. It is in /tmp itself, since a socket's path must be short."""

import fcntl
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from cogfit_server.home import Home

CONTROL, API, SERVERS = "own/control", "own/api", "servers"


def linked_folder(home: Home) -> Path | None:
    with suppress(FileNotFoundError):
        folder = home.sockets.readlink()
        # A folder of that name could be anyone's, if a crash left the link and a restart emptied /tmp.
        if folder.match("/tmp/cogfit-*") and folder.lstat().st_uid == os.geteuid():
            return folder
    return None


def prepare(home: Home) -> tuple[Path, int]:
    """Returns an empty folder that the home links to, and a lock on it, which keeps systemd's cleaner of /tmp away.

    A killed stack's folder is used again, so that the commands that were using that stack carry on with the new one.
    """
    if (folder := linked_folder(home)) and (lock := _lock(folder)) is not None:
        for left in folder.iterdir():
            shutil.rmtree(left)
    else:  # There is none, or this home is a copy of one that is running.
        folder = Path(tempfile.mkdtemp(prefix="cogfit-", dir="/tmp"))
        lock = _lock(folder)
        assert lock is not None
        home.sockets.unlink(missing_ok=True)
        home.sockets.symlink_to(folder)
    (folder / CONTROL).parent.mkdir(mode=0o700)
    return folder, lock


def _lock(folder: Path) -> int | None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor
