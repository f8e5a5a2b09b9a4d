"""The account that the embedded servers run under when cogfit runs as root, which Postgres refuses to do.

It must be theirs alone, since any process of that account can read the database.
"""

import os
import pwd
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

from cogfit.errors import CogfitError

_OPERATORS_CHOICE, _DEFAULT = "cogfit", "cogfit-db"


def is_root() -> bool:
    return os.geteuid() == 0


def account() -> dict[str, Any]:
    """Returns the options of `subprocess` that run a server under its account, which is made if there is none."""
    if not is_root():
        return {}
    user = _look_up() or _create()
    return {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}


def _look_up() -> pwd.struct_passwd | None:
    for name in (_OPERATORS_CHOICE, _DEFAULT):
        with suppress(KeyError):
            return pwd.getpwnam(name)
    return None


def _create() -> pwd.struct_passwd:
    options = ["--system", "--user-group", "--home-dir=/nonexistent", "--shell=/usr/sbin/nologin"]
    try:
        cause = subprocess.run(["/usr/sbin/useradd", *options, _DEFAULT], capture_output=True, text=True).stderr
    except OSError as error:
        cause = str(error)
    if user := _look_up():  # Another command may have made it at the same moment.
        return user
    raise CogfitError(
        f"Postgres cannot run as root, and the account {_DEFAULT} could not be made for it: {cause.strip()}\n"
        "Create that account, or run cogfit as an ordinary user."
    )


def make_private(folder: Path) -> None:
    """Creates a folder that only the servers' account can enter."""
    folder.mkdir(mode=0o700)
    hand_over(folder)


def hand_over(folder: Path) -> None:
    """Gives a private folder to the servers' account, with all that is in it."""
    owner = account()
    if not owner or folder.stat().st_uid == owner["user"]:
        return
    os.chown(folder, 0, 0)  # This shuts the last owner out, and shows the next start that the work is unfinished.
    for _, folders, files, parent in os.fwalk(folder.resolve()):
        for name in folders + files:
            os.chown(name, owner["user"], owner["group"], dir_fd=parent, follow_symlinks=False)
    os.chown(folder, owner["user"], owner["group"])
